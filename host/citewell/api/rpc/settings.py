"""Sections, their history, and credentials."""

from typing import Annotated, Any

from msgspec import Meta

from citewell.api.rpc.method import BadParameter, Caller, Methods
from citewell.chat.prompts import Template
from citewell.plugins.plugin import Plugin, resolve_credential
from citewell.sdk import CredentialName, InvalidSetting, Positive
from citewell.settings.sections import parse, schema_of

methods = Methods()


@methods.named("settings.describe")
async def describe(caller: Caller) -> Any:
    settings = caller.services.settings
    await settings.follow_store()
    registry, problem = caller.services.plugins.current, settings.problem
    sections = [
        {
            "namespace": namespace,
            "schema": schema_of(section),
            "value": registry.snapshot.values.get(namespace, {}),
            "revision": registry.snapshot.revision(namespace),
            "problem": registry.unreadable.get(namespace),
            "page": _page(registry.plugins.get(namespace)),
        }
        for namespace, section in registry.section_types.items()
    ]
    broken = problem and {"line": problem.line, "message": problem.cause}
    return {"sections": sections, "file": {"path": str(settings.mirror.path), "problem": broken}}


@methods.named("settings.replace")
async def replace(caller: Caller, namespace: str, value: Any, expected_revision: int | None = None) -> Any:
    revision = await caller.services.settings.replace(namespace, value, caller.name, expected_revision)
    return {"value": value, "revision": revision}


@methods.named("settings.history")
async def history(caller: Caller, namespace: str | None = None) -> Any:
    return {"items": await caller.services.settings.store.history(namespace)}


@methods.named("settings.restore")
async def restore(caller: Caller, namespace: str, revision: Positive) -> Any:
    settings = caller.services.settings
    restored = await settings.restore(namespace, min(revision, 2**31 - 1), caller.name)
    return {"value": await settings.store.value(namespace, restored), "revision": restored}


@methods.named("credentials.set")
async def set_credential(caller: Caller, ref: CredentialName, value: Annotated[str, Meta(max_length=100_000)]) -> None:
    # A pasted key often brings a line break along.
    if not value.strip():
        raise BadParameter(InvalidSetting("It is empty; credentials.unset removes a credential", "value"))
    await caller.services.settings.set_credential(ref, value.strip(), caller.name)


@methods.named("credentials.unset")
async def unset_credential(caller: Caller, ref: CredentialName) -> None:
    await caller.services.settings.set_credential(ref, None, caller.name)


@methods.named("credentials.describe")
async def describe_credentials(caller: Caller, refs: list[CredentialName]) -> Any:
    snapshot = caller.services.settings.snapshot
    return {"credentials": [{"ref": ref, "source": resolve_credential(snapshot, ref)[1]} for ref in refs]}


@methods.named("prompts.preview")
async def preview(caller: Caller, template: dict[str, Any]) -> Any:
    return {"text": parse({**template, "id": "draft"}, Template).preview()}


def _page(plugin: Plugin | None) -> dict[str, str] | None:
    if plugin is None or plugin.page is None:
        return None
    return {"title": plugin.page.title, "url": f"/plugins/{plugin.name}/{plugin.page.script.name}"}
