"""One converted model, in memory."""

import json
import math
import os
import unicodedata
from pathlib import Path

import numpy as np

from citewell.sdk import Vectors
from citewell_retrieval_local.vocabulary import read_vocabulary

# Its official builds report to their maker unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime  # type: ignore[import-untyped]


class Encoder:
    """Each call uses one core, and calls from several threads run side by side."""

    def __init__(self, folder: Path) -> None:
        usage = json.loads((folder / "usage.json").read_bytes())
        self.window: int = usage["window"] - 2
        self.first_token: bool = usage["first_token"]
        self.tokenize = read_vocabulary(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        # The graph is already fused, and the one fusion left, SkipLayerNormalization, is slower than its parts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self.width: int = self.session.get_outputs()[0].shape[-1]

    def encode(self, text: str) -> Vectors:
        """A unit vector for the whole text: the mean over windows of equal length."""
        text = unicodedata.normalize("NFKC", text.encode(errors="ignore").decode())
        start, *tokens, end = self.tokenize(text)
        windows = np.array_split(np.array(tokens, np.int64), math.ceil(len(tokens) / self.window) or 1)
        total: Vectors = np.sum([self._pool(np.r_[start, window, end]) for window in windows], axis=0)
        return total / np.linalg.norm(total)

    def _pool(self, ids: np.ndarray) -> Vectors:
        states = self.session.run(None, {"ids": ids[None], "positions": np.arange(len(ids))[None]})[0][0]
        pooled: Vectors = states[0] if self.first_token else states.mean(axis=0)
        return pooled
