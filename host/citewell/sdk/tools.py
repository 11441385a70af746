"""Tools that the model may call, and what they may do on the user's behalf."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal, Protocol, get_type_hints

import msgspec
from msgspec import Struct

from citewell.sdk.errors import ToolError
from citewell.sdk.llm import Image, ToolSpec


class Passage(Struct, frozen=True, rename="camel"):
    document_id: str
    fingerprint: str
    file_name: str
    page: int | None
    anchor: str | None
    text: str


class KnowledgeStats(Struct, frozen=True):
    documents: int
    passages: int
    by_format: dict[str, int]


class ToolContext(Protocol):
    """A handle that is bound to the asking user, and so sees only what they may read."""

    @property
    def username(self) -> str: ...

    async def search(self, query: str, limit: int) -> Sequence[Passage]: ...

    async def ask_model(self, instruction: str, passages: Sequence[Passage] = ()) -> str:
        """One more call to the turn's own model, charged to the user. It sees the passages by their numbers."""

    async def stats(self) -> KnowledgeStats: ...

    async def leave_feedback(self, rating: Literal["up", "down"], reason: str | None) -> None: ...


class ToolResult(Struct, frozen=True):
    """The host numbers the passages, shows them to the model after the text, and keeps their sources."""

    text: str = ""
    passages: Sequence[Passage] = ()
    images: Sequence[Image] = ()


class Tool(Struct, frozen=True):
    spec: ToolSpec
    run: Callable[[dict[str, Any], ToolContext], Awaitable[str | ToolResult]]

    @property
    def name(self) -> str:
        return self.spec.name


def tool(function: Callable[..., Awaitable[str | ToolResult]], *, name: str | None = None) -> Tool:
    """A tool from a typed async function and its docstring. A parameter named `context` gets the `ToolContext`."""
    arguments_type = parameters_of(function, without="context")
    required = {field.encode_name for field in msgspec.structs.fields(arguments_type) if field.required}
    takes_context = "context" in inspect.signature(function).parameters

    async def run(arguments: dict[str, Any], context: ToolContext) -> str | ToolResult:
        # Not strict: small models write numbers as strings, and null for what they leave to the default.
        given = {key: value for key, value in arguments.items() if value is not None or key in required}
        try:
            values = msgspec.structs.asdict(msgspec.convert(given, arguments_type, strict=False))
        except msgspec.ValidationError as error:
            raise ToolError(f"Bad arguments: {error}") from error
        return await function(**values, **({"context": context} if takes_context else {}))

    definitions = msgspec.json.schema(arguments_type)["$defs"]
    schema = definitions.pop("Arguments") | ({"$defs": definitions} if definitions else {})
    del schema["title"]
    return Tool(ToolSpec(name or function.__name__, inspect.getdoc(function) or "", schema), run)


def parameters_of(function: Callable[..., Any], without: str) -> type[Struct]:
    """A function's parameters as a record with camelCase keys."""
    hints = get_type_hints(function, include_extras=True)
    fields = [
        (name, hints.get(name, Any), msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if name != without
    ]
    return msgspec.defstruct("Arguments", fields, kw_only=True, rename="camel")
