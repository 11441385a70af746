"""Who finds, lists and downloads what."""

import random

import pytest

from tests.support.server import settings_for

PARENTS = {"company": None, "finance": "company", "payroll": "finance", "sales": "company", "guests": None}


def scripted_vectors(model):
    return {"retrieval": {"embedder": "openai"}, "llm-openai": {"embedder": {"baseURL": model.url, "model": "pairs"}}}


def with_ancestors(tags):
    return {each for tag in tags for each in (tag, *with_ancestors(filter(None, [PARENTS[tag]])))}


@pytest.mark.parametrize("vectors", [False, True], ids=["keywords", "vectors"])
def test_every_door_agrees_with_a_plain_oracle(new_server, model, vectors):
    server, rng = new_server(settings_for(**scripted_vectors(model) if vectors else {})), random.Random(vectors)
    for tag, parent in PARENTS.items():
        server.admin.call("POST", "/org-tags", {"id": tag, "parent": parent})
    held = {server.new_user(*(tags := rng.sample(list(PARENTS), 2))): tags for _ in range(4)} | {server.admin: []}
    documents = {}

    def sharing(owner):
        options = [{"visibility": "private"}, {"visibility": "public"}]
        return rng.choice(options + [{"visibility": "org", "orgTag": tag} for tag in held[owner]] * 2)

    def may_read(user, owner, shared):
        return user is owner or shared["visibility"] == "public" or shared.get("orgTag") in with_ancestors(held[user])

    for step in range(60):
        user, action = rng.choice(list(held)), rng.choice(["add", "add", "share", "share", "delete", "retag"])
        if action == "add" or not documents:
            shared = sharing(user)
            documents[user.upload(f"{step}.txt", f"The pelican memo number {step}.", **shared)["id"]] = (user, shared)
        elif action == "retag":
            held[user] = rng.sample(list(PARENTS), rng.randrange(3))
            server.admin.call("PATCH", f"/users/{user.id}", {"orgTags": held[user]})
        else:
            owner, _ = documents.pop(chosen := rng.choice(list(documents)))
            if action == "share":
                documents[chosen] = (owner, sharing(owner))
            owner.call(
                "PATCH" if action == "share" else "DELETE", f"/documents/{chosen}", documents.get(chosen, [0, None])[1]
            )

        for reader in held:
            expected = {key for key, (owner, shared) in documents.items() if may_read(reader, owner, shared)}
            results = reader.search("pelican memo", 100)
            assert ({hit["documentId"] for hit in results["hits"]}, results["degraded"]) == (expected, not vectors)
            assert {each["id"] for each in reader.call("GET", "/documents")["items"]} == expected
            if documents:
                probed = rng.choice(list(documents))
                door = f"/documents/{probed}" + rng.choice(["", "/content", "/passages"])
                assert reader.request("GET", door).status_code == (200 if probed in expected else 404)


def test_one_who_may_see_little_is_not_crowded_out(server, user):
    server.new_user().upload(
        "many.txt", "\n\n".join(f"Puffin puffin puffin {n}. " + "filler " * 130 for n in range(300))
    )
    user.upload("mine.txt", "A long note that mentions a puffin once, among many other words.")
    assert user.found("puffin") == ["mine.txt"]


def test_only_the_owner_changes_a_document_and_only_to_a_tag_that_they_hold(server, admin):
    for tag, parent in (("zoo", None), ("reptiles", "zoo")):
        admin.call("POST", "/org-tags", {"id": tag, "parent": parent})
    owner, colleague = server.new_user("reptiles"), server.new_user("reptiles")
    path = "/documents/" + owner.upload("a.txt", "Geckos.", visibility="org", orgTag="reptiles")["id"]
    assert owner.request("PATCH", path, {"visibility": "org", "orgTag": "zoo"}).status_code == 403
    assert (
        owner.request("POST", "/documents", files={"file": ("b.txt", b"x")}, data={"visibility": "org"}).status_code
        == 400
    )
    assert [each.request("DELETE", path).status_code for each in (colleague, admin)] == [403, 404]
    assert colleague.request("PATCH", path, {"visibility": "public"}).status_code == 403

    assert admin.request("DELETE", "/org-tags/zoo").status_code == 409
    admin.call("DELETE", "/org-tags/reptiles")
    admin.call("POST", "/org-tags", {"id": "reptiles"})
    assert colleague.found("geckos") == server.new_user("reptiles").found("geckos") == []
    assert owner.call("GET", path)["visibility"] == "private"


def test_sharing_a_new_version_never_opens_the_old_one(server, user):
    owner = server.new_user()
    owner.upload("pay.txt", "The walrus earns a million.", source="pay")
    # The new version cannot be read, so it never takes the old one's place.
    shared = owner.upload("pay.txt", " ", source="pay", visibility="public")
    try:
        assert user.found("walrus") == []
        assert user.request("GET", f"/documents/{shared['id']}/content").content == b" "
    finally:
        owner.call("DELETE", f"/documents/{shared['id']}")
