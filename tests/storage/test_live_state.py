"""One contract for both kinds of live state, and what Redis must do besides."""

import asyncio
import random
from contextlib import AsyncExitStack

import pytest

from citewell.storage.errors import Unreachable
from citewell.storage.live import open_live_state
from citewell.storage.live import redis as redis_state
from tests.support.services import Redis


@pytest.fixture(params=["local", "redis"])
async def pair(request):
    """Two nodes' views of one state."""
    if request.param == "local":
        async with open_live_state(None) as live:
            yield live, live
        return
    server = request.getfixturevalue("redis_server")
    with server.client() as client:
        client.flushall()
    async with open_live_state(server.url) as here, open_live_state(server.url) as there:
        yield here, there


async def until(check):
    async with asyncio.timeout(20):
        while not (await result if asyncio.iscoroutine(result := check()) else result):
            await asyncio.sleep(0.01)


async def test_values(pair):
    here, there = pair
    await here.put("key", "值 😀", 60)
    await here.put("empty", "", 60)
    assert [await there.get(key) for key in ("key", "empty", "absent")] == ["值 😀", "", None]
    assert not await there.add("empty", "other", 60)
    await there.delete("key")
    assert await here.get("key") is None
    assert sum(await asyncio.gather(*(node.add("key", "mine", 60) for node in pair * 20))) == 1


async def test_everything_expires(pair):
    here, there = pair
    here.append("log", 0, "entry", 0.05)
    await here.put("value", "x", 0.05)
    await here.count("counter", 0.05)
    await here.entries("log", 0, 1)
    await asyncio.sleep(0.1)
    assert (await there.get("value"), await there.entries("log", 0, 9)) == (None, [])
    assert (await there.count("counter", 60))[0] == 1


async def test_a_counter_misses_nothing_and_keeps_its_first_deadline(pair):
    await pair[0].count("counter", 60)
    results = await asyncio.gather(*(node.count("counter", 3600) for node in pair * 100))
    assert sorted(count for count, _ in results) == list(range(2, 202))
    assert all(0 < left <= 60 for _, left in results)


async def test_any_stretch_of_a_log_can_be_read(pair):
    here, there = pair
    chance, log = random.Random(1), [(seq, f"事件 {seq}\r\n") for seq in range(2500)]
    for seq, entry in log:
        here.append("log", seq, entry, 60)
    assert await here.entries("log", 0, 3000) == log
    here.seal("log")
    for start, limit in [(0, 1), (2500, 5), *((chance.randrange(2500), chance.randint(1, 600)) for _ in range(20))]:
        assert await there.entries("log", start, limit) == log[start : start + limit]


async def test_messages_arrive_once_and_in_order_on_every_node(pair):
    here, there = pair
    near, far, other = [], [], []
    messages = [("生成", number * 2**31, None, number % 2 == 0) for number in range(2500)] + [()]
    async with (
        here.subscribe("topic", lambda *parts: near.append(parts)),
        there.subscribe("topic", lambda *parts: far.append(parts)),
        there.subscribe("other", other.append),
    ):
        for message in messages:
            here.publish("topic", *message)
        await until(lambda: len(far) >= len(messages))
    assert (near, far, other) == (messages, messages, [])


async def test_a_listener_hears_all_from_its_start_to_its_end_while_others_come_and_go(pair):
    chance, listening = random.Random(2), []
    for step in range(300):
        if listening and chance.random() < 0.55:
            await listening.pop(chance.randrange(len(listening)))[0].aclose()
        else:
            listening.append((stack := AsyncExitStack(), heard := []))
            await stack.enter_async_context(chance.choice(pair).subscribe("topic", heard.append))
        chance.choice(pair).publish("topic", step)
        await until(lambda step=step: all(heard.count(step) == 1 for _, heard in listening))
    for stack, _ in listening:
        await stack.aclose()


async def test_what_was_appended_is_there_when_its_message_arrives(pair):
    here, there = pair
    arrived = asyncio.Event()
    async with there.subscribe("topic", arrived.set):
        here.append("log", 7, "entry", 60)
        here.publish("topic")
        await arrived.wait()
        assert await there.entries("log", 0, 9) == [(7, "entry")]


async def test_redis_keeps_databases_apart_and_no_topic_is_left_behind(redis_server):
    async with open_live_state(f"{redis_server.url}/1") as one, open_live_state(f"{redis_server.url}/2") as two:
        async with one.subscribe("apart", (heard := []).append):
            two.publish("apart", "foreign")
            await two.entries("log", 0, 1)
            async with one.subscribe("after the message", print):
                assert heard == []
        with redis_server.client() as client:
            await until(lambda: not client.pubsub_channels("citewell:1:*"))


async def test_redis_may_restart_empty(monkeypatch):
    monkeypatch.setattr(redis_state, "BACKLOG", 100)
    with Redis() as server:
        async with open_live_state(server.url) as here, open_live_state(server.url) as there, AsyncExitStack() as stack:
            near, before, during = [], [], []
            await stack.enter_async_context(here.subscribe("topic", near.append))
            await stack.enter_async_context(there.subscribe("topic", before.append))
            server.stop()
            for seq in range(1000):
                here.append("log", seq, "lost", 60)
            here.publish("topic", "while down")
            assert near == ["while down"] and len(here._outbox) == 100
            with pytest.raises(Unreachable, match=f"Redis at 127.0.0.1:{server.port}"):
                await here.count("counter", 60)
            await stack.enter_async_context(there.subscribe("new topic", during.append))
            server.start()

            def heard_again():
                here.publish("topic", "back")
                here.publish("new topic", "back")
                return "back" in before and during

            await until(heard_again)
            here.append("log", 1000, "kept", 60)
            assert await here.entries("log", 1000, 9) == [(1000, "kept")]
            assert (await there.count("counter", 60))[0] == 1
