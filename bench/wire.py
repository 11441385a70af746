"""CPU time for each token that the model wire reads: 50 streams at 50 tokens a second, from another process."""

import asyncio
import json
import multiprocessing
import statistics
import time

import httpx
import httpx_sse
import msgspec
import uvloop

from citewell.sdk import Message, Request
from citewell.sdk.openai import OpenAIRoute, RouteSettings
from citewell.sdk.testing import Answer, PluginHost, ScriptedServer, collect

STREAMS, TOKENS, PACE, ROUNDS = 50, 300, 50, 3


def serve(pipe):
    with ScriptedServer(lambda _: Answer(["word "] * TOKENS, pace=PACE)) as server:
        pipe.send(server.url)
        pipe.recv()


async def microseconds(read):
    began = time.process_time()
    await asyncio.gather(*(read() for _ in range(STREAMS)))
    return (time.process_time() - began) / (STREAMS * TOKENS) * 1e6


async def main(url):
    async with PluginHost() as host, httpx.AsyncClient(trust_env=False) as client:
        route = OpenAIRoute("bench", msgspec.convert({"baseURL": url, "models": [{"id": "m"}]}, RouteSettings), host)

        async def wire():
            await collect(route, Request("m", [Message("user", "Hello")]))

        async def httpx_and_json():
            async with httpx_sse.aconnect_sse(client, "POST", f"{url}/chat/completions", json={}) as source:
                return [json.loads(event.data) async for event in source.aiter_sse() if event.data != "[DONE]"]

        for read in (wire, httpx_and_json):
            median = statistics.median([await microseconds(read) for _ in range(ROUNDS)])
            print(f"{read.__name__}: {median:.0f} µs a token")


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    uvloop.run(main(ours.recv()))
