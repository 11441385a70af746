"""The settings that every OpenAI-compatible route has. A dialect extends them."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, field

from citewell.sdk.errors import InvalidSetting
from citewell.sdk.llm import RetryPolicy
from citewell.sdk.settings import CredentialName, Name, Positive, Section, Url, about

OFF = "off"

BaseUrl = Annotated[Url, about("The API's address, usually ending in /v1", "接口地址，通常以 /v1 结尾")]
ApiKeyEnv = Annotated[
    CredentialName | None,
    about("The name of the credential or variable that holds the key", "保存密钥的凭据或环境变量的名称"),
]
DefaultContextWindow = Annotated[
    Positive, about("For models that state no context window", "模型未填写时使用的上下文长度")
]
DefaultMaxTokens = Annotated[
    Positive, about("For models that state no longest reply", "模型未填写时的最大输出 token 数")
]
MODELS = about("With no models, the route is dormant", "模型列表；为空时此路由不启用")


def require_unique(values: Iterable[str], path: str) -> None:
    """`path` has `{}` where the index goes."""
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            raise InvalidSetting(f"{value} is listed twice", path.format(index))
        seen.add(value)


class EffortSettings(Section):
    id: Annotated[Name, about("What a chat asks for; off switches thinking off", "对话中选用的标识；off 表示关闭思考")]
    name: Annotated[Name | None, about("The name shown to users", "显示名称")] = None
    wire: Annotated[
        Name | None,
        about("Sent as reasoning_effort; only off may have none", "作为 reasoning_effort 发送；仅 off 可留空"),
    ] = None

    def __post_init__(self) -> None:
        if self.wire is None and self.id != OFF:
            raise InvalidSetting(f"The effort {self.id} needs a wire value; only off may have none", "wire")


class ReasoningSettings(Section):
    efforts: Annotated[
        tuple[EffortSettings, ...], about("The efforts on offer, in order", "可选的思考强度，按顺序显示")
    ] = ()
    default_effort: Annotated[
        Name | None, about("One of the efforts; without it the server decides", "默认思考强度；留空则由服务端决定")
    ] = None

    def __post_init__(self) -> None:
        ids = [effort.id for effort in self.efforts]
        require_unique(ids, "efforts[{}].id")
        if self.default_effort is not None and self.default_effort not in ids:
            raise InvalidSetting(f"{self.default_effort} is not one of the declared efforts", "defaultEffort")


class ModelSettings(Section):
    id: Annotated[Name, about("The model's name on the server", "模型在服务端的名称")]
    name: Annotated[Name | None, about("The name shown to users", "显示名称")] = None
    description: Annotated[str | None, about("A line shown with the name", "随名称显示的说明")] = None
    context_window: Annotated[
        Positive | None, about("Tokens in and out; overrides the route's", "上下文长度（token）；优先于路由的默认值")
    ] = None
    max_tokens: Annotated[
        Positive | None, about("The longest reply; overrides the route's", "最大输出 token 数；优先于路由的默认值")
    ] = None
    multimodal: Annotated[bool, about("Whether the model takes images", "模型是否支持图片输入")] = False
    image_max_pixels: Annotated[Positive, about("Larger images are scaled down", "单张图片像素上限，超出则缩小")] = (
        640_000
    )
    image_max_bytes: Annotated[Positive, about("Heavier images are compressed", "单张图片字节上限，超出则压缩")] = (
        1_048_576
    )
    reasoning: Annotated[ReasoningSettings | None, about("Reasoning efforts", "思考强度")] = None


class RouteSettings(Section):
    base_url: BaseUrl = field(name="baseURL", default="http://127.0.0.1:8000/v1")
    api_key_env: ApiKeyEnv = None
    models: Annotated[tuple[ModelSettings, ...], MODELS] = ()
    default_context_window: DefaultContextWindow = 32_768
    max_tokens: DefaultMaxTokens = 8_192
    stream_idle_timeout_ms: Annotated[
        int, Meta(gt=0, lt=2**31), about("A call fails after this long a silence", "服务端无响应超过此毫秒数即失败")
    ] = 300_000
    max_request_image_bytes: Annotated[
        Positive | None,
        about(
            "Base64 bytes of images in a request; past it the oldest are left out",
            "单次请求中图片的 base64 总字节上限，超出则省略最早的图片",
        ),
    ] = None
    retry_policy: Annotated[RetryPolicy, about("Retries after passing faults", "临时故障的重试策略")] = RetryPolicy()

    def __post_init__(self) -> None:
        require_unique((model.id for model in self.models), "models[{}].id")
