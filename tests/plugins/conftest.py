import pytest

from tests.support.server import Server, settings_for


@pytest.fixture(scope="package")
def plugin_server(tmp_path_factory, shared_model):
    environment = {"CITEWELL_ALLOW_PLUGIN_INSTALL": "1", "PLUGIN_KEY": "sk-plugin-secret"}
    server = Server(tmp_path_factory.mktemp("plugins"), settings_for(shared_model.url), environment=environment)
    yield server
    server.close()


@pytest.fixture
def host(plugin_server, model):
    """A server that may install plugins. What a test installs is removed after it."""
    yield plugin_server
    for plugin in plugin_server.admin.rpc("plugins.list")["plugins"]:
        if plugin["source"] == "installed":
            plugin_server.admin.rpc("plugins.uninstall", name=plugin["name"])
