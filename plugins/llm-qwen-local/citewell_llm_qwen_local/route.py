"""Where Qwen's chat template and its servers differ from the plain wire."""

from msgspec.structs import asdict

from citewell.sdk import Advice, Host, Message
from citewell.sdk.openai import OFF, EffortSettings, Json, OpenAIRoute
from citewell_llm_qwen_local.settings import QwenModel, SamplingByMode, Settings


class QwenRoute(OpenAIRoute[QwenModel]):
    advice = Advice(
        reasoning="Check the reasoning parser: --reasoning-parser qwen3 (vLLM, SGLang) or "
        "--reasoning-format deepseek (llama.cpp).",
        tools="Check the tool parser: --enable-auto-tool-choice --tool-call-parser qwen3_coder (vLLM), "
        "--tool-call-parser qwen3_coder (SGLang) or --jinja (llama.cpp).",
        efforts="Correct the effort's wire value in reasoning.efforts; for off, also check reasoning.offMode.",
        images="Set multimodal to false, or serve the vision part too: --mmproj (llama.cpp), and a "
        "--limit-mm-per-prompt that allows images (vLLM).",
    )

    def __init__(self, settings: Settings, host: Host) -> None:
        super().__init__("qwen-local", settings, host)
        self._reasoning_field = settings.reasoning_field

    def options(self, model: QwenModel, effort: EffortSettings | None) -> Json:
        off = effort is not None and effort.id == OFF
        modes = model.sampling or SamplingByMode()
        sampling = modes.non_thinking if off else modes.thinking
        options = asdict(sampling) if sampling else {}
        template: Json = {} if model.preserve_thinking else {"preserve_thinking": False}
        if off and model.reasoning and model.reasoning.off_mode != "omit":
            (options if model.reasoning.off_mode == "top-level" else template)["enable_thinking"] = False
        return options | {"chat_template_kwargs": template or None}

    def replay(self, message: Message, model: QwenModel, effort: EffortSettings | None) -> Json:
        if model.preserve_thinking and message.reasoning and not message.tool_calls:
            return {self._reasoning_field: message.reasoning}
        return {}
