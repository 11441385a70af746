"""Text on its way in from people and models."""

import json
import re
from typing import Any

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
HAN = re.compile("[\u3400-\u9fff]")


def storable(text: str) -> str:
    """Drops what a database cannot hold: NUL and lone surrogates."""
    return UNSTORABLE.sub("", text)


def is_chinese(text: str) -> bool:
    return HAN.search(text) is not None


def parse_json(source: str | bytes) -> Any:
    """Parses JSON into storable values, or raises ValueError. msgspec would refuse a lone surrogate outright."""
    try:
        return _cleaned(json.loads(source))
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    return storable(value) if isinstance(value, str) else value
