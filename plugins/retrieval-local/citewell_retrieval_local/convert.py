"""Fetches a model and writes it as an int8 ONNX graph. It runs as a process of its own, which can be killed and
gives its memory back: `python -m citewell_retrieval_local.convert SOURCE TARGET`."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from filelock import FileLock
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from citewell_retrieval_local.vocabulary import write_vocabulary

NEEDED = ("config.json", "tokenizer.json", "model.safetensors")
OPTIONAL = ("sentence_bert_config.json", "1_Pooling/config.json")
LONGEST_WINDOW = 512
ROWS_PER_PASS = 8_192
PAGE_BYTES = 4_096
WORDS = "embeddings.word_embeddings.weight"


def quantise(rows: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / largest
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa counts positions from just past its padding id."""
    return 0 if config["model_type"] == "bert" else int(config["pad_token_id"]) + 1


class Bert:
    """The graph from one window's token ids to its hidden states. With one window a run, nothing needs a mask."""

    def __init__(self, source: Path, config: dict[str, Any], data: BinaryIO) -> None:
        self.source, self.config, self.data = source, config, data
        with safe_open(source, "numpy") as weights:
            names = weights.keys()
            self.prefix = next(name for name in names if name.endswith(WORDS)).removesuffix(WORDS)
            self.word_count: int = weights.get_slice(self.prefix + WORDS).get_shape()[0]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        states = self.embeddings()
        for number in range(self.config["num_hidden_layers"]):
            states = self.layer(states, f"encoder.layer.{number}")
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in ("ids", "positions")]
        output = helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "n", self.config["hidden_size"]])
        graph = helper.make_graph(self.nodes, "bert", inputs, [output], self.constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def embeddings(self) -> str:
        codes = np.empty((self.word_count, self.config["hidden_size"]), np.int8)
        scales = np.empty(self.word_count, np.float32)
        for start in range(0, self.word_count, ROWS_PER_PASS):
            rows = slice(start, min(start + ROWS_PER_PASS, self.word_count))
            codes[rows], scales[rows] = quantise(self.weight(WORDS, rows), 127)
        words = self.node("Cast", self.node("Gather", codes, "ids"), to=TensorProto.FLOAT)
        words = self.node("Mul", words, self.node("Gather", scales[:, None], "ids"))
        places = self.weight("embeddings.position_embeddings.weight")[first_position(self.config) :]
        places = places + self.weight("embeddings.token_type_embeddings.weight")[0]
        return self.add_and_norm(words, self.node("Gather", places, "positions"), "embeddings")

    def layer(self, states: str, name: str) -> str:
        qkv = [self.linear(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = self.config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *qkv, domain="com.microsoft", num_heads=heads)
        attended = self.linear(attended, f"{name}.attention.output.dense")
        states = self.add_and_norm(states, attended, f"{name}.attention.output")
        wide = self.node("Gelu", self.linear(states, f"{name}.intermediate.dense"), domain="com.microsoft")
        return self.add_and_norm(states, self.linear(wide, f"{name}.output.dense"), f"{name}.output")

    def linear(self, states: str, name: str) -> str:
        # Seven bits: with eight, the multiply-add of processors without VNNI overflows.
        codes, scales = quantise(self.weight(f"{name}.weight"), 63)
        bias = self.weight(f"{name}.bias")
        return self.node("DynamicQuantizeMatMul", states, codes.T, scales, "", bias, domain="com.microsoft")

    def add_and_norm(self, left: str, right: str, name: str) -> str:
        gain, bias = self.weight(f"{name}.LayerNorm.weight"), self.weight(f"{name}.LayerNorm.bias")
        epsilon = self.config["layer_norm_eps"]
        return self.node("LayerNormalization", self.node("Add", left, right), gain, bias, epsilon=epsilon)

    def weight(self, name: str, rows: slice = slice(None)) -> NDArray[np.float32]:
        # Opened anew each time, because every page read stays in memory while the file is mapped.
        with safe_open(self.source, "numpy") as weights:
            return np.asarray(weights.get_slice(self.prefix + name)[rows], np.float32)

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, values: NDArray[Any]) -> str:
        """Kept beside the graph. onnxruntime maps that file, so the rows of words that never occur are never read."""
        self.data.write(bytes(-self.data.tell() % PAGE_BYTES))
        place = {"location": Path(self.data.name).name, "offset": self.data.tell(), "length": values.nbytes}
        self.data.write(np.ascontiguousarray(values).data)
        tensor = TensorProto(name=f"constant{len(self.constants)}", dims=values.shape)
        tensor.data_type, tensor.data_location = helper.np_dtype_to_tensor_dtype(values.dtype), TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return tensor.name


def fetch(source: str) -> Path:
    if Path(source).is_absolute():
        return Path(source)
    from huggingface_hub import constants, get_session, snapshot_download

    def limit_waiting(request: Any) -> None:
        """The client would wait for ever for a list of files from behind a firewall that drops packets."""
        limits = request.extensions["timeout"]
        request.extensions["timeout"] = {step: limits[step] or constants.HF_HUB_ETAG_TIMEOUT for step in limits}

    get_session().event_hooks["request"].append(limit_waiting)
    return Path(snapshot_download(source, allow_patterns=[*NEEDED, *OPTIONAL]))


def read_optional(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def convert(source: Path, target: Path) -> None:
    if missing := [name for name in NEEDED if not (source / name).is_file()]:
        raise ValueError(f"it has no {' and no '.join(missing)}")
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") not in ("bert", "roberta", "xlm-roberta") or config.get("hidden_act") != "gelu":
        raise ValueError(f"it is of type {config.get('model_type')}, and only BERT and XLM-RoBERTa models can be read")
    sentences, pooling = (read_optional(source / name) for name in OPTIONAL)
    positions = config["max_position_embeddings"] - first_position(config)
    window = min(sentences.get("max_seq_length", LONGEST_WINDOW), positions, LONGEST_WINDOW)
    with (target / "weights").open("wb") as data:
        (target / "model.onnx").write_bytes(
            Bert(source / "model.safetensors", config, data).model().SerializeToString()
        )
    write_vocabulary(source / "tokenizer.json", target)
    usage = {"window": window, "first_token": pooling.get("pooling_mode_cls_token", False)}
    (target / "usage.json").write_text(json.dumps(usage))


def main(source: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        draft = target.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        convert(fetch(source), draft)
        draft.rename(target)


if __name__ == "__main__":
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:
        print(str(error).partition("\n")[0] or type(error).__name__)
        sys.exit(1)
