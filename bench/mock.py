"""A model that costs next to nothing, in a process of its own. It speaks OpenAI's protocol, scripted by `Answer`."""

import asyncio
import random
import re
import sys
import time
import zlib
from contextlib import asynccontextmanager
from functools import cache

import httptools
import uvloop
from msgspec import json

from bench.answer import stamp

SCRIPT = re.compile(r"bench (\w+) (\d+) (\d+) (held|now)")
UNSCRIPTED = ("", 1, 50, "now")
DIMENSIONS, VECTORS = 384, 1000
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
JSON_HEAD = b"HTTP/1.1 %s\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"


def event(data):
    line = b"data: %s\n\n" % data
    return b"%x\r\n%s\r\n" % (len(line), line)


def delta(finish=None, **fields):
    choice = {"index": 0, "delta": fields, "finish_reason": finish}
    chunk = {"id": "bench", "object": "chat.completion.chunk", "created": 0, "model": "mock", "choices": [choice]}
    return event(json.encode(chunk))


OPENING = STREAM_HEAD + delta(role="assistant", content="")
TOKEN = delta(content=" 00000").replace(b"00000", b"%05d")
ENDING = delta("stop") + event(b"[DONE]") + b"0\r\n\r\n"


@cache
def vector(seed):
    chance = random.Random(seed)
    return [round(chance.gauss(), 3) for _ in range(DIMENSIONS)]


class Connection(asyncio.Protocol):
    """A bare protocol, since a web framework would spend more on each token than the servers under test."""

    def __init__(self, held, cut):
        self.held, self.cut = held, cut
        self.parser = httptools.HttpRequestParser(self)
        self.loop = asyncio.get_running_loop()
        self.path = self.body = b""
        self.streaming = None

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, error):
        self.held.discard(self)
        if self.streaming:
            self.cut[self.streaming] = time.monotonic()

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_url(self, part):
        self.path += part

    def on_body(self, part):
        self.body += part

    def on_message_complete(self):
        path, body, self.path, self.body = self.path.decode(), self.body, b"", b""
        match path.strip("/").split("/"):
            case ["v1", "chat", "completions"]:
                self.chat(json.decode(body)["messages"][-1]["content"])
            case ["v1", "models"]:
                self.reply({"object": "list", "data": [{"id": "mock", "object": "model", "owned_by": "bench"}]})
            case ["v1", "embeddings"]:
                seeds = (zlib.crc32(text.encode()) % VECTORS for text in json.decode(body)["input"])
                self.reply({"data": [{"index": at, "embedding": vector(seed)} for at, seed in enumerate(seeds)]})
            case ["held"]:
                self.reply(len(self.held))
            case ["release"]:
                self.release()
            case ["cut", answer]:
                self.reply(self.cut.get(answer))
            case _:
                self.reply({"error": {"message": f"The mock has no {path}"}}, b"404 Not Found")

    def reply(self, value, status=b"200 OK"):
        body = json.encode(value)
        self.transport.write(JSON_HEAD % (status, len(body)) + body)

    def chat(self, question):
        script = SCRIPT.fullmatch(question)
        self.streaming, tokens, pace, when = script.groups() if script else UNSCRIPTED
        self.left, self.gap = int(tokens), 1 / int(pace)
        self.transport.write(OPENING)
        if when == "held":
            self.held.add(self)
        else:
            self.send(self.loop.time())

    def release(self):
        # Spread over one gap, as streams that began at different times are.
        for place, stream in enumerate(self.held):
            due = self.loop.time() + stream.gap * place / len(self.held)
            self.loop.call_at(due, stream.send, due)
        self.held.clear()
        self.reply(None)

    def send(self, due):
        if self.transport.is_closing():
            return
        self.transport.write(TOKEN % stamp())
        self.left -= 1
        if self.left:
            self.loop.call_at(due + self.gap, self.send, due + self.gap)
        else:
            self.streaming = None
            self.transport.write(ENDING)


async def serve(port):
    held, cut = set(), {}
    server = await asyncio.get_running_loop().create_server(
        lambda: Connection(held, cut), "127.0.0.1", port, backlog=4096
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    # The pipe closes with the bench, however that ends.
    await asyncio.to_thread(sys.stdin.read)


@asynccontextmanager
async def running(port):
    """Yields its URL. Port 0 is any free one."""
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", __name__, str(port), **pipes)
    try:
        if not (bound := await process.stdout.readline()):
            raise SystemExit(f"The mock model cannot listen on port {port}")
        yield f"http://127.0.0.1:{int(bound)}"
    finally:
        process.stdin.close()
        await process.wait()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
