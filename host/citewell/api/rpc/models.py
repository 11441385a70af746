"""Routes: listing them, discovering their models, and testing them."""

from typing import Any

from citewell.api.rpc.method import Caller, Methods
from citewell.sdk import Url

methods = Methods()


@methods.named("llm.providers")
async def providers(caller: Caller) -> Any:
    return {"providers": caller.services.routes.providers()}


@methods.named("llm.discoverModels")
async def discover(caller: Caller, route: str, baseURL: Url | None = None, api_key: str | None = None) -> Any:
    return {"models": await caller.services.routes.discover(route, baseURL, api_key)}


@methods.named("llm.probe")
async def probe(
    caller: Caller, route: str, model: str | None = None, draft: Any = None, api_key: str | None = None
) -> Any:
    return await caller.services.routes.probe(route, model, draft, api_key)
