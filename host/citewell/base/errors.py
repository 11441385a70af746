"""The ways in which the host says no."""

from citewell.sdk import CitewellError


class BadRequest(CitewellError):
    code = "BAD_REQUEST"


class TooLarge(CitewellError):
    code = "TOO_LARGE"


class Unauthorized(CitewellError):
    code = "UNAUTHORIZED"


class Forbidden(CitewellError):
    code = "FORBIDDEN"


class NotFound(CitewellError):
    """Also for what the caller may not see."""

    code = "NOT_FOUND"


class Conflict(CitewellError):
    code = "CONFLICT"


class QuotaExceeded(CitewellError):
    code = "QUOTA_EXCEEDED"


class Busy(CitewellError):
    code = "BUSY"


class RateLimited(CitewellError):
    code = "RATE_LIMITED"

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class CannotStart(CitewellError):
    code = "CANNOT_START"
