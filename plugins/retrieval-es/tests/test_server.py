"""Against a scripted server: what the OpenSearch of tests/engines cannot be made to show."""

import base64
import datetime
import ipaddress
import json
import ssl
import subprocess
import sys
from contextlib import aclosing

import msgspec
import numpy as np
import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from citewell.sdk import IndexedDocument, SearchUnavailable
from citewell.sdk.testing import PluginHost
from citewell_retrieval_es import Settings, search_engines

VECTOR = np.array([0.6, 0.8], np.float32)
FILTERS = [{"terms": {"audience": ["me"]}}, {"terms": {"embedded": ["english"]}}]


class Scripted:
    def __init__(self):
        self.version, self.plugins = {"number": "9.1.0"}, []
        self.index = self.reply = self.search = self.authorization = None
        self.bulks, self.busy = [], []

    async def start(self, tls=None):
        self.runner = web.ServerRunner(web.Server(self.answer))
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", 0, ssl_context=tls).start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.runner.addresses[0][1]}"

    async def aclose(self):
        await self.runner.cleanup()

    async def answer(self, request):
        self.authorization = request.headers.get("authorization")
        if self.reply:
            return self.reply()
        name, _, verb = request.path.removeprefix("/behind/proxy")[1:].partition("/")
        lines = [json.loads(line) for line in (await request.text()).splitlines()]
        body = {}
        match request.method, verb:
            case "GET", "":
                body = {"version": self.version}
            case "GET", "plugins":
                body = [{"component": plugin} for plugin in self.plugins]
            case "GET", "_mapping":
                return web.json_response({name: self.index}, status=200 if self.index else 404)
            case "PUT", "":
                self.index = lines[0]
            case "PUT", "_mapping":
                self.index["mappings"]["properties"] |= lines[0]["properties"]
            case _, "_mget":
                body = {"docs": []}
            case _, "_bulk":
                self.bulks.append([line["index"]["_id"] for line in lines if "index" in line])
                body = {"items": [{"index": self.take(entry)} for entry in self.bulks[-1]]}
            case _, "_search":
                self.search = lines[0]
                body = {"hits": {"hits": [{"_score": score, "fields": {"chunk": [7]}} for score in (1.75, 0.8)]}}
        return web.json_response(body)

    def take(self, entry):
        if entry not in self.busy:
            return {"status": 201}
        self.busy.remove(entry)
        return {"status": 429, "error": {"type": "rejected_execution_exception"}}


@pytest.fixture
async def server():
    async with aclosing(Scripted()) as server:
        await server.start()
        yield server


@pytest.fixture
async def connect():
    async def open_index(url, **settings):
        (engine,) = search_engines(msgspec.convert({"url": url, **settings}, Settings), host)
        index = await engine.open("space")
        host.on_close(index.close)
        return index

    async with PluginHost({"KEY": "c2VjcmV0\n", "PASSWORD": "密码"}) as host:
        yield open_index


@pytest.mark.parametrize(
    ("version", "plugins", "field"),
    [
        ({"number": "9.1.0"}, [], "dense_vector"),
        ({"number": "8.12.0"}, [], "dense_vector"),
        ({"number": "8.5.3"}, [], "binary"),
        ({"number": "2.19.1", "distribution": "opensearch"}, ["opensearch-knn"], "knn_vector"),
        ({"number": "2.11.0", "distribution": "opensearch"}, ["opensearch-knn"], "binary"),
        ({"number": "3.5.0", "distribution": "opensearch"}, ["analysis-icu"], "binary"),
    ],
)
async def test_each_server_gets_its_best_vector_search_with_the_filter_inside(server, connect, version, plugins, field):
    server.version, server.plugins = version, plugins
    matches = await (await connect(f"{server.url}/behind/proxy/")).match_vector(VECTOR, ["me"], 10, english=True)
    assert [match.score for match in matches] == [0.75, -0.25]
    assert server.index["mappings"]["properties"]["vector"]["type"] == field
    assert server.index["settings"]["index"].get("knn", False) == (field == "knn_vector")
    if field == "dense_vector":
        assert server.search["knn"]["filter"] == FILTERS and "query" not in server.search
    elif field == "knn_vector":
        assert server.search["query"]["knn"]["vector"]["filter"] == {"bool": {"filter": FILTERS}}
    else:
        assert server.search["query"]["script_score"]["query"] == {"bool": {"filter": FILTERS}}


async def test_only_the_items_that_a_busy_server_refused_are_sent_again(server, connect, monkeypatch):
    monkeypatch.setattr("citewell_retrieval_es.server.BULK_PAUSES", (0, 0))
    index, sample = await connect(server.url), [IndexedDocument("a", 1, ["me"], [1, 2], ["ant", "bee"])]
    server.busy = ["1/a"] * 2
    await index.write(sample, ())
    assert server.bulks == [["/a", "0/a", "1/a"], ["1/a"], ["1/a"], ["/a"]]
    server.busy = ["1/a"] * 3
    with pytest.raises(SearchUnavailable, match="429"):
        await index.write(sample, ())


async def test_credentials_are_sent_and_never_shown(server, connect):
    await connect(server.url, username="me", passwordEnv="PASSWORD")
    assert server.authorization == "Basic " + base64.b64encode("me:密码".encode()).decode()
    index = await connect(server.url, apiKeyEnv="KEY")
    assert server.authorization == "ApiKey c2VjcmV0"
    server.reply = lambda: web.json_response({"error": {"reason": "bad key c2VjcmV0"}}, status=401)
    with pytest.raises(SearchUnavailable, match="check the credential") as failure:
        await index.match_words("ant", ["me"], 5)
    assert "c2VjcmV0" not in str(failure.value)
    with pytest.raises(SearchUnavailable, match="ABSENT"):
        await connect(server.url, apiKeyEnv="ABSENT")


@pytest.mark.parametrize(
    "reply",
    [
        lambda: web.Response(text="<h1>Bad gateway</h1>", content_type="text/html", status=502),
        lambda: web.Response(text="<h1>Sign in</h1>", content_type="text/html"),
        lambda: web.Response(text="{", content_type="application/json"),
        lambda: web.json_response({"error": "no handler"}, status=400),
        lambda: web.json_response({"hello": "world"}),
    ],
)
async def test_an_odd_reply_is_never_taken_for_no_results(server, connect, reply):
    index = await connect(server.url)
    server.reply = reply
    for attempt in (index.match_words("ant", ["me"], 5), index.stamps(), connect(server.url)):
        with pytest.raises(SearchUnavailable):
            await attempt


async def test_a_server_that_stops_is_unavailable(server, connect):
    index = await connect(server.url)
    await server.aclose()
    with pytest.raises(SearchUnavailable, match="cannot be reached"):
        await index.match_words("ant", ["me"], 5)


async def test_tls_trusts_only_the_named_certificate(connect, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=search")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (tmp_path / "ca").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca", tmp_path / "key")
    async with aclosing(Scripted()) as server:
        await server.start(tls)
        with pytest.raises(SearchUnavailable, match="TLS"):
            await connect(server.url, apiKeyEnv="KEY")
        assert server.authorization is None
        with pytest.raises(SearchUnavailable, match="caFile cannot be read"):
            await connect(server.url, caFile=str(tmp_path / "absent"))
        assert await (await connect(server.url, caFile=str(tmp_path / "ca"))).match_words("ant", ["me"], 5)


@pytest.mark.parametrize(
    "section",
    [
        {"url": "https://me:secret@search.example"},
        {"username": "me"},
        {"username": "me", "passwordEnv": "PASSWORD", "apiKeyEnv": "KEY"},
        {"caFile": "ca.pem"},
        {"index": "*"},
        {"index": "a.b"},
    ],
)
def test_settings_that_cannot_be_right_are_refused(section):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(section, Settings)


def test_nothing_heavy_is_imported_until_it_is_used():
    program = "import sys, citewell_retrieval_es; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"numpy", "elastic_transport"}.isdisjoint(modules)
