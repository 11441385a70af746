import pytest

from citewell.storage.database import Database, database_url
from citewell.storage.migrations import migrate


@pytest.fixture(params=["sqlite", "mariadb", "postgres"])
async def connect(request, tmp_path):
    """Opens one empty database, as often as it is called."""
    configured = None if request.param == "sqlite" else request.getfixturevalue(request.param).new_database()
    opened = []

    def open_once_more():
        opened.append(Database(database_url(configured, tmp_path / "citewell.db")))
        return opened[-1]

    yield open_once_more
    for database in opened:
        await database.close()


@pytest.fixture
async def database(connect):
    await migrate(database := connect())
    return database
