"""Conversations, history, and what is remembered of them."""

import io
from datetime import UTC, datetime, timedelta

import PIL.Image
import pytest

from citewell.chat.sources import without_markers
from citewell.sdk.testing import Answer
from tests.support.server import eventually


def titles(user, **params):
    return [each["title"] for each in user.call("GET", "/conversations", params=params)["items"]]


def contents(request):
    return [message["content"] for message in request.body["messages"][1:]]


def test_a_conversation_is_titled_from_its_first_question(user, model):
    assert user.call("POST", "/conversations", headers={"Accept-Language": "zh-CN"})["title"] == "新对话"
    assert titles(user) == ["New chat"]
    user.ask("  How much\nleave do I have?")
    user.ask("And next year?")
    assert titles(user) == ["How much leave do I have?"] and len(model.requests) == 2


def test_rename_search_archive_export_and_delete(user, model):
    user.upload("rules.txt", "Leave is 100% paid.")
    model.queue("Apples.", Answer(calls=[("search_knowledge", {"query": "leave"})]), "It is 100% paid [1].")
    user.ask("fruit")
    path = "/conversations/" + user.call("POST", "/conversations")["conversationId"]
    user.ask("leave")
    user.call("PATCH", path, {"title": "假期"})
    assert titles(user) == ["假期", "fruit"]
    assert (titles(user, q="APPLE"), titles(user, q="%"), titles(user, q="假")) == (["fruit"], ["假期"], ["假期"])

    exported = user.request("GET", f"{path}/export").text
    assert all(part in exported for part in ("# 假期", "> leave", "paid [1]", "[1] rules.txt"))
    user.call("PATCH", path, {"status": "ARCHIVED"})
    assert (titles(user), titles(user, status="ARCHIVED")) == (["fruit"], ["假期"])
    user.call("DELETE", path)
    assert [turn["question"] for turn in user.history()] == ["fruit"]
    user.ask("fresh")
    assert titles(user) == ["fresh", "fruit"]


def test_other_peoples_conversations_do_not_exist(server, user):
    done = user.ask("mine")
    conversation, generation = user.history()[0]["conversationId"], done["generationId"]
    for stranger in (server.new_user(), server.admin):
        replies = [
            stranger.request("PUT", "/conversations/current", {"conversationId": conversation}),
            stranger.request("PATCH", f"/conversations/{conversation}", {"title": "x"}),
            stranger.request("DELETE", f"/conversations/{conversation}"),
            stranger.request("GET", f"/conversations/{conversation}/export"),
            stranger.request("GET", f"/history?conversationId={conversation}"),
            stranger.request("GET", f"/generations/{generation}"),
            stranger.request("POST", f"/generations/{generation}/feedback", {"rating": "up"}),
        ]
        assert {reply.status_code for reply in replies} == {404}
    assert titles(user) == ["mine"]


def test_history_is_paged_and_filtered(server, user):
    tab = user.tab()
    for n in range(5):
        tab.ask(f"q{n}")
    seen, params = [], {"limit": 2}
    while params.get("cursor", True):
        page = user.call("GET", "/history", params=params)
        seen, params["cursor"] = seen + page["items"], page["next"]
    assert [turn["question"] for turn in seen] == [f"q{n}" for n in range(5)]
    assert user.history(**{"from": seen[1]["createdAt"], "to": seen[3]["createdAt"]}) == seen[1:4]
    assert user.history(to=seen[-1]["createdAt"][:10]) == server.admin.history(user=user.username) == seen
    assert user.history(**{"from": (datetime.now(UTC) + timedelta(days=1)).date().isoformat()}) == []
    assert server.admin.history(all=True, order="newest")[0] == seen[-1]
    refused = [user.request("GET", f"/history?{query}").status_code for query in ("all=true", "to=soon", "cursor=x")]
    assert refused == [403, 400, 400]


def test_a_citation_is_checked_against_its_reader_every_time(server, user, model):
    owner = server.new_user()
    document = owner.upload("plan.txt", "The heron plan starts in May.", visibility="public")
    model.queue(Answer(calls=[("search_knowledge", {"query": "heron plan"})]), "May [1]")
    done = user.ask("when?")
    path, citation = f"/documents/{document['id']}", f"/generations/{done['generationId']}/citations/1"
    assert user.call("GET", citation) == {"citation": done["citations"]["1"], "source": "current"}

    owner.call("PUT", f"{path}/content", files={"file": ("plan.txt", b"The heron plan starts in June.")})
    owner.settled(document["id"])
    assert user.call("GET", citation)["source"] == "changed"

    owner.call("PATCH", path, {"visibility": "private"})
    tab = user.tab()
    tab.send("resume", generationId=done["generationId"], after=-1)
    for turn in (tab.until("done"), user.history()[0], server.admin.history(user=user.username)[0]):
        assert turn["citations"] == {"1": {"unavailable": True}}
    assert user.call("GET", citation) == {"citation": {"unavailable": True}, "source": "removed"}


def test_earlier_turns_are_replayed_without_tools_markers_or_failures(user, model):
    user.upload("a.txt", "Herons nest in colonies.")
    model.queue(Answer(calls=[("search_knowledge", {"query": "herons"})]), "In colonies [1].", Answer(status=400))
    for question in ("first", "failing", "third"):
        user.ask(question)
    assert contents(model.requests[-1]) == ["first", "In colonies.", "third"]


@pytest.mark.parametrize(
    ("answer", "replayed"),
    [
        ("a [1][2], b【3】 c [4, 5].", "a, b c."),
        ("use `arr[1]` and\n```\nx[2]\n```\n[3]", "use `arr[1]` and\n```\nx[2]\n```\n"),
        ("see [1](https://example.com)", "see [1](https://example.com)"),
    ],
)
def test_only_markers_are_stripped(answer, replayed):
    assert without_markers(answer) == replayed


def test_regenerating_supersedes_a_turn(user, model):
    model.queue("poor", "better")
    user.ask("q", replaces=user.ask("q")["generationId"])
    assert contents(model.requests[-1]) == ["q"]
    user.ask("next")
    assert contents(model.requests[-1]) == ["q", "better", "next"]
    assert [turn["superseded"] for turn in user.history()] == [True, False, False]


@pytest.mark.parametrize("summary", ["The user plans a trip.", Answer(status=400)], ids=["written", "failed"])
def test_what_leaves_the_window_is_summarised(user, model, summary):
    model.respond = lambda body: "ok" if "tools" in body else summary
    tab, before, written = user.tab(), user.balance, isinstance(summary, str)
    for n in range(15):
        tab.ask(f"q{n:02}")
    request = eventually(lambda: next((each for each in model.requests if "tools" not in each.body), None))
    assert request.body["reasoning_effort"] == "none"
    assert "q04" in contents(request)[0] and "q05" not in contents(request)[0]
    eventually(lambda: before - user.balance == 120 * (15 + written))

    def next_prompt():
        assert tab.ask("more")["status"] == "completed"
        return next(each for each in reversed(model.requests) if "tools" in each.body).body["messages"]

    messages = eventually(
        lambda: (sent := next_prompt()) and ("plans a trip" in sent[0]["content"]) == written and sent
    )
    assert len(messages) == 22


def test_a_conversation_chooses_its_template(server, user, model):
    with server.changed("prompts", templates=[{"id": "plain"}, {"id": "legal", "rules": "Quote {the} clause."}]):
        assert user.call("GET", "/prompts")["items"][1]["preview"].startswith("Quote {the} clause.")
        assert user.request("POST", "/conversations", {"template": "nope"}).status_code == 400
        user.call("POST", "/conversations", {"template": "legal"})
        user.ask("hi")
    user.ask("the template is gone")
    assert [each.body["messages"][0]["content"][:5] for each in model.requests] == ["Quote", "You a"]


def test_admins_see_usage_and_dislikes(admin, user):
    path = f"/generations/{user.ask('why?')['generationId']}/feedback"
    user.call("POST", path, {"rating": "up"})
    user.call("POST", path, {"rating": "down", "reason": "vague"})
    verdict = admin.call("GET", "/feedback?rating=down")["items"][0]
    assert (verdict["username"], verdict["reason"], verdict["turn"]["question"]) == (user.username, "vague", "why?")
    assert user.history()[0]["rating"] == "down"
    assert admin.call("GET", "/usage")["days"][-1]["inputTokens"] >= 100
    assert [user.request("GET", path).status_code for path in ("/usage", "/feedback")] == [403, 403]


def test_brackets_that_cite_nothing_are_replayed(user, model):
    model.queue("Sorted, a[1] is [1, 2, 3] in [2024], as I said [1].")
    user.ask("sort it")
    user.ask("and reversed?")
    assert contents(model.requests[-1])[1] == "Sorted, a[1] is [1, 2, 3] in [2024], as I said."


def test_first_questions_from_several_tabs_share_one_conversation(user):
    tabs = [user.tab() for _ in range(4)]
    for tab in tabs:
        tab.send("chat", text="hello")
    assert len({tabs[0].until("started")["conversationId"] for _ in tabs}) == 1


def test_a_summary_that_runs_out_of_tokens_is_paid_for_once(server, user, model):
    model.respond = lambda body: "ok" if "tools" in body else Answer(reasoning="Let me think", finish="length")
    tab, before, logged = user.tab(), user.balance, len(server.output)
    for n in range(15):
        tab.ask(f"q{n:02}")
    eventually(lambda: "a summary was not written" in server.output[logged:])
    assert before - user.balance == 120 * 16


def test_a_dislike_stated_without_a_reason_guides_the_next_answer(user, model):
    model.queue(Answer(calls=[("submit_feedback", {"rating": "down"})]))
    user.ask("that was poor")
    user.ask("again")
    assert "Disliked" in model.requests[-1].body["messages"][0]["content"]


def test_an_earlier_image_that_the_model_now_refuses_does_not_poison_the_conversation(user, model):
    PIL.Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
    user.ask("look", attachments=[user.call("POST", "/attachments", files={"file": png.getvalue()})["id"]])
    model.respond = lambda body: Answer(status=400) if "image_url" in str(body) else "ok"
    done = user.ask("and now?")
    assert done["status"] == "completed" and done["notices"][0]["code"] == "IMAGES_OMITTED"
