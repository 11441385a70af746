"""DeepSeek's API."""

from msgspec.structs import replace

from citewell.sdk import Host, Route, Section, hookimpl
from citewell_llm_deepseek.route import DeepSeekRoute
from citewell_llm_deepseek.settings import Settings


@hookimpl
def settings_section() -> type[Section]:
    return Settings


@hookimpl
def llm_routes(settings: Settings, host: Host) -> list[Route]:
    # A key that happens to be in the environment is no consent to send documents to a cloud.
    return [DeepSeekRoute("deepseek", settings if host.configured else replace(settings, models=()), host)]
