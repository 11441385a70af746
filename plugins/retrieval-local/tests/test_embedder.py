import asyncio
import json
import math
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from citewell.sdk import EmbedderUnavailable
from citewell_retrieval_local.embedder import LocalEmbedder

WORDS = ["[UNK]", "[CLS]", "[SEP]", "ant", "bee", "cat", "猫"]
WIDTH, HEADS, WINDOW = 32, 2, 8
LAYER = "encoder.layer.0."


@pytest.fixture(autouse=True)
def empty_caches(tmp_path, monkeypatch):
    monkeypatch.setattr("citewell_retrieval_local.models.user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
async def embedder():
    def make(*sources, **prefixes):
        made.append(LocalEmbedder(*map(str, sources), **prefixes))
        return made[-1]

    made = []
    yield make
    for each in made:
        await each.close()


def write_bert(folder, **config):
    """A one-layer BERT with random weights."""
    chance, weights = np.random.default_rng(0), {}
    for name, rows in {"word": len(WORDS), "position": WINDOW, "token_type": 2}.items():
        weights[f"embeddings.{name}_embeddings.weight"] = chance.normal(size=(rows, WIDTH))
    attention = ["attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"]
    for name in [*attention, "intermediate.dense", "output.dense"]:
        weights[f"{LAYER}{name}.weight"] = chance.normal(0, 0.2, (WIDTH, WIDTH))
        weights[f"{LAYER}{name}.bias"] = chance.normal(0, 0.1, WIDTH)
    for name in ("embeddings", f"{LAYER}attention.output", f"{LAYER}output"):
        weights[f"{name}.LayerNorm.weight"] = chance.normal(1, 0.1, WIDTH)
        weights[f"{name}.LayerNorm.bias"] = chance.normal(0, 0.1, WIDTH)
    folder.mkdir()
    save_file({name: value.astype(np.float32) for name, value in weights.items()}, folder / "model.safetensors")
    shape = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "num_hidden_layers": 1}
    kind = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12, "max_position_embeddings": WINDOW}
    (folder / "config.json").write_text(json.dumps(shape | kind | config))
    tokenizer = Tokenizer(models.WordPiece({word: at for at, word in enumerate(WORDS)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.save(str(folder / "tokenizer.json"))
    return weights


def plain_bert(weights, text):
    """The hidden states, in full precision."""

    def linear(x, name):
        return x @ weights[f"{LAYER}{name}.weight"].T + weights[f"{LAYER}{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    ids = [1, *map(WORDS.index, text.split()), 2]
    tables = (weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type"))
    x = norm(next(tables)[ids] + next(tables)[: len(ids)] + next(tables)[0], "embeddings")
    heads = []
    parts = [np.hsplit(linear(x, f"attention.self.{name}"), HEADS) for name in ("query", "key", "value")]
    for query, key, value in zip(*parts, strict=True):
        odds = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
        heads.append(odds / odds.sum(1, keepdims=True) @ value)
    x = norm(x + linear(np.hstack(heads), "attention.output.dense"), f"{LAYER}attention.output")
    wide = linear(x, "intermediate.dense")
    wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
    return norm(x + linear(wide, "output.dense"), f"{LAYER}output")


def cosine(one, other):
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


async def test_a_model_from_a_folder_computes_what_bert_does(tmp_path, embedder):
    weights = write_bert(tmp_path / "model")
    local = embedder(tmp_path / "model", query_prefix="cat ")
    short, long, *odd = await local.embed_passages(["ａｎｔ bee", "ant " * 6 + "bee " * 6, "", "\ud800\0"])
    assert cosine(short, plain_bert(weights, "ant bee").mean(0)) > 0.999
    assert cosine(long, sum(plain_bert(weights, word * 6).mean(0) for word in ("ant ", "bee "))) > 0.999
    assert cosine(await local.embed_query("ant"), plain_bert(weights, "cat ant").mean(0)) > 0.999
    assert np.allclose(np.linalg.norm([short, long, *odd], axis=1), 1)


async def test_a_model_may_pool_by_its_first_token(tmp_path, embedder):
    weights = write_bert(tmp_path / "model")
    (tmp_path / "model" / "1_Pooling").mkdir()
    (tmp_path / "model" / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    (vector,) = await embedder(tmp_path / "model").embed_passages(["ant bee"])
    assert cosine(vector, plain_bert(weights, "ant bee")[0]) > 0.999


async def test_roberta_counts_positions_from_past_its_padding(tmp_path, embedder):
    weights = write_bert(tmp_path / "model", model_type="xlm-roberta", pad_token_id=1)
    weights["embeddings.position_embeddings.weight"] = weights["embeddings.position_embeddings.weight"][2:]
    vector, _ = await embedder(tmp_path / "model").embed_passages(["ant bee", "cat " * 6])
    assert cosine(vector, plain_bert(weights, "ant bee").mean(0)) > 0.999


async def test_the_second_model_reads_only_english(tmp_path, embedder):
    write_bert(tmp_path / "model")
    pair = embedder(tmp_path / "model", tmp_path / "model")
    english, chinese = await pair.embed_passages(["cat", "猫"])
    assert english[WIDTH:].any() and not chinese[WIDTH:].any()
    assert english @ chinese / pair.across_languages == pytest.approx(cosine(english[:WIDTH], chinese[:WIDTH]), 1e-4)
    assert pair.model != embedder(tmp_path / "model").model


async def test_a_folder_that_is_no_model_names_the_cause(tmp_path, embedder):
    write_bert(tmp_path / "other", model_type="mpnet")
    with pytest.raises(EmbedderUnavailable, match="of type mpnet"):
        await embedder(tmp_path / "other").embed_passages(["ant"])
    with pytest.raises(EmbedderUnavailable, match=r"no config\.json"):
        await embedder(tmp_path / "absent").embed_passages(["ant"])


async def test_a_damaged_copy_is_made_anew(tmp_path, embedder):
    write_bert(tmp_path / "model")
    before = await embedder(tmp_path / "model").embed_passages(["ant"])
    next(tmp_path.glob("cache/**/model.onnx")).write_bytes(b"junk")
    assert (await embedder(tmp_path / "model").embed_passages(["ant"]) == before).all()


@pytest.mark.parametrize("hub", ["refuses", "never answers"])
async def test_on_a_closed_network_no_query_waits_and_the_log_has_the_remedy(hub, embedder, monkeypatch, caplog):
    with socket.socket() as endpoint:
        endpoint.bind(("127.0.0.1", 0))
        if hub == "never answers":
            endpoint.listen()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{endpoint.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        local = embedder("example/model")
        with pytest.raises(EmbedderUnavailable, match="being downloaded"):
            await local.embed_query("ant")
        with pytest.raises(EmbedderUnavailable, match="from a folder"):
            await asyncio.wait_for(local.embed_passages(["ant"]), 60)
        with pytest.raises(EmbedderUnavailable, match="from a folder"):
            await local.embed_query("ant")
    assert caplog.text.count("from a folder") == 1


def test_the_runtime_keeps_no_identifier_for_telemetry(tmp_path):
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", "import citewell_retrieval_local.encoder"], env=environment, check=True)
    assert not list(tmp_path.iterdir())


def test_nothing_heavy_is_imported_until_it_is_used():
    program = "import sys, citewell_retrieval_local as plugin; plugin.LocalEmbedder(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"numpy", "onnx", "onnxruntime", "tantivy", "tokenizers", "huggingface_hub", "opencc"}.isdisjoint(modules)
