"""What only a shared index on a real server can show."""

import asyncio

import msgspec
import pytest

from citewell.sdk import SearchUnavailable
from citewell_retrieval_es.engine import ServerEngine
from tests.engines.samples import ALL, document, ids, unit_vectors


async def test_nodes_that_start_together_share_one_index(server_engine, open_index):
    one, two = await asyncio.gather(open_index(server_engine), open_index(server_engine))
    await one.write([document("a", ["ant", "bee"], vectors=unit_vectors(2))], ())
    assert ids(await two.match_vector(unit_vectors(2)[1], ALL, 1)) == [2]
    await two.write([document("a", ["cat"], 3, stamp=2)], ())
    assert ids(await one.match_words("ant bee cat", ALL, 5)) == [3]


async def test_the_alias_follows_promotion_and_other_installations_are_left_alone(server_engine, open_index):
    prefix = server_engine.settings.index
    settings = msgspec.structs.replace(server_engine.settings, index=f"{prefix}-b")
    neighbour = await open_index(ServerEngine(settings, server_engine.secret))
    await neighbour.write([document("a", ["ant"])], ())
    for space in ("old", "new"):
        index = await open_index(server_engine, space)
        await index.promote()
        assert list(await index.server.call("GET", f"/{prefix}/_alias")) == [index.name]
    assert await neighbour.stamps() == {"a": 1}


async def test_a_refused_item_leaves_the_document_to_be_written_again(server_engine, open_index):
    index = await open_index(server_engine)
    await index.write([document("a", ["ant"])], ())
    with pytest.raises(SearchUnavailable, match="400"):
        await index.write([document("a", ["bee"] * 4, 2**63 - 2, stamp=2)], ())
    assert (await index.stamps())["a"] not in (1, 2)
    await index.write([], ["a"])
    assert await index.match_words("ant bee", ALL, 5) == []
    assert await index.stamps() == {}


@pytest.mark.parametrize("noticed_by", ["stamps", "write"])
async def test_a_lost_index_is_unavailable_and_then_made_anew(server_engine, open_index, noticed_by):
    index = await open_index(server_engine)
    sample = [document("a", ["ant"], vectors=unit_vectors(1))]
    await index.write(sample, ())
    await index.server.call("DELETE", f"/{index.name}")
    with pytest.raises(SearchUnavailable):
        await index.match_words("ant", ALL, 5)
    if noticed_by == "stamps":
        assert await index.stamps() == {}
    else:
        with pytest.raises(SearchUnavailable):
            await index.write(sample, ())
    await index.write(sample, ())
    assert ids(await index.match_vector(unit_vectors(1)[0], ALL, 5)) == [1]
