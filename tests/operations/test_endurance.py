"""What a server meets over a long day."""

from concurrent.futures import ThreadPoolExecutor

import psutil

from citewell.sdk.testing import Answer
from tests.operations.scraping import metrics_of
from tests.support.files import pdf
from tests.support.server import eventually, settings_for


def test_200_files_are_imported_while_ten_chats_stream(server, user, model, tmp_path):
    for number in range(200):
        (tmp_path / f"{number}.md").write_text(f"# Note {number}\n\nThe code is kx{number}z. " + "Filler. " * 200)
    model.respond = lambda _: Answer(["word "] * 100_000, pace=20)
    tabs = [server.new_user().tab() for _ in range(10)]
    running = [tab.start("Talk") for tab in tabs]

    with ThreadPoolExecutor() as threads:
        importing = threads.submit(server.cli, "ingest", tmp_path, "--owner", user.username)
        eventually(lambda: importing.done() or user.call("GET", "/documents")["items"], 90)
        endings = [tabs[0].stop(running[0])]
        running[0] = tabs[0].start("Talk again")
        assert "Indexed 200 of 200" in importing.result()

    endings += [tab.stop(started) for tab, started in zip(tabs, running, strict=True)]
    assert [done["status"] for done in endings] == ["stopped"] * 11
    assert all(done["text"].startswith("word") for done in endings[2:])
    assert user.found("kx199z")[0] == "199.md"
    assert "locked" not in server.output


def test_abandoned_chats_and_a_pdf_that_comes_and_goes_level_off(new_server, model):
    server = new_server()
    user, process = server.new_user(), psutil.Process(server.process.pid)
    users = [server.new_user() for _ in range(5)]
    handbook = pdf([f"Page {number} is about leave. " * 40 for number in range(10)])
    model.respond = lambda _: Answer(["An ", "answer."], pace=200)

    def chat(user, number):
        tab = user.tab()
        (tab.ask if number % 2 else tab.start)(
            "Hello", conversationId=user.call("POST", "/conversations")["conversationId"]
        )
        tab.close()

    def work(chats, uploads):
        with ThreadPoolExecutor(5) as threads:
            list(threads.map(lambda user: [chat(user, number) for number in range(chats // 5)], users))
        for _ in range(uploads):
            document = user.upload("handbook.pdf", handbook)
            assert document["status"] == "ready"
            user.call("DELETE", f"/documents/{document['id']}")
        eventually(lambda: metrics_of(server)["citewell_generations_running",] == 0)

    def held():
        tasks, connections = metrics_of(server)["citewell_tasks",], len(process.net_connections())
        return {"tasks": tasks, "connections": connections, "MiB": process.memory_info().rss / 2**20}

    work(100, 4)
    warm = held()
    work(400, 16)

    # A leak of one task or connection a chat would be hundreds. Event logs are meant to stay for 30 minutes.
    slack = {"tasks": 10, "connections": 15, "MiB": 30}
    eventually(lambda: all(amount <= warm[kind] + slack[kind] for kind, amount in held().items()))
    assert (
        sum(value for key, value in metrics_of(server).items() if key[:2] == ("citewell_turns_total", "completed"))
        == 500
    )
    assert user.found("leave") == []
    assert [path for path in (server.data / "files").rglob("*") if path.is_file()] == []
    assert "Traceback" not in server.output


def test_on_a_closed_network_it_answers_by_keyword_and_says_how_to_supply_the_model(new_server, tmp_path):
    # Empty caches, and the hub's own switch for having no network.
    caches = {"HF_HOME": str(tmp_path / "hub"), "XDG_CACHE_HOME": str(tmp_path / "cache"), "HF_HUB_CACHE": None}
    server = new_server(settings_for(retrieval={}), environment=caches | {"HF_HUB_OFFLINE": "1"})
    (tmp_path / "leave.txt").write_text("年假是十天。Annual leave is ten days.", encoding="utf-8")

    imported = server.run("ingest", tmp_path / "leave.txt")

    assert imported.returncode == 0 and "from a folder" in imported.stderr
    assert server.admin.search("年假")["degraded"]
    assert server.admin.ask("annual leave")["citations"]["1"]["fileName"] == "leave.txt"
    assert "from a folder" in server.output
