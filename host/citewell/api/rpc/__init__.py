"""JSON-RPC 2.0, for admins."""

from typing import Any

from litestar import Response, post

from citewell.api.problems import explain
from citewell.api.request import Request, admin
from citewell.api.rpc import models, plugins, settings
from citewell.api.rpc.method import Caller
from citewell.base.errors import BadRequest
from citewell.sdk import InvalidSetting
from citewell.settings.sections import suggestion

METHODS = {**settings.methods, **models.methods, **plugins.methods}
PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS, FAILED = -32700, -32600, -32601, -32602, -32000
LONGEST_BATCH = 100


@post("/rpc", guards=[admin], status_code=200, tags=["Settings"])
async def rpc(request: Request) -> Response[Any]:
    caller = Caller(request.services, request.user.username)
    try:
        body = await request.json()
    except BadRequest as error:
        return Response(_error(None, PARSE_ERROR, error.message))
    if isinstance(body, list) and 0 < len(body) <= LONGEST_BATCH:
        reply: Any = [answer for call in body if (answer := await _answer(caller, call))]
    else:
        reply = await _answer(caller, body)
    return Response(reply) if reply else Response(b"", status_code=204)


async def _answer(caller: Caller, call: Any) -> dict[str, Any] | None:
    if not isinstance(call, dict) or call.get("jsonrpc") != "2.0" or not isinstance(call.get("method"), str):
        return _error(None, INVALID_REQUEST, 'Expected {"jsonrpc": "2.0", "id": …, "method": …, "params": {…}}')
    reply = await _reply(caller, call.get("id"), call["method"], call.get("params") or {})
    return reply if "id" in call else None


async def _reply(caller: Caller, call_id: Any, name: str, params: Any) -> dict[str, Any]:
    if name not in METHODS:
        return _error(call_id, NO_SUCH_METHOD, f"There is no such method{suggestion(name[:100], METHODS)}", "NOT_FOUND")
    try:
        return {"jsonrpc": "2.0", "id": call_id, "result": await METHODS[name](caller, params)}
    except Exception as error:
        code, message = explain(error)
        number = INVALID_PARAMS if isinstance(error, BadRequest | InvalidSetting) else FAILED
        return _error(call_id, number, message, code, getattr(error, "path", ""))


def _error(call_id: Any, number: int, message: str, code: str = "BAD_REQUEST", path: str = "") -> dict[str, Any]:
    data = {"code": code, "path": path} if path else {"code": code}
    return {"jsonrpc": "2.0", "id": call_id, "error": {"code": number, "message": message, "data": data}}
