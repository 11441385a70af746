"""The `llm-openai` section."""

from typing import Annotated, Literal

from msgspec import Meta, field

from citewell.sdk import Name, Positive, Section, about
from citewell.sdk.openai import ApiKeyEnv, BaseUrl, RouteSettings, require_unique

RouteName = Annotated[
    str,
    Meta(pattern=r"^\w[\w.-]{0,63}$", extra={"expected": "a short name of letters, digits, dots and dashes"}),
]
Prefix = Annotated[str, Meta(max_length=500)]


class EndpointSettings(RouteSettings, kw_only=True):
    name: Annotated[RouteName, about("The route: its models are chosen as name/model", "路由名称，模型写作“名称/模型”")]
    # No default: documents go only to an address that someone wrote.
    base_url: BaseUrl = field(name="baseURL")
    reasoning_field: Annotated[
        Literal["reasoning_content", "reasoning"] | None,
        about(
            "The field that sends earlier reasoning back (Ollama: reasoning); without it, none is sent",
            "回传之前思考内容的字段（Ollama 为 reasoning）；留空则不回传",
        ),
    ] = None


class EmbedderSettings(Section, kw_only=True):
    base_url: BaseUrl = field(name="baseURL")
    api_key_env: ApiKeyEnv = None
    model: Annotated[Name, about("A change embeds every document again", "向量模型；更改后将重新向量化所有文档")]
    dimensions: Annotated[
        Positive | None, about("For models that can shorten their vectors", "向量维数，仅用于支持降维的模型")
    ] = None
    batch_size: Annotated[int, Meta(ge=1, le=2048), about("Texts in a request", "每次请求的文本条数")] = 32
    query_prefix: Annotated[Prefix, about("What the model expects before a question", "加在问题前的文字")] = ""
    passage_prefix: Annotated[Prefix, about("What the model expects before a passage", "加在段落前的文字")] = ""
    unrelated_below: Annotated[
        float,
        Meta(ge=0, le=1),
        about("The similarity under which a passage is unrelated", "相似度低于此值的段落视为无关"),
    ] = 0.0


class Settings(Section):
    endpoints: Annotated[tuple[EndpointSettings, ...], about("Each is a route", "每个接口是一条路由")] = ()
    embedder: Annotated[
        EmbedderSettings | None,
        about("Used when retrieval.embedder is openai", "retrieval.embedder 为 openai 时使用的向量接口"),
    ] = None

    def __post_init__(self) -> None:
        require_unique((endpoint.name for endpoint in self.endpoints), "endpoints[{}].name")
