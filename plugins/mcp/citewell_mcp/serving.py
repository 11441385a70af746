"""Citewell as an MCP server. It keeps no session, so each request is served as its own caller, on any node."""

from typing import Annotated, Any

import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from msgspec import Meta, Struct

from citewell.sdk import Caller, CitewellError, Passage


class Query(Struct, rename="camel"):
    query: Annotated[str, Meta(description="Key words or a question, in Chinese or English")]
    top_k: Annotated[int, Meta(ge=1, le=50, description="How many passages to return")] = 5


SEARCH = types.Tool(
    name="search_knowledge",
    description="Search the team's documents. Returns the best passages, each with its file and page.",
    input_schema=msgspec.json.schema(Query)["$defs"]["Query"],
    annotations=types.ToolAnnotations(read_only_hint=True),
)


async def serve(caller: Caller, scope: Any, receive: Any, send: Any) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[SEARCH])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name != SEARCH.name:
            return _result(f"The only tool is {SEARCH.name}", is_error=True)
        try:
            wanted = msgspec.convert(call.arguments or {}, Query, strict=False)
            passages = list(await caller.search(wanted.query, wanted.top_k))
        except (msgspec.ValidationError, CitewellError) as error:
            return _result(str(error), is_error=True)
        text = "\n\n".join(_quoted(number, passage) for number, passage in enumerate(passages, 1))
        return _result(text or "No passage matches.", structured_content={"passages": msgspec.to_builtins(passages)})

    server: Server[Any] = Server("citewell", on_list_tools=list_tools, on_call_tool=call_tool)
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _result(text: str, **fields: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], **fields)


def _quoted(number: int, passage: Passage) -> str:
    place = filter(None, (passage.file_name, f"p. {passage.page}" if passage.page else None, passage.anchor))
    return f"[{number}] {', '.join(place)}\n{passage.text}"
