"""Readers that go wrong. They live in a module of their own so that the worker process can import them."""

import json
import os
import sys
import time

from citewell.sdk import Prose, Reader


def hang(content):
    yield Prose("A start.")
    time.sleep(600)


def swell(content):
    yield Prose(str(len(bytearray(8 * 2**30))))


def crash(content):
    os._exit(1)


def endless(content):
    while True:
        yield Prose("Again.")


def chatter(content):
    print("A library's notice", flush=True)
    yield Prose("Unharmed.")


def introspect(content):
    settings = [name for name in os.environ if name.startswith("CITEWELL_")]
    heavy = sorted({"numpy", "sqlalchemy", "litestar", "httpx"} & set(sys.modules))
    yield Prose(json.dumps({"pid": os.getpid(), "settings": settings, "heavy": heavy}))


def blind(image):
    raise RuntimeError("The model is missing")


FAULTY = [
    Reader(read.__name__, [f".{read.__name__}"], read) for read in (hang, swell, crash, endless, chatter, introspect)
]
