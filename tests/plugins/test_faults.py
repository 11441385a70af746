"""A faulty plugin is reported, and harms nothing."""

import pytest

from tests.plugins.packages import offered, offering, result_of, shelve, states
from tests.support.server import eventually

ROUTE = "class R(Route):\n    name = 'r'\n    stream = None\n    {}\n"
SECTION = "class S(Section):\n    city: str = 'x'\n@hookimpl\ndef settings_section():\n    return S\n"


def hook(name, body, arguments=""):
    return f"@hookimpl\ndef {name}({arguments}):\n    {body}\n"


FAULTS = {
    "raises": ("1 / 0", "ZeroDivisionError"),
    "exits": ("sys.exit(3)", "SystemExit"),
    "interrupts": ("raise KeyboardInterrupt", "KeyboardInterrupt"),
    "syntax": ("def (", "SyntaxError"),
    "hook-raises": (hook("tools", "raise ValueError('no luck')"), "no luck"),
    "hook-exits": (hook("llm_routes", "sys.exit()"), "SystemExit"),
    "unknown-hook": (hook("tool_list", "return []"), "tool_list"),
    "unknown-argument": (hook("tools", "return []", "app"), "app"),
    "junk": (hook("tools", "return 5"), "TypeError"),
    "junk-part": (hook("tools", "return ['a']"), "where a Tool belongs"),
    "junk-section": (hook("settings_section", "return {}"), "subclass of Section"),
    "junk-page": (hook("settings_page", "return SettingsPage('t', 'page.js')"), "where a Path belongs"),
    "junk-schema": (hook("tools", "return [Tool(ToolSpec('t', '', {'a': object()}), None)]"), "unsupported"),
    "junk-reader": (hook("document_readers", "return [Reader('r', [5], None)]"), "where a str belongs"),
    "junk-models": (ROUTE.format("models = ['a']") + hook("llm_routes", "return [R()]"), "where a Model belongs"),
    "junk-updates": (hook("tool_updates", "return 5"), "TypeError"),
    "twice": (ROUTE.format("pass") + hook("llm_routes", "return [R(), R()]"), "twice"),
    "bad-tool-name": (offering("查 天气"), "ASCII"),
    "tool-in-use": (offering("search_knowledge"), "in use by tools"),
    "route-in-use": (ROUTE.format("name = 'qwen-local'") + hook("llm_routes", "return [R()]"), "in use"),
    "chat": (offering("mine"), "belongs to a section of the host"),
    "leaks": (hook("tools", "raise OSError(host.credential('PLUGIN_KEY').value)", "host"), "OSError: ****"),
}


def test_faulty_plugins_are_reported_and_the_rest_run_also_after_a_restart(host, model):
    before = offered(host, model)
    for name, (source, _) in FAULTS.items():
        shelve(host, name, source)
    shelve(host, "sound", offering("sound"))
    for restart in (False, True):
        if restart:
            host.kill()
            host.start()
        found = states(host)
        assert {name for name, plugin in found.items() if plugin["state"] == "failed"} == set(FAULTS)
        for name, (_, cause) in FAULTS.items():
            assert cause in found[name]["error"], name
        assert offered(host, model) == [*before, "sound"]
    with host.changed("chat", maxRounds=2):
        assert host.admin.rpc("llm.providers")["providers"]
    assert "no luck" in host.output and "sk-plugin-secret" not in host.output


def test_a_plugin_that_always_fails_does_not_hold_up_the_file(host):
    shelve(host, "hopeless", SECTION + hook("tools", "1 / 0"))
    with host.settings.open("a") as file:
        file.write("hopeless: {city: Wuhan}\nprompts: {templates: [{id: edited}]}\n")
    eventually(lambda: host.admin.section("prompts")["value"])
    assert states(host)["hopeless"]["state"] == "failed"


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        ("in-hook", SECTION + hook("tools", "{'x': 1}[settings.city]", "settings"), "KeyError"),
        ("in-check", SECTION.replace("'x'", "'x'\n    def __post_init__(self): {'x': 1}[self.city]"), "KeyError"),
    ],
    ids=["in a hook", "in its check"],
)
def test_a_value_that_would_break_a_working_plugin_is_refused(host, name, source, words):
    shelve(host, name, source)
    assert states(host)[name]["state"] == "active"
    error = host.admin.rpc_reply("settings.replace", namespace=name, value={"city": "y"})["error"]
    assert error["data"]["code"] == "INVALID_SETTINGS" and words in error["message"]
    assert states(host)[name]["state"] == "active"


def test_a_tool_has_a_timeout_and_a_cap_and_may_exit(host, model):
    shelve(host, "slow", offering("slow", "await asyncio.sleep(999)"))
    shelve(host, "wordy", offering("wordy", "'word ' * 1_000_000"))
    shelve(host, "quits", offering("quits", "sys.exit()"))
    with host.changed("chat", toolTimeoutSeconds=1):
        assert "timed out" in result_of(host, model, "slow")
    assert 10_000 < len(result_of(host, model, "wordy")) < 31_000
    assert "failed" in result_of(host, model, "quits")
