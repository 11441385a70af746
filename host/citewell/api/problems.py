"""Every error leaves as an RFC 9457 problem with a stable code; under /v1, in OpenAI's shape."""

from http import HTTPStatus
from typing import Any

import sqlalchemy as sa
import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException

from citewell.base.errors import RateLimited
from citewell.sdk import CitewellError

log = structlog.get_logger()
STATUSES = {
    "BAD_REQUEST": 400,
    "UNAUTHORIZED": 401,
    "QUOTA_EXCEEDED": 402,
    "FORBIDDEN": 403,
    "NOT_FOUND": 404,
    "MODEL_NOT_FOUND": 404,
    "METHOD_NOT_ALLOWED": 405,
    "CONFLICT": 409,
    "TOO_LARGE": 413,
    "RATE_LIMITED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "BUSY": 503,
    "SEARCH_UNAVAILABLE": 503,
    "EMBEDDER_UNAVAILABLE": 503,
}
OPENAI_CODES = {
    "UNAUTHORIZED": "invalid_api_key",
    "QUOTA_EXCEEDED": "insufficient_quota",
    "RATE_LIMITED": "rate_limit_exceeded",
    "CONTEXT_WINDOW_EXCEEDED": "context_length_exceeded",
}
# How Litestar words a missing body, and msgspec a blank name.
PLAINER = {"'data'": "It is empty", r"Expected `str` matching regex '\\S'": "It is blank"}


def explain(error: Exception) -> tuple[str, str]:
    """A code, and a message that is safe to show."""
    if isinstance(error, CitewellError):
        return error.code, error.message
    if isinstance(error, HTTPException) and error.status_code < 500:
        fields = [_fault(each) for each in error.extra or () if isinstance(each, dict)]
        code = next((code for code, status in STATUSES.items() if status == error.status_code), "BAD_REQUEST")
        return code, "; ".join(fields) or error.detail
    if isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError | sa.exc.TimeoutError | OSError):
        log.error("a store cannot be reached", cause=f"{type(error).__name__}: {error}")
        return "UNAVAILABLE", "The service is unavailable for now; try again shortly"
    log.error("a request broke", exc_info=error)
    return "INTERNAL", "Something went wrong on the server; its log has the cause"


def _fault(field: dict[str, Any]) -> str:
    key, message = field.get("key"), field.get("message", "")
    return f"{'body' if key == 'data' else key}: {PLAINER.get(message, message)}"


def problem(request: Request[Any, Any, Any], error: Exception) -> Response[dict[str, Any]]:
    code, detail = explain(error)
    status = HTTPStatus(STATUSES.get(code, 400))
    body = {"type": "about:blank", "title": status.phrase, "status": status.value, "detail": detail, "code": code}
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, RateLimited):
        body["retryAfterSeconds"], headers["Retry-After"] = error.retry_after, str(error.retry_after)
    if request.scope["path"].startswith("/v1/"):
        return openai_error(429 if code == "QUOTA_EXCEEDED" else status.value, code, detail, headers)
    return Response(body, status_code=status.value, headers=headers, media_type="application/problem+json")


def openai_error(
    status: int, code: str, message: str, headers: dict[str, str] | None = None
) -> Response[dict[str, Any]]:
    name = OPENAI_CODES.get(code, code.lower())
    kind = "server_error" if status >= 500 else name if status == 429 else "invalid_request_error"
    error = {"message": message, "type": kind, "param": None, "code": name}
    return Response({"error": error}, status_code=status, headers=headers, media_type="application/json")
