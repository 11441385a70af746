"""Servers for tests. Most tests share one, and keep out of each other's way by having users of their own."""

import os

import pytest

from citewell.sdk.testing import ScriptedServer
from tests.support.llama import llama_server  # noqa: F401 (a fixture)
from tests.support.server import Server, settings_for
from tests.support.services import mariadb, postgres, redis_server, s3  # noqa: F401 (fixtures)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where every program is installed, as in CI, a skip means that something is wrong."""
    report = yield
    if report.skipped and os.environ.get("CITEWELL_TEST_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"No skip is allowed: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_model():
    with ScriptedServer() as model:
        yield model


@pytest.fixture
def model(shared_model):
    """The scripted model behind `server`, with nothing queued or noted. Unless told otherwise, it says "ok"."""
    shared_model.reset()
    return shared_model


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, shared_model):
    server = Server(tmp_path_factory.mktemp("server"), settings_for(shared_model.url))
    yield server
    server.close()


@pytest.fixture
def server(shared_server, model):
    """Shared: undo whatever other users would notice, such as settings and public documents."""
    logged = len(shared_server.output)
    yield shared_server
    while shared_server.tabs:
        shared_server.tabs.pop().close()
    assert "Traceback" not in shared_server.output[logged:]


@pytest.fixture
def admin(server):
    return server.admin


@pytest.fixture
def user(server):
    return server.new_user()


@pytest.fixture
def new_server(tmp_path, model):
    """Makes servers for this test alone. They take `Server`'s options; by default, `model` answers."""
    servers = []

    def make(settings=None, **options):
        settings = settings_for(model.url) if settings is None else settings
        servers.append(Server(tmp_path / f"server{len(servers)}", settings, **options | {"start": False}))
        if options.get("start", True):
            servers[-1].start()
        return servers[-1]

    yield make
    for server in servers:
        server.close()
