"""Several workers, and the combinations that are refused."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from citewell.storage.folder import DataFolder
from tests.support.server import eventually, free_port


def refusal(server, *arguments):
    result = server.run("serve", "--port", "0", *arguments)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and line.startswith("Error: ")
    return line


def test_workers_need_redis(new_server):
    assert "CITEWELL_REDIS_URL" in refusal(new_server(start=False), "--workers", "2")


def test_a_node_that_does_not_share_is_refused(new_server, shared):
    first = new_server(environment=shared)
    differences = {
        "the same CITEWELL_REDIS_URL": {"CITEWELL_REDIS_URL": None},
        "CITEWELL_FILES_URL": {"CITEWELL_FILES_URL": None},
        "master key does not open": {"CITEWELL_SECRET_KEY": "another key, which is just as long as the first"},
    }
    for reason, difference in differences.items():
        assert reason in refusal(new_server(environment=shared | difference, start=False))
    assert first.admin.ask("question")["status"] == "completed"


def test_a_store_that_cannot_be_reached_is_one_line_without_its_password(new_server, mariadb):
    closed = f"citewell:hunter2@127.0.0.1:{free_port()}"
    urls = [
        ("DATABASE", f"postgresql://{closed}/citewell", "Cannot use the database at 127.0.0.1"),
        ("DATABASE", mariadb.url("citewell").replace("root", "root:hunter2"), "Access denied"),
        ("REDIS", f"redis://{closed}", "Cannot use Redis at 127.0.0.1"),
        ("REDIS", closed, "must be a redis://"),
    ]
    servers = [new_server(environment={f"CITEWELL_{name}_URL": url}, start=False) for name, url, _ in urls]
    with ThreadPoolExecutor(2) as threads:
        for line, (*_, cause) in zip(threads.map(refusal, servers), urls, strict=True):
            assert cause in line and "hunter2" not in line


def workers_of(server):
    """The further ones that have opened their index."""
    found = []
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if any("indexes" in each.path for each in child.memory_maps()) else []
    return found


def test_workers_share_a_port_and_end_with_the_first(new_server, own_redis):
    server = new_server(environment={"CITEWELL_REDIS_URL": own_redis.url}, arguments=["--workers", "2"])
    (server.folder / "leave.md").write_text("Annual leave is ten days")
    server.cli("ingest", "leave.md")
    (worker,) = eventually(lambda: workers_of(server), 60)
    token = server.admin.token

    def search_as_the_operator_would():
        operator = DataFolder(server.data).server_address().token
        with httpx.Client(base_url=f"{server.url}/api/v1", trust_env=False, verify=False, timeout=60) as http:
            assert http.get("/users", headers={"Authorization": f"Bearer {operator}"}).is_success
            reply = http.post("/search", json={"query": "leave"}, headers={"Authorization": f"Bearer {token}"})
            return [hit["fileName"] for hit in reply.json()["hits"]]

    # While one is suspended, the other has to take the connection.
    for idle in (worker, psutil.Process(server.process.pid)):
        idle.suspend()
        try:
            eventually(lambda: search_as_the_operator_would() == ["leave.md"])
        finally:
            idle.resume()

    worker.kill()
    (worker,) = eventually(lambda: [each for each in workers_of(server) if each != worker], 60)
    assert server.stop() == 0 and not worker.is_running() and "Traceback" not in server.output

    server.start()
    (worker,) = eventually(lambda: workers_of(server), 60)
    server.kill()
    eventually(DataFolder(server.data, 1).try_lock)
