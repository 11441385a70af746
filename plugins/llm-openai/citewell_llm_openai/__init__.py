"""Any OpenAI-compatible endpoints, each a route, and the `openai` embedder."""

from citewell.sdk import Embedder, Host, Route, Section, hookimpl
from citewell_llm_openai.embedder import OpenAIEmbedder
from citewell_llm_openai.route import NamedRoute
from citewell_llm_openai.settings import Settings


@hookimpl
def settings_section() -> type[Section]:
    return Settings


@hookimpl
def llm_routes(settings: Settings, host: Host) -> list[Route]:
    return [NamedRoute(endpoint, host) for endpoint in settings.endpoints]


@hookimpl
def embedders(settings: Settings, host: Host) -> list[Embedder]:
    return [OpenAIEmbedder(settings.embedder, host)] if settings.embedder else []
