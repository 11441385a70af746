"""History, generations, their images and what users thought of them."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

import msgspec
from litestar import Response, Router, get, post
from litestar.datastructures import UploadFile
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody, MultipartBody, QueryParameter
from msgspec import Struct

from citewell.api.request import Request, admin
from citewell.api.transfers import ENVELOPE, download
from citewell.base.errors import BadRequest, Forbidden
from citewell.chat.feedback import Rating
from citewell.chat.history import Filter, Opened, Verdict
from citewell.chat.turn import Turn
from citewell.chat.usage import usage_report
from citewell.storage.paging import Page, Paging

LARGEST_IMAGE = 50 * 2**20


class Opinion(Struct):
    rating: Rating
    reason: str | None = None


class ImageUpload(Struct):
    file: UploadFile


@get("/history")
async def list_history(
    request: Request,
    paging: NamedDependency[Paging],
    conversation_id: Annotated[str | None, QueryParameter(name="conversationId")] = None,
    since: Annotated[str | None, QueryParameter(name="from")] = None,
    until: Annotated[str | None, QueryParameter(name="to")] = None,
    order: FromQuery[Literal["oldest", "newest"]] = "oldest",
    user: FromQuery[str | None] = None,
    everyone: Annotated[bool, QueryParameter(name="all")] = False,
) -> Page[Turn]:
    services, user_id = request.services, request.user.id
    if (user or everyone) and not request.user.is_admin:
        raise Forbidden("Only an admin may read other people's history")
    if user:
        user_id = (await services.users.named_or_with_id(user)).id
    elif conversation_id and not everyone:
        await services.conversations.get(user_id, conversation_id)
    whose = None if everyone and not user else user_id
    wanted = Filter(whose, conversation_id, _moment(since, time.min), _moment(until, time.max), order == "newest")
    return await services.history.page(request.user, wanted, paging)


@get("/generations/{generation_id:str}")
async def get_generation(request: Request, generation_id: FromPath[str]) -> dict[str, Any]:
    turn = await request.services.chat.turn(request.user, generation_id)
    return {**msgspec.to_builtins(turn), "text": turn.answer}


@get("/generations/{generation_id:str}/citations/{number:str}")
async def open_citation(request: Request, generation_id: FromPath[str], number: FromPath[str]) -> Opened:
    turn = await request.services.chat.turn(request.user, generation_id)
    return await request.services.history.open_citation(request.user, turn, number)


@post("/generations/{generation_id:str}/feedback", status_code=200)
async def leave_feedback(request: Request, generation_id: FromPath[str], data: JSONBody[Opinion]) -> Opinion:
    await request.services.history.get(request.user, generation_id)
    await request.services.feedback.leave(request.user.id, generation_id, data.rating, data.reason)
    return data


@post("/attachments", request_max_body_size=LARGEST_IMAGE + ENVELOPE)
async def add_attachment(request: Request, data: MultipartBody[ImageUpload]) -> dict[str, str]:
    return {"id": await request.services.attachments.add(request.user.id, await data.file.read())}


@get("/attachments/{attachment_id:str}", media_type="image/*")
async def get_attachment(request: Request, attachment_id: FromPath[str]) -> Response[bytes]:
    image = await request.services.attachments.get(request.user.id, attachment_id)
    return download(image.data, attachment_id, image.media_type)


@get("/usage", guards=[admin])
async def get_usage(request: Request, days: Annotated[int, QueryParameter(ge=1, le=3660)] = 30) -> dict[str, Any]:
    return await usage_report(request.services.database, days)


@get("/feedback", guards=[admin])
async def list_feedback(
    request: Request, paging: NamedDependency[Paging], rating: FromQuery[Rating | None] = None
) -> Page[Verdict]:
    return await request.services.history.verdicts(request.user, rating, paging)


def _moment(text: str | None, time_of_day: time) -> datetime | None:
    """A bare date covers its whole day. With no offset, it is UTC."""
    if not text:
        return None
    try:
        is_date = len(text) <= len("2000-01-01")
        moment = datetime.combine(date.fromisoformat(text), time_of_day) if is_date else datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadRequest("from and to take an ISO 8601 date or time, such as 2027-01-31 or 2027-01-31T09:00Z") from None


router = Router(
    "",
    route_handlers=[
        list_history,
        get_generation,
        open_citation,
        leave_feedback,
        add_attachment,
        get_attachment,
        get_usage,
        list_feedback,
    ],
    tags=["Conversations"],
)
