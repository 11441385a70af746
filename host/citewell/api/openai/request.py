"""A chat completion request, and the question that it amounts to."""

import asyncio
import base64
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from citewell.base.errors import BadRequest, TooLarge
from citewell.chat.admission import MOST_IMAGES, Standalone
from citewell.chat.settings import ChatSettings
from citewell.chat.sources import without_markers
from citewell.models.call import find_model
from citewell.models.images import inspect_image
from citewell.plugins.registry import Registry
from citewell.sdk import CitewellError, Image, Message, Positive

DEFAULT_MODEL = "citewell"
"""Stands for whichever model the admin has chosen."""
DATA_URL = re.compile(r"data:([\w/+.-]*)(?:;[\w=-]+){0,4};base64,", re.IGNORECASE)
MOST_MESSAGES = 10_000
LONGEST_TEXT = 2_000_000


class UnknownModel(CitewellError):
    code = "MODEL_NOT_FOUND"


class ImageUrl(Struct):
    url: str


class ContentPart(Struct):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: ImageUrl | str | None = None


class ChatMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ContentPart] | None = None
    reasoning_content: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""

    @property
    def image_urls(self) -> list[str]:
        given = [part.image_url for part in self.content] if isinstance(self.content, list) else []
        return [each if isinstance(each, str) else each.url for each in given if each is not None]


class StreamOptions(Struct):
    include_usage: bool | None = None


class CompletionRequest(Struct):
    """Other fields, such as `temperature` and `tools`, are ignored."""

    messages: Annotated[list[ChatMessage], Meta(min_length=1, max_length=MOST_MESSAGES)]
    model: Annotated[str, Meta(max_length=500)] = DEFAULT_MODEL
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    reasoning_effort: Annotated[str, Meta(max_length=200)] | None = None
    max_tokens: Positive | None = None
    max_completion_tokens: Positive | None = None
    n: int | None = None
    tool_choice: str | dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None

    async def question(self, registry: Registry) -> Standalone:
        self._refuse_what_cannot_be_honoured()
        settings = registry.settings(ChatSettings)
        model = None if self.model == DEFAULT_MODEL else self.model
        if model is not None and not find_model(registry, model):
            raise UnknownModel(f"There is no model {model}; GET /v1/models lists them")
        turns = _turns(self.messages)
        if not turns or turns[-1].answered:
            raise BadRequest("The last message must be the user's")
        last, window = turns[-1], turns[-1 - settings.window_messages // 2 : -1]
        images, history = await asyncio.to_thread(lambda: (last.checked_images(), [turn.replay() for turn in window]))
        return Standalone(
            text=_joined(each.text for each in last.asked),
            model=model,
            effort=self._effort(registry, model or settings.model or ""),
            images=images,
            history=history,
            instructions=_joined(each.text for each in self.messages if each.role in ("system", "developer")),
            max_tokens=self.max_completion_tokens or self.max_tokens,
        )

    def _refuse_what_cannot_be_honoured(self) -> None:
        if sum(len(message.text) + len(message.reasoning_content or "") for message in self.messages) > LONGEST_TEXT:
            raise TooLarge(f"The messages may have {LONGEST_TEXT:,} characters in all")
        if self.n not in (None, 1):
            raise BadRequest("n must be 1: Citewell writes one answer")
        if self.tool_choice not in (None, "none", "auto"):
            raise BadRequest("tool_choice cannot force a call: Citewell runs its own tools, and never the caller's")
        if (self.response_format or {}).get("type", "text") != "text":
            raise BadRequest("response_format must be text: an answer is Markdown, with citations")

    def _effort(self, registry: Registry, model: str) -> str | None:
        wanted, found = self.reasoning_effort, find_model(registry, model)
        offered = [effort.id for effort in found[1].efforts] if found else []
        if not wanted or wanted in offered:
            return wanted
        if wanted == "none" and ("off" in offered or not offered):
            return "off" if offered else None
        raise BadRequest(f"This model has no reasoning_effort {wanted}; it offers: {', '.join(offered) or 'none'}")


class Exchange(Struct):
    """Neighbours of one role are joined, since many chat templates insist that the roles alternate."""

    asked: list[ChatMessage] = []
    answered: list[ChatMessage] = []

    @property
    def image_urls(self) -> list[str]:
        return [url for message in self.asked for url in message.image_urls]

    def checked_images(self) -> tuple[Image, ...]:
        if len(self.image_urls) > MOST_IMAGES:
            raise TooLarge(f"A question may have {MOST_IMAGES} images")
        return tuple(Image(inspect_image(image.data), image.data) for image in map(_image, self.image_urls))

    def replay(self) -> list[Message]:
        question = _joined(message.text for message in self.asked)
        answer = without_markers(_joined(message.text for message in self.answered))
        reasoning = without_markers(_joined(message.reasoning_content for message in self.answered))
        images = tuple(map(_image, self.image_urls[-MOST_IMAGES:]))
        return [Message("user", question, images), Message("assistant", answer, reasoning=reasoning)]


def _turns(messages: list[ChatMessage]) -> list[Exchange]:
    turns: list[Exchange] = []
    for message in messages:
        if message.role == "user":
            if not turns or turns[-1].answered:
                turns.append(Exchange())
            turns[-1].asked.append(message)
        elif message.role == "assistant" and message.text and turns:
            turns[-1].answered.append(message)
    return turns


def _joined(texts: Iterable[str | None]) -> str:
    return "\n\n".join(filter(None, texts))


def _image(url: str) -> Image:
    if not (head := DATA_URL.match(url)):
        raise BadRequest("An image must be a data: URL in base64; Citewell fetches nothing for a caller")
    try:
        return Image(head[1], base64.b64decode(url[head.end() :]))
    except ValueError:
        raise BadRequest("An image's data: URL is not valid base64") from None
