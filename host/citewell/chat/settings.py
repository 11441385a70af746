"""Which model answers, and within what budgets."""

from typing import Annotated, Self

from msgspec import Meta

from citewell.models.call import find_model
from citewell.plugins.registry import HostSection, Registry
from citewell.sdk import InvalidSetting, Positive, about

Budget = Annotated[int, Meta(ge=0, le=1000)]


class ChatSettings(HostSection):
    namespace = "chat"
    model: Annotated[str | None, about("The default model, as route/model", "默认模型，写作 路由/模型")] = None
    fallbacks: Annotated[
        tuple[str, ...], about("Models to try in order when it fails", "失败时依次尝试的备用模型")
    ] = ()
    max_rounds: Annotated[Budget, about("Rounds with tools on offer", "可调用工具的轮数")] = 4
    max_tool_calls: Annotated[Budget, about("Tool calls in one turn", "每次回答的工具调用次数")] = 8
    tool_timeout_seconds: Annotated[Positive, about("How long one tool call may take", "单次工具调用的时限（秒）")] = 60
    window_messages: Annotated[Budget, about("Earlier messages sent with a question", "随问题发送的历史消息数")] = 20
    max_concurrent: Annotated[
        int, Meta(ge=0), about("Answers that one process writes at once", "单个进程同时生成的回答数")
    ] = 2000

    def verify(self, registry: Registry, before: Self) -> None:
        named = {"model": self.model} | {f"fallbacks[{at}]": name for at, name in enumerate(self.fallbacks)}
        for path, name in named.items():
            if name not in (None, before.model, *before.fallbacks) and not find_model(registry, name or ""):
                known = [f"{route.name}/{model.id}" for route in registry.routes.values() for model in route.models]
                hint = f"expected one of: {', '.join(known)}" if known else "configure a provider's section first"
                raise InvalidSetting(f"No route serves this model; {hint}", path)

    def choices(self, chosen: str | None) -> list[str]:
        first = chosen or self.model
        return list(dict.fromkeys([first, *self.fallbacks])) if first else []
