"""The bytes of a streamed chat completion, turned into events. It does no I/O."""

from collections.abc import Collection
from typing import Literal

from citewell.sdk.errors import ModelError, OutOfTokens
from citewell.sdk.llm import Advice, Finish, Request, Usage
from citewell.sdk.openai.blocks import Blocks
from citewell.sdk.openai.chunks import Counts, Delta, decode_chunk
from citewell.sdk.openai.errors import Complaint
from citewell.sdk.openai.markup import MarkupFilter
from citewell.sdk.openai.sse import EventSplitter
from citewell.sdk.tokens import estimate_messages, estimate_tokens, estimate_tools

DONE = b"[DONE]"
GOOD_ENDINGS = frozenset({"stop", "length", "tool_calls", "content_filter"})
MAX_COUNT = 2**31 - 1


class Translator:
    """Feed it bytes, and take what gathers in `events`, until it is `finished`; then raise its `failure`, if any."""

    def __init__(
        self, request: Request, advice: Advice, endings: Collection[str] = GOOD_ENDINGS, key: str | None = None
    ) -> None:
        self._request, self._advice, self._endings, self._key = request, advice, endings, key
        self._splitter = EventSplitter(self._read)
        self._blocks = Blocks(call_prefix=f"call_{len(request.messages)}_")
        self._content = MarkupFilter(self._blocks, thought=False)
        self._reasoning = MarkupFilter(self._blocks, thought=True)
        self._written: list[str] = []
        self._counts = Counts()
        self._ending = "stop"
        self.events = self._blocks.events
        self.finished = False
        self.failure: ModelError | None = None

    def feed(self, chunk: bytes) -> None:
        try:
            self._splitter.feed(chunk)
        except ModelError as error:
            self._fail(error)

    def end_of_body(self) -> None:
        if self._splitter.unfinished() == DONE:
            self._read(DONE)
        self._fail(ModelError("STREAM_CLOSED", "The reply ended without [DONE]"))

    def _fail(self, error: ModelError) -> None:
        if not self.finished:
            self.finished, self.failure = True, error

    def _read(self, data: bytes) -> None:
        if self.finished:
            return
        if data == DONE:
            self._finish()
            return
        chunk = decode_chunk(data)
        if chunk.usage:
            self._counts = chunk.usage
        if chunk.error is not None or (chunk.message and chunk.choices is None):
            self._complain(Complaint.read(data, self._key))
        elif chunk.choices:
            choice = chunk.choices[0]
            if choice.delta:
                self._write(choice.delta)
            if choice.finish_reason:
                self._ending = choice.finish_reason

    def _write(self, delta: Delta) -> None:
        if thought := delta.reasoning_content or delta.reasoning:
            self._content.think_tags = False
            self._written.append(thought)
            self._reasoning.feed(thought)
        if text := delta.content:
            if self._reasoning.holding:
                self._reasoning.flush()
            self._written.append(text)
            self._content.feed(text)
        if delta.tool_calls:
            for call in delta.tool_calls:
                if call.function:
                    self._written.append(f"{call.function.name or ''}{call.function.arguments or ''}")
                self._blocks.write_call(call)

    def _complain(self, complaint: Complaint) -> None:
        # SGLang and some relays send their 200 before they have measured the prompt.
        if not self._written and (overflow := complaint.overflow()):
            raise overflow
        self._finish(ModelError("PROVIDER_ERROR", f"The server failed while answering: {complaint.text}"))

    def _finish(self, error: ModelError | None = None) -> None:
        self._reasoning.flush()
        self._content.flush()
        mention = self._content.unclosed_thought()
        if mention and self._blocks.answered and self._ending == "stop" and not error:
            # An answer that merely mentions the tag must not lose its second half.
            self._blocks.write(mention, thought=False)
        self._blocks.end()
        reason: Literal["stop", "tool-calls", "max-tokens", "error"]
        if error := error or self._fault():
            reason = "error"
        elif self._ending == "length":
            reason = "max-tokens"
        else:
            # Ollama and others finish a call with `stop`.
            reason = "tool-calls" if self._blocks.calls else "stop"
        self.events += (self._usage(), Finish(reason, error, self._content.thoughts_ended))
        self.finished = True

    def _fault(self) -> ModelError | None:
        """Why a complete reply is of no use, if it is not."""
        blocks = self._blocks
        if self._ending not in self._endings:
            ending = Complaint.read(self._ending.encode(), self._key).text
            return ModelError("PROVIDER_ERROR", f"The server ended the reply with the reason {ending}")
        if blocks.calls:
            return None
        unparsed = f"The model wrote a tool call as text. {self._advice.tools}"
        if blocks.answered:
            # Words before a call that never ran only announce it.
            return ModelError("PROVIDER_ERROR", unparsed) if self._content.saw_call and self._request.tools else None
        if self._content.saw_call or self._reasoning.saw_call:
            cause = unparsed if self._request.tools else f"No tools were on offer. {unparsed}"
        elif self._ending == "length":
            cause = "The model ran out of tokens before it answered. Raise maxTokens, or lower the reasoning effort."
        elif blocks.reasoned:
            cause = f"The whole reply arrived as reasoning. {self._advice.reasoning}"
        else:
            cause = "The reply holds neither text nor a tool call."
        return OutOfTokens(cause) if self._ending == "length" else ModelError("EMPTY_RESPONSE", cause)

    def _usage(self) -> Usage:
        counts, request = self._counts, self._request
        details = counts.prompt_tokens_details
        read, written = _count(counts.prompt_tokens), _count(counts.completion_tokens)
        return Usage(
            read or estimate_messages(request.messages) + estimate_tools(request.tools),
            written or estimate_tokens("".join(self._written)),
            estimated=not read or (not written and bool(self._written)),
            cached_tokens=_count(counts.prompt_cache_hit_tokens or (details.cached_tokens if details else 0)),
        )


def _count(reported: int | None) -> int:
    """Balances are charged with these, so a senseless figure counts as none."""
    return reported if reported and 0 < reported <= MAX_COUNT else 0
