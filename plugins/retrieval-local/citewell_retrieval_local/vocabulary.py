"""A model's tokenizer. `tokenizers` needs 280 MB for a multilingual Unigram vocabulary, and holds the interpreter for a
second while it loads, so such a vocabulary is handed to SentencePiece, where it came from."""

import base64
import json
import shutil
from collections.abc import Callable
from pathlib import Path

SENTENCEPIECE, TOKENIZERS = "pieces.model", "tokenizer.json"


def write_vocabulary(source: Path, folder: Path) -> None:
    tokenizer = json.loads(source.read_bytes())
    model, normalizer = tokenizer["model"], tokenizer.get("normalizer") or {}
    rules = normalizer.get("normalizers", [normalizer])[0].get("precompiled_charsmap")
    if model.get("type") != "Unigram" or not rules:
        shutil.copyfile(source, folder / TOKENIZERS)
        return
    from sentencepiece import sentencepiece_model_pb2

    proto = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    proto.normalizer_spec.precompiled_charsmap = base64.b64decode(rules)
    for piece, score in model["vocab"]:
        proto.pieces.add(piece=piece, score=score)
    for token in tokenizer["added_tokens"]:
        if token["id"] < len(proto.pieces):
            proto.pieces[token["id"]].type = proto.SentencePiece.CONTROL
    proto.pieces[model["unk_id"]].type = proto.SentencePiece.UNKNOWN
    (folder / SENTENCEPIECE).write_bytes(proto.SerializeToString())


def read_vocabulary(folder: Path) -> Callable[[str], list[int]]:
    """A function from text to token ids, between those that start and end a text."""
    if (folder / SENTENCEPIECE).exists():
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_file=str(folder / SENTENCEPIECE))
        return lambda text: pieces.encode(text, add_bos=True, add_eos=True)
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZERS))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda text: tokenizer.encode(text).ids
