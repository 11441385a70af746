"""Search on Elasticsearch or OpenSearch."""

from citewell.sdk import Host, SearchEngine, Section, hookimpl
from citewell_retrieval_es.engine import ServerEngine
from citewell_retrieval_es.settings import Settings


@hookimpl
def settings_section() -> type[Section]:
    return Settings


@hookimpl
def search_engines(settings: Settings, host: Host) -> list[SearchEngine]:
    return [ServerEngine(settings, host.credential(settings.api_key_env or settings.password_env))]
