"""`/metrics`, for admins and for whoever holds the operator's metrics token.

Workers share a port, so a scrape reaches any one of them. Each leaves its figures in live state for the others.
"""

import asyncio
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import sqlalchemy as sa
from litestar import Response, get
from litestar.handlers import BaseRouteHandler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily

from citewell.accounts.sign_in import same_token
from citewell.api.request import Connection, Request, admin, bearer_of, services_of, signed_in
from citewell.api.services import Services
from citewell.base import metrics
from citewell.storage.tables import documents

SHARE_SECONDS = 5
STAGES = {"queued": "reading", "searchable": "embedding"}
BACKLOG = sa.select(documents.c.status, sa.func.count()).where(documents.c.status.in_(STAGES)).group_by("status")
Figures = dict[str, list[tuple[str, dict[str, str], float]]]
"""Each metric's samples, by its name."""


@dataclass
class Scrape:
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


async def share_metrics(services: Services) -> None:
    await services.live.put(_key(services, str(services.folder.worker)), _own_figures(services), 3 * SHARE_SECONDS)


def _own_figures(services: Services) -> str:
    metrics.breakers.clear()
    for provider in services.routes.providers():
        for state in ("closed", "open", "half-open") if provider.active else ():
            metrics.breakers.labels(provider.route, state).set(provider.breaker == state)
    metrics.tasks.set(len(asyncio.all_tasks()))
    figures = {family.name: [sample[:3] for sample in family.samples] for family in metrics.REGISTRY.collect()}
    return msgspec.json.encode(figures).decode()


async def _figures_by_worker(services: Services) -> dict[str, str]:
    try:
        # Its own figures go the same way as the others', so that no counter ever seems to fall.
        await share_metrics(services)
        workers = ("0", *(path.name for path in services.folder.path.glob("workers/*")))
        return {worker: await services.live.get(_key(services, worker)) or "{}" for worker in workers}
    except ConnectionError:
        return {str(services.folder.worker): _own_figures(services)}


async def may_scrape(connection: Connection, handler: BaseRouteHandler) -> None:
    token = services_of(connection).environment.metrics_token
    if not (token and same_token(bearer_of(connection), token)):
        await signed_in(connection, handler)
        await admin(connection, handler)


@get("/metrics", guards=[may_scrape], include_in_schema=False)
async def scrape(request: Request) -> Response[bytes]:
    """While a store is down, when figures matter most, it leaves out only those that need the store."""
    services = request.services
    families = [Metric(family.name, family.documentation, family.type) for family in metrics.REGISTRY.collect()]
    for worker, encoded in (await _figures_by_worker(services)).items():
        figures = msgspec.json.decode(encoded, type=Figures)
        for family in families:
            for name, labels, value in figures.get(family.name, ()):
                family.add_sample(name, labels | {"worker": worker}, value)
    with suppress(ConnectionError):
        families.append(await _backlog(services))
    body = generate_latest(Scrape(families))
    return Response(body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


async def _backlog(services: Services) -> Metric:
    family = GaugeMetricFamily("citewell_ingestion_backlog", "Documents that wait, on all nodes", labels=["stage"])
    waiting = {row[0]: row[1] for row in await services.database.all(BACKLOG)}
    for status, stage in STAGES.items():
        family.add_metric([stage], waiting.get(status, 0))
    return family


def _key(services: Services, worker: str) -> str:
    return f"metrics:{socket.gethostname()}:{services.folder.path}:{worker}"
