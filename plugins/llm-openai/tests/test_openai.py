import msgspec
import numpy as np
import pytest

from citewell.sdk import EmbedderUnavailable, Message, Request
from citewell.sdk.testing import Answer, PluginHost, RouteConformance, ScriptedServer
from citewell_llm_openai import Settings, embedders, llm_routes

ENDPOINT = {"name": "relay", "baseURL": "http://127.0.0.1/v1", "models": [{"id": "m"}]}


def routes_for(*endpoints, host=None):
    return llm_routes(msgspec.convert({"endpoints": endpoints}, Settings), host or PluginHost())


class TestConformance(RouteConformance):
    def route(self, url, host):
        return routes_for(ENDPOINT | {"baseURL": url, "apiKeyEnv": self.KEY_NAME}, host=host)[0]


def test_nothing_is_offered_by_default():
    assert llm_routes(Settings(), PluginHost()) == embedders(Settings(), PluginHost()) == []


def test_each_endpoint_is_a_route_with_its_own_replay():
    routes = routes_for(ENDPOINT, ENDPOINT | {"name": "ollama", "reasoningField": "reasoning"})
    request = Request("m", [Message("assistant", "Answer", reasoning="hmm")])
    assert {route.name: route.body(request)["messages"][0].get("reasoning") for route in routes} == {
        "relay": None,
        "ollama": "hmm",
    }


@pytest.mark.parametrize(
    ("second", "cause"),
    [(ENDPOINT, "listed twice"), (ENDPOINT | {"name": "a/b"}, "name"), ({"name": "nowhere"}, "baseURL")],
)
def test_bad_endpoints(second, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        routes_for(ENDPOINT, second)


@pytest.fixture
def server():
    with ScriptedServer() as server:
        server.embed = lambda text: [len(text), 1]
        yield server


@pytest.fixture
async def embedder(server):
    async with PluginHost() as host:
        section = {"baseURL": server.url, "model": "bge"}
        yield lambda **fields: embedders(msgspec.convert({"embedder": section | fields}, Settings), host)[0]


def lengths(vectors):
    return np.round(vectors[:, 0] / vectors[:, 1]).tolist()


async def test_passages_go_in_batches_and_come_back_as_unit_rows(embedder, server):
    vectors = await embedder(batchSize=2, passagePrefix="p:").embed_passages(["a", "bb", "ccc"])
    assert [request.body["input"] for request in server.requests] == [["p:a", "p:bb"], ["p:ccc"]]
    assert vectors.dtype == np.float32 and lengths(vectors) == [3, 4, 5]
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1])


async def test_a_query(embedder, server):
    assert (await embedder(queryPrefix="q:", dimensions=2).embed_query("a")).shape == (2,)
    assert server.requests[0].body == {"model": "bge", "input": ["q:a"], "encoding_format": "float", "dimensions": 2}


async def test_the_vector_space_follows_whatever_changes_a_passages_vector(embedder):
    changes = [{}, {"model": "e5"}, {"dimensions": 8}, {"passagePrefix": "p:"}]
    assert len({embedder(**change).model for change in changes}) == 4
    assert embedder(batchSize=1).model == embedder().model


async def test_a_refused_batch_is_halved(embedder, server):
    server.queue(Answer(status=400, error="batch size is invalid"))
    assert lengths(await embedder().embed_passages(["a", "bb", "ccc"])) == [1, 2, 3]


async def test_a_text_that_is_too_long_is_cut(embedder, server):
    server.queue(Answer(status=400, error="This model's maximum context length is 512 tokens"))
    assert lengths(await embedder().embed_passages(["a" * 300])) == [200]


async def test_failures_say_why(embedder, server):
    server.queue(Answer(status=503, error="loading"))
    with pytest.raises(EmbedderUnavailable, match="loading"):
        await embedder().embed_query("a")
    with pytest.raises(EmbedderUnavailable, match="NOWHERE"):
        await embedder(apiKeyEnv="NOWHERE").embed_query("a")
    server.embed = lambda text: [1.0] * len(text)
    for size in (1, 2):
        with pytest.raises(EmbedderUnavailable, match="length"):
            await embedder(batchSize=size).embed_passages(["a", "bb"])
