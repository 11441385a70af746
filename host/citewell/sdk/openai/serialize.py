"""Messages and tools, in the shape that the strictest chat template accepts."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import msgspec

from citewell.sdk.errors import ModelError
from citewell.sdk.llm import Image, Message, ToolCall, ToolSpec

Json = dict[str, Any]

IMAGES_ONLY = "(The result is in the images that follow.)"
IMAGES_CAPTION = "Images from the tool results above:"


def serialize_messages(messages: Sequence[Message], replay: Callable[[Message], Json]) -> list[Json]:
    """`replay` gives the fields that carry an assistant turn's reasoning."""
    if any(message.images and message.role in ("system", "assistant") for message in messages):
        raise ModelError("UNSUPPORTED_CONTENT", "Only user messages and tool results can carry images")

    # Qwen's template raises on a system message anywhere but first.
    rules = [message.text for message in messages if message.role == "system"]
    wire: list[Json] = [{"role": "system", "content": "\n\n".join(rules)}] if rules else []
    for role, run in groupby((m for m in messages if m.role != "system"), key=lambda message: message.role):
        if role == "tool":
            wire += _tool_results(list(run))
        elif role == "user":
            wire += (_user(message.text, message.images) for message in run)
        else:
            wire += (_assistant(message) | replay(message) for message in run)
    return wire


def serialize_tool(tool: ToolSpec) -> Json:
    return {"type": "function", "function": msgspec.structs.asdict(tool)}


def _user(text: str, images: Sequence[Image]) -> Json:
    if not images:
        return {"role": "user", "content": text}
    parts: list[Json] = [{"type": "text", "text": text}] if text else []
    for image in images:
        url = f"data:{image.media_type};base64,{b64encode(image.data).decode()}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    return {"role": "user", "content": parts}


def _assistant(message: Message) -> Json:
    wire: Json = {"role": "assistant", "content": message.text}
    if message.tool_calls:
        wire["tool_calls"] = [_call(call) for call in message.tool_calls]
    return wire


def _call(call: ToolCall) -> Json:
    # Servers parse replayed arguments for their template, so one broken call would fail every later round.
    arguments = call.arguments
    try:
        msgspec.json.decode(arguments, type=dict)
    except (msgspec.DecodeError, RecursionError):
        arguments = "{}"
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _tool_results(results: Sequence[Message]) -> list[Json]:
    """Tool messages are plain text, and nothing may come between them, so their images follow the last one."""
    wire: list[Json] = [
        {"role": "tool", "tool_call_id": m.tool_call_id, "content": m.text or (IMAGES_ONLY if m.images else "")}
        for m in results
    ]
    if images := [image for result in results for image in result.images]:
        wire.append(_user(IMAGES_CAPTION, images))
    return wire
