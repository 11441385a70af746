"""Adding, sharing, reading, searching and deleting documents."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.support import files
from tests.web.chat_page import payload


@pytest.fixture
def library(open_chat, user):
    return open_chat(user, "#library")


def rows(library):
    return library.page.get_by_role("list", name="Documents").get_by_role("listitem")


def names(user):
    return sorted(document["fileName"] for document in user.call("GET", "/documents")["items"])


def test_files_are_added_and_one_that_fails_says_why(library, axe):
    locked = files.pdf(["Secret"], password="x")
    library.pick_files("Add files", [payload("年假.md", "# 年假\n\n十五天。"), payload("locked.pdf", locked)])
    expect(rows(library).filter(has_text="年假.md")).to_contain_text("Ready")
    expect(rows(library).filter(has_text="locked.pdf")).to_contain_text("needs a password")
    expect(library.page.get_by_text("Files added to your library: 1 of 2")).to_be_visible()
    library.button("年假.md").click()
    expect(library.source).to_contain_text("十五天。")
    assert axe(library.page) == []


@pytest.mark.parametrize("way", ["dropped", "picked"])
def test_a_folder_is_added_at_any_depth_without_its_clutter(library, user, tmp_path, way):
    for name in ("a.txt", "inner/a.txt", "inner/deep/b.txt", ".git/config.txt", "~$lock.txt", ".DS_Store"):
        (path := tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Text of {name}")
    if way == "picked":
        library.pick_files("Add a folder", tmp_path / "docs")
    else:
        expect(library.button("Add files")).to_be_visible()
        devtools = library.page.context.new_cdp_session(library.page)
        data = {"items": [], "files": [str(tmp_path / "docs")], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 400, "data": data})
    expect(library.page.get_by_text("Files added to your library: 3 of 3")).to_be_visible()
    assert names(user) == ["a.txt", "a.txt", "b.txt"]


def test_sharing_holds_at_once_and_a_reader_cannot_edit(server, admin, open_chat):
    admin.call("POST", "/org-tags", {"id": (tag := f"team-{uuid.uuid4().hex[:6]}")})
    owner, colleague = server.new_user(tag), server.new_user(tag)
    library = open_chat(owner, "#library")
    library.page.get_by_label("New files are visible to").select_option(f"Group: {tag}")
    library.pick_files("Add files", payload("plan.txt", "The quokka plan."))
    expect(rows(library)).to_contain_text("Ready")

    theirs = open_chat(colleague, "#library")
    expect(rows(theirs)).to_contain_text(f"Group: {tag}")
    theirs.button("Options for plan.txt").click()
    expect(rows(theirs).locator(".menu").get_by_role("button")).to_have_text(["Download"])
    theirs.page.keyboard.press("Escape")

    with library.page.expect_response(lambda response: response.request.method == "PATCH"):
        library.page.get_by_label("Who can see plan.txt").select_option("Only me")
    theirs.button("plan.txt").click()
    expect(theirs.source).to_contain_text("no longer shared with you")


def test_a_document_is_replaced_downloaded_and_deleted(open_chat, user):
    user.upload("fee.txt", "The fee is ten francs.")
    library = open_chat(user, "#library")
    library.button("Options for fee.txt").click()
    library.pick_files("Replace with a new version", payload("fee2.txt", "The fee is twelve francs."))
    expect(rows(library).filter(has_text="fee2.txt")).to_contain_text("Ready")
    with library.page.expect_download() as download:
        library.choose("Options for fee2.txt", "Download")
    assert download.value.path().read_text() == "The fee is twelve francs."

    library.choose("Options for fee2.txt", "Delete")
    library.confirm("Delete")
    expect(library.page.get_by_text("There are no documents yet.")).to_be_visible()
    assert names(user) == []


def test_search_shows_why_a_passage_ranked_and_opens_it_in_a_long_file(open_chat, user, axe):
    sections = [f"# Part {number}\n\nNothing to see." for number in range(700)]
    user.upload("long.md", "\n\n".join([*sections, "# Animals\n\nA wombat digs.", *sections]))
    user.upload("other.txt", "Unrelated.")
    library = open_chat(user, "#library", color_scheme="dark")
    library.page.get_by_label("Filter by file name").fill("long")
    expect(rows(library)).to_have_count(1)

    library.button("Passages").click()
    library.page.get_by_label("Search inside the documents").fill("wombat")
    hit = library.page.locator(".passage-card", has_text="A wombat digs.")
    expect(hit).to_contain_text(f"Keywords {user.search('wombat')['hits'][0]['keywordScore']:.2f}")
    expect(hit).to_contain_text("Meaning 0.00")
    expect(hit.locator("mark")).to_have_text(["wombat"])
    assert axe(library.page) == []
    hit.click()
    expect(library.source.locator(".cited")).to_be_in_viewport()
    expect(library.source).to_contain_text("Part 699")
