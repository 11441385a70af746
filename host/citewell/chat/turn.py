"""A question and its answer, as it is stored and shown."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from citewell.storage.database import Row

Status = Literal["running", "completed", "stopped", "failed", "interrupted"]
Citation = dict[str, Any]
"""A `Passage`, or `UNAVAILABLE`."""
UNAVAILABLE: Citation = {"unavailable": True}


class Notice(Struct, frozen=True):
    code: str
    message: str


class ToolUse(Struct):
    name: str
    query: str | None
    status: Literal["running", "done", "failed"] = "running"


class TokenUse(Struct, frozen=True, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False


class Turn(Struct, rename="camel", kw_only=True):
    generation_id: str
    conversation_id: str
    user_id: str
    request_id: str | None = None
    replaces: str | None = None
    question: str
    attachments: list[str] = []
    status: Status = "running"
    seq: int = 0
    answer: str = ""
    reasoning: str = ""
    model: str | None = None
    usage: TokenUse = TokenUse()
    citations: dict[str, Citation] = {}
    passages: list[Citation] | None = None
    tools: list[ToolUse] = []
    notices: list[Notice] = []
    error: Notice | None = None
    rating: str | None = None
    superseded: bool = False
    created_at: datetime

    @classmethod
    def of(cls, row: Row) -> "Turn":
        columns = {key: row._mapping[name] for name, key in _COLUMNS.items()}
        return msgspec.convert(
            {**columns, **row.details, "generationId": row.id, "rating": row._mapping.get("rating")}, cls
        )

    def end(self, status: Status) -> None:
        self.status = status
        for use in self.tools:
            use.status = "failed" if use.status == "running" else use.status

    def row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _ASKED} | {"id": self.generation_id} | self.progress()

    def progress(self) -> dict[str, Any]:
        """The columns that change while it runs."""
        return {name: getattr(self, name) for name in _WRITTEN} | {
            "input_tokens": self.usage.input_tokens,
            "output_tokens": self.usage.output_tokens,
            "details": {name: getattr(self, name) for name in _DETAILS},
        }


_ASKED = ("conversation_id", "user_id", "request_id", "replaces", "question", "attachments", "superseded", "created_at")
_WRITTEN = ("status", "seq", "answer", "reasoning", "model")
_DETAILS = ("usage", "citations", "passages", "tools", "notices", "error")
_COLUMNS = {field.name: field.encode_name for field in msgspec.structs.fields(Turn) if field.name in _ASKED + _WRITTEN}
