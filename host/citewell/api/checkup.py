"""What `citewell doctor` looks at. Each check says what it found, and how to mend it."""

import asyncio
import os
import shutil
import tempfile
import uuid
from collections.abc import Awaitable, Callable
from typing import TypeVar

import sqlalchemy as sa
from msgspec import Struct

from citewell.api.services import Services
from citewell.base.environment import Environment
from citewell.base.errors import CannotStart
from citewell.chat.settings import ChatSettings
from citewell.knowledge.settings import NONE, RetrievalSettings, embedder_of
from citewell.models.call import find_model
from citewell.sdk import CitewellError, EmbedderUnavailable, SearchUnavailable
from citewell.settings.cipher import MasterKey
from citewell.storage.database import Database, database_url
from citewell.storage.errors import Unreachable
from citewell.storage.files import Files
from citewell.storage.folder import DataFolder
from citewell.storage.live import open_live_state
from citewell.storage.migrations import revision_of, usable_revision
from citewell.storage.tables import settings

T = TypeVar("T")
SECONDS, EMBEDDER_SECONDS = 20, 120
LEAST_ROOM = 100 * 2**20
SAMPLE = sa.select(settings.c.sealed).where(settings.c.sealed.is_not(None)).limit(1)
REMEDIES = {
    "data folder": "Give this user a folder to write in, with free space, or name another with --data-dir.",
    "database": "Start the database and check CITEWELL_DATABASE_URL. If the file is damaged, restore a backup.",
    "master key": "Keep CITEWELL_SECRET_KEY, or the data folder's secret.key, private and the same on every node.",
    "Redis": "Start Redis and check CITEWELL_REDIS_URL, or unset it to run as one process.",
    "files": "Check CITEWELL_FILES_URL, that its folder or bucket exists, and that this user may write there.",
    "settings file": "Mend that line; `citewell settings check` validates the file. The last good settings apply.",
    "search engine": "Start the engine that retrieval.engine names and check its section, or run `citewell reindex`.",
    "embedder": "Check the section of retrieval.embedder, or set it to none to search by keyword alone.",
    "plugin": "Mend its section, or install it again, or remove it with `citewell plugins uninstall`.",
    "default model": "Choose one that a provider serves, under Models on the admin page or as chat.model.",
    "model": "Check the provider's address, key and model in its section, or under Models on the admin page.",
}


class Finding(Struct):
    name: str
    ok: bool
    detail: str
    remedy: str | None = None


async def check_stores(environment: Environment, folder: DataFolder) -> list[Finding]:
    """What a server needs in order to start. It needs no server itself, and changes nothing."""
    findings = [await _check("data folder", _folder(folder))]
    findings.append(database := await _check("database", _database(environment, folder)))
    if database.ok:
        findings.append(await _check("master key", _master_key(environment, folder)))
    return [*findings, await _check("Redis", _redis(environment)), await _check("files", _files(environment, folder))]


async def check_parts(services: Services) -> list[Finding]:
    findings = [await _check("settings file", _settings_file(services))]
    with services.plugins.lease() as registry:
        for plugin in services.plugins.states():
            error = plugin["error"]
            detail = error or f"{plugin['version']}, {plugin['state']}"
            findings.append(_finding("plugin", not error, detail, plugin["name"]))
        findings.append(await _check("search engine", _engine(services)))
        findings.append(await _check("embedder", _embedder(services), EMBEDDER_SECONDS))
        chat = registry.settings(ChatSettings)
        missing = [name for name in chat.choices(None) if not find_model(registry, name)]
        detail = f"No route serves {', '.join(missing)}" if missing else chat.model or "none, so answers quote passages"
        findings.append(_finding("default model", not missing, detail))
        probes = await asyncio.gather(*(_models(services, name) for name in registry.routes))
    return findings + [finding for route in probes for finding in route]


def _finding(kind: str, ok: bool, detail: str, which: str = "") -> Finding:
    return Finding(f"{kind} {which}".strip(), ok, detail, None if ok else REMEDIES[kind])


async def _check(kind: str, look: Awaitable[str], seconds: float = SECONDS) -> Finding:
    try:
        async with asyncio.timeout(seconds):
            return _finding(kind, True, await look)
    except TimeoutError:
        return _finding(kind, False, f"No answer within {seconds} s")
    except (CitewellError, Unreachable) as error:
        return _finding(kind, False, error.message)
    except Exception as error:
        return _finding(kind, False, f"{type(error).__name__}: {error}".partition("\n")[0])


async def _folder(folder: DataFolder) -> str:
    with tempfile.TemporaryFile(dir=folder.path):
        room = shutil.disk_usage(folder.path).free
    if room < LEAST_ROOM:
        raise CannotStart(f"{folder.path} has only {room // 2**20} MiB free")
    return f"{folder.path}, {room / 2**30:.1f} GiB free"


async def _look(environment: Environment, folder: DataFolder, look: Callable[[sa.Connection], T]) -> T:
    database = Database(database_url(environment.database_url, folder.database))
    try:
        async with database.connect() as connection:
            return await connection.run_sync(look)
    finally:
        await database.close()


async def _database(environment: Environment, folder: DataFolder) -> str:
    def describe(connection: sa.Connection) -> str:
        revision = usable_revision(connection)
        return f"{connection.dialect.name}, schema {revision}" if revision else "empty"

    return await _look(environment, folder, describe)


async def _master_key(environment: Environment, folder: DataFolder) -> str:
    sealed = await _look(environment, folder, lambda plain: plain.scalars(SAMPLE).all() if revision_of(plain) else [])
    if not (sealed or environment.secret_key):
        return "made at the first start"
    cipher = MasterKey(environment.secret_key, folder.master_key).cipher(may_create=False)
    for value in sealed:
        cipher.open(value)
    if not environment.secret_key and os.name == "posix" and folder.master_key.stat().st_mode & 0o077:
        raise CannotStart(f"Other users may read it: run `chmod 600 {folder.master_key}`")
    return "from CITEWELL_SECRET_KEY" if environment.secret_key else str(folder.master_key)


async def _redis(environment: Environment) -> str:
    if not environment.redis_url:
        return "not used"
    async with open_live_state(environment.redis_url) as live:
        await live.put("doctor", "", 1)
    return "can be written"


async def _files(environment: Environment, folder: DataFolder) -> str:
    files, key = Files(environment.files_url, folder.files), f"doctor-{uuid.uuid4()}"
    await files.put(key, b"doctor")
    try:
        await files.get(key)
    finally:
        await files.delete(key)
    return "can be written and read"


async def _settings_file(services: Services) -> str:
    await services.settings.refresh()
    if problem := services.settings.problem:
        raise CannotStart(f"{services.settings.mirror.path}, {problem}")
    for namespace, cause in services.plugins.current.unreadable.items():
        raise CannotStart(f"Defaults stand in for part of the section {namespace}: {cause}")
    return str(services.settings.mirror.path)


async def _engine(services: Services) -> str:
    try:
        async with services.indexing.reading() as opened:
            await opened.index.match_words("doctor", ["public"], 1)
            return opened.place[0]
    finally:
        # An old index may still answer while the chosen engine is down, and this names the real cause.
        if services.indexing.problem:
            raise SearchUnavailable(services.indexing.problem)


async def _embedder(services: Services) -> str:
    registry = services.plugins.current
    if (name := registry.settings(RetrievalSettings).embedder) == NONE:
        return "none, so search is by keyword"
    if (embedder := embedder_of(registry)) is None:
        raise EmbedderUnavailable(f"No active plugin offers the embedder {name}")
    return f"{name}, {(await embedder.embed_passages(['doctor'])).shape[1]} dimensions"


async def _models(services: Services, route: str) -> list[Finding]:
    """One at a time, since a small server has one slot."""
    findings = []
    for model in services.plugins.current.routes[route].models:
        report = await services.routes.probe(route, model.id)
        failed = [f"{check.name}: {check.detail}" for check in report.checks if not check.ok]
        detail = " ".join(failed) or ", ".join(check.name for check in report.checks)
        findings.append(_finding("model", report.ok, detail, f"{route}/{model.id}"))
    return findings
