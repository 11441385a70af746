"""Files on their way in and out."""

from typing import Annotated, TypeVar
from urllib.parse import quote

from litestar import Response
from litestar.enums import RequestEncodingType
from litestar.params import Body

T = TypeVar("T")
Multipart = Annotated[T, Body(media_type=RequestEncodingType.MULTI_PART)]
ENVELOPE = 64 * 1024


def download(content: bytes, file_name: str, media_type: str = "application/octet-stream") -> Response[bytes]:
    """Users' bytes can never run as a page of ours."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, no-store",
    }
    return Response(content, media_type=media_type, headers=headers)
