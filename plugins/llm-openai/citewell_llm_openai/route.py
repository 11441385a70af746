"""An endpoint about which nothing is assumed."""

from citewell.sdk import Advice, Host, Message
from citewell.sdk.openai import EffortSettings, Json, ModelSettings, OpenAIRoute
from citewell_llm_openai.settings import EndpointSettings


class NamedRoute(OpenAIRoute[ModelSettings]):
    advice = Advice(
        reasoning="Check the reasoning parser: --reasoning-parser (vLLM, SGLang) or --reasoning-format (llama.cpp).",
        tools="Check the tool parser: --enable-auto-tool-choice --tool-call-parser (vLLM), "
        "--tool-call-parser (SGLang) or --jinja (llama.cpp).",
    )

    def __init__(self, settings: EndpointSettings, host: Host) -> None:
        super().__init__(settings.name, settings, host)
        self._reasoning_field = settings.reasoning_field

    def replay(self, message: Message, model: ModelSettings, effort: EffortSettings | None) -> Json:
        return {self._reasoning_field: message.reasoning} if self._reasoning_field and message.reasoning else {}
