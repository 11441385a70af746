"""The command line, beside a server and without one."""

import json
import math
import socket

import pytest

from citewell.sdk.testing import Answer
from tests.support.server import PASSWORD


@pytest.fixture
def library(tmp_path):
    (folder := tmp_path / "library/深").mkdir(parents=True)
    (folder / "ibex.md").write_text("# Ibex\n\nThe ibex licks salt \x1b[31mfrom dams.")
    (folder / "song.mp3").write_bytes(b"ID3")
    return folder.parent


@pytest.mark.parametrize("serving", [False, True], ids=["alone", "beside a server"])
def test_ingest_search_and_ask(new_server, model, library, serving):
    server = new_server(start=serving)
    server.cli("users", "add", "reader", input=f"{PASSWORD}\n")
    assert "Indexed 1 of 1" in server.cli("ingest", library)
    assert json.loads(server.cli("search", "salt", "--user", "reader", "--json"))["hits"] == []

    (library / "深/ibex.md").write_text("# Ibex\n\nThe ibex climbs \x1b[31mfor salt.")
    server.cli("ingest", library / "深/ibex.md", "--visibility", "public")
    found = server.cli("search", "salt", "--user", "reader")
    assert found.count("ibex.md") == 1 and "climbs" in found and "\x1b" not in found

    model.queue(Answer(calls=[("search_knowledge", {"query": "ibex"})]), "For salt [1].")
    assert server.cli("ask", "Why climb?", "--user", "reader") == "For salt [1].\n\n[1] ibex.md, Ibex\n"


def test_users(server, user):
    server.cli("users", "passwd", user.username, input="a newer password\n")
    assert server.sign_in(user.username, "a newer password") and user.request("GET", "/me").status_code == 401
    assert user.username in server.cli("users", "list")


def test_a_failed_file_is_named_and_the_rest_are_indexed(server, user, library):
    (library / "broken.pdf").write_bytes(b"%PDF-")
    result = server.run("ingest", library, "--owner", user.username)
    assert result.returncode == 1 and "broken.pdf: " in result.stderr and "Indexed 1 of 2" in result.stdout
    assert user.found("ibex") == ["ibex.md"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["search", "x", "--user", "nobody"], "no user nobody"),
        (["users", "add", "x", "--password", "short"], "8 to 1024"),
        (["ingest", "missing.txt"], "does not exist"),
        (["ingest", ".", "--visibility", "org"], "--org-tag"),
        (["eval", "."], "qrels"),
        (["serve"], "already running"),
        (["ask", "hi", "--effort", "turbo"], "UNSUPPORTED_REASONING_EFFORT"),
    ],
    ids=str,
)
def test_an_error_is_one_line(server, words, cause):
    result = server.run(*words)
    assert result.returncode and cause in result.stderr and result.stderr.count("\n") == 1


def test_a_port_in_use_is_named(new_server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = new_server(start=False).run("serve", "--port", taken.getsockname()[1])
    assert result.returncode and "Cannot listen" in result.stderr and "Traceback" not in result.stderr


def test_eval_scores_a_labelled_set_and_leaves_the_library_alone(server, user, tmp_path):
    user.upload("mine.txt", "Otters float.")
    texts = {"d1": "otters otters", "d2": "otters and many other words besides", "d3": "badgers"}
    (tmp_path / "corpus.jsonl").write_text("".join(json.dumps({"_id": k, "text": v}) + "\n" for k, v in texts.items()))
    (tmp_path / "queries.jsonl").write_text('{"_id": "q1", "text": "otters"}\n{"_id": "q2", "text": "stoats"}\n')
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\nq1\td2\t1\nq2\td3\t1\n")
    assert json.loads(server.cli("eval", tmp_path, "--json")) == pytest.approx(
        {"ndcg@10": 0.5 / math.log2(3), "recall@5": 0.5}
    )
    assert "documents anew" in server.cli("reindex")
    assert user.found("otters") == ["mine.txt"]
