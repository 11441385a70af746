"""Both engines behind one fixture. TEST_SEARCH_URL points the server engine at any Elasticsearch or OpenSearch, with
TEST_SEARCH_API_KEY, or TEST_SEARCH_USER and TEST_SEARCH_PASSWORD, and TEST_SEARCH_CA_FILE if it needs them."""

import os
import uuid
from contextlib import AsyncExitStack

import pytest

from citewell.sdk import Credential
from citewell_retrieval_es.engine import ServerEngine
from citewell_retrieval_es.settings import Settings
from citewell_retrieval_local.engine import LocalEngine
from tests.support.opensearch import opensearch


@pytest.fixture(scope="session")
def search_url():
    with opensearch() as url:
        yield url


@pytest.fixture
def local_engine(tmp_path):
    return LocalEngine(tmp_path)


@pytest.fixture
def server_engine(search_url):
    key, user, password, ca_file = (
        os.environ.get(f"TEST_SEARCH_{name}") for name in ("API_KEY", "USER", "PASSWORD", "CA_FILE")
    )
    settings = Settings(
        url=search_url,
        index=f"citewell-test-{uuid.uuid4().hex[:8]}",
        username=user,
        password_env=user and "SECRET",
        ca_file=ca_file,
    )
    return ServerEngine(settings, Credential(value=key or password))


@pytest.fixture(params=["local_engine", "server_engine"])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def open_index():
    """Opens indexes, and deletes them after the test."""

    async def delete(engine, space):
        await (await engine.open(space)).drop()

    async def open_one(engine, space="one"):
        index = await engine.open(space)
        spaces.add((engine, space))
        closing.push_async_callback(index.close)
        return index

    spaces = set()
    async with AsyncExitStack() as closing:
        yield open_one
    for engine, space in spaces:
        await delete(engine, space)


@pytest.fixture
async def index(engine, open_index):
    return await open_index(engine)
