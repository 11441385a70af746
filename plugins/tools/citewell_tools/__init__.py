"""Searches, summarises and counts the user's documents, and keeps their feedback."""

from typing import Annotated, Literal

from msgspec import Meta

from citewell.sdk import Passage, Tool, ToolContext, ToolResult, hookimpl, tool

MOST_HITS = 20
MOST_DOCUMENTS = 10
PASSAGES_PER_DOCUMENT = 4
NOTHING_FOUND = "Nothing relevant was found in the knowledge base."
Text = Annotated[str, Meta(min_length=1)]


@tool
async def search_knowledge(context: ToolContext, query: Text, top_k: int = 5) -> ToolResult:
    """Searches the user's documents by keyword and meaning. Returns numbered passages to cite."""
    passages = await context.search(query, min(top_k, MOST_HITS))
    return ToolResult("" if passages else NOTHING_FOUND, passages)


@tool
async def generate_summary(context: ToolContext, topic: Text, max_docs: int = 5) -> ToolResult:
    """Summarises what several documents say about a topic, with citations."""
    documents: dict[str, list[Passage]] = {}
    for passage in await context.search(topic, MOST_DOCUMENTS * PASSAGES_PER_DOCUMENT):
        documents.setdefault(passage.document_id, []).append(passage)
    best = list(documents.values())[: max(1, min(max_docs, MOST_DOCUMENTS))]
    if not best:
        return ToolResult(NOTHING_FOUND)
    # Each document's best passage first, since a small window keeps only the first ones.
    passages = [found[rank] for rank in range(PASSAGES_PER_DOCUMENT) for found in best if rank < len(found)]
    instruction = (
        "Summarise what the passages say about this topic, in the topic's language, and cite each statement by its "
        f"passage's number, like [1]. The topic: {' '.join(topic.split())}"
    )
    return ToolResult(await context.ask_model(instruction, passages), passages[: len(best)])


@tool
async def submit_feedback(context: ToolContext, rating: Literal["up", "down"], reason: str | None = None) -> str:
    """Keeps what the user says they like or dislike in answers, to guide later ones."""
    await context.leave_feedback(rating, reason)
    return "The feedback has been kept."


@tool
async def knowledge_stats(context: ToolContext) -> str:
    """Counts the documents that the user may read."""
    stats = await context.stats()
    formats = ", ".join(f"{count} {suffix}" for suffix, count in stats.by_format.items())
    return f"{stats.documents} documents in {stats.passages} passages. By format: {formats or 'none'}."


@hookimpl
def tools() -> list[Tool]:
    return [search_knowledge, generate_summary, submit_feedback, knowledge_stats]
