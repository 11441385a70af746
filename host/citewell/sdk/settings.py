"""What a settings section is made of."""

from pathlib import Path
from typing import Annotated, dataclass_transform

from msgspec import Meta, Struct, field


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Section(Struct, frozen=True, rename="camel"):
    """Base of a section and of the records nested in it. Keys are camelCase in YAML and JSON."""


def about(english: str, chinese: str) -> Meta:
    """Help text for a field, shown in its form and by editors that read the schema."""
    return Meta(description=english, extra_json_schema={"x-description-zh": chinese})


Positive = Annotated[int, Meta(gt=0, lt=2**53)]

Name = Annotated[str, Meta(min_length=1, max_length=200)]

CredentialName = Annotated[
    str,
    Meta(
        pattern=r"^(?!CITEWELL_)[A-Za-z_][A-Za-z0-9_]{0,127}$",
        extra_json_schema={"format": "credential"},
        extra={"expected": "the name of a credential (such as MY_API_KEY, not CITEWELL_*), never the key itself"},
    ),
]

Url = Annotated[
    str,
    Meta(
        pattern=r"^https?://([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?(/[^\s?#]*)?$",
        extra_json_schema={"format": "uri"},
        extra={"expected": "an http:// or https:// address with no password or query in it"},
    ),
]

LongText = Annotated[str, Meta(max_length=50_000, extra_json_schema={"format": "textarea"})]


class SettingsPage(Struct, frozen=True):
    """`script` is an ES module that exports `mount(element, host)`. Its whole folder is served, to anyone."""

    title: str
    script: Path
