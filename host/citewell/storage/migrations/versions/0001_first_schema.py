"""The first schema."""

import sqlalchemy as sa
from alembic import op

from citewell.storage.columns import TABLE_OPTIONS, Blob, Json, Serial, Str, Text, Time

revision = "0001"
down_revision = None
OPTIONS = {"sqlite_autoincrement": True, **TABLE_OPTIONS}


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", Str(36), nullable=False),
        sa.Column("user_id", Str(36), nullable=False),
        sa.Column("name", Str(100), nullable=False),
        sa.Column("hash", Str(64), nullable=False),
        sa.Column("token_version", sa.Integer(), nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
        sa.UniqueConstraint("hash", name="uq_api_keys_hash"),
        **OPTIONS,
    )
    op.create_index("ix_api_keys_user_id", "api_keys", ["user_id"])
    op.create_table(
        "attachments",
        sa.Column("id", Str(36), nullable=False),
        sa.Column("user_id", Str(36), nullable=False),
        sa.Column("media_type", Str(50), nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_attachments"),
        **OPTIONS,
    )
    op.create_table(
        "conversations",
        sa.Column("id", Str(36), nullable=False),
        sa.Column("user_id", Str(36), nullable=False),
        sa.Column("title", Str(200), nullable=True),
        sa.Column("status", Str(10), nullable=False),
        sa.Column("template", Str(200), nullable=True),
        sa.Column("summary", Text, nullable=False),
        sa.Column("summarized_through", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("updated_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_conversations"),
        **OPTIONS,
    )
    op.create_index("ix_conversations_user_id_status_updated_at", "conversations", ["user_id", "status", "updated_at"])
    op.create_table(
        "documents",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("id", Str(36), nullable=False),
        sa.Column("owner_id", Str(36), nullable=True),
        sa.Column("visibility", Str(10), nullable=False),
        sa.Column("org_tag", Str(64), nullable=True),
        sa.Column("origin", Str(64), nullable=False),
        sa.Column("folder", Str(64), nullable=True),
        sa.Column("file_name", Str(255), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("fingerprint", Str(64), nullable=False),
        sa.Column("file_key", Str(100), nullable=False),
        sa.Column("upload", Json, nullable=False),
        sa.Column("status", Str(12), nullable=False),
        sa.Column("error", Text, nullable=True),
        sa.Column("progress", sa.Float(), nullable=False),
        sa.Column("node", Str(36), nullable=True),
        sa.Column("lease", Str(36), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("edition", Str(36), nullable=True),
        sa.Column("space", Str(32), nullable=True),
        sa.Column("chunk_count", sa.Integer(), nullable=False),
        sa.Column("stamp", sa.BigInteger(), nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("serial", name="pk_documents"),
        sa.UniqueConstraint("id", name="uq_documents_id"),
        sa.UniqueConstraint("origin", name="uq_documents_origin"),
        **OPTIONS,
    )
    op.create_index("ix_documents_folder", "documents", ["folder"])
    op.create_index("ix_documents_lease", "documents", ["lease"])
    op.create_index("ix_documents_owner_id", "documents", ["owner_id"])
    op.create_index("ix_documents_status", "documents", ["status"])
    op.create_table(
        "identities",
        sa.Column("id", Str(64), nullable=False),
        sa.Column("user_id", Str(36), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_identities"),
        **OPTIONS,
    )
    op.create_table(
        "nodes",
        sa.Column("id", Str(36), nullable=False),
        sa.Column("beat", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_nodes"),
        **OPTIONS,
    )
    op.create_table(
        "org_tags",
        sa.Column("id", Str(64), nullable=False),
        sa.Column("parent", Str(64), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_org_tags"),
        **OPTIONS,
    )
    op.create_table(
        "reservations",
        sa.Column("id", Str(36), nullable=False),
        sa.Column("user_id", Str(36), nullable=False),
        sa.Column("node", Str(36), nullable=False),
        sa.Column("held", sa.BigInteger(), nullable=False),
        sa.Column("used", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_reservations"),
        **OPTIONS,
    )
    op.create_index("ix_reservations_user_id", "reservations", ["user_id"])
    op.create_table(
        "settings",
        sa.Column("namespace", Str(200), nullable=False),
        sa.Column("revision", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("sealed", Blob, nullable=True),
        sa.Column("author", Str(100), nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("namespace", "revision", name="pk_settings"),
        **OPTIONS,
    )
    op.create_table(
        "users",
        sa.Column("id", Str(36), nullable=False),
        sa.Column("username", Str(64), nullable=False),
        sa.Column("folded_name", Str(200), nullable=False),
        sa.Column("password_hash", Str(200), nullable=True),
        sa.Column("role", Str(10), nullable=False),
        sa.Column("org_tags", Json, nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("token_balance", sa.BigInteger(), nullable=True),
        sa.Column("token_version", sa.Integer(), nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.UniqueConstraint("folded_name", name="uq_users_folded_name"),
        **OPTIONS,
    )
    op.create_table(
        "chunks",
        sa.Column("id", Serial, nullable=False),
        sa.Column("document_id", Str(36), nullable=False),
        sa.Column("edition", Str(36), nullable=False),
        sa.Column("page", sa.Integer(), nullable=True),
        sa.Column("anchor", Text, nullable=True),
        sa.Column("context", Text, nullable=False),
        sa.Column("text", Text, nullable=False),
        sa.Column("space", Str(32), nullable=True),
        sa.Column("vector", Blob, nullable=True),
        sa.ForeignKeyConstraint(["document_id"], ["documents.id"], name="fk_chunks_document_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_chunks"),
        **OPTIONS,
    )
    op.create_index("ix_chunks_document_id_id", "chunks", ["document_id", "id"])
    op.create_table(
        "turns",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("id", Str(36), nullable=False),
        sa.Column("conversation_id", Str(36), nullable=False),
        sa.Column("user_id", Str(36), nullable=False),
        sa.Column("node", Str(36), nullable=False),
        sa.Column("request_id", Str(200), nullable=True),
        sa.Column("replaces", Str(36), nullable=True),
        sa.Column("question", Text, nullable=False),
        sa.Column("attachments", Json, nullable=False),
        sa.Column("status", Str(12), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("answer", Text, nullable=False),
        sa.Column("reasoning", Text, nullable=False),
        sa.Column("model", Str(500), nullable=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), nullable=False),
        sa.Column("details", Json, nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("created_at", Time, nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["conversations.id"], name="fk_turns_conversation_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_turns"),
        sa.UniqueConstraint("id", name="uq_turns_id"),
        **OPTIONS,
    )
    op.create_index("ix_turns_conversation_id_serial", "turns", ["conversation_id", "serial"])
    op.create_index("ix_turns_created_at", "turns", ["created_at"])
    op.create_index("ix_turns_status_user_id", "turns", ["status", "user_id"])
    op.create_index("ix_turns_user_id_request_id", "turns", ["user_id", "request_id"], unique=True)
    op.create_index("ix_turns_user_id_serial", "turns", ["user_id", "serial"])
    op.create_table(
        "feedback",
        sa.Column("serial", Serial, nullable=False),
        sa.Column("user_id", Str(36), nullable=False),
        sa.Column("turn_id", Str(36), nullable=True),
        sa.Column("rating", Str(4), nullable=False),
        sa.Column("reason", Text, nullable=True),
        sa.Column("created_at", Time, nullable=False),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], name="fk_feedback_turn_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("serial", name="pk_feedback"),
        sa.UniqueConstraint("turn_id", name="uq_feedback_turn_id"),
        **OPTIONS,
    )
    op.create_index("ix_feedback_user_id_serial", "feedback", ["user_id", "serial"])
