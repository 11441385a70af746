"""No input gives a 500. CITEWELL_FUZZ_EXAMPLES makes the run longer."""

import json
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from citewell.api.rpc import METHODS
from tests.support.server import Server, settings_for

EXAMPLES = int(os.environ.get("CITEWELL_FUZZ_EXAMPLES", 8))
REFUSALS = {"BAD_REQUEST", "TOO_LARGE", "NOT_FOUND", "FORBIDDEN"}
# These would call an address that the fuzzer made up, or run pip.
REACHING_OUT = {"llm.discoverModels", "llm.probe", "plugins.install", "plugins.uninstall"}
awkward = st.sampled_from(
    ["", " ", "\0", "\ud800", "%", "../..", "x" * 300, "中文", "9" * 30, "0001-01-01T00:00+23:59"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | awkward | st.just(2**64)
anything = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4)


def seeded(times=1):
    return settings(
        max_examples=EXAMPLES * times,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


def objects(**fields):
    """Mostly right, so that they get past the first check."""
    return st.fixed_dictionaries(
        {}, optional={key: st.one_of(right, right, awkward, anything) for key, right in fields.items()}
    )


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, shared_model):
    server = Server(tmp_path_factory.mktemp("fuzzed"), settings_for(shared_model.url))
    yield server
    server.close()


@pytest.fixture
def owner(server):
    """An admin, and the ids of things that they own."""
    account = server.new_user(role="admin")
    document, done = account.upload("leave.txt", "Leave is ten days."), account.ask("Leave?")
    conversation = account.history()[0]["conversationId"]
    ids = {"document_id": document["id"], "generation_id": done["generationId"], "conversation_id": conversation}
    return account, ids | {"user_id": server.new_user().id}


def test_every_call_of_the_openapi_document(server, owner):
    account, ids = owner
    schema = schemathesis.openapi.from_url(f"{server.url}/docs/openapi.json")
    # Deleting comes last, so that the other calls find something.
    operations = sorted((each.ok() for each in schema.get_all_operations()), key=lambda each: each.method == "delete")
    assert len(operations) > 40

    for operation in operations:

        @seeded()
        @given(st.one_of(*(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)), st.booleans())
        def call(case, with_real_ids):
            if with_real_ids:
                case.path_parameters = {key: ids.get(key, value) for key, value in case.path_parameters.items()}
            reply = case.call(headers={"Authorization": f"Bearer {account.token}"}, allow_redirects=False)
            assert reply.status_code < 500, reply.text

        call()
    assert account.request("GET", "/me").is_success


def test_text_that_a_database_cannot_hold_in_any_parameter(server, owner):
    account, ids = owner
    for path, methods in server.http.get("/docs/openapi.json").json()["paths"].items():
        for method, call in methods.items():
            names = {
                place: [each["name"] for each in call.get("parameters", ()) if each["in"] == place]
                for place in ("path", "query")
            }
            for text in ("%00", "%ED%A0%80", "%FF", "9" * 30):
                urls = [path.format_map(dict.fromkeys(names["path"], text))]
                urls += [f"{path.format_map(ids)}?{name}={text}" for name in names["query"]]
                for url in urls:
                    reply = server.http.request(method, url, headers={"Authorization": f"Bearer {account.token}"})
                    assert reply.status_code < 500, url


def test_socket_frames(owner):
    account, ids = owner
    tab, generation = account.tab(), st.just(ids["generation_id"])
    frames = objects(
        text=st.text(),
        requestId=st.text(),
        conversationId=st.just(ids["conversation_id"]),
        generationId=generation,
        replaces=generation,
        after=st.integers(),
        stopToken=st.text(),
        model=st.none(),
        effort=st.just("high"),
        attachments=st.lists(awkward),
    )
    kinds = st.sampled_from(["chat", "stop", "resume"]) | anything

    @seeded(25)
    @given(st.builds(lambda kind, rest: json.dumps({"type": kind, **rest}), kinds, frames) | st.text() | st.binary())
    @example("[" * 100_000)
    @example('{"type": "resume", "generationId": "x", "after": ' + "9" * 5000 + "}")
    def send(frame):
        tab.socket.send(frame)
        tab.send("ping")
        tab.until("pong")

    send()
    assert {frame["code"] for frame in tab.frames if frame["type"] == "error"} <= REFUSALS
    assert account.ask("Still there?")["status"] == "completed"


def test_completions(server, owner):
    image = objects(url=st.sampled_from(["data:image/png;base64,AAAA", "data:;base64,é", "data:image/heic;base64,"]))
    parts = st.lists(st.builds(dict, type=st.sampled_from(["text", "image_url"]), text=awkward, image_url=image))
    role = st.sampled_from(["system", "user", "user", "assistant", "tool"])
    messages = st.lists(st.builds(dict, role=role, content=st.text() | awkward | parts), min_size=1, max_size=4)
    options = objects(stream=st.booleans(), max_tokens=st.integers(1), reasoning_effort=st.just("none"))

    @seeded(10)
    @given(messages, st.just({}) | options)
    def complete(messages, options):
        body, headers = json.dumps({"messages": messages, **options}), {"Authorization": f"Bearer {owner[0].token}"}
        assert server.http.post("/v1/chat/completions", content=body, headers=headers).status_code < 500

    complete()


def test_the_settings_rpc(owner):
    params = objects(
        namespace=st.sampled_from(["prompts", "chat"]), value=anything, revision=st.integers(), ref=st.just("KEY")
    )

    @seeded(15)
    @given(st.sampled_from(sorted(METHODS.keys() - REACHING_OUT)), params | anything, anything)
    def call(method, params, call_id):
        body = json.dumps({"jsonrpc": "2.0", "id": call_id, "method": method, "params": params})
        reply = owner[0].call("POST", "/rpc", content=body)
        assert reply.get("error", {}).get("data", {}).get("code") != "INTERNAL"

    call()
