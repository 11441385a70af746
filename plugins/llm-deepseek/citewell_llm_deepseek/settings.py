"""The `llm-deepseek` section: the common fields, with DeepSeek's defaults."""

from typing import Annotated

from msgspec import field

from citewell.sdk.openai import (
    MODELS,
    ApiKeyEnv,
    BaseUrl,
    DefaultContextWindow,
    DefaultMaxTokens,
    ModelSettings,
    RouteSettings,
)


class Settings(RouteSettings):
    base_url: BaseUrl = field(name="baseURL", default="https://api.deepseek.com")
    api_key_env: ApiKeyEnv = "DEEPSEEK_API_KEY"
    models: Annotated[tuple[ModelSettings, ...], MODELS] = (
        ModelSettings(id="deepseek-flash", name="DeepSeek Flash", multimodal=True),
        ModelSettings(id="deepseek-v4-pro", name="DeepSeek V4 Pro"),
    )
    default_context_window: DefaultContextWindow = 1_000_000
    max_tokens: DefaultMaxTokens = 65_536
