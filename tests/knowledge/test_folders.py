"""Watched folders."""

import os
from pathlib import Path

import pytest

from citewell.base.files import files_under
from tests.support.server import eventually, settings_for


def names(user):
    return sorted(each["fileName"] for each in user.call("GET", "/documents")["items"] if each["status"] == "ready")


def test_docs_follows_adds_edits_and_deletes_and_skips_what_is_not_meant(new_server, tmp_path):
    (tmp_path / "server0").mkdir()
    (tmp_path / "sub").mkdir()
    (tmp_path / ".git").mkdir()
    for name in ("a.md", "sub/a.md", ".hidden.md", ".git/config.txt", "song.mp3"):
        (tmp_path / name).write_text("The ibis wades.")
    (outside := tmp_path.with_name(f"{tmp_path.name}-outside.txt")).write_text("The ibis is secret.")
    (tmp_path / "link.txt").symlink_to(outside)
    (tmp_path / "server0/data").mkdir()
    (tmp_path / "server0/data/notes.txt").write_text("The ibis is internal.")
    user = new_server(arguments=["--docs", tmp_path]).new_user()

    eventually(lambda: user.found("ibis") == ["a.md", "a.md"])
    (tmp_path / "a.md").write_text("The egret stands.")
    (tmp_path / "sub/a.md").unlink()
    (tmp_path / "新.txt").write_text("白鹭站立。", encoding="utf-8")
    eventually(
        lambda: user.found("ibis") == [] and user.found("egret") == ["a.md"] and user.found("白鹭") == ["新.txt"]
    )


def test_an_unmounted_folder_does_not_empty_the_library(new_server, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "a.md").write_text("The ibis wades.")
    server = new_server(arguments=["--docs", docs])
    eventually(lambda: names(server.admin))
    docs.rename(tmp_path / "unmounted")
    docs.mkdir()
    server.stop()
    server.start()
    server.admin.upload("later.txt", "Time has passed.")
    assert names(server.admin) == ["a.md", "later.txt"]

    (docs / "b.md").write_text("The egret stands.")
    eventually(lambda: names(server.admin) == ["b.md", "later.txt"])
    (docs / "b.md").unlink()
    eventually(lambda: names(server.admin) == ["later.txt"])


def test_settings_may_name_only_what_the_operator_allows(new_server, tmp_path):
    (team := tmp_path / "allowed/team").mkdir(parents=True)
    (team / "a.md").write_text("The ibis wades.")
    (tmp_path / "allowed/escape").symlink_to(tmp_path)
    server = new_server(settings_for(), environment={"CITEWELL_DOCS_ROOTS": str(tmp_path / "allowed")})
    admin, user = server.admin, server.new_user()
    for path in (tmp_path, team / "../..", tmp_path / "allowed/escape"):
        refusal = admin.rpc_reply("settings.replace", namespace="folders", value={"watch": [{"path": str(path)}]})
        assert refusal["error"]["data"] == {"code": "INVALID_SETTINGS", "path": "watch[0].path"}

    with server.changed("folders", watch=[{"path": str(team)}]):
        eventually(lambda: admin.found("ibis"))
        assert user.found("ibis") == []
        with server.changed("folders", watch=[{"path": str(team), "visibility": "public"}]):
            eventually(lambda: user.found("ibis"))
        eventually(lambda: not user.found("ibis"))
    eventually(lambda: not admin.found("ibis"))
    assert (team / "a.md").exists()


def test_a_name_in_another_encoding_holds_nothing_up_and_an_emptied_file_stops_answering(new_server, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "a.md").write_text("The ibis wades.")
    server = new_server(arguments=["--docs", docs])
    eventually(lambda: names(server.admin))
    (docs / "a.md").write_text("")
    os.utime(docs / "a.md", (0, 0))
    (docs / os.fsdecode("年假.txt".encode("gbk"))).write_text("The egret stands.")
    eventually(lambda: server.admin.found("egret") and not server.admin.found("ibis"))
    assert "Traceback" not in server.output


def test_a_locked_subfolder_is_skipped_but_a_locked_root_is_an_error(tmp_path, monkeypatch):
    (locked := tmp_path / "lost+found").mkdir()
    (tmp_path / "a.md").touch()
    scandir, skipped = os.scandir, []

    # File modes do not hold root back, and tests may run as root.
    def guarded(path):
        if Path(path) == locked:
            raise PermissionError(13, "Permission denied", os.fspath(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert list(files_under(tmp_path, tmp_path / "data", skipped.append)) == [tmp_path / "a.md"]
    assert skipped == [str(locked)]
    with pytest.raises(PermissionError):
        list(files_under(locked, tmp_path / "data"))
