import pytest

from tests.support.services import Redis, scaled


@pytest.fixture
def own_redis():
    with Redis() as server:
        yield server


@pytest.fixture
def shared(postgres, own_redis, tmp_path):
    """The variables of a new deployment."""
    return scaled(postgres, own_redis, tmp_path)
