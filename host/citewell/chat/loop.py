"""The ReAct loop: the model searches for as long as its budgets allow, then answers."""

import re
from contextlib import suppress

import msgspec

from citewell.accounts.users import User
from citewell.base.errors import QuotaExceeded
from citewell.chat.generation import Generation
from citewell.chat.phrases import PHRASES, phrase
from citewell.chat.settings import ChatSettings
from citewell.chat.sources import place
from citewell.chat.tools import BoundContext, Toolbox, arguments_of
from citewell.chat.turn import Notice
from citewell.models.call import Call
from citewell.sdk import Message, ModelError, Passage, ToolError

BEST_PASSAGES = 5
REFUSALS = ("INVALID_REQUEST", "UNSUPPORTED_CONTENT")
LAST_CALL = "No more tools can be called. Answer now, from what you have."


async def answer(generation: Generation, user: User, toolbox: Toolbox) -> None:
    if not generation.choices:
        return _quote(generation, await _best_passages(generation, user, toolbox))
    try:
        await _reason_and_act(generation, user, toolbox)
    except (ModelError, QuotaExceeded) as error:
        turn = generation.turn
        refused_images = turn.attachments and error.code in REFUSALS
        key = error.code if error.code in PHRASES else "IMAGES_REFUSED" if refused_images else "MODEL_FAILED"
        turn.error = Notice(error.code, phrase(key, turn.question))
        turn.passages = msgspec.to_builtins(await _best_passages(generation, user, toolbox))


async def _reason_and_act(generation: Generation, user: User, toolbox: Toolbox) -> None:
    settings, prompt = generation.registry.settings(ChatSettings), generation.prompt
    for rounds in range(1, settings.max_rounds + 2):
        call = await _call_model(generation, toolbox)
        if call.images_omitted:
            generation.notify("IMAGES_OMITTED")
        message = call.reply.message
        if generation.max_tokens and call.reply.finish and call.reply.finish.reason == "max-tokens":
            generation.notify("ANSWER_TRUNCATED")
            return
        if not (message.tool_calls and prompt.tools):
            break
        # The model that has answered goes on, with those after it as fallbacks.
        generation.choices = generation.choices[generation.choices.index(call.asked) :]
        results = await toolbox.run_round(generation, user, message.tool_calls)
        if rounds == settings.max_rounds or len(generation.turn.tools) >= settings.max_tool_calls:
            prompt.tools = ()
            results[-1] = msgspec.structs.replace(results[-1], text=f"{results[-1].text}\n\n{LAST_CALL}".lstrip())
        prompt.turn += [_replayable(message), *results]

    if not message.text.strip():
        raise ModelError("EMPTY_RESPONSE", "The model wrote no answer")
    if call.reply.finish and call.reply.finish.reason == "max-tokens":
        generation.notify("ANSWER_TRUNCATED")


async def _call_model(generation: Generation, toolbox: Toolbox) -> Call:
    call = generation.next_round()
    try:
        await toolbox.router.answer(call, generation.registry)
    except ModelError as error:
        # An image that another model took would otherwise fail every later turn of the conversation.
        if call.shown or error.code not in REFUSALS or not generation.prompt.drop_earlier_images():
            raise
        generation.notify("IMAGES_OMITTED")
        return await _call_model(generation, toolbox)
    return call


def _replayable(message: Message) -> Message:
    """Servers parse the arguments of earlier calls, and refuse the request if they cannot."""
    calls = (
        call if arguments_of(call) else msgspec.structs.replace(call, arguments="{}") for call in message.tool_calls
    )
    return msgspec.structs.replace(message, tool_calls=tuple(calls))


async def _best_passages(generation: Generation, user: User, toolbox: Toolbox) -> list[Passage]:
    with suppress(ToolError):
        return await BoundContext(toolbox, generation, user.username).search(generation.turn.question, BEST_PASSAGES)
    return []


def _quote(generation: Generation, passages: list[Passage]) -> None:
    """With no model, the passages are the answer."""
    turn = generation.turn
    numbers = list(generation.sources.label(passages))
    opening = "NO_MODEL" if passages else "SEARCH_UNAVAILABLE" if turn.notices else "NO_MODEL_NO_PASSAGES"
    quotes = [
        f"**{_plain(place(passage))}** [{number}]\n\n> " + _plain(passage.text).replace("\n", "\n> ")
        for number, passage in zip(numbers, dict.fromkeys(passages), strict=True)
    ]
    sentences = [opening, "KEYWORDS_ALONE", "SET_UP"] if generation.by_keyword_alone else [opening, "SET_UP"]
    turn.answer = "\n\n".join([" ".join(phrase(key, turn.question) for key in sentences), *quotes])
    turn.citations = generation.sources.citations(numbers)
    generation.log.delta("text", turn.answer)


def _plain(text: str) -> str:
    """A document's own brackets must not pass for citations or links."""
    return re.sub(r"[\[\]]", r"\\\g<0>", text)
