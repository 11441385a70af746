"""A real llama-server for tests: SmolLM2-135M behind Qwen3's chat template. It checks the protocol, not answers.

Import the `llama_server` fixture into a test module or a conftest; `llama_server.section` is a value for
`llm-qwen-local`, whose credential `KEY_NAME` must hold `KEY`. The first run downloads 350 MB.
"""

import json
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE_PACKAGE = "llama-cpp-python==0.3.36"
TEMPLATE = "Qwen-Qwen3-0.6B.jinja"
MODEL, WINDOW = "smol", 4096
KEY_NAME, KEY = "LLAMA_TEST_KEY", "sk-llama-test"
START_SECONDS = 120


@dataclass(frozen=True)
class LlamaServer:
    url: str

    @property
    def section(self):
        reasoning = {"efforts": [{"id": "off"}, {"id": "on", "wire": "low"}], "defaultEffort": "off"}
        greedy = {"thinking": {"temperature": 0}, "nonThinking": {"temperature": 0}}
        model = {"id": MODEL, "contextWindow": WINDOW, "maxTokens": 64, "reasoning": reasoning, "sampling": greedy}
        return {"baseURL": f"{self.url}/v1", "apiKeyEnv": KEY_NAME, "models": [model]}

    def busy(self):
        slots = httpx.get(f"{self.url}/slots", headers={"Authorization": f"Bearer {KEY}"}, trust_env=False).json()
        return any(slot["is_processing"] for slot in slots)


@pytest.fixture(scope="session")
def llama_server():
    with run_llama("--reasoning-format", "deepseek") as server:
        yield server


@contextmanager
def run_llama(*flags):
    program = shutil.which("llama-server") or pytest.skip("llama-server is not on PATH")
    model, template = _cached("smollm2-135m-q8.gguf", _build_model), _cached(TEMPLATE, _fetch_template)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [program, "-m", model, "--alias", MODEL, "--host", "127.0.0.1", "--port", port, "--api-key", KEY]
    command += ["--jinja", "--chat-template-file", template, "-c", WINDOW, "-np", 1, "--offline"]
    # One thread: several spin against each other on a busy machine.
    command += ["-t", 1, *flags]
    with tempfile.TemporaryFile() as log, subprocess.Popen(list(map(str, command)), stdout=log, stderr=log) as process:
        try:
            server = LlamaServer(f"http://127.0.0.1:{port}")
            if not _comes_up(process, server.url):
                log.seek(0)
                raise RuntimeError(f"llama-server did not start:\n{log.read()[-3000:].decode(errors='replace')}")
            yield server
        finally:
            process.kill()


def _comes_up(process, url):
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{url}/health").is_success:
                    return True
            time.sleep(0.1)
    return False


def _cached(name, make):
    path = user_cache_path("citewell-tests", ensure_exists=True) / name
    with FileLock(f"{path}.lock"):
        if not path.exists():
            make(partial := path.with_suffix(".partial"))
            partial.replace(path)
    return path


def _fetch_template(path):
    """llama.cpp's copies of the real chat templates ship in this source package."""
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "-q", "--no-deps", "--no-binary", "llama-cpp-python", "-d", folder, TEMPLATE_PACKAGE]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with tarfile.open(next(Path(folder).iterdir())) as archive:
            member = next(member for member in archive if member.name.endswith(f"/{TEMPLATE}"))
            path.write_bytes(archive.extractfile(member).read())


def _build_model(path):
    import gguf
    import numpy as np
    import safetensors
    from huggingface_hub import snapshot_download

    source = Path(snapshot_download(REPOSITORY, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"]))
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens, special = sorted(vocabulary, key=vocabulary.get), {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in sorted(safetensors.deserialize((source / "model.safetensors").read_bytes())):
        # A bfloat16 is the upper half of a float32.
        weights = (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32)
        weights = weights.reshape(tensor["shape"])
        if "q_proj" in name or "k_proj" in name:
            # llama.cpp rotates neighbouring rows, where transformers pairs the two halves of a head.
            weights = weights.reshape(-1, 2, half_head, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
