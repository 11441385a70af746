"""Text analysis that search engines share, so that they rank alike. An engine only has to split on spaces."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from operator import add

ANALYSIS_VERSION = 1
"""Rises when the same text gives other terms. Put it in an index's name, so that the index is rebuilt."""

MAX_QUERY_CHARACTERS = 2_000
MAX_QUERY_TERMS = 128
MAX_TERM_LENGTH = 80

# Han, kana and hangul: scripts in which spaces do not mark the words.
_CJK = "\u3005\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
_LETTERS = rf"[^\W_{_CJK}]+"
_TOKEN = re.compile(rf"([{_CJK}]+)|({_LETTERS}(?:[-_./:]{_LETTERS})*(?:(?:\+\+|#)(?![0-9A-Za-z]))?)")
_PART = re.compile(r"\d+|[^\W\d_]+(?:\+\+|#)?")
_CODE = re.compile(r"[\d_.]")
_ACCENT = re.compile("[\u0300-\u036f]")
# Invisible characters, and the line breaks that PDFs put inside Chinese words.
_NOISE = re.compile(rf"[\u00ad\u200b-\u200d\u2060\ufeff]|(?<=[{_CJK}])\r?\n(?=[{_CJK}])")
_CONTRACTION_OR_THOUSANDS = re.compile(r"['’](?:s|t|d|m|re|ve|ll)\b|,(?<=\d,)(?=\d{3}(?!\d))")
_ASCII_LETTERS = re.compile("[A-Za-z]+")
_OTHER_LETTERS = re.compile(r"[^\W\d_A-Za-z]+")

_STOP_WORDS = """
    a about am an and any are as at be been being but by can could did do does for from had has have he her his how i
    if in into is it its me my of on or our please she should so some such than that the their them then there these
    they this those to us was we were what when where which who whom whose why will with would you your
    的 了 吗 呢 吧 啊 是 在 和 与 有 我 你 请 这 那 个 些 什 么 怎 哪 如何 多少 请问 没有 可以
"""
_IGNORED = frozenset(_STOP_WORDS.split())


def text_terms(text: str) -> list[str]:
    """What to index: stems, whole codes and their parts, and each Chinese character and pair of characters."""
    return [term for run, word in _tokens(text) for term in (_grams(run) if run else _word_terms(word))]


def query_terms(query: str, whole_words: bool = False) -> list[str]:
    """What to look for: a bounded number of distinct terms, less stop words unless there is nothing else.

    `whole_words` leaves out the single characters of longer Chinese words.
    """
    query = query[:MAX_QUERY_CHARACTERS]
    terms = dict.fromkeys(_telling_terms(query, whole_words)) or dict.fromkeys(text_terms(query))
    if len(terms) <= MAX_QUERY_TERMS:
        return list(terms)
    # Longer terms are rarer, which makes them both more telling and cheaper to look up.
    return sorted(terms, key=lambda term: -len(term.encode()))[:MAX_QUERY_TERMS]


def is_english(text: str) -> bool:
    """Whether a reader who knows only the Latin alphabet would miss next to nothing of the text."""
    if text.isascii():
        return True
    text = unicodedata.normalize("NFKC", text)
    return sum(map(len, _ASCII_LETTERS.findall(text))) >= 12 * sum(map(len, _OTHER_LETTERS.findall(text)))


def share_of_words(text: str) -> float:
    """How much of a text is language, rather than the numbers and codes that are the same in every language."""
    tokens = _tokens(text)
    # A Chinese character says as much as three letters, which is also its length in UTF-8.
    sizes = [(len((run or word).encode()), not any(map(str.isdigit, word))) for run, word in tokens]
    return sum(size for size, is_word in sizes if is_word) / sum(size for size, _ in sizes) if tokens else 0


def _telling_terms(query: str, whole_words: bool) -> Iterator[str]:
    for run, word in _tokens(query):
        if run:
            grams = [gram for gram in _grams(run) if not _IGNORED.issuperset(gram) and gram not in _IGNORED]
            # A character is a word if it stands alone, or only among stop words.
            alone = sum(len(gram) == 1 for gram in grams) == 1
            yield from (gram for gram in grams if len(gram) > 1 or alone or not whole_words)
        elif word.lower() not in _IGNORED or (len(word) > 1 and word.isupper()):  # IT, US and WHO are names.
            yield from _word_terms(word)


def _tokens(text: str) -> list[tuple[str, str]]:
    if not text.isascii():
        text = _NOISE.sub("", unicodedata.normalize("NFKC", text))
    return _TOKEN.findall(_CONTRACTION_OR_THOUSANDS.sub("", text))


def _grams(run: str) -> list[str]:
    characters = list(map(_simplified, run))
    return [*characters, *map(add, characters, characters[1:])]


@lru_cache(maxsize=20_000)
def _cached_word_terms(word: str) -> tuple[str, ...]:
    word = _ACCENT.sub("", unicodedata.normalize("NFKD", word.casefold()))
    parts = _PART.findall(word)
    terms = list(map(_stemmer(), parts))
    if len(parts) > 1 and _CODE.search(word):
        terms.append("_".join(parts))
    return tuple(term[:MAX_TERM_LENGTH] for term in terms)


def _word_terms(word: str) -> tuple[str, ...]:
    # A base64 blob is one word, and must not stay in the cache.
    return _cached_word_terms(word) if len(word) <= MAX_TERM_LENGTH else _cached_word_terms.__wrapped__(word)


@cache
def _simplified(character: str) -> str:
    """One character at a time, so that a word folds the same way in every sentence."""
    return {"著": "着", "妳": "你"}.get(character) or _converter()(character)


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("t2s").convert


@cache
def _stemmer() -> Callable[[str], str]:
    from Stemmer import Stemmer  # type: ignore[import-not-found]

    return Stemmer("english", maxCacheSize=0).stemWord  # type: ignore[no-any-return]
