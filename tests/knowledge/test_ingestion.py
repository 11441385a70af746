"""From an upload to a searchable document, and what may happen on the way."""

import threading

import pytest

from citewell.sdk.testing import Answer
from tests.knowledge.test_permissions import scripted_vectors
from tests.support.files import pdf
from tests.support.server import eventually, settings_for


def long_text(paragraphs, word="marmot"):
    return "\n\n".join(f"Paragraph {n} is about the {word}. " + "More of it. " * 70 for n in range(paragraphs))


def passages(user, document):
    return [each["text"] for each in user.call("GET", f"/documents/{document['id']}/passages?limit=500")["items"]]


def hold_embeddings(model, after=0):
    """The embedder stalls after so many texts, until the event is set."""
    released, embed, seen = threading.Event(), model.embed, []
    model.embed = lambda text: (seen.append(text), len(seen) <= after or released.wait(60), embed(text))[2]
    return released


@pytest.fixture(autouse=True)
def restore_embedder(model):
    embed = model.embed
    yield
    model.embed = embed


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("broken.pdf", b"%PDF-1.7 and no more", "corrupt"),
        ("locked.pdf", pdf(["Text."], password="secret"), "password"),
        ("empty.txt", b"", "no readable text"),
        ("blank.md", b" \n\n ", "no readable text"),
        ("song.mp3", b"ID3", "unsupported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_fails_alone_with_its_cause(user, name, content, cause):
    document = user.upload(name, content)
    assert document["status"] == "failed" and cause in document["error"]
    assert user.call("POST", f"/documents/{document['id']}/retry")["error"] in (None, document["error"])
    assert user.upload("fine.txt", "Fine.")["status"] == "ready"


def test_an_upload_comes_back_whole_and_never_as_a_page(user):
    content = "<script>alert(1)</script><p>你好</p>".encode()
    document = user.upload('../..\\报告 "1".html', content)
    reply = user.request("GET", f"/documents/{document['id']}/content")
    assert document["fileName"].startswith("报告 ") and reply.content == content
    assert (
        reply.headers["content-type"] == "application/octet-stream"
        and "sandbox" in reply.headers["content-security-policy"]
    )
    assert (
        reply.headers["content-disposition"].startswith("attachment")
        and reply.headers["x-content-type-options"] == "nosniff"
    )


def test_an_unchanged_file_is_not_done_twice(user):
    first = user.upload("a.txt", "Wombats dig.")
    assert user.upload("a.txt", "Wombats dig.", wait=False) == first


def test_a_new_version_takes_over_at_a_stroke_and_a_bad_one_changes_nothing(server, user):
    stored = set((server.data / "files").rglob("documents/*"))
    document = user.upload("rates.txt", "The vole rate is 0.", source="rates")
    for version in range(1, 8):
        assert (
            user.upload("rates.txt", f"The vole rate is {version}.", wait=False, source="rates")["id"] == document["id"]
        )
        while (texts := [hit["text"] for hit in user.search("vole rate")["hits"]]) != [f"The vole rate is {version}."]:
            assert texts == [f"The vole rate is {version - 1}."]
    assert user.upload("rates.txt", b"", source="rates")["status"] == "failed"
    assert user.found("vole rate") == ["rates.txt"]
    assert user.request("GET", f"/documents/{document['id']}/content").text == "The vole rate is 7."
    user.call("DELETE", f"/documents/{document['id']}")
    assert set((server.data / "files").rglob("documents/*")) == stored


def test_what_is_deleted_while_it_is_indexed_never_comes_back(user):
    for size in (1, 50, 2000):
        user.call("DELETE", "/documents/" + user.upload("gone.txt", long_text(size), wait=False)["id"])
    user.upload("last.txt", long_text(2000, "stoat"))
    assert user.found("marmot") == []


def test_keywords_come_first_and_a_killed_job_resumes(new_server, model):
    server = new_server(settings_for(**scripted_vectors(model)))
    user, released = server.admin, hold_embeddings(model, after=128)
    document = user.upload("long.txt", long_text(300), wait=False)
    eventually(lambda: 0 < user.call("GET", f"/documents/{document['id']}")["progress"] < 1)
    assert user.call("GET", f"/documents/{document['id']}")["status"] == "searchable"
    expected = passages(user, document)
    unread = user.upload("unread.txt", long_text(400, "stoat"), wait=False)
    server.kill()
    released.set()
    model.reset()
    server.start()

    assert user.settled(document["id"])["status"] == user.settled(unread["id"])["status"] == "ready"
    assert (
        passages(user, document) == expected and len(set(passages(user, unread))) == len(passages(user, unread)) >= 400
    )
    embedded_again = [
        text
        for request in model.requests
        for text in request.body["input"]
        if "Paragraph 0 is about the marmot" in text
    ]
    assert embedded_again == []


def test_without_its_embedder_search_goes_on_by_keyword(new_server, model):
    server = new_server(settings_for(**scripted_vectors(model)))
    model.queue(*[Answer(status=401)] * 50)
    document = server.admin.upload("a.txt", "Marmots whistle.", wait=False)
    eventually(lambda: server.admin.call("GET", f"/documents/{document['id']}")["stalled"])
    results = server.admin.search("marmots")
    assert (len(results["hits"]), results["degraded"]) == (1, True)
    assert server.new_user().found("marmots") == []
    model.reset()
    server.admin.upload("b.txt", "Stoats do not.")
    assert server.admin.settled(document["id"])["stalled"] is None and not server.admin.search("marmots")["degraded"]


def test_a_new_embedder_rebuilds_while_search_goes_on(new_server, model):
    server = new_server(settings_for(**scripted_vectors(model)))
    user, embed, released = server.admin, model.embed, threading.Event()
    document = user.upload("a.txt", "Marmots whistle.")
    # Longer vectors, which could not even be compared with the old ones.
    model.embed = lambda text: (text == "marmots" or released.wait(60), embed(text) + [0.0] * 8)[1]
    user.rpc("settings.replace", namespace="llm-openai", value={"embedder": {"baseURL": model.url, "model": "longer"}})
    for _ in range(20):
        results = user.search("marmots")
        assert (len(results["hits"]), results["degraded"]) == (1, True)
    assert user.call("GET", f"/documents/{document['id']}")["status"] == "searchable"
    released.set()
    user.settled(document["id"])
    eventually(lambda: user.search("marmots")["hits"][0]["meaningScore"] > 0 and not user.search("marmots")["degraded"])
