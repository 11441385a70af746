"""What one process and its stores spend on an open tab and on a turn. docs/deploy.md sizes deployments from it."""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil

from citewell.sdk.testing import Answer, ScriptedServer
from tests.support.server import Server, settings_for
from tests.support.services import MariaDb, Redis, scaled

TABS, USERS, TURNS_EACH, TOKENS, PACE = 500, 25, 8, 300, 50
WORDS = ["leave", "policy", "travel", "expense", "laptop", "contract", "salary", "office", "holiday", "approval"]


def prose(words):
    return " ".join(random.choices(WORDS, k=words))


def respond(body):
    if body["messages"][-1]["role"] != "tool":
        return Answer(calls=[("search_knowledge", {"query": prose(6)})])
    return Answer(["[1][2][3]", *(f" {prose(1)}" for _ in range(TOKENS - 1))], pace=PACE)


def converse(user):
    with closing(user.tab()) as tab:
        for _ in range(TURNS_EACH):
            done = tab.ask(prose(12))
            assert done["status"] == "completed" and done["citations"], done


def measure(server, database, redis):
    process, url = psutil.Process(server.process.pid), server.environment["CITEWELL_DATABASE_URL"]
    users = [server.new_user() for _ in range(USERS)]
    for number in range(20):
        server.admin.upload(f"{number}.md", "\n\n".join(prose(150) for _ in range(10)), visibility="public")
    server.admin.ask("warm up")
    yield "memory with the embedder loaded, MiB", process.memory_info().rss / 2**20

    def spent():
        node = sum(process.cpu_times()[:2])
        return node, database.cpu_seconds(), redis.cpu_seconds(), redis.client().info("memory")["used_memory"]

    turns, before = USERS * TURNS_EACH, spent()
    with ThreadPoolExecutor(USERS) as threads:
        list(threads.map(converse, users))
    names = ("node's CPU, ms", "MariaDB's CPU, ms", "Redis's CPU, ms", "Redis's memory, kB")
    for name, scale, old, new in zip(names, (1e3, 1e3, 1e3, 1e-3), before, spent(), strict=True):
        yield f"a turn: {name}", (new - old) * scale / turns
    database.run("ANALYZE TABLE turns", url)
    size = "SELECT data_length + index_length FROM information_schema.tables WHERE table_name = 'turns'"
    yield "a turn: MariaDB's disk, kB", database.run(size, url) / 1000 / turns

    memory = process.memory_info().rss
    for number in range(TABS):
        users[number % USERS].tab()
    yield "an idle tab: memory, kB", (process.memory_info().rss - memory) / 1000 / TABS
    before = spent()
    time.sleep(20)
    yield f"{TABS} idle tabs: share of a core, %", (spent()[0] - before[0]) * 100 / 20


if __name__ == "__main__":
    with MariaDb() as database, Redis() as redis, ScriptedServer(respond) as model, tempfile.TemporaryDirectory() as at:
        settings = settings_for(model.url, retrieval={"embedder": "local"})
        with closing(Server(Path(at), settings, environment=scaled(database, redis, Path(at)))) as server:
            for name, value in measure(server, database, redis):
                print(f"{name}: {value:.1f}", flush=True)
