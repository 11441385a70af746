"""Plugins come, change and go under a running server."""

import threading

from citewell.sdk.testing import Answer
from tests.plugins.packages import offered, offering, result_of, shelve, states, wheel
from tests.support.server import eventually

CLOSING = """
    class Settings(Section):
        word: str = "default"

    @hookimpl
    def settings_section():
        return Settings

    @hookimpl
    def tools(settings, host):
        async def note():
            print("closed", __name__, settings.word, file=sys.stderr, flush=True)
        async def fail():
            sys.exit()
        async def say():
            from . import late
            return settings.word + late.MARK
        host.on_close(note)
        host.on_close(fail)
        return [tool(say)]
"""


def test_disabling_and_enabling_are_live_and_reach_the_file(host, model):
    host.admin.rpc("plugins.disable", name="tools")
    assert states(host)["tools"]["state"] == "disabled" and offered(host, model) == []
    assert "- tools" in host.settings.read_text()
    host.admin.rpc("plugins.enable", name="tools")
    assert "search_knowledge" in offered(host, model)


def test_a_waiting_section_is_taken_up_and_a_running_generation_outlasts_changes(host, model):
    with host.settings.open("a") as file:
        file.write("closing: {word: first}\n")
    eventually(lambda: "no plugin serves the section closing" in host.output)
    tab = host.admin.tab()
    shelve(host, "closing", CLOSING, extra={"closing/late.py": "MARK = '!'"})
    # Nobody tells the server, as when another process of the folder has installed it.
    assert tab.until("settings/document-updated")["namespace"] == "closing"

    model.queue(Answer(calls=[("say", {})], wait_before=(release := threading.Event())))
    closed = host.output.count("closed closing first")
    tab.start("hello")
    eventually(lambda: model.requests)
    host.admin.rpc("settings.replace", namespace="closing", value={"word": "second"})
    host.admin.rpc("plugins.uninstall", name="closing")
    eventually(lambda: "closed closing second" in host.output)
    assert host.output.count("closed closing first") == closed
    release.set()
    assert tab.until("done")["status"] == "completed"
    assert model.requests[-1].body["messages"][-1]["content"] == "first!"
    eventually(lambda: host.output.count("closed closing first") == closed + 1)
    assert "say" not in offered(host, model) and "word: second" in host.settings.read_text()


def test_a_copy_of_a_bundled_plugin_overrides_it_until_it_is_removed(host, model, tmp_path):
    before = offered(host, model)
    copy = wheel(tmp_path, "citewell-tools", offering("only_mine"), "9", plugin="tools", requires=["citewell"])
    (installed,) = host.admin.rpc("plugins.install", spec=str(copy))["plugins"]
    assert (installed["source"], installed["version"]) == ("installed", "9")
    assert offered(host, model) == ["only_mine"]
    host.admin.rpc("plugins.uninstall", name="tools")
    assert offered(host, model) == before and states(host)["tools"]["source"] == "bundled"
    assert "can be disabled" in host.admin.rpc_reply("plugins.uninstall", name="tools")["error"]["message"]


def test_an_upgrade_is_live_unless_a_loaded_dependency_changes(host, model, tmp_path):
    def install(version, library_version):
        library = wheel(tmp_path, "units", f"V = {library_version}", library_version, plugin=False)
        source = offering("gauge", f"f'{version} with {{__import__(\"units\").V}}'")
        package = wheel(tmp_path, "gauge", source, version, requires=[f"units @ {library.as_uri()}"])
        (installed,) = host.admin.rpc("plugins.install", spec=str(package))["plugins"]
        return result_of(host, model, "gauge"), installed["restartNeeded"]

    assert install("1", "1") == ("1 with 1", False)
    assert install("2", "2") == ("2 with 1", True)
    host.kill()
    host.start()
    assert result_of(host, model, "gauge") == "2 with 2" and not states(host)["gauge"]["restartNeeded"]
    assert len(list((host.data / "plugins").iterdir())) == 1


def test_the_rpc_installs_only_where_the_operator_allows_it(admin, tmp_path):
    assert admin.rpc("plugins.list")["installAllowed"] is False
    for method, params in [("install", {"spec": str(wheel(tmp_path, "any"))}), ("uninstall", {"name": "any"})]:
        assert admin.rpc_reply(f"plugins.{method}", **params)["error"]["data"]["code"] == "FORBIDDEN"
