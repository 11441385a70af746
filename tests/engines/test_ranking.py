"""Hybrid ranking with the default models."""

import asyncio
import itertools

import pytest

from citewell.knowledge.ranking import rank
from citewell.sdk import EmbedderUnavailable
from citewell_retrieval_local.embedder import LocalEmbedder
from tests.engines.samples import ALL, document, ids

OFFICE = [
    "Employees get fifteen days of paid annual leave, which their manager approves.",
    "Reset your password from the sign-in page.",
    "ERR_4012-x means that the disk is full.",
    "Hotel costs on business trips abroad are reimbursed up to 180 euros a night.",
    "在家办公时请先连接VPN。",
    "食堂每天中午十一点半开饭，孩子也可以来。",
    "The narwhal merger closes in June.",
    "The audit of the northern warehouse, with its shelves, forklifts and loading bays, came to $25,285.00 in all.",
]
NEAR_MISSES = [
    pattern.format(team)
    for team, pattern in itertools.product(
        [
            f"{city}{team}"
            for city in ("北京", "上海", "深圳", "成都", "杭州", "武汉")
            for team in ("销售部", "研发部", "财务部", "市场部")
        ],
        [
            "{}员工国内出差，酒店每晚最多报销五百元。",
            "{}员工去国外出差，须提前两周申请签证。",
            "{}员工出差回来后，应在十天内提交酒店发票报销。",
            "{}员工国外出差的机票只能报销经济舱。",
            "{}员工出差期间，每天的餐费最多能报销多少由主管决定。",
        ],
    )
]


@pytest.fixture(scope="module")
def model():
    async def load():
        vectors = await embedder.embed_passages(OFFICE + NEAR_MISSES)
        return embedder, vectors

    embedder = LocalEmbedder()
    with asyncio.Runner() as runner:
        try:
            yield runner.run(load())
        except EmbedderUnavailable as error:
            pytest.skip(error.message)
        finally:
            runner.run(embedder.close())


@pytest.fixture
async def search(index, model):
    embedder, vectors = model
    office, crowd = vectors[: len(OFFICE)], vectors[len(OFFICE) :]
    documents = [document("office", OFFICE, vectors=office), document("crowd", NEAR_MISSES, 100, ["crowd"], 1, crowd)]
    await index.write([*documents, document("new", ["Pelican feeding times."], 50)], ())

    async def ranked(query, audience=ALL):
        ranking = await rank(index, embedder, query, audience, 5)
        scores = [match.score for match in ranking.matches]
        assert not ranking.degraded
        assert scores == sorted(scores, reverse=True) and all(0 <= score <= 1.0001 for score in scores)
        assert [sum(ranking.parts[match.chunk_id]) for match in ranking.matches] == pytest.approx(scores)
        return ids(ranking.matches)

    return ranked


async def test_meaning_finds_what_words_cannot(search):
    firsts = {"I forgot my login": 2, "remote work": 5, "存储空间不足": 3, "每年有几天带薪假期？": 1}
    assert {query: (await search(query))[0] for query in firsts} == firsts


async def test_words_find_what_meaning_cannot(search):
    assert [(await search(query))[0] for query in ("4012", "ＶＰＮ", "pelican")] == [3, 5, 50]


async def test_an_english_answer_is_not_lost_among_chinese_near_misses(search):
    for query in ("去国外出差，酒店每晚最多能报销多少？", "员工海外出差住宿报销上限", "国外出差酒店报销"):
        assert 4 in await search(query, [*ALL, "crowd"]), query


async def test_a_figure_or_a_code_is_not_lost_among_look_alikes_in_the_other_language(search, index, model):
    ledger = [f"应付账款 {n},{n * 7:03}.50 {n * 3},285.10" for n in range(10, 70)]
    await index.write([document("ledger", ledger, 1000, vectors=await model[0].embed_passages(ledger))], ())
    audit, code = await search("warehouse audit"), await search("disk is full")
    assert [(await search(query))[0] for query in ("$25,285.00", "25285.00", "ERR_4012-x")] == [
        audit[0],
        audit[0],
        code[0],
    ]


async def test_a_question_about_something_else_finds_nothing(search):
    for query in ("a recipe for banana bread", "量子纠缠", "世界杯冠军是谁", "zzqx wvvk", "?", "ocelot"):
        assert await search(query) == await search(query, [*ALL, "crowd"]) == [], query


async def test_without_its_model_search_goes_on_by_keyword(local_engine, open_index, tmp_path, monkeypatch):
    monkeypatch.setattr("citewell_retrieval_local.models.user_cache_path", lambda _: tmp_path / "cache")
    index, embedder = await open_index(local_engine), LocalEmbedder(str(tmp_path / "absent"))
    await index.write([document("office", OFFICE)], ())
    ranking = await rank(index, embedder, "narwhal", ALL, 5)
    await embedder.close()
    assert ranking.degraded and ranking.parts == {7: (1, 0)}
