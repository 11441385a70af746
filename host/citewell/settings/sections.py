"""Turns a section's raw value into its type, or says exactly what is wrong with it."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import inspect

from citewell.sdk import InvalidSetting, Section

S = TypeVar("S", bound=msgspec.Struct)
HINTS = {
    r"Expected `(int|float)\b.*got `str`": "write the number in plain digits, without quotes",
    r"Expected `bool\b.*": "write true or false, without quotes",
    r"Expected `str\b.*got `(int|float|bool)`": "put it in quotes",
}
# Some vendors' keys, such as hf_… and gsk_…, would pass for names.
RANDOM_LOOKING = re.compile(r"[A-Za-z0-9]{30}|(?=(?:[A-Za-z]{0,19}\d){3})[A-Za-z0-9]{20}")


class InvalidSection(InvalidSetting):
    def __init__(self, namespace: str, cause: InvalidSetting) -> None:
        super().__init__(f"{join(namespace, cause.path)}: {cause.message}", cause.path)
        self.namespace = namespace


def parse(value: Any, section: type[S]) -> S:
    _check_shape(value, inspect.type_info(section), "")
    return convert(value, section)


def convert(value: Any, section: type[S]) -> S:
    """Unlike `parse`, it passes over unknown keys, which an upgrade may leave in a stored section."""
    try:
        return msgspec.convert(value, section)
    except msgspec.ValidationError as error:
        message, _, place = str(error).partition(" - at `$")
        path = place.strip(".`")
        if isinstance(error.__cause__, InvalidSetting):
            path = join(path, error.__cause__.path)
        elif missing := re.fullmatch(r"Object missing required field `(.*)`", message):
            message, path = "This field is required", join(path, missing[1])
        elif message.startswith(("Invalid enum value", "Invalid value")):
            # msgspec quotes the value, which may be a key pasted into the wrong field.
            message = "This is not one of the allowed values"
        message += next((f"; {hint}" for pattern, hint in HINTS.items() if re.fullmatch(pattern, message)), "")
        raise InvalidSetting(message, path) from None
    except (Exception, SystemExit) as error:
        raise InvalidSetting(f"The section's own check broke with {type(error).__name__}") from None


def salvage(value: Any, section: type[S]) -> tuple[S, list[str]]:
    """A stored section, with defaults for the fields that no longer parse, and what is wrong with each."""
    faults: list[str] = []
    while value != {}:
        try:
            return convert(value, section), faults
        except InvalidSetting as error:
            faults.append(explained(error))
            key = re.split(r"[.\[]", error.path)[0]
            value = {k: v for k, v in value.items() if k != key} if isinstance(value, dict) and key in value else {}
    return convert({}, section), faults


def explained(error: InvalidSetting) -> str:
    return f"{error.path}: {error.message}" if error.path else error.message


def schema_of(section: type[msgspec.Struct]) -> dict[str, Any]:
    """JSON Schema with the section's own fields at the top, and nested records under `$defs`."""
    (root,), definitions = msgspec.json.schema_components([section])
    return {**definitions.pop(root["$ref"].rpartition("/")[2]), "$defs": definitions}


def file_schema(sections: Mapping[str, type[Section]]) -> dict[str, Any]:
    """The schema of a whole settings.yaml."""
    whole = msgspec.defstruct(
        "Settings",
        [(f"section{n}", section | None, None) for n, section in enumerate(sections.values())],
        rename={f"section{n}": namespace for n, namespace in enumerate(sections)},
    )
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema_of(whole)}


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), folded, 1, cutoff)
    return f"; did you mean {folded[close[0]]}?" if close else ""


def join(parent: str, child: str) -> str:
    return f"{parent}.{child}" if parent and child and not child.startswith("[") else parent + child


def _check_shape(value: Any, kind: inspect.Type, path: str) -> None:
    """What msgspec cannot say well: unknown keys at any depth, and the meaning of a pattern."""
    match kind, value:
        case inspect.Metadata(type=inspect.StrType(pattern=str(pattern)), extra={"expected": expected}), str():
            form = (kind.extra_json_schema or {}).get("format")
            if not re.fullmatch(pattern, value) or (form == "credential" and RANDOM_LOOKING.search(value)):
                raise InvalidSetting(f"Expected {expected}", path)
            if form == "uri":
                _check_address(value, path)
        case inspect.Metadata(type=inner), _:
            _check_shape(value, inner, path)
        case inspect.UnionType(types=options), _ if sum(isinstance(o, inspect.StructType) for o in options) < 2:
            for option in options:
                _check_shape(value, option, path)
        case inspect.StructType(fields=fields), dict():
            known = {field.encode_name: field.type for field in fields}
            for key, item in value.items():
                if key not in known:
                    # Without a space after the colon, the value is part of the key, and may be a secret.
                    shown = re.split("[:：=]", str(key))[0][:100]
                    raise InvalidSetting(f"Unknown key{suggestion(shown, known)}", join(path, shown))
                _check_shape(item, known[key], join(path, key))
        case inspect.LiteralType(values=allowed), str() if value not in allowed:
            raise InvalidSetting(f"Expected one of: {', '.join(map(str, allowed))}", path)
        case inspect.CollectionType(item_type=inner), list():
            for index, item in enumerate(value):
                _check_shape(item, inner, f"{path}[{index}]")
        case inspect.DictType(value_type=inner), dict():
            for key, item in value.items():
                _check_shape(item, inner, join(path, str(key)))


def _check_address(url: str, path: str) -> None:
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        _ = parts.port
    except ValueError:
        raise InvalidSetting("Its host or its port cannot exist", path) from None
