"""Conversations, and what a question may choose from."""

from typing import Any

from litestar import Response, Router, delete, get, patch, post, put
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct

from citewell.api.request import Request
from citewell.api.transfers import download
from citewell.chat.conversations import Conversation, ConversationChanges, ConversationStatus
from citewell.chat.prompts import PromptSettings
from citewell.chat.settings import ChatSettings
from citewell.storage.paging import Page, Paging


class NewConversation(Struct):
    template: str | None = None
    current: bool = True


class Current(Struct, rename="camel"):
    conversation_id: str


@post("/conversations")
async def create_conversation(request: Request, data: JSONBody[NewConversation | None] = None) -> Conversation:
    new, conversations = data or NewConversation(), request.services.conversations
    row = await conversations.create(request.user.id, new.template)
    if new.current:
        await conversations.make_current(request.user.id, row.id)
    return Conversation.of(row, request.prefers_chinese)


@get("/conversations")
async def list_conversations(
    request: Request,
    paging: NamedDependency[Paging],
    status: FromQuery[ConversationStatus] = "ACTIVE",
    q: FromQuery[str] = "",
) -> Page[Conversation]:
    rows, cursor = await request.services.conversations.page(request.user.id, status, q, paging)
    return Page([Conversation.of(row, request.prefers_chinese) for row in rows], cursor)


@put("/conversations/current")
async def switch_conversation(request: Request, data: JSONBody[Current]) -> Conversation:
    row = await request.services.conversations.switch(request.user.id, data.conversation_id)
    return Conversation.of(row, request.prefers_chinese)


@get("/conversations/{conversation_id:str}")
async def get_conversation(request: Request, conversation_id: FromPath[str]) -> Conversation:
    row = await request.services.conversations.get(request.user.id, conversation_id)
    return Conversation.of(row, request.prefers_chinese)


@patch("/conversations/{conversation_id:str}")
async def change_conversation(
    request: Request, conversation_id: FromPath[str], data: JSONBody[ConversationChanges]
) -> Conversation:
    row = await request.services.conversations.change(request.user.id, conversation_id, data)
    return Conversation.of(row, request.prefers_chinese)


@delete("/conversations/{conversation_id:str}")
async def delete_conversation(request: Request, conversation_id: FromPath[str]) -> None:
    await request.services.conversations.delete(request.user.id, conversation_id)


@get("/conversations/{conversation_id:str}/export", media_type="text/markdown")
async def export_conversation(request: Request, conversation_id: FromPath[str]) -> Response[bytes]:
    row = await request.services.conversations.get(request.user.id, conversation_id)
    title = Conversation.of(row, request.prefers_chinese).title
    text = await request.services.history.markdown(request.user, conversation_id, title)
    return download(text.encode(), f"{title}.md", "text/markdown")


@get("/models")
async def list_models(request: Request) -> dict[str, Any]:
    registry = request.services.plugins.current
    items = [
        {
            "id": f"{route.name}/{model.id}",
            "name": model.name or model.id,
            "multimodal": model.multimodal,
            "efforts": [{"id": effort.id, "name": effort.name or effort.id} for effort in model.efforts],
            "defaultEffort": model.default_effort,
        }
        for route in registry.routes.values()
        for model in route.models
    ]
    return {"default": registry.settings(ChatSettings).model, "items": items}


@get("/prompts")
async def list_prompts(request: Request) -> Page[dict[str, str]]:
    templates = request.services.plugins.current.settings(PromptSettings).templates
    return Page([{"id": each.id, "name": each.name or each.id, "preview": each.preview()} for each in templates])


router = Router(
    "",
    route_handlers=[
        create_conversation,
        list_conversations,
        switch_conversation,
        get_conversation,
        change_conversation,
        delete_conversation,
        export_conversation,
        list_models,
        list_prompts,
    ],
    tags=["Conversations"],
)
