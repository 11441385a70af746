"""Qwen on your own server: vLLM, SGLang, llama.cpp or Ollama; or on DashScope."""

from pathlib import Path

from citewell.sdk import Host, Route, Section, SettingsPage, hookimpl
from citewell_llm_qwen_local.route import QwenRoute
from citewell_llm_qwen_local.settings import Settings


@hookimpl
def settings_section() -> type[Section]:
    return Settings


@hookimpl
def settings_page() -> SettingsPage:
    return SettingsPage("Qwen 本地 (vLLM)", Path(__file__).parent / "page" / "index.js")


@hookimpl
def llm_routes(settings: Settings, host: Host) -> list[Route]:
    return [QwenRoute(settings, host)]
