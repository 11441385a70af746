"""One question to a model, and all that has come of it so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from citewell.models.prompt import Prompt
from citewell.plugins.registry import Registry
from citewell.sdk import Model, Reply, Route, Usage, estimate_messages

Channel = Literal["text", "reasoning"]


def find_model(registry: Registry, name: str) -> tuple[Route, Model] | None:
    """By `route/model`. A model's own id may hold slashes."""
    route_name, _, model_id = name.partition("/")
    route = registry.routes.get(route_name)
    return next(((route, model) for model in route.models if model.id == model_id), None) if route else None


@dataclass(eq=False)
class Call:
    """The router fills it in as it goes, so it tells the truth after a stop or a failure too."""

    user_id: str
    prompt: Prompt
    choices: Sequence[str]
    """`route/model`, in the order in which they are tried."""
    effort: str | None = None
    insist_on_effort: bool = False
    """Otherwise a model that lacks the effort uses its own default, as a fallback always does."""
    max_tokens: int | None = None
    show: Callable[[Channel, str], None] | None = None

    reply: Reply = field(default_factory=Reply)
    asked: str | None = None
    shown: bool = False
    given: frozenset[int] = frozenset()
    images_omitted: bool = False
    usage: Usage = field(default_factory=Usage)
    """Of the attempts that have been settled."""
    reservation: str | None = None
    input_tokens: int = 0

    @property
    def model(self) -> str | None:
        """The one that has begun to answer."""
        return self.asked if self.reply.blocks else None

    def used(self) -> Usage:
        """By the attempt that is under way."""
        written = estimate_messages([self.reply.message]) if self.reply.blocks else 0
        return self.reply.usage or Usage(self.input_tokens, written, estimated=True)
