"""What running on threads asks of the SQLite engine."""

import asyncio
import threading

import pytest
import sqlalchemy as sa

from citewell.storage import sqlite
from citewell.storage.database import Database, database_url


@pytest.fixture
async def database(tmp_path):
    yield (database := Database(database_url(None, tmp_path / "citewell.db")))
    await database.close()


async def test_a_thread_keeps_its_connection_however_often_its_caller_is_cancelled(database):
    loop, begun, go_on, seen = asyncio.get_running_loop(), asyncio.Event(), threading.Event(), []

    def work(connection):
        loop.call_soon_threadsafe(begun.set)
        go_on.wait()
        seen.append(connection.scalar(sa.select(1)))

    caller = asyncio.create_task(database.transact(work))
    await begun.wait()
    for _ in range(20):
        caller.cancel()
        await asyncio.sleep(0)
    go_on.set()
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert seen == [1]


async def test_writers_give_up_on_a_busy_database_and_get_through_once_it_is_free(database, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.01)
    create = sa.text("CREATE TABLE notes (id INTEGER)")
    async with database.connect():
        outcomes = await asyncio.gather(*(database.execute(create) for _ in range(3)), return_exceptions=True)
    assert [type(each) for each in outcomes] == [sa.exc.TimeoutError] * 3
    await database.execute(create)
    assert await database.all(sa.text("SELECT * FROM notes")) == []
