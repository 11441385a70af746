"""The OpenAPI document, and a page drawn from it that needs no script and no network. Both are made on demand."""

import json
from html import escape
from importlib.metadata import version
from typing import Any

from litestar import Request
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin, OpenAPIRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

Json = dict[str, Any]
STYLE = (
    ":root{color-scheme:light dark}body{font:15px/1.5 system-ui;max-width:56rem;margin:2rem auto;padding:0 1rem}"
    "details{border-top:1px solid #8884;padding:.4rem 0}summary{cursor:pointer}code{font-size:14px}"
    "dt{font-weight:600;margin-top:.4rem}summary b{display:inline-block;width:4.2em}"
)
LIMITS = ("format", "default", "minimum", "exclusiveMinimum", "maximum", "minLength", "maxLength", "maxItems")
ABOUT = "Send a token from /api/v1/auth/login, or an API key, as a bearer token. Every error carries a code."

ERROR = {
    "description": "An RFC 9457 problem with a `code`; under /v1, an error in OpenAI's shape",
    "content": {"application/problem+json": {"schema": {"type": "object"}}, "application/json": {"schema": {}}},
}


class Document(JsonRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: Json) -> bytes:
        """Litestar describes its own errors, which are not ours, and cannot exempt a call from the token."""
        for path, methods in openapi_schema["paths"].items():
            for call in methods.values():
                call["responses"].pop("400", None)
                call["responses"]["default"] = ERROR
                call |= {"security": []} if "/auth/" in path else {}
        return super().render(request, openapi_schema)


class Page(OpenAPIRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: Json) -> bytes:
        calls: dict[str, list[str]] = {}
        for path, methods in openapi_schema["paths"].items():
            for method, call in methods.items():
                calls.setdefault(call.get("tags", ["Other"])[0], []).append(_call(method, path, call))
        sections = [f"<h2>{escape(tag)}</h2>{''.join(listed)}" for tag, listed in sorted(calls.items())]
        records = [_record(name, schema) for name, schema in sorted(openapi_schema["components"]["schemas"].items())]
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Citewell API</title><style>{STYLE}</style>'
            f'<h1>Citewell API</h1><p>{escape(ABOUT)} For tools: <a href="/docs/openapi.json">openapi.json</a>.</p>'
            f"{''.join(sections)}<h2>Records</h2>{''.join(records)}</html>"
        ).encode()


def openapi_config() -> OpenAPIConfig:
    return OpenAPIConfig(
        title="Citewell",
        version=version("citewell"),
        description=ABOUT,
        path="/docs",
        render_plugins=[Page(path="/"), Document()],
        components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
        security=[{"token": []}],
    )


def _call(method: str, path: str, call: Json) -> str:
    rows = [(f"{each['name']} (in the {each['in']})", each["schema"]) for each in call.get("parameters", ())]
    bodies = {"body": call.get("requestBody", {})} | {s: each for s, each in call["responses"].items() if s < "400"}
    for label, body in bodies.items():
        rows += [(f"{label} {media}", each.get("schema", {})) for media, each in body.get("content", {}).items()]
    return f"<details><summary><b>{method.upper()}</b> <code>{escape(path)}</code></summary>{_list(rows)}</details>"


def _record(name: str, schema: Json) -> str:
    required = schema.get("required", ())
    rows = [(key if key in required else f"{key}?", each) for key, each in schema.get("properties", {}).items()]
    return f'<h3 id="{escape(name)}">{escape(name)}</h3>{_list(rows)}'


def _list(rows: list[tuple[str, Json]]) -> str:
    return "<dl>" + "".join(f"<dt>{escape(name)}<dd><code>{_type(schema)}</code>" for name, schema in rows) + "</dl>"


def _type(schema: Json) -> str:
    if name := escape(schema.get("$ref", "").rpartition("/")[2]):
        return f'<a href="#{name}">{name}</a>'
    if "oneOf" in schema:
        return " | ".join(map(_type, schema["oneOf"]))
    if "enum" in schema:
        return escape(" | ".join(map(json.dumps, schema["enum"])))
    if "items" in schema:
        return f"[{_type(schema['items'])}]"
    if schema.get("properties"):
        return _list(list(schema["properties"].items()))
    return escape(", ".join([str(schema.get("type", "any")), *(f"{k} {schema[k]}" for k in LIMITS if k in schema)]))
