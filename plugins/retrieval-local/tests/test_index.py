"""The contract that all engines keep is in tests/engines, at the root of the repository."""

import shutil

import numpy as np
import pytest

from citewell.sdk import IndexedDocument, SearchUnavailable
from citewell_retrieval_local.engine import LocalEngine
from citewell_retrieval_local.vectors import ROWS_PER_PASS

ALL = ["public"]


@pytest.fixture
async def reopen(tmp_path):
    async def again(meanwhile=None):
        if opened:
            await opened[-1].close()
        if meanwhile:
            meanwhile(opened[-1].folder)
        opened.append(await LocalEngine(tmp_path).open("space"))
        return opened[-1]

    opened = []
    yield again
    await opened[-1].close()


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "words" / "meta.json").write_text("{"),
        lambda folder: (folder / "records.db").write_text("junk" * 100),
        lambda folder: (folder / "records.db").unlink(),
        lambda folder: shutil.rmtree(folder / "words"),
    ],
)
async def test_a_damaged_index_starts_again_empty(reopen, damage):
    sample = [IndexedDocument("a", 1, ALL, [1], ["ant"])]
    await (await reopen()).write(sample, ())
    index = await reopen(damage)
    assert await index.stamps() == {}
    await index.write(sample, ())
    assert len(await index.match_words("ant", ALL, 5)) == 1


@pytest.mark.parametrize("restart", [False, True])
async def test_a_write_that_breaks_off_is_seen_and_can_be_made_again(reopen, restart):
    index = await reopen()
    await index.write([IndexedDocument("a", 1, ALL, [1], ["ant"]), IndexedDocument("b", 1, ALL, [9], ["cat"])], ())
    with pytest.raises(SearchUnavailable):
        await index.write([IndexedDocument("a", 2, ALL, [2, 3], ["bee"])], ())
    index = await reopen() if restart else index
    stamps = await index.stamps()
    assert stamps["a"] not in (1, 2) and stamps["b"] == 1
    await index.write([IndexedDocument("a", 2, ALL, [4], ["bee"])], ())
    assert [match.chunk_id for match in await index.match_words("ant bee", ALL, 5)] == [4]


async def test_a_long_document_keeps_every_vector_over_a_restart(reopen):
    count = 2 * ROWS_PER_PASS + 1
    vectors = np.random.default_rng(0).standard_normal((count, 32), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    await (await reopen()).write([IndexedDocument("a", 1, ALL, range(count), ["ant"] * count, vectors)], ())
    index = await reopen()
    for chunk in (0, ROWS_PER_PASS, count - 1):
        assert (await index.match_vector(vectors[chunk], ALL, 1))[0].chunk_id == chunk


async def test_deleted_vectors_give_their_memory_back(reopen):
    index = await reopen()
    for stamp in range(20):
        await index.write([IndexedDocument("a", stamp, ALL, range(50), ["ant"] * 50, np.eye(50, dtype="f"))], ())
    assert index.vectors[True].table.used == 50
