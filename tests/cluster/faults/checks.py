"""What must hold once the faults are over. Each check yields its violations."""

import re

from tests.cluster.faults.load import FOUND, TOLD_DOWN, TOLD_NOTHING, pieces
from tests.support.server import joined

SPARE_TASKS = 10
MOST_FOR_HALF_A_TURN = 20_000


def every_started_turn_ends_with_one_done(rig):
    for asker in rig.askers:
        yield from (f"{asker.name} got a second or foreign frame: {frame}" for frame in asker.strays)
        for turn in asker.turns:
            numbers = [frame["seq"] for frame in turn.frames]
            if not turn.ended or numbers[:-1] != list(range(len(numbers) - 1)) or numbers[-1] < len(numbers) - 1:
                yield f"{turn.question} got the events {numbers}"


def no_turn_is_lost_or_doubled(rig):
    for asker in rig.askers:
        stored = [(each["question"], each["status"], each["answer"]) for each in asker.accounts[0].history(limit=500)]
        if stored != [(turn.question, turn.done["status"], turn.done["text"]) for turn in asker.turns]:
            yield f"the history of {asker.name} is not what their socket said"
        for turn in asker.turns:
            whole = "".join(pieces(turn.question, turn.outcome))
            streamed_right = whole.startswith(joined(turn.frames))
            if turn.done["status"] == "completed" and not (turn.done["text"] == whole and streamed_right):
                yield f"{turn.question} has the wrong text"


def balances_add_up(rig):
    """A dead node is charged as of its last checkpoint, which the turn's own record may not match to the token."""
    for asker in rig.askers:
        for turn in asker.turns:
            used = turn.done["usage"]["inputTokens"] + turn.done["usage"]["outputTokens"]
            if turn.charged != used and not (
                turn.outcome == "interrupted" and 0 <= turn.charged < MOST_FOR_HALF_A_TURN
            ):
                yield f"{turn.question} ({turn.outcome}) used {used} and was charged {turn.charged}"
        if rig.first_balance - asker.accounts[0].balance != sum(turn.charged for turn in asker.turns):
            yield f"{asker.name} was charged outside a turn"


def a_search_that_is_down_is_never_empty(rig):
    if not any(turn.outcome == TOLD_DOWN for turn in rig.turns):
        yield "no search met the outage"
    for turn in rig.turns:
        told = "SEARCH_UNAVAILABLE" in [notice["code"] for notice in turn.done["notices"]]
        if turn.outcome == TOLD_NOTHING or (turn.outcome == TOLD_DOWN and not told):
            yield f"{turn.question}: {turn.outcome}, notices {turn.done['notices']}"


def every_upload_is_found_once(rig):
    for number, document_id in rig.uploader.accepted.items():
        status = rig.uploader.accounts[0].settled(document_id)["status"]
        hits = rig.uploader.accounts[number % 2].search(f"r{number}x", 50)["hits"]
        texts = [hit["text"] for hit in hits if hit["documentId"] == document_id]
        if status != "ready" or not texts or len(texts) != len(set(texts)):
            yield f"upload {number} is {status}, with {len(texts)} hits"


def no_passage_reaches_another_user(rig):
    for asker in rig.askers:
        for turn in asker.turns:
            cited = [*turn.done["citations"].values(), *turn.done.get("passages", ())]
            texts = [each["text"] for each in cited if "text" in each]
            if any(asker.name not in text for text in texts) or (turn.outcome == FOUND and not cited):
                yield f"{turn.question} cites {cited}"


def nothing_is_left_behind(rig):
    leftovers = {
        "reservations": "SELECT COUNT(*) FROM reservations",
        "running turns": "SELECT COUNT(*) FROM turns WHERE status = 'running'",
        "leases": "SELECT COUNT(*) FROM documents WHERE lease IS NOT NULL",
        "stray chunks": "SELECT (SELECT COUNT(*) FROM chunks) - SUM(chunk_count) FROM documents",
        "dead nodes": "SELECT COUNT(*) - 2 FROM nodes",
    }
    yield from (f"{count} {name}" for name, query in leftovers.items() if (count := rig.count(query)))
    with rig.redis.client() as redis:
        yield from (f"{key} never expires" for key in redis.scan_iter() if redis.pttl(key) == -1)
        yield from (f"{channel} is still followed" for channel in redis.pubsub_channels("*events:*"))
    for node, before in zip(rig.nodes, rig.idle_tasks, strict=True):
        if (now := tasks_of(node)) > before + SPARE_TASKS:
            yield f"{now} tasks, from {before}"


def tasks_of(node):
    metrics = node.http.get("/metrics", headers={"Authorization": f"Bearer {node.admin.token}"}).text
    return float(re.search(r"^citewell_\w*tasks\S* (\S+)", metrics, re.M)[1])


CHECKS = [
    every_started_turn_ends_with_one_done,
    no_turn_is_lost_or_doubled,
    balances_add_up,
    a_search_that_is_down_is_never_empty,
    every_upload_is_found_once,
    no_passage_reaches_another_user,
    nothing_is_left_behind,
]
