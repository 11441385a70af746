"""The library, and search."""

from typing import Annotated

from litestar import Response, Router, delete, get, patch, post, put
from litestar.datastructures import UploadFile
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody, MultipartBody, QueryParameter
from msgspec import UNSET, Meta, Struct, UnsetType

from citewell.api.request import Request
from citewell.api.transfers import ENVELOPE, download
from citewell.base.files import LARGEST_FILE
from citewell.knowledge.access import Sharing, Visibility
from citewell.knowledge.catalog import Document, Excerpt
from citewell.knowledge.search import Results
from citewell.storage.paging import Page, Paging
from citewell.storage.tables import documents


class Upload(Struct, rename="camel"):
    file: UploadFile
    visibility: Visibility | None = None
    org_tag: str | None = None
    source: str | None = None


class SharingChanges(Struct, rename="camel", forbid_unknown_fields=True):
    visibility: Visibility | UnsetType = UNSET
    org_tag: str | None = None


class Query(Struct, rename="camel"):
    query: str
    top_k: Annotated[int, Meta(ge=1, le=1000)] = 5


@post("/documents", request_max_body_size=LARGEST_FILE + ENVELOPE)
async def add_document(request: Request, data: MultipartBody[Upload]) -> Document:
    if sharing := Sharing(data.visibility, data.org_tag) if data.visibility else None:
        sharing.require_allowed(request.user)
    content, library = await data.file.read(), request.services.library
    document_id = await library.add(request.user.id, data.file.filename, content, sharing, source=data.source)
    return await request.services.catalog.get(request.user, document_id)


@get("/documents")
async def list_documents(
    request: Request,
    paging: NamedDependency[Paging],
    q: FromQuery[str] = "",
    ids: Annotated[list[str] | None, QueryParameter(name="id", max_items=500)] = None,
) -> Page[Document]:
    return await request.services.catalog.page(request.user, paging, q, ids or ())


@get("/documents/{document_id:str}")
async def get_document(request: Request, document_id: FromPath[str]) -> Document:
    return await request.services.catalog.get(request.user, document_id)


@get("/documents/{document_id:str}/content", media_type="application/octet-stream")
async def get_content(request: Request, document_id: FromPath[str]) -> Response[bytes]:
    document = await request.services.catalog.readable(request.user, document_id)
    return download(await request.services.files.get(document.file_key), document.file_name)


@get("/documents/{document_id:str}/passages")
async def list_passages(request: Request, document_id: FromPath[str], paging: NamedDependency[Paging]) -> Page[Excerpt]:
    return await request.services.catalog.excerpts(request.user, document_id, paging)


@put("/documents/{document_id:str}/content", request_max_body_size=LARGEST_FILE + ENVELOPE)
async def replace_content(request: Request, document_id: FromPath[str], data: MultipartBody[Upload]) -> Document:
    document = await request.services.catalog.editable(request.user, document_id)
    await request.services.library.replace(document, data.file.filename, await data.file.read())
    return await request.services.catalog.get(request.user, document_id)


@post("/documents/{document_id:str}/retry", status_code=200)
async def retry_document(request: Request, document_id: FromPath[str]) -> Document:
    await request.services.library.retry(await request.services.catalog.editable(request.user, document_id))
    return await request.services.catalog.get(request.user, document_id)


@patch("/documents/{document_id:str}")
async def share_document(request: Request, document_id: FromPath[str], data: JSONBody[SharingChanges]) -> Document:
    document = await request.services.catalog.editable(request.user, document_id)
    sharing = Sharing(
        document.visibility if data.visibility is UNSET else data.visibility, data.org_tag or document.org_tag
    )
    sharing.require_allowed(request.user)
    await request.services.library.share(documents.c.id == document.id, sharing)
    return await request.services.catalog.get(request.user, document_id)


@delete("/documents/{document_id:str}")
async def delete_document(request: Request, document_id: FromPath[str]) -> None:
    await request.services.library.delete([(await request.services.catalog.deletable(request.user, document_id)).id])


@get("/formats")
async def list_formats(request: Request) -> Page[str]:
    return Page(
        sorted({suffix.lower() for reader in request.services.plugins.current.readers for suffix in reader.suffixes})
    )


@post("/search", status_code=200)
async def search(request: Request, data: JSONBody[Query]) -> Results:
    return await request.services.search.find(request.user, data.query, data.top_k)


router = Router(
    "",
    route_handlers=[
        add_document,
        list_documents,
        get_document,
        get_content,
        list_passages,
        replace_content,
        retry_document,
        share_document,
        delete_document,
        list_formats,
        search,
    ],
    tags=["Documents"],
)
