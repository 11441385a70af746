"""How a store that cannot be reached is reported."""


class Unreachable(ConnectionError):
    """One line for the operator. It names the store by its address alone, since its URL may hold a password."""

    def __init__(self, store: str, cause: BaseException) -> None:
        reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
        self.message = f"Cannot use {store}: {reason}"
        super().__init__(self.message)
