"""Two servers on MariaDB and Redis, each with the embedded search engine."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed

from citewell.sdk.testing import Answer
from tests.support.server import Account, Server, eventually, joined, settings_for
from tests.support.services import MariaDb, Redis, scaled

LONG = "一二三四五六七八九十" * 20
SCRAPER = "a-token-for-metrics"


@pytest.fixture(scope="module")
def stores():
    with MariaDb() as database, Redis() as redis:
        yield database, redis


@pytest.fixture(scope="module")
def nodes(stores, shared_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    shared = scaled(*stores, folder) | {"CITEWELL_METRICS_TOKEN": SCRAPER}
    pair = [Server(folder / name, settings_for(shared_model.url), environment=shared, start=False) for name in "ab"]
    try:
        # Together, on an empty database.
        with ThreadPoolExecutor() as threads:
            list(threads.map(Server.start, pair))
        yield pair
    finally:
        for node in pair:
            node.close()


@pytest.fixture
def both(nodes, model):
    """One user, at each node."""
    here = nodes[0].new_user()
    return here, Account(nodes[1], here.username, here.token)


def held_answer(model, user):
    """A tab whose answer has begun, its `started`, and the event that lets it go on."""
    model.queue(Answer(LONG, pace=200, wait_midway=(release := threading.Event())))
    tab = user.tab()
    started = tab.start("question")
    tab.until("delta")
    return tab, started, release


def test_another_node_follows_and_resumes_every_event_once(both, model):
    here, there = both
    watching = there.tab()
    tab, started, release = held_answer(model, here)
    late = there.tab()
    assert late.ready["active"] == [started["generationId"]]
    late.send("resume", generationId=started["generationId"], after=-1)
    late.until("delta")
    release.set()
    for each in (tab, watching, late):
        assert each.until("done")["text"] == joined(each.of(started)) == LONG
        assert each.of(started) == tab.of(started)
    assert there.ask("and then?")["status"] == "completed"
    assert [message["content"] for message in model.requests[-1].body["messages"][1:3]] == ["question", LONG]


def test_another_node_stops_an_answer(both, model):
    here, there = both
    other = there.tab()
    tab, started, _ = held_answer(model, here)
    assert other.stop(started)["status"] == tab.until("done")["status"] == "stopped"
    assert model.requests[-1].hung_up.wait(10)


def test_a_request_sent_to_both_nodes_is_answered_once(both):
    tabs = [user.tab() for user in both]
    for tab in tabs:
        tab.send("chat", text="question", requestId="once")
    assert len({tab.until("done", "error")["generationId"] for tab in tabs}) == len(both[0].history()) == 1


def test_each_index_follows_sql(nodes, both):
    here, there = both
    stranger = nodes[1].new_user()
    path = "/documents/" + here.upload("leave.md", "年假 is ten days")["id"]
    eventually(lambda: there.found("年假") == ["leave.md"], 5)
    assert there.request("GET", f"{path}/content").text == "年假 is ten days" and stranger.found("年假") == []
    here.call("PATCH", path, {"visibility": "public"})
    eventually(lambda: stranger.found("年假") == ["leave.md"], 5)
    here.call("DELETE", path)
    assert there.found("年假") == stranger.found("年假") == []


def test_settings_limits_and_sign_outs_reach_both(nodes, both):
    here, there = both
    admin = nodes[1].admin.tab()
    with nodes[0].changed("limits", messagesPerMinute=2):
        assert admin.until("settings/document-updated")["namespace"] == "limits"
        eventually(lambda: re.search(r"messagesPerMinute\W+2", nodes[1].settings.read_text()))
        assert [user.ask("question").get("code") for user in (here, there, there)] == [None, None, "RATE_LIMITED"]
    eventually(lambda: nodes[1].admin.section("limits")["value"]["messagesPerMinute"] is None)
    tab = there.tab()
    nodes[0].admin.call("PATCH", f"/users/{here.id}", {"disabled": True})
    with pytest.raises(ConnectionClosed):
        tab.until("nothing", seconds=10)


@pytest.mark.parametrize("name", ["database", "liveState"])
def test_an_answer_outlasts_a_stores_restart(name, nodes, stores, both, model):
    here, there = both
    store, before = stores[name == "liveState"], here.balance
    tab, _, release = held_answer(model, here)
    store.stop()
    try:
        readiness = nodes[1].http.get("/readyz")
        assert readiness.status_code == 503 and name in readiness.json()["detail"]
        assert nodes[1].http.get("/healthz").is_success
        assert 'worker="0"' in nodes[1].http.get("/metrics", headers={"Authorization": f"Bearer {SCRAPER}"}).text
        tab.send("chat", text="while it is down")
        assert tab.until("error")["code"] == "UNAVAILABLE"
        release.set()
    finally:
        store.start()
    assert tab.until("done")["text"] == LONG
    eventually(lambda: all(node.http.get("/readyz").is_success for node in nodes))
    assert [(turn["answer"], turn["status"]) for turn in there.history()] == [(LONG, "completed")]
    assert there.balance == before - 120 and there.ask("again")["status"] == "completed"


def test_a_completion_ends_while_redis_is_down(nodes, stores, both):
    body, headers = (
        {"messages": [{"role": "user", "content": "question"}]},
        {"Authorization": f"Bearer {both[0].token}"},
    )
    stores[1].stop()
    try:
        reply = nodes[0].http.post("/v1/chat/completions", json=body, headers=headers, timeout=20)
    finally:
        stores[1].start()
    assert reply.json()["choices"][0]["message"]["content"] == "ok"


def test_a_turn_waits_for_the_database_to_reserve_its_tokens(nodes, stores, both, model):
    here, logged = both[0], len(nodes[0].output)
    model.queue(Answer(status=503, wait_before=(release := threading.Event()), headers={"Retry-After": "1"}))
    before, tab = here.balance, here.tab()
    tab.start("question")
    eventually(lambda: model.requests)
    release.set()
    # Between the two attempts, while nothing is reserved.
    url = nodes[0].environment["CITEWELL_DATABASE_URL"]
    eventually(lambda: not stores[0].run("SELECT COUNT(*) FROM reservations", url))
    stores[0].stop()
    time.sleep(1.2)
    stores[0].start()
    assert tab.until("done")["status"] == "completed"
    eventually(lambda: all(node.http.get("/readyz").is_success for node in nodes))
    assert here.balance == before - 120 and "a generation broke" not in nodes[0].output[logged:]


def test_a_turn_that_its_live_node_does_not_run_is_ended(nodes, stores, both):
    """As when the database dies between storing a question and saying so."""
    done = both[0].ask("question")
    revive = f"UPDATE turns SET status = 'running' WHERE id = '{done['generationId']}'"
    stores[0].run(revive, nodes[0].environment["CITEWELL_DATABASE_URL"])
    eventually(lambda: both[1].history()[0]["status"] == "interrupted")


def test_a_dead_nodes_answers_are_interrupted_and_it_catches_up_later(nodes, both, model):
    here, there = both
    watching, before = there.tab(), here.balance
    _, started, _ = held_answer(model, here)
    eventually(lambda: there.call("GET", f"/generations/{started['generationId']}")["text"])
    nodes[0].kill()
    there.upload("later.md", "written meanwhile")
    done = watching.until("done")
    assert (done["status"], done["text"]) == ("interrupted", LONG[:4])
    assert 0 < before - there.balance < 2000
    # Were the reservation still held, a balance that covers just one question would not cover it.
    nodes[1].admin.call("PATCH", f"/users/{there.id}", {"tokenBalance": 3000})
    assert there.ask("again")["status"] == "completed"
    nodes[0].start()
    assert here.found("meanwhile") == ["later.md"]


def test_sigterm_lets_answers_finish_and_stores_those_that_do_not(nodes, both, model):
    here, there = both
    held_answer(model, endless := nodes[0].new_user())
    tab, _, release = held_answer(model, here)
    nodes[0].process.terminate()
    eventually(lambda: nodes[0].http.get("/readyz").status_code == 503)
    assert tab.start("one more")["code"] == "BUSY"
    release.set()
    assert tab.until("done")["status"] == "completed" and nodes[0].process.poll() is None
    assert nodes[0].stop() == 0
    assert [turn["answer"] for turn in there.history()] == [LONG]
    (stored,) = Account(nodes[1], endless.username, endless.token).history()
    assert (stored["status"], stored["answer"]) == ("interrupted", LONG[:4])
    nodes[0].start()
