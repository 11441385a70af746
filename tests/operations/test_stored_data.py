"""Data folders that releases have written still open. Once one is released, its folder is never made anew."""

import zipfile
from importlib.metadata import version

import pytest

from tests.operations.keep_data_folder import MODEL_KEY, STORED
from tests.support.server import Account


@pytest.mark.parametrize("release", sorted({version("citewell"), *(path.stem for path in STORED.glob("*.zip"))}))
def test_everything_is_still_there(new_server, model, release):
    server = new_server(start=False, environment={"CITEWELL_ADMIN_PASSWORD": None})
    with zipfile.ZipFile(STORED / f"{release}.zip") as archive:
        archive.extractall(server.folder)
    server.start()
    admin, reader = server.admin, server.sign_in("reader")

    assert Account(server, "reader", (server.folder / "api-key.txt").read_text()).id == reader.id
    assert reader.balance == 10_000_000 - 240
    assert (reader.found("leave"), server.sign_in("guest").found("leave 年假")) == (["handbook.pdf"], ["假期.md"])

    (turn,) = reader.history()
    citation = turn["citations"]["1"]
    assert (turn["question"], turn["answer"], turn["rating"]) == ("How much leave? 🌴", "Ten days [1].", "up")
    assert (citation["fileName"], citation["page"]) == ("handbook.pdf", 2)
    assert reader.request("GET", f"/documents/{citation['documentId']}/content").content.startswith(b"%PDF")
    assert reader.request("GET", f"/attachments/{turn['attachments'][0]}").content.startswith(b"\x89PNG")

    assert admin.section("chat")["value"]["maxRounds"] == 3
    with server.changed("llm-qwen-local", baseURL=model.url):
        assert reader.ask("And then?", conversationId=turn["conversationId"])["status"] == "completed"
    (asked,) = model.requests
    assert asked.headers["authorization"] == f"Bearer {MODEL_KEY}"
    assert asked.body["messages"][2]["content"] == "Ten days."
    assert "Traceback" not in server.output
