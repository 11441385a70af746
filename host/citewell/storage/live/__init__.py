"""Live state: what is shared between sockets and nodes, and may be lost."""

from citewell.storage.live.local import LocalState
from citewell.storage.live.state import LiveState

__all__ = ["LiveState", "LocalState"]
