"""Text to ingest and to search for. It is the same in every run."""

import random
import re
import string
from functools import cache
from itertools import accumulate
from pydoc_data.topics import topics

FILE_CHARACTERS = 1500


@cache
def _prose():
    """Real English that every Python has: the topics of its own `help()`."""
    return " ".join(re.sub(r"[^ -~]|[-=*+|]{3,}", " ", " ".join(topics.values())).split())


def excerpt(number, length=FILE_CHARACTERS):
    start = number * length % (len(_prose()) - length)
    return f"Note {number}. {_prose()[start : start + length]}"[:length]


def files(count):
    return {f"note-{number}.txt": excerpt(number).encode() for number in range(count)}


def questions(count, file_count):
    """Ten words from the middle of a file."""
    chance = random.Random(count)
    starts = ((chance.randrange(file_count), chance.randrange(20, 120)) for _ in range(count))
    return [" ".join(excerpt(number).split()[start : start + 10]) for number, start in starts]


class Babble:
    """Any amount of text shaped like English or Chinese, with words as unevenly common as Zipf's law has them."""

    def __init__(self):
        self.chance = chance = random.Random(0)
        self.odds = _zipf(30_000)
        characters, character_odds = [chr(0x4E00 + n) for n in range(3_000)], _zipf(3_000)
        english = ["".join(chance.choices(string.ascii_lowercase, k=5)) + " " for _ in self.odds]
        chinese = ["".join(chance.choices(characters, cum_weights=character_odds, k=2)) for _ in self.odds]
        self.languages = english, chinese

    def text(self, words):
        return "".join(self.chance.choices(self.chance.choice(self.languages), cum_weights=self.odds, k=words))


def _zipf(count):
    return list(accumulate(1 / (place + 3) for place in range(count)))
