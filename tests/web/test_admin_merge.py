"""Properties of the merge that lets a draft take in someone else's save."""

import copy
import json
import random
import subprocess
from pathlib import Path

import pytest

WEB = Path(__file__).parents[2] / "host/web"
MERGE_ALL = """cases => JSON.parse(cases).map(([base, mine, theirs]) => {
    const clashes = [];
    return [drafts.merge(base, mine, theirs, clashes), clashes.length];
})"""


@pytest.fixture
def merge_all(new_context):
    if not (bundler := WEB / "node_modules/.bin/rolldown").exists():
        pytest.skip("The bundler is missing: run `npm ci` in host/web")
    command = [bundler, "src/admin/settings/merge.ts", "--format", "iife", "--name", "drafts"]
    page = new_context().new_page()
    page.add_script_tag(content=subprocess.check_output(command, cwd=WEB, encoding="utf-8"))
    return lambda cases: page.evaluate(MERGE_ALL, json.dumps(cases))


def edited(value, edits):
    value = copy.deepcopy(value)
    for kind, name in edits:
        rows = value["rows"]
        if kind == "set":
            value["limits"][name] = None
        elif kind == "unset":
            del value["limits"][name]
        elif kind == "add":
            rows.append({"id": f"new-{name}"})
        elif kind == "remove":
            rows[:] = [row for row in rows if row["id"] != name]
        else:
            next(row for row in rows if row["id"] == name)["size"] = 2
    return value


def unordered(value):
    return value | {"rows": sorted(value["rows"], key=lambda row: row["id"])}


def test_edits_to_different_things_all_survive_without_a_clash(merge_all):
    draw, cases, expected = random.Random(1), [], []
    for _ in range(500):
        names = list("abcdefg"[: draw.randint(1, 7)])
        base = {"limits": dict.fromkeys(names, 1), "rows": [{"id": name, "size": 1} for name in names]}
        edits = [(draw.choice(["set", "unset", "add", "remove", "resize"]), name) for name in names]
        draw.shuffle(edits)
        cut = draw.randint(0, len(edits))
        cases.append([base, edited(base, edits[:cut]), edited(base, edits[cut:])])
        expected.append([unordered(edited(base, edits)), 0])
    assert [[unordered(merged), clashes] for merged, clashes in merge_all(cases)] == expected


def test_a_clash_keeps_mine_and_is_reported(merge_all):
    row, resized = {"id": "a", "size": 1}, {"id": "a", "size": 2}
    cases = [[1, 2, 3], [[row], [resized], []], [[row], [], [resized]], [["a"], None, ["b"]]]
    assert merge_all(cases) == [[mine, 1] for _, mine, _ in cases]


def test_my_order_holds_while_their_edit_follows_its_row(merge_all):
    a, b = {"id": "a"}, {"id": "b"}
    assert merge_all([[[a, b], [b, a], [a | {"size": 2}, b]]]) == [[[b, a | {"size": 2}], 0]]
