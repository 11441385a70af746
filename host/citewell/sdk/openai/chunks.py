"""The part of a streamed chunk that matters. Servers write null for nearly anything."""

import json
from typing import Any

import msgspec
from msgspec import Struct

from citewell.sdk.errors import ModelError


class Function(Struct, gc=False):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class CallDelta(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: Function | None = None


class Delta(Struct, gc=False):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[CallDelta] | None = None


class Choice(Struct, gc=False):
    delta: Delta | None = None
    finish_reason: str | None = None


class PromptDetails(Struct, gc=False):
    cached_tokens: int | None = None


class Counts(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_cache_hit_tokens: int | None = None
    prompt_tokens_details: PromptDetails | None = None


class Chunk(Struct, gc=False):
    choices: list[Choice] | None = None
    usage: Counts | None = None
    error: Any = None
    message: Any = None
    """Where SGLang, whose errors are flat, says what went wrong."""


_decode = msgspec.json.Decoder(Chunk).decode


def decode_chunk(data: bytes) -> Chunk:
    try:
        try:
            return _decode(data)
        except ValueError:
            # Half a character, as a lone surrogate or as broken UTF-8, is dropped rather than fail the answer.
            lenient = json.loads(data.decode(errors="ignore"))
            return _decode(json.dumps(lenient, ensure_ascii=False).encode(errors="ignore"))
    except (ValueError, RecursionError) as error:
        raise ModelError("MALFORMED_RESPONSE", f"An event is not a chat completion chunk: {error}") from None
