"""The bundled tools, as the model meets them."""

from citewell.sdk.testing import Answer


def result_of(user, model, name, **arguments):
    model.queue(Answer(calls=[(name, arguments)]))
    user.ask("go")
    return model.requests[-1].body["messages"][-1]["content"]


def test_a_summary_is_cited_and_charged(server, user, model):
    for name in ("a.txt", "b.txt", "c.txt"):
        user.upload(name, f"The lynx report {name} counts paws.")
    server.new_user().upload("hidden.txt", "The lynx report is secret.")
    model.queue(Answer(calls=[("generate_summary", {"topic": "lynx report", "maxDocs": 2})]), "Paws [1][2].", "So [2].")
    before = user.balance
    done = user.ask("summarise")
    _, summarising, answering = (request.body for request in model.requests)
    assert "tools" not in summarising and "[2] b.txt" in summarising["messages"][-1]["content"]
    assert "secret" not in str(summarising) and answering["messages"][-1]["content"].startswith("Paws [1][2].")
    assert (done["text"], list(done["citations"]), before - user.balance) == ("So [2].", ["1", "2"], 360)


def test_stats_count_what_the_user_may_read(server, user, model):
    user.upload("a.md", "one")
    user.upload("b.TXT", "two")
    server.new_user().upload("hidden.txt", "three")
    assert result_of(user, model, "knowledge_stats") == "2 documents in 2 passages. By format: 1 md, 1 txt."


def test_a_stated_preference_guides_the_next_turn(user, model):
    result_of(user, model, "submit_feedback", rating="up", reason="tables")
    user.ask("next")
    assert model.requests[-1].body["messages"][0]["content"].endswith("Liked: tables")


def test_finding_nothing_is_said(user, model):
    assert "Nothing relevant" in result_of(user, model, "search_knowledge", query="quokka")


def test_a_tag_that_is_taken_away_holds_on_an_open_socket(server, admin, model):
    admin.call("POST", "/org-tags", {"id": "tapirs"})
    server.new_user("tapirs").upload("t.txt", "The tapir budget is nine.", visibility="org", orgTag="tapirs")
    member = server.new_user("tapirs")
    model.respond = lambda body: (
        "ok" if body["messages"][-1]["role"] == "tool" else Answer(calls=[("search_knowledge", {"query": "tapir"})])
    )
    tab = member.tab()
    assert tab.ask("before")["citations"]
    admin.call("PATCH", f"/users/{member.id}", {"orgTags": []})
    assert not tab.ask("after")["citations"]


def test_null_leaves_an_argument_to_its_default(user, model):
    user.upload("a.txt", "Herons nest in colonies.")
    model.queue(Answer(calls=[("search_knowledge", {"query": "herons", "topK": None})]))
    assert user.ask("where?")["citations"]["1"]["fileName"] == "a.txt"
