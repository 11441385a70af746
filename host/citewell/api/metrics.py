"""`/metrics`, for admins and for whoever holds the operator's metrics token."""

import asyncio

import sqlalchemy as sa
from litestar import Response, get
from litestar.handlers import BaseRouteHandler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from citewell.accounts.sign_in import same_token
from citewell.api.request import Connection, Request, admin, bearer_of, services_of, signed_in
from citewell.base import metrics
from citewell.storage.tables import documents

STAGES = {"queued": "reading", "searchable": "embedding"}
BACKLOG = sa.select(documents.c.status, sa.func.count()).where(documents.c.status.in_(STAGES)).group_by("status")


async def may_scrape(connection: Connection, handler: BaseRouteHandler) -> None:
    token = services_of(connection).environment.metrics_token
    if not (token and same_token(bearer_of(connection), token)):
        await signed_in(connection, handler)
        await admin(connection, handler)


@get("/metrics", guards=[may_scrape], include_in_schema=False)
async def scrape(request: Request) -> Response[bytes]:
    waiting = {row[0]: row[1] for row in await request.services.database.all(BACKLOG)}
    for status, stage in STAGES.items():
        metrics.backlog.labels(stage).set(waiting.get(status, 0))
    metrics.breakers.clear()
    for provider in request.services.routes.providers():
        for state in ("closed", "open", "half-open") if provider.active else ():
            metrics.breakers.labels(provider.route, state).set(provider.breaker == state)
    metrics.tasks.set(len(asyncio.all_tasks()))
    return Response(generate_latest(metrics.REGISTRY), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
