"""The embedded search engine and the local embedder."""

from typing import Annotated

from msgspec import Meta

from citewell.sdk import Embedder, Host, SearchEngine, Section, about, hookimpl
from citewell_retrieval_local.embedder import LocalEmbedder
from citewell_retrieval_local.engine import LocalEngine

Source = Annotated[str, Meta(min_length=1, max_length=1000)]
Prefix = Annotated[str, Meta(max_length=200)]


class Settings(Section):
    model: Annotated[
        Source | None,
        about(
            "A BERT or XLM-RoBERTa embedding model: its name on Hugging Face, or the full path of its folder. "
            "Unset: a small multilingual model, paired with an English one.",
            "BERT 或 XLM-RoBERTa 向量模型：Hugging Face 上的名称，或模型文件夹的完整路径。"
            "留空则使用一个小型多语言模型，并搭配一个英文模型。",
        ),
    ] = None
    english_model: Annotated[
        Source | None,
        about(
            "A second model, which also reads English text. Name or folder, as above.",
            "额外用于英文文本的第二个模型，同样填写名称或文件夹。",
        ),
    ] = None
    query_prefix: Annotated[
        Prefix,
        about(
            'What the first model expects before a question, such as "query: " for e5.',
            "第一个模型要求加在问题前的文字，例如 e5 的“query: ”。",
        ),
    ] = ""
    passage_prefix: Annotated[
        Prefix,
        about(
            'What the first model expects before a passage, such as "passage: " for e5.',
            "第一个模型要求加在段落前的文字，例如 e5 的“passage: ”。",
        ),
    ] = ""


@hookimpl
def settings_section() -> type[Section]:
    return Settings


@hookimpl
def search_engines(host: Host) -> list[SearchEngine]:
    return [LocalEngine(host.folder)]


@hookimpl
def embedders(settings: Settings, host: Host) -> list[Embedder]:
    embedder = LocalEmbedder(settings.model, settings.english_model, settings.query_prefix, settings.passage_prefix)
    host.on_close(embedder.close)
    return [embedder]
