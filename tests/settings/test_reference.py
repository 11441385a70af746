"""docs/settings.md keeps up with the code."""

import re
from pathlib import Path

import msgspec
import pytest

from citewell.app import SECTIONS
from citewell.base.environment import Environment
from citewell.plugins.manager import PluginSettings
from citewell.settings.sections import schema_of

MANUAL = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")


@pytest.mark.parametrize("section", [*SECTIONS, PluginSettings], ids=lambda section: section.namespace)
def test_every_key_of_the_host_is_documented(section):
    reference = MANUAL.partition(f"\n### `{section.namespace}`\n")[2].partition("\n#")[0]
    schema = schema_of(section)
    keys = {key for record in [schema, *schema["$defs"].values()] for key in record.get("properties", ())}
    assert keys - set(re.findall(r"(\w+)`", reference)) == set()


def test_every_environment_variable_is_documented():
    assert [
        each.encode_name for each in msgspec.structs.fields(Environment) if f"`{each.encode_name}`" not in MANUAL
    ] == []
