"""The schema. A change here needs a migration; a test compares the two."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Index, Integer, MetaData, Table

from citewell.storage.columns import TABLE_OPTIONS, Blob, Json, Serial, Str, Text, Time, now

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)
Id = Str(36)


def table(name: str, *parts: Any) -> Table:
    # Without AUTOINCREMENT, SQLite hands out a deleted row's number again.
    return Table(name, metadata, *parts, sqlite_autoincrement=True, **TABLE_OPTIONS)


def required(name: str, *parts: Any, **options: Any) -> Column[Any]:
    return Column(name, *parts, nullable=False, **options)


settings = table(
    "settings",
    Column("namespace", Str(200), primary_key=True),
    Column("revision", Integer, primary_key=True, autoincrement=False),
    Column("sealed", Blob),
    required("author", Str(100)),
    required("created_at", Time, default=now),
)

nodes = table(
    "nodes",
    Column("id", Id, primary_key=True),
    required("beat", BigInteger, default=0),
)

users = table(
    "users",
    Column("id", Id, primary_key=True),
    required("username", Str(64)),
    required("folded_name", Str(200), unique=True),
    Column("password_hash", Str(200)),
    required("role", Str(10)),
    required("org_tags", Json),
    required("disabled", Boolean, default=False),
    Column("token_balance", BigInteger),
    required("token_version", Integer, default=0),
    required("created_at", Time, default=now),
)

api_keys = table(
    "api_keys",
    Column("id", Id, primary_key=True),
    required("user_id", Id, index=True),
    required("name", Str(100)),
    required("hash", Str(64), unique=True),
    required("token_version", Integer),
    required("created_at", Time, default=now),
)

# Who an account is at the company's identity provider: a hash of the issuer and the subject.
identities = table(
    "identities",
    Column("id", Str(64), primary_key=True),
    required("user_id", Id),
)

org_tags = table(
    "org_tags",
    Column("id", Str(64), primary_key=True),
    Column("parent", Str(64)),
)

reservations = table(
    "reservations",
    Column("id", Id, primary_key=True),
    required("user_id", Id, index=True),
    required("node", Id),
    required("held", BigInteger),
    required("used", BigInteger),
)

documents = table(
    "documents",
    Column("serial", Serial, primary_key=True),
    required("id", Id, unique=True),
    Column("owner_id", Id, index=True),
    required("visibility", Str(10)),
    Column("org_tag", Str(64)),
    # A hash of where it came from: a later file from the same place replaces it.
    required("origin", Str(64), unique=True),
    Column("folder", Str(64), index=True),
    required("file_name", Str(255)),
    required("size", BigInteger),
    required("fingerprint", Str(64)),
    required("file_key", Str(100)),
    # The version that was uploaded last. It takes over the four columns above once it has been read.
    required("upload", Json),
    required("status", Str(12), index=True),
    Column("error", Text),
    required("progress", Float, default=0),
    # Who is reading or embedding it. A job's writes hold only while its lease does.
    Column("node", Id),
    Column("lease", Id, index=True),
    required("attempts", Integer, default=0),
    # The set of chunks that answers, and the vector space in which all of them are embedded.
    Column("edition", Id),
    Column("space", Str(32)),
    required("chunk_count", Integer, default=0),
    required("stamp", BigInteger, default=0),
    required("created_at", Time, default=now),
)

chunks = table(
    "chunks",
    Column("id", Serial, primary_key=True),
    required("document_id", Id, ForeignKey("documents.id", ondelete="CASCADE")),
    required("edition", Id),
    Column("page", Integer),
    Column("anchor", Text),
    required("context", Text),
    required("text", Text),
    Column("space", Str(32)),
    Column("vector", Blob),
    Index(None, "document_id", "id"),
)

conversations = table(
    "conversations",
    Column("id", Id, primary_key=True),
    required("user_id", Id),
    Column("title", Str(200)),
    required("status", Str(10), default="ACTIVE"),
    Column("template", Str(200)),
    required("summary", Text, default=""),
    required("summarized_through", BigInteger, default=0),
    # Counts finished turns, so that a cached window can be told from a stale one.
    required("version", Integer, default=0),
    required("updated_at", Time, default=now),
    Index(None, "user_id", "status", "updated_at"),
)

turns = table(
    "turns",
    Column("serial", Serial, primary_key=True),
    required("id", Id, unique=True),
    required("conversation_id", Id, ForeignKey("conversations.id", ondelete="CASCADE")),
    required("user_id", Id),
    required("node", Id),
    Column("request_id", Str(200)),
    Column("replaces", Id),
    required("question", Text),
    required("attachments", Json),
    required("status", Str(12)),
    required("seq", Integer),
    required("answer", Text),
    required("reasoning", Text),
    Column("model", Str(500)),
    required("input_tokens", BigInteger),
    required("output_tokens", BigInteger),
    required("details", Json),
    required("superseded", Boolean, default=False),
    required("created_at", Time, default=now, index=True),
    Index(None, "conversation_id", "serial"),
    Index(None, "user_id", "serial"),
    Index(None, "status", "user_id"),
    Index(None, "user_id", "request_id", unique=True),
)

feedback = table(
    "feedback",
    Column("serial", Serial, primary_key=True),
    required("user_id", Id),
    # Null for a preference that the user stated in words.
    Column("turn_id", Id, ForeignKey("turns.id", ondelete="CASCADE"), unique=True),
    required("rating", Str(4)),
    Column("reason", Text),
    required("created_at", Time, default=now),
    Index(None, "user_id", "serial"),
)

attachments = table(
    "attachments",
    Column("id", Id, primary_key=True),
    required("user_id", Id),
    required("media_type", Str(50)),
    required("created_at", Time, default=now),
)
