"""Every error that crosses the border between the host and a plugin."""


class CitewellError(Exception):
    """A failure with a stable code, and a message that is safe to show."""

    code = "INTERNAL"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class InvalidSetting(CitewellError, ValueError):
    """Raise it from a section's `__post_init__`, or from a hook. `path` is relative to where it is raised."""

    code = "INVALID_SETTINGS"

    def __init__(self, message: str, path: str = "") -> None:
        super().__init__(message)
        self.path = path


class ModelError(CitewellError):
    """A model call failed. The message is for admins; users see a friendly line instead."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        request_id: str | None = None,
        context_window: int | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.retry_after = retry_after
        self.request_id = request_id
        self.context_window = context_window


class MissingCredential(ModelError):
    def __init__(self, name: str) -> None:
        super().__init__("MISSING_CREDENTIAL", f"{name} is neither a stored credential nor an environment variable")


class OutOfTokens(ModelError):
    """The length limit was reached before any answer."""

    def __init__(self, message: str) -> None:
        super().__init__("EMPTY_RESPONSE", message)


class ToolError(CitewellError):
    """Its message goes back to the model as the tool's result."""

    code = "TOOL_FAILED"


class UnreadableDocument(CitewellError):
    """Its message tells the document's owner the cause."""

    code = "UNREADABLE"


class SearchUnavailable(CitewellError):
    """The search engine cannot be reached. It never means that nothing was found."""

    code = "SEARCH_UNAVAILABLE"


class EmbedderUnavailable(CitewellError):
    """No vectors for now; search goes on by keyword."""

    code = "EMBEDDER_UNAVAILABLE"
