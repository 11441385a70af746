"""The `llm-qwen-local` section."""

from typing import Annotated, Literal

from msgspec import Meta

from citewell.sdk import Section, about
from citewell.sdk.openai import (
    MODELS,
    DefaultContextWindow,
    DefaultMaxTokens,
    ModelSettings,
    ReasoningSettings,
    RouteSettings,
)

# An ordinary entry of `models`. The schema offers it to forms and editors.
QWEN3_8_27B = {
    "id": "Qwen/Qwen3.8-27B",
    "name": "Qwen3.8-27B",
    "contextWindow": 262_144,
    "multimodal": True,
    "reasoning": {
        "efforts": [
            {"id": "off", "wire": "none"},
            {"id": "low", "wire": "low"},
            {"id": "medium", "wire": "medium"},
            {"id": "xhigh", "wire": "xhigh"},
        ],
        "defaultEffort": "xhigh",
    },
    "sampling": {
        "thinking": {"temperature": 1.0, "topP": 0.95, "topK": 20},
        "nonThinking": {"temperature": 0.7, "topP": 0.8, "topK": 20, "presencePenalty": 1.5},
    },
}


class Sampling(Section):
    temperature: Annotated[
        Annotated[float, Meta(ge=0, le=2)] | None, about("Higher is more varied", "温度，越高越发散")
    ] = None
    top_p: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None, about("The share of probability to draw from", "核采样的累计概率")
    ] = None
    top_k: Annotated[
        Annotated[int, Meta(ge=-1, lt=2**31)] | None, about("How many tokens to draw from", "候选 token 数")
    ] = None
    presence_penalty: Annotated[
        Annotated[float, Meta(ge=-2, le=2)] | None, about("Higher repeats less", "存在惩罚，越高越少重复")
    ] = None


class SamplingByMode(Section):
    thinking: Annotated[Sampling | None, about("With any effort but off", "思考时使用")] = None
    non_thinking: Annotated[Sampling | None, about("With the effort off", "关闭思考时使用")] = None


class QwenReasoning(ReasoningSettings):
    off_mode: Annotated[
        Literal["chat-template-kwargs", "omit", "top-level"],
        about(
            "Where off puts enable_thinking: chat-template-kwargs (vLLM, SGLang, llama.cpp), omit (Ollama) "
            "or top-level (DashScope)",
            "关闭思考时 enable_thinking 的位置：chat-template-kwargs（vLLM、SGLang、llama.cpp）、"
            "omit（Ollama）或 top-level（DashScope）",
        ),
    ] = "chat-template-kwargs"


class QwenModel(ModelSettings):
    reasoning: Annotated[QwenReasoning | None, about("Reasoning efforts", "思考强度")] = None
    preserve_thinking: Annotated[
        bool, about("Whether earlier turns' reasoning is sent back", "是否回传之前各轮的思考内容")
    ] = True
    sampling: Annotated[
        SamplingByMode | None, about("Without it, the server decides", "采样参数；留空则由服务端决定")
    ] = None


class Settings(RouteSettings):
    models: Annotated[tuple[QwenModel, ...], MODELS, Meta(extra_json_schema={"x-presets": [QWEN3_8_27B]})] = ()
    default_context_window: DefaultContextWindow = 262_144
    max_tokens: DefaultMaxTokens = 32_768
    reasoning_field: Annotated[
        Literal["reasoning_content", "reasoning"],
        about(
            "The field that sends reasoning back; Ollama reads only reasoning",
            "回传思考内容的字段；Ollama 只认 reasoning",
        ),
    ] = "reasoning_content"
