"""The web app, plugins' own pages, and the health checks."""

from pathlib import Path

from litestar import Router, get
from litestar.params import FromPath
from litestar.response import File

from citewell.api.readiness import readiness
from citewell.api.request import Request
from citewell.base.errors import NotFound

STATIC = Path(__file__).parent / "static"
POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self' blob: data:; "
    "font-src 'self' data:; connect-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
# Windows takes media types from its registry, where scripts are often plain text.
MEDIA_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css", ".html": "text/html"}


@get("/")
async def chat_page() -> File:
    return _file(STATIC, "index.html")


@get("/admin")
async def admin_page() -> File:
    return _file(STATIC, "admin.html")


@get("/assets/{path:path}")
async def asset(path: FromPath[str]) -> File:
    return _file(STATIC / "assets", path, "public, max-age=31536000, immutable")


@get("/plugins/{name:str}/{path:path}")
async def plugin_file(request: Request, name: FromPath[str], path: FromPath[str]) -> File:
    """One dispatcher for all plugins, since routes cannot be removed."""
    plugin = request.services.plugins.current.plugins.get(name)
    if plugin is None or plugin.page is None:
        raise NotFound("No such file")
    return _file(plugin.page.script.parent, path)


@get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "alive"}


def _file(folder: Path, name: str, caching: str = "no-cache") -> File:
    try:
        path = (folder / name.lstrip("/")).resolve()
        found = path.is_relative_to(folder.resolve()) and path.is_file() and path.suffix not in (".py", ".pyc")
    except (OSError, ValueError):
        found = False
    if not found:
        raise NotFound("No such file")
    headers = {"Cache-Control": caching, "Content-Security-Policy": POLICY}
    media_type = MEDIA_TYPES.get(path.suffix)
    return File(path, filename=path.name, media_type=media_type, content_disposition_type="inline", headers=headers)


router = Router(
    "", route_handlers=[chat_page, admin_page, asset, plugin_file, health, readiness], include_in_schema=False
)
