"""The streaming OpenAI chat wire. A dialect subclasses `OpenAIRoute` and states only where it differs."""

from citewell.sdk.openai.endpoint import Endpoint
from citewell.sdk.openai.route import OpenAIRoute
from citewell.sdk.openai.serialize import Json
from citewell.sdk.openai.settings import (
    MODELS,
    OFF,
    ApiKeyEnv,
    BaseUrl,
    DefaultContextWindow,
    DefaultMaxTokens,
    EffortSettings,
    ModelSettings,
    ReasoningSettings,
    RouteSettings,
    require_unique,
)

__all__ = [
    "MODELS",
    "OFF",
    "ApiKeyEnv",
    "BaseUrl",
    "DefaultContextWindow",
    "DefaultMaxTokens",
    "EffortSettings",
    "Endpoint",
    "Json",
    "ModelSettings",
    "OpenAIRoute",
    "ReasoningSettings",
    "RouteSettings",
    "require_unique",
]
