"""Small packages for tests, made without a build tool."""

import time
import zipfile
from textwrap import dedent

from citewell.sdk.testing import Answer

IMPORTS = "import asyncio, sys\nfrom citewell.sdk import *\n"


def offering(tool_name, result="'ok'"):
    """The source of a plugin with one tool, which evaluates `result`."""
    return f"""
        @hookimpl
        def tools():
            async def run():
                return {result}
            return [tool(run, name={tool_name!r})]
    """


def files_of(name, source, version="1", requires=(), plugin=None, module=None, extra=None):
    """`plugin` is the entry point's name: by default the package's, and False for a library."""
    module, info = module or name.replace("-", "_"), f"{name.replace('-', '_')}-{version}.dist-info"
    fields = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: more\n"]
    files = {
        f"{module}/__init__.py": IMPORTS + dedent(source),
        f"{info}/METADATA": "".join([*fields, *(f"Requires-Dist: {each}\n" for each in requires)]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "" if plugin is False else f"[citewell]\n{plugin or name} = {module}\n",
        **(extra or {}),
    }
    return files | {f"{info}/RECORD": "".join(f"{path},,\n" for path in files)}


def wheel(folder, name, source="", version="1", **options):
    path = folder / f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in files_of(name, source, version, **options).items():
            archive.writestr(member, text)
    return path


def shelve(server, name, source, **options):
    """Puts a plugin where an install would, without the seconds that pip takes."""
    staged = server.data / "plugins" / ".staged"
    for member, text in files_of(name, source, **options).items():
        (staged / member).parent.mkdir(parents=True, exist_ok=True)
        (staged / member).write_text(text, "utf-8")
    return staged.rename(staged.with_name(f"{time.time_ns()}-0"))


def states(server):
    return {plugin["name"]: plugin for plugin in server.admin.rpc("plugins.list")["plugins"]}


def offered(server, model):
    assert server.admin.ask("hello")["status"] == "completed"
    return [tool["function"]["name"] for tool in model.requests[-1].body.get("tools", [])]


def result_of(server, model, tool_name, **arguments):
    """What the model is told when it calls a tool."""
    model.queue(Answer(calls=[(tool_name, arguments)]))
    assert server.admin.ask("hello")["status"] == "completed"
    return model.requests[-1].body["messages"][-1]["content"]
