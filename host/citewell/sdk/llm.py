"""Requests to a model, the events that come back, and the route that carries them."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from citewell.sdk.errors import ModelError
from citewell.sdk.settings import Section, about


class Image(Struct, frozen=True):
    media_type: str
    data: bytes


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class Request(Struct, frozen=True):
    """A field that is None is left to the route's settings; `max_tokens`, to the server."""

    model: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    effort: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    stop: Sequence[str] = ()


BlockKind = Literal["text", "reasoning", "tool-call"]


class BlockStart(Struct, frozen=True):
    index: int
    kind: BlockKind
    call_id: str = ""
    name: str = ""


class TextDelta(Struct, frozen=True, gc=False):
    index: int
    text: str


class ReasoningDelta(Struct, frozen=True, gc=False):
    index: int
    text: str


class ToolCallDelta(Struct, frozen=True, gc=False):
    """A piece of the call's arguments, as raw JSON."""

    index: int
    text: str


class BlockEnd(Struct, frozen=True):
    """`kind` is what the block turned out to be: text that a lone `</think>` follows ends as reasoning."""

    index: int
    kind: BlockKind


class Usage(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    cached_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.estimated or other.estimated,
            self.cached_tokens + other.cached_tokens,
        )


class Finish(Struct, frozen=True):
    reason: Literal["stop", "tool-calls", "max-tokens", "error"]
    error: ModelError | None = None
    inline_reasoning: bool = False
    """The server left the reasoning in the answer, and the route had to take it out."""


Event = BlockStart | TextDelta | ReasoningDelta | ToolCallDelta | BlockEnd | Usage | Finish


class Effort(Struct, frozen=True):
    """A reasoning effort. The one whose id is `off` switches thinking off."""

    id: str
    name: str | None = None


class Model(Struct, frozen=True, rename="camel"):
    """Abilities are declared, never guessed from a name."""

    id: str
    name: str | None = None
    description: str | None = None
    context_window: int = 32_768
    max_tokens: int = 8_192
    multimodal: bool = False
    image_max_pixels: int = 640_000
    image_max_bytes: int = 1_048_576
    efforts: tuple[Effort, ...] = ()
    default_effort: str | None = None


class DiscoveredModel(Struct, frozen=True, rename="camel", omit_defaults=True):
    id: str
    context_window: int | None = None


class RetryPolicy(Section):
    max_retries: Annotated[
        int, Meta(ge=0, le=10), about("Further tries after a passing fault", "临时故障后的重试次数")
    ] = 2
    initial_delay_ms: Annotated[int, Meta(ge=0), about("The first pause; it doubles", "首次等待时间，之后逐次加倍")] = (
        250
    )
    max_delay_ms: Annotated[int, Meta(ge=0), about("The longest pause", "最长等待时间")] = 10_000


class Advice(Struct, frozen=True):
    """What an admin should change when an ability fails. A route words it for the servers that it knows."""

    streaming: str = "Check that the server, and any proxy in front of it, passes server-sent events on."
    reasoning: str = "Check the server's reasoning parser."
    tools: str = "Switch on the server's tool calling, with the parser that fits the model."
    efforts: str = "Declare only the efforts that the server accepts."
    images: str = "Serve a model that takes images, or set multimodal to false."


class Route(ABC):
    """An endpoint, bound to one snapshot of its settings. With no models, it is listed as dormant."""

    name: str
    models: Sequence[Model] = ()
    retry_policy: RetryPolicy = RetryPolicy()
    max_request_image_bytes: int | None = None
    advice: Advice = Advice()
    endpoint: object = None
    """Anything comparable that changes with the address or the credential; a change closes the breaker."""

    @abstractmethod
    def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        """Blocks, then `Usage`, then `Finish`; or a `ModelError`. Closing it must close the connection."""

    def on_trial(self, saved: "Route | None", api_key: str | None) -> "Route":
        """This route, built from unsaved settings, with a one-time key if there is one.

        Without one, it must not send a stored key to an origin other than that of the `saved` route.
        """
        return self

    async def discover(self, base_url: str, api_key: str | None) -> Sequence[DiscoveredModel]:
        """The models at an address that may not be saved yet."""
        raise ModelError("INVALID_REQUEST", f"The route {self.name} cannot discover models")
