"""What servers say when they refuse, turned into failure codes."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Self

import msgspec
from msgspec import Struct

from citewell.sdk.errors import ModelError

MAX_ERROR_BYTES = 64 * 2**10
MAX_MESSAGE_CHARACTERS = 600

CODES = {
    400: "INVALID_REQUEST",
    401: "AUTH",
    402: "QUOTA",
    403: "AUTH",
    413: "INVALID_REQUEST",
    422: "INVALID_REQUEST",
    429: "RATE_LIMIT",
}
HINTS = {
    401: "Check the key that apiKeyEnv names.",
    404: "Check baseURL, which usually ends in /v1, and the model's id.",
    **dict.fromkeys((301, 302, 303, 307, 308), "Redirects are not followed: put the final address in baseURL."),
}

# A refused `max_tokens` counts too: the remedy, asking again without it, is the same.
_OVERFLOW = re.compile(
    r"maximum (context|model) length|context[ _](length|size|window)[ _](has been )?exceeded|exceed_context_size"
    r"|(exceeds?|longer than) [^.]{0,40}context (length|size|window)|max_model_len|prompt is too long"
    r"|range of (input length|max_tokens)|max_(completion_)?tokens'? is too large|valid range of max_tokens",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r'(?:"n_ctx": ?|(?:context|model) (?:length|size|window) (?:is (?:only )?|of |\()'
    r"|max_model_len ?[=(](?:max_total_tokens=)?|input length should be \[1, ?)([1-9]\d{1,8})\b",
    re.IGNORECASE,
)


class Complaint(Struct, frozen=True):
    """An error body, free of the key: servers and proxies like to quote the one that they refused."""

    body: str
    text: str

    @classmethod
    def read(cls, data: bytes, key: str | None) -> Self:
        text = body = data[:MAX_ERROR_BYTES].decode(errors="replace")
        with suppress(ValueError, RecursionError):
            parsed = msgspec.json.decode(body)
            body = msgspec.json.encode(parsed).decode()
            text = _message_in(parsed) or body
        return cls(body, " ".join(redact(text, key).split())[:MAX_MESSAGE_CHARACTERS])

    def overflow(self) -> ModelError | None:
        if not _OVERFLOW.search(self.body):
            return None
        window = _WINDOW.search(self.body)
        return ModelError("CONTEXT_WINDOW_EXCEEDED", self.text, context_window=int(window[1]) if window else None)


def redact(text: str, key: str | None) -> str:
    return text.replace(key, "[key]") if key else text


def refusal(status: int, headers: Mapping[str, str], body: bytes, key: str | None) -> ModelError:
    complaint = Complaint.read(body, key)
    overflow = complaint.overflow() if status == 400 else None
    request_id = headers.get("x-request-id") or headers.get("x-ds-trace-id") or headers.get("request-id")
    return ModelError(
        overflow.code if overflow else CODES.get(status, "SERVER" if 500 <= status < 600 else f"HTTP_{status}"),
        " ".join(filter(None, (f"HTTP {status}:", complaint.text, HINTS.get(status)))),
        status=status,
        retry_after=_seconds(headers.get("retry-after", "")),
        request_id=redact(request_id, key)[:200] if request_id else None,
        context_window=overflow.context_window if overflow else None,
    )


def _message_in(body: Any) -> str | None:
    """`{error: {message}}` for most, `{message}` for SGLang, `{error}` for Ollama, `{detail}` for FastAPI."""
    while isinstance(body, dict):
        body = body.get("error") or body.get("message") or body.get("detail")
    return body if isinstance(body, str) else None


def _seconds(retry_after: str) -> float | None:
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
