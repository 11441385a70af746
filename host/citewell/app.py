"""Wiring: opens the stores, builds every part on them, and closes it all in reverse."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from citewell.accounts.balances import Balances
from citewell.accounts.limits import LimitSettings
from citewell.accounts.oidc import OidcSettings
from citewell.accounts.org_tags import OrgTags
from citewell.accounts.sign_in import SignIn
from citewell.accounts.users import NewUser, Users
from citewell.api.metrics import SHARE_SECONDS, share_metrics
from citewell.api.services import Services
from citewell.base.environment import Environment
from citewell.base.errors import BadRequest, CannotStart, Conflict
from citewell.base.tasks import Tasks
from citewell.chat.admission import Admission
from citewell.chat.attachments import Attachments
from citewell.chat.conversations import Conversations
from citewell.chat.feedback import Feedback
from citewell.chat.history import History
from citewell.chat.memory import Memory
from citewell.chat.prompts import PromptSettings
from citewell.chat.service import Chat
from citewell.chat.settings import ChatSettings
from citewell.chat.tools import Toolbox
from citewell.chat.turns import Turns
from citewell.knowledge.catalog import Catalog
from citewell.knowledge.embedding import Embedding
from citewell.knowledge.folders import Folders, FolderSettings
from citewell.knowledge.indexing import Indexing
from citewell.knowledge.jobs import Jobs
from citewell.knowledge.library import Library
from citewell.knowledge.reading import Reading
from citewell.knowledge.search import Search
from citewell.knowledge.settings import RetrievalSettings
from citewell.models.router import Router
from citewell.models.routes import Routes
from citewell.plugins.manager import PluginManager
from citewell.plugins.registry import HostSection
from citewell.plugins.updates import follow_tool_updates
from citewell.sdk.http import http_client
from citewell.settings.cipher import MasterKey
from citewell.settings.mirror import Mirror
from citewell.settings.service import UPDATED, Settings
from citewell.settings.store import SIGNING_KEY, Store
from citewell.storage.bulk import BulkDatabase
from citewell.storage.database import Database, database_url
from citewell.storage.files import Files
from citewell.storage.folder import DataFolder
from citewell.storage.live import open_live_state
from citewell.storage.migrations import migrate
from citewell.storage.nodes import BEAT_SECONDS, Node
from citewell.storage.sharing import sharing

SECTIONS: list[type[HostSection]] = [
    ChatSettings,
    LimitSettings,
    RetrievalSettings,
    FolderSettings,
    PromptSettings,
    OidcSettings,
]


@asynccontextmanager
async def open_citewell(folder: DataFolder, settings_file: Path, docs: Path | None = None) -> AsyncIterator[Services]:
    """The caller holds the folder's lock."""
    environment = Environment.read()
    async with AsyncExitStack() as stack:
        database = Database(database_url(environment.database_url, folder.database))
        stack.push_async_callback(database.close)
        await migrate(database)
        if environment.redis_url:
            database.admit_other_writers()
        node = Node(database, folder.own)
        await node.join()
        stack.push_async_callback(node.leave)
        heart = Tasks()
        stack.push_async_callback(heart.close)
        heart.repeat(node.beat, BEAT_SECONDS)
        store = await Store.open(database, MasterKey(environment.secret_key, folder.master_key))
        files = Files(environment.files_url, folder.files)
        live = await stack.enter_async_context(open_live_state(environment.redis_url))
        if environment.database_url or environment.files_url:
            await stack.enter_async_context(sharing(node, live, files))
        http = await stack.enter_async_context(http_client())

        plugins = PluginManager(folder, http, SECTIONS)
        stack.push_async_callback(plugins.close)
        follow_tool_updates(plugins)
        if not folder.worker:
            plugins.shelf.sweep()
        settings = Settings(store, Mirror(settings_file, folder.settings_synced), live, plugins)
        settings.mirror.create_if_missing()
        await settings.refresh()
        chores = Tasks()
        stack.push_async_callback(chores.close)

        tags = OrgTags(database)
        users = Users(database, live, plugins, tags)
        sign_in = SignIn(database, live, plugins, users, settings.snapshot.values[SIGNING_KEY])
        balances = Balances(database, node)
        await _create_first_admin(users, environment.admin_password)
        router = Router(plugins, balances)

        bulk = BulkDatabase(database)
        jobs = Jobs(bulk, node)
        indexing = Indexing(bulk, live, plugins, node)
        embedding = Embedding(bulk, plugins, jobs, indexing)
        library = Library(bulk, files, jobs, indexing)
        catalog = Catalog(database, plugins, tags, embedding)
        search = Search(database, plugins, tags, indexing, embedding)
        await stack.enter_async_context(indexing.running())
        await stack.enter_async_context(embedding.running())
        await stack.enter_async_context(Reading(files, plugins, jobs, indexing).running())
        await stack.enter_async_context(Folders(database, plugins, users, library, folder.path).running(docs))

        attachments = Attachments(database, files)
        conversations = Conversations(database, live, plugins)
        turns = Turns(database, node)
        history = History(database, catalog)
        feedback = Feedback(database)
        memory = Memory(database, live, attachments, router)
        admission = Admission(live, balances, conversations, turns, memory, feedback, attachments)
        toolbox = Toolbox(users, search, catalog, feedback, router)
        chat = Chat(live, plugins, sign_in, balances, admission, turns, history, memory, toolbox, bulk.give_way)
        await stack.enter_async_context(chat.running())

        committed = asyncio.Event()
        await stack.enter_async_context(live.subscribe(UPDATED, lambda *_: committed.set()))
        chores.repeat(settings.follow_store, 5, committed)
        chores.repeat(settings.follow_file, 0.2)
        chores.repeat(chat.recover, BEAT_SECONDS)

        services = Services(
            environment=environment,
            folder=folder,
            database=database,
            files=files,
            live=live,
            node=node,
            http=http,
            settings=settings,
            plugins=plugins,
            tags=tags,
            users=users,
            sign_in=sign_in,
            routes=Routes(plugins, router),
            indexing=indexing,
            embedding=embedding,
            library=library,
            catalog=catalog,
            search=search,
            attachments=attachments,
            conversations=conversations,
            history=history,
            feedback=feedback,
            chat=chat,
        )
        if environment.redis_url:
            chores.repeat(lambda: share_metrics(services), SHARE_SECONDS)
        yield services


async def _create_first_admin(users: Users, password: str | None) -> None:
    if password and not await users.first_admin():
        try:
            with suppress(Conflict):
                await users.add(NewUser("admin", password, "admin"))
        except BadRequest as error:
            raise CannotStart(f"CITEWELL_ADMIN_PASSWORD: {error}") from None
