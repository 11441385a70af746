"""The parts of a running Citewell, as handlers reach them."""

from dataclasses import dataclass

import httpx

from citewell.accounts.org_tags import OrgTags
from citewell.accounts.sign_in import SignIn
from citewell.accounts.users import Users
from citewell.base.environment import Environment
from citewell.chat.attachments import Attachments
from citewell.chat.conversations import Conversations
from citewell.chat.feedback import Feedback
from citewell.chat.history import History
from citewell.chat.service import Chat
from citewell.knowledge.catalog import Catalog
from citewell.knowledge.embedding import Embedding
from citewell.knowledge.indexing import Indexing
from citewell.knowledge.library import Library
from citewell.knowledge.search import Search
from citewell.models.routes import Routes
from citewell.plugins.manager import PluginManager
from citewell.settings.service import Settings
from citewell.storage.database import Database
from citewell.storage.files import Files
from citewell.storage.folder import DataFolder
from citewell.storage.live import LiveState
from citewell.storage.nodes import Node


@dataclass(frozen=True, kw_only=True)
class Services:
    environment: Environment
    folder: DataFolder
    database: Database
    files: Files
    live: LiveState
    node: Node
    http: httpx.AsyncClient
    settings: Settings
    plugins: PluginManager
    tags: OrgTags
    users: Users
    sign_in: SignIn
    routes: Routes
    indexing: Indexing
    embedding: Embedding
    library: Library
    catalog: Catalog
    search: Search
    attachments: Attachments
    conversations: Conversations
    history: History
    feedback: Feedback
    chat: Chat
