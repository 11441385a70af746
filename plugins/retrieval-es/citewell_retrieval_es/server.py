"""JSON over the `elasticsearch` package's transport. Its high-level client would refuse OpenSearch."""

import asyncio
import base64
import logging
import ssl
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

import msgspec
from elastic_transport import AsyncTransport, ConnectionTimeout, NodeConfig, TlsError, TransportError

from citewell.sdk import Credential, MissingCredential, SearchUnavailable
from citewell_retrieval_es.settings import Settings

Json = dict[str, Any]

SEARCH_SECONDS, WRITE_SECONDS = 10, 120
BULK_BYTES = 4_000_000
BULK_PAUSES = (0.2, 1, 3, 10)
BUSY = (429, 503)

# It logs every request, and a traceback for every failure that is reported here anyway.
logging.getLogger("elastic_transport").setLevel(logging.ERROR)


class Refused(SearchUnavailable):
    def __init__(self, status: int, error: object) -> None:
        details = error if isinstance(error, dict) else {}
        self.status, self.kind = status, details.get("type", "")
        cause = (details.get("root_cause") or [details])[0]
        if status in (401, 403) and self.kind != "cluster_block_exception":
            reason = "check the credential in the retrieval-es settings, and its privileges"
        else:
            reason = f"{cause.get('type', 'no cause given')}: {cause.get('reason', '')}"[:300].rstrip(": ")
        super().__init__(f"The search server answered {status} ({reason}).")


def action(verb: str, entry_id: str, entry: Json | None = None) -> bytes:
    """One item of a bulk request."""
    return msgspec.json.Encoder().encode_lines([{verb: {"_id": entry_id}}, *([entry] if entry else [])])


class Server:
    def __init__(self, settings: Settings, secret: Credential) -> None:
        url = urlsplit(settings.url)
        secure = url.scheme == "https"
        try:
            self.headers = {"accept": "application/json"} | _authorization(settings, secret)
            node = NodeConfig(
                url.scheme,
                url.hostname or "",
                url.port or (443 if secure else 80),
                path_prefix=url.path.rstrip("/"),
                connections_per_node=32,
                ssl_context=ssl.create_default_context(cafile=settings.ca_file) if secure else None,
            )
        except (MissingCredential, OSError, ValueError) as error:
            what = "caFile cannot be read: " if isinstance(error, OSError) else ""
            raise SearchUnavailable(f"The retrieval-es settings cannot be used ({what}{error}).") from None
        self.transport = AsyncTransport([node], max_retries=1, meta_header=False)
        self.closed = False

    async def call(
        self, method: str, path: str, body: Json | bytes | None = None, seconds: int = WRITE_SECONDS, part: str = ""
    ) -> Any:
        """The reply, or the named part of it."""
        if self.closed:
            raise SearchUnavailable("The search index is closed.")
        kind = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        headers = self.headers | {"content-type": kind}
        try:
            meta, reply = await self.transport.perform_request(
                method, path, body=body, headers=headers, request_timeout=seconds
            )
        except TlsError:
            raise SearchUnavailable("No trusted TLS connection to the search server: check url and caFile.") from None
        except ConnectionTimeout:
            raise SearchUnavailable(f"The search server did not answer within {seconds} s.") from None
        except TransportError as error:
            raise SearchUnavailable(f"The search server cannot be reached ({type(error).__name__}).") from None
        if meta.status >= 300:
            raise Refused(meta.status, reply.get("error") if isinstance(reply, dict) else None)
        if not isinstance(reply, dict | list) or (part and part not in reply):
            raise SearchUnavailable("What answers at the retrieval-es url is not a search server.")
        return reply[part] if part and isinstance(reply, dict) else reply

    async def bulk(self, alias: str, actions: Iterable[bytes]) -> None:
        """`actions` is drawn on a thread, a batch at a time."""
        remaining = iter(actions)
        while batch := await asyncio.to_thread(_next_batch, remaining):
            await self._send(alias, batch)

    async def close(self) -> None:
        self.closed = True
        await self.transport.close()

    async def _send(self, alias: str, batch: list[bytes]) -> None:
        # Without require_alias, a write to an index that was dropped would make a new one, with a guessed mapping.
        path = f"/{alias}/_bulk?require_alias=true&filter_path=items.*.status,items.*.error"
        for pause in (*BULK_PAUSES, None):
            items = await self.call("POST", path, b"".join(batch), part="items")
            results = [result for item in items for result in item.values()]
            failed = [(sent, result) for sent, result in zip(batch, results, strict=True) if "error" in result]
            for _, result in failed:
                if pause is None or result["status"] not in BUSY:
                    raise Refused(result["status"], result["error"])
            if not failed:
                return
            batch = [sent for sent, _ in failed]
            await asyncio.sleep(pause or 0)


def _next_batch(actions: Iterator[bytes]) -> list[bytes]:
    batch, size = [], 0
    while size < BULK_BYTES and (item := next(actions, None)):
        batch.append(item)
        size += len(item)
    return batch


def _authorization(settings: Settings, secret: Credential) -> dict[str, str]:
    value = secret.reveal()
    if not value:
        return {}
    if settings.username:
        return {"authorization": "Basic " + base64.b64encode(f"{settings.username}:{value}".encode()).decode()}
    if not (value.strip().isascii() and value.strip().isprintable()):
        raise ValueError(f"{secret.name} does not hold an encoded API key")
    return {"authorization": f"ApiKey {value.strip()}"}
