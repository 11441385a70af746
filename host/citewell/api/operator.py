"""What only the command line may ask, with the token that it reads from the data folder."""

from pathlib import Path

from litestar import Router, post
from litestar.params import JSONBody
from msgspec import Struct

from citewell.api import checkup
from citewell.api.accounts import Token
from citewell.api.request import Request, operator
from citewell.knowledge.evaluation import evaluate


class Who(Struct):
    username: str | None = None


class Location(Struct):
    path: str


class NextKey(Struct):
    key: str | None = None


@post("/token")
async def act_as(request: Request, data: JSONBody[Who]) -> Token:
    user = await request.services.users.named_or_first_admin(data.username)
    return Token(await request.services.sign_in.token_for(user))


@post("/eval")
async def run_evaluation(request: Request, data: JSONBody[Location]) -> dict[str, float]:
    with request.services.plugins.lease() as registry:
        return await evaluate(Path(data.path), registry, request.services.indexing)


@post("/reindex")
async def reindex(request: Request) -> dict[str, int]:
    return {"documents": await request.services.indexing.rebuild()}


@post("/rotate")
async def rotate(request: Request, data: JSONBody[NextKey]) -> None:
    await request.services.settings.rotate(data.key)


@post("/check-stores")
async def check_stores(request: Request) -> list[checkup.Finding]:
    return await checkup.check_stores(request.services.environment, request.services.folder)


@post("/check-parts")
async def check_parts(request: Request) -> list[checkup.Finding]:
    return await checkup.check_parts(request.services)


router = Router(
    "/operator",
    route_handlers=[check_stores, check_parts, act_as, run_evaluation, reindex, rotate],
    guards=[operator],
    include_in_schema=False,
)
