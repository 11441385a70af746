"""Logs, metrics and the API's own reference."""

import json
import re

from citewell.sdk.testing import Answer
from tests.operations.scraping import metrics_of
from tests.support.server import MODEL, eventually

SCRAPER = "a token for the scraper"


def scrape(server, token):
    return server.http.get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_logs_and_metrics_tell_of_a_turn_but_not_its_text(new_server, model):
    server = new_server(environment={"CITEWELL_LOG_JSON": "1", "CITEWELL_METRICS_TOKEN": SCRAPER})
    user = server.new_user()
    model.queue(Answer(calls=[("search_knowledge", {"query": "zebra"}), ("zebra_tool", {})]), "A zebra.")
    question = {"messages": [{"role": "user", "content": "Which zebra?"}]}

    reply = server.http.post(
        "/v1/chat/completions?q=zebra", json=question, headers={"Authorization": f"Bearer {user.token}"}
    )

    def lines():
        logged = [json.loads(line) for line in server.output.splitlines() if reply.headers["x-request-id"] in line]
        return len(logged) == 2 and logged

    turn, request = eventually(lines)
    assert (f"chatcmpl-{turn['generation']}", turn["status"], turn["tools"]) == (reply.json()["id"], "completed", 2)
    assert (request["path"], request["status"]) == ("/v1/chat/completions", 200)
    assert "zebra" not in server.output and user.token not in server.output

    samples = metrics_of(server)
    expected = {
        ("citewell_first_token_seconds_count", MODEL): 1,
        ("citewell_tokens_total", "input", MODEL): 200,
        ("citewell_tokens_total", "output", MODEL): 40,
        ("citewell_tool_seconds_count", "done", "search_knowledge"): 1,
        ("citewell_tool_seconds_count", "failed", "unknown"): 1,
        ("citewell_breaker_state", "closed", "qwen-local"): 1,
        ("citewell_ingestion_backlog", "reading"): 0,
    }
    assert {key: samples.get(key) for key in expected} == expected
    assert "zebra" not in scrape(server, SCRAPER).raise_for_status().text
    assert server.http.get("/api/v1/me", headers={"Authorization": f"Bearer {SCRAPER}"}).status_code == 401


def test_any_worker_reports_for_all(new_server, redis_server):
    server = new_server(environment={"CITEWELL_REDIS_URL": redis_server.url}, arguments=["--workers", "2"])
    eventually(lambda: 'citewell_tasks{worker="1"}' in scrape(server, server.admin.token).text, 60)

    for _ in range(6):
        server.admin.ask("Hello")

    eventually(lambda: metrics_of(server)["citewell_turns_total", "completed", MODEL] == 6)
    server.stop()


def test_metrics_are_for_admins(server, admin, user):
    assert server.http.get("/metrics").status_code == 401
    assert [scrape(server, token).status_code for token in (SCRAPER, user.token, admin.token)] == [401, 403, 200]


def test_a_proxys_request_id_is_kept_if_it_is_plain(server):
    def id_for(given):
        return server.http.get("/no/such/path", headers={"X-Request-Id": given}).headers["x-request-id"]

    assert id_for("edge-42") == "edge-42"
    assert re.fullmatch("[0-9a-f]{16}", id_for('" level=error'))
    eventually(lambda: "request_id=edge-42" in server.output)


def test_the_reference_covers_the_api_and_needs_no_network(server):
    paths = server.http.get("/docs/openapi.json").json()["paths"]
    page = server.http.get("/docs").text

    assert {"/api/v1/search", "/api/v1/me/keys", "/v1/chat/completions"} <= paths.keys()
    assert paths["/api/v1/search"]["post"]["responses"].keys() == {"200", "default"}
    assert all(f"<code>{path}</code>" in page for path in paths)
    assert "<script" not in page and "//" not in page
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))
