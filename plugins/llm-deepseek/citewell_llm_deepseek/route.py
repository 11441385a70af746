"""Where DeepSeek differs from the plain wire."""

from msgspec.structs import replace

from citewell.sdk import Advice, Message, ModelError, Request
from citewell.sdk.openai import OFF, EffortSettings, Json, ModelSettings, OpenAIRoute, ReasoningSettings

THINKING = ReasoningSettings(
    efforts=(EffortSettings(id=OFF), *(EffortSettings(id=level, wire=level) for level in ("low", "high", "max"))),
    default_effort="high",
)


class DeepSeekRoute(OpenAIRoute[ModelSettings]):
    # content_filter, insufficient_system_resource and aborted all mean that the answer was cut off.
    endings = frozenset({"stop", "length", "tool_calls"})
    advice = Advice(
        reasoning="Check that baseURL is DeepSeek's API, or a relay that passes thinking and reasoning_content on.",
        tools="Check that baseURL is DeepSeek's API, or a relay with a tool parser (--tool-call-parser on vLLM).",
    )

    def reasoning(self, model: ModelSettings) -> ReasoningSettings:
        return model.reasoning or THINKING

    def options(self, model: ModelSettings, effort: EffortSettings | None) -> Json:
        return {"thinking": {"type": "enabled" if _thinks(effort) else "disabled"}}

    def replay(self, message: Message, model: ModelSettings, effort: EffortSettings | None) -> Json:
        # With tools on offer, a turn without this field gets a 400, even one that another model wrote.
        return {"reasoning_content": message.reasoning} if _thinks(effort) else {}

    def second_try(self, request: Request, refusal: ModelError) -> Request | None:
        """An empty `reasoning_content` is not always accepted. Without thinking, none is needed."""
        if refusal.status == 400 and "reasoning_content" in refusal.message and request.effort != OFF:
            return replace(request, effort=OFF)
        return None


def _thinks(effort: EffortSettings | None) -> bool:
    return effort is None or effort.id != OFF
