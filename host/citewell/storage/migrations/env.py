"""Alembic runs this, on the connection that `migrate` hands it."""

from typing import Any

import sqlalchemy as sa
from alembic import context
from alembic.ddl.mysql import MySQLImpl

# The table, column, index or foreign key is there already; or what is to be dropped is gone.
DONE_ALREADY = {1050, 1060, 1061, 1826, 1051, 1091}


class Resuming(MySQLImpl):
    """MySQL commits each change of the schema by itself, so an interrupted migration is run over its remains."""

    __dialect__ = "mysql"

    def create_table(self, table: sa.Table, **options: Any) -> None:
        # utf8mb4_bin ignores trailing spaces, and the two servers differ in their name for one that does not.
        mariadb = getattr(self.dialect, "is_mariadb", False)
        if table.dialect_kwargs.get("mysql_charset"):
            table.dialect_kwargs["mysql_collate"] = "utf8mb4_nopad_bin" if mariadb else "utf8mb4_0900_bin"
        super().create_table(table, **options)

    def _exec(self, construct: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return super()._exec(construct, *arguments, **options)
        except sa.exc.DBAPIError as error:
            if not (error.orig and error.orig.args[0] in DONE_ALREADY):
                raise
            return None


context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
