"""An MCP server on the official SDK, over stdio."""

import os

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("office", log_level="CRITICAL")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool(name="process.facts")
def facts() -> str:
    return f"{os.getpid()} {[name for name in os.environ if name.startswith('CITEWELL_')]}"


@server.tool()
def refuse() -> str:
    raise ToolError("Not today")


@server.tool()
def crash() -> str:
    os._exit(1)


server.run()
