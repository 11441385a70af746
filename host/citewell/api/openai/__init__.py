"""The OpenAI-compatible API."""

from typing import Any

import litestar
from litestar import Router, get, post
from litestar.params import FromPath, JSONBody
from litestar.types import ASGIApp

from citewell.api.openai.completion import Completion
from citewell.api.openai.request import DEFAULT_MODEL, CompletionRequest, UnknownModel
from citewell.api.request import Request, address_of, signed_in
from citewell.base.errors import TooLarge

LARGEST_REQUEST = 50 * 2**20
MOST_VALUES = 500_000


@get("/models")
async def list_openai_models(request: Request) -> dict[str, Any]:
    return {"object": "list", "data": _models(request)}


@get("/models/{name:path}")
async def get_openai_model(request: Request, name: FromPath[str]) -> dict[str, Any]:
    for model in _models(request):
        if model["id"] == name.lstrip("/"):
            return model
    raise UnknownModel("There is no such model; GET /v1/models lists them")


async def _refuse_crowds(request: litestar.Request[Any, Any, Any]) -> None:
    """The room is for images. Filled with tiny values, it would take seconds and gigabytes to parse."""
    if sum(map((await request.body()).count, b",[{")) > MOST_VALUES:
        raise TooLarge(f"A request may have {MOST_VALUES:,} commas and opening brackets")


@post("/chat/completions", status_code=200, before_request=_refuse_crowds, request_max_body_size=LARGEST_REQUEST)
async def complete_chat(request: Request, data: JSONBody[CompletionRequest]) -> ASGIApp:
    chat, question = request.services.chat, await data.question(request.services.plugins.current)
    return Completion(chat, request.user, data, await chat.ask(request.user, address_of(request), question))


def _models(request: Request) -> list[dict[str, Any]]:
    routes = request.services.plugins.current.routes.values()
    names = [DEFAULT_MODEL, *(f"{route.name}/{model.id}" for route in routes for model in route.models)]
    return [{"id": name, "object": "model", "created": 0, "owned_by": name.partition("/")[0]} for name in names]


router = Router(
    "/v1", route_handlers=[list_openai_models, get_openai_model, complete_chat], guards=[signed_in], tags=["OpenAI"]
)
