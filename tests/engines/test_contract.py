"""What every engine must do."""

import asyncio
import random

import numpy as np
import pytest

from citewell.knowledge.ranking import rank
from citewell.sdk import SearchUnavailable
from tests.engines.samples import ALL, document, ids, unit_vectors

PASSAGES = [
    "员工每年享有十五天带薪年假。",
    "Connect to the VPN before opening the wiki.",
    "ERR_4012-x means that the disk is full.",
    "ERR_4012-y means that the fan has stopped, and ERR_4013-x that the lid is open.",
    "伺服器機房禁止飲食，請妥善保管門禁卡。",
    "型号ＡＸ２００的保修期为三年。",
    "We write services in C++ and tools in C#.",
    "The café reimburses receipts monthly.",
    "报销单须在月底前提\n交财务。",
    "Plan C is to call IT.",
]
FIRST_HITS = {
    "年假": 1,
    "帶薪年假有幾天": 1,
    "ＶＰＮ": 2,
    "怎么连vpn？": 2,
    "ERR_4012-x": 3,
    "ｅｒｒ＿４０１２－ｘ": 3,
    "what is err_4012-y?": 4,
    "机房": 5,
    "门禁卡": 5,
    "ax200": 6,
    "AX-200": 6,
    "c++": 7,
    "cafe reimbursed": 8,
    "提交": 9,
    "IT": 10,
}


async def test_words_are_found_however_they_are_written(index):
    await index.write([document("a", PASSAGES)], ())
    found = {query: ids((await rank(index, None, query, ALL, 1)).matches) for query in FIRST_HITS}
    assert found == {query: [chunk] for query, chunk in FIRST_HITS.items()}


async def test_a_query_is_text(index):
    await index.write([document("a", ["disk full", "title page"]), document("b", ["secret"], 3, ["boss"])], ())
    for query in ['"disk', "disk AND (b OR", "-disk", "disk~2^9", "audience:boss disk", '{"disk": *}', "\ud800disk\0"]:
        assert ids(await index.match_words(query, ALL, 10)) == [1], query
    for query in ["", " ", "*", "-", "*:*", "/.*/", "x" * 100_000, "".join(map(chr, range(0x4E00, 0x6E00)))]:
        assert await index.match_words(query, ALL, 10) == []


async def test_stray_characters_are_no_match(index):
    await index.write([document("a", ["孩子的体重要定期测量。", "一只猫"])], ())
    assert (await rank(index, None, "量子纠缠", ALL, 5)).matches == []
    assert ids((await rank(index, None, "我的猫呢", ALL, 5)).matches) == [2]


async def test_the_filter_applies_before_the_limit(index):
    vectors = unit_vectors(1)
    hidden = document("hidden", ["apple apple"] * 300, 10, ["boss"], vectors=vectors.repeat(300, axis=0))
    await index.write([hidden, document("mine", ["one apple among pears"], 1, ["me"], vectors=-vectors)], ())
    assert ids(await index.match_words("apple", ["me", "public"], 5)) == [1]
    assert ids(await index.match_vector(vectors[0], ["me", "public"], 5)) == [1]
    for nobody in ([], ["Boss"], ["bos*"], ["boss me"]):
        assert await index.match_words("apple", nobody, 5) == await index.match_vector(vectors[0], nobody, 5) == []


async def test_vectors_are_scored_by_dot_product_and_kept_apart_by_language(index):
    vectors, (query,) = unit_vectors(40), unit_vectors(1, seed=1)
    assert await index.match_vector(query, ALL, 5) == []
    await index.write([document("a", ["English", "中文"] * 20, 0, vectors=vectors), document("b", ["later"], 99)], ())
    matches = await index.match_vector(query, ALL, 100)
    scores = [match.score for match in matches]
    assert len(matches) == 40 and scores == sorted(scores, reverse=True)
    assert np.allclose(scores, (vectors @ query)[ids(matches)], atol=0.03)
    assert set(ids(await index.match_vector(query, ALL, 100, english=True))) == set(range(0, 40, 2))
    assert set(ids(await index.match_vector(query, ALL, 100, english=False))) == set(range(1, 40, 2))


async def test_random_changes_agree_with_a_plain_model(engine, open_index):
    chance, index, model = random.Random(5), await open_index(engine), {}
    keys, words, (query,) = ["public", "user:1", "tag:财务", "tag:a b"], ["ant", "bee", "蝴蝶"], unit_vectors(1)
    for stamp in range(1, 41):
        names = chance.sample(["a", "b", "c/1", "1/c", "文"], 3)
        written = []
        for number, name in enumerate(names[: chance.randint(0, 2)]):
            texts, first = chance.choices(words, k=chance.randint(0, 4)), stamp * 100 + number * 10
            audience = chance.sample(keys, chance.randint(0, 2))
            if name in model and model[name].texts and chance.random() < 0.6:
                texts, first = model[name].texts, model[name].chunk_ids[0]
                audience = chance.choice([audience, model[name].audience])
            vectors = chance.choice([None, unit_vectors(len(texts), stamp)])
            written.append(document(name, texts, first, audience, stamp, vectors))
        removed = names[2:] if chance.random() < 0.4 else []
        await index.write(written, removed)
        model = {name: each for name, each in model.items() if name not in removed} | {d.id: d for d in written}
        if stamp % 10 == 0:
            await index.close()
            index = await open_index(engine)

        audience, word = chance.sample(keys, 2), chance.choice(words)
        visible = [each for each in model.values() if set(each.audience) & set(audience)]
        holding = [c for each in visible for c, text in zip(each.chunk_ids, each.texts, strict=True) if text == word]
        embedded = [chunk for each in visible if each.vectors is not None for chunk in each.chunk_ids]
        assert sorted(ids(await index.match_words(word, audience, 100))) == sorted(holding)
        assert sorted(ids(await index.match_vector(query, audience, 100))) == sorted(embedded)
        assert await index.stamps() == {name: each.stamp for name, each in model.items()}


async def test_many_documents_are_all_stamped(index):
    documents = [document(f"d{number}", ["x"], number, stamp=2**40 + number) for number in range(5_100)]
    await index.write(documents, ())
    assert await index.stamps() == {each.id: each.stamp for each in documents}


async def test_search_goes_on_during_a_write(index):
    await index.write([document("old", ["pelican"], vectors=unit_vectors(1))], ())
    writing = asyncio.create_task(index.write([document("new", ["heron"] * 2000, 10, vectors=unit_vectors(2000))], ()))
    while not writing.done():
        assert ids(await index.match_words("pelican", ALL, 5)) == [1]
        assert await index.match_vector(unit_vectors(1)[0], ALL, 1)
    await writing


async def test_a_new_space_fills_beside_the_old_and_then_replaces_it(engine, open_index):
    old, new, scratch = [await open_index(engine, space) for space in ("old", "new", "scratch")]
    await old.write([document("a", ["ant"], vectors=unit_vectors(1))], ())
    await new.write([document("b", ["ant"], 2, vectors=unit_vectors(1, width=16))], ())
    await scratch.write([document("c", ["ant"], 3)], ())
    await scratch.drop()
    assert await (await open_index(engine, "scratch")).stamps() == {}
    assert [ids(await each.match_words("ant", ALL, 5)) for each in (old, new)] == [[1], [2]]
    await old.close()
    await new.promote()
    await new.promote()
    assert await new.stamps() == {"b": 1}
    assert await (await open_index(engine, "old")).stamps() == {}


async def test_a_closed_index_is_unavailable_not_empty(index):
    await index.close()
    with pytest.raises(SearchUnavailable):
        await index.match_words("ant", ALL, 5)


async def test_the_engines_rank_alike(local_engine, server_engine, open_index):
    chance = random.Random(1)
    vocabulary = ["alpha", "beta", "gamma", "delta", "epsilon", "zeta", "年假", "报销", "机房"]
    texts = [" ".join(chance.choices(vocabulary, range(1, 10), k=chance.randint(3, 12))) for _ in range(80)]
    shares = []
    for engine in (local_engine, server_engine):
        index = await open_index(engine)
        await index.write([document("a", texts)], ())
        matches = await index.match_words("alpha gamma 报销", ALL, 100)
        shares.append({match.chunk_id: match.score / matches[0].score for match in matches})
    assert shares[0] == pytest.approx(shares[1], abs=0.001)
