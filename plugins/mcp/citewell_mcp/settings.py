"""Which MCP servers to use. An admin names them; only the operator can say what a command runs."""

import os
import shlex
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from citewell.sdk import Credential, CredentialName, Host, InvalidSetting, Name, Section, Url, about

COMMANDS = "CITEWELL_MCP_COMMAND_"
Word = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_]{1,24}\Z", extra={"expected": "1 to 24 letters, digits or _"})]


class Server(Section):
    name: Annotated[Word, about("Its tools are offered as NAME__TOOL", "其工具以 NAME__TOOL 的名称提供给模型")]
    url: Annotated[Url | None, about("A Streamable HTTP endpoint", "Streamable HTTP 地址")] = None
    token_env: Annotated[CredentialName | None, about("The bearer token for url", "访问 url 的 Bearer 令牌")] = None
    command: Annotated[
        Word | None,
        about(
            f"In place of url: the NAME of a variable {COMMANDS}NAME", f"代替 url：环境变量 {COMMANDS}NAME 中的 NAME"
        ),
    ] = None
    tools: Annotated[tuple[Name, ...], about("If any, only these are offered", "若填写，仅提供这些工具")] = ()

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.command):
            raise InvalidSetting("Give either url or command", "url")


class McpSettings(Section):
    serve: Annotated[bool, about("Serve search at /mcp", "在 /mcp 提供搜索")] = True
    servers: Annotated[
        tuple[Server, ...], about("Every user's questions may call their tools", "所有用户的提问都可能调用其工具")
    ] = ()

    def __post_init__(self) -> None:
        names = [server.name for server in self.servers]
        for at, name in enumerate(names):
            if name in names[:at]:
                raise InvalidSetting("Another server has this name", f"servers[{at}].name")


@dataclass(frozen=True)
class Target:
    server: Server
    token: Credential
    command: list[str]


def targets(settings: McpSettings, host: Host) -> list[Target]:
    return [
        Target(server, host.credential(server.token_env), _command(server.command, at) if server.command else [])
        for at, server in enumerate(settings.servers)
    ]


def _command(name: str, at: int) -> list[str]:
    """Whole, with its arguments: to choose those of an allowed `npx` or `python` would be to run anything."""
    variable = COMMANDS + name.upper()
    if words := shlex.split(os.environ.get(variable, ""), posix=os.name == "posix"):
        return words
    raise InvalidSetting(f"The operator must first put the command line in {variable}", f"servers[{at}].command")
