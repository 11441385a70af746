"""Files on their way in and out."""

from urllib.parse import quote

from litestar import Response

ENVELOPE = 64 * 1024


def download(content: bytes, file_name: str, media_type: str = "application/octet-stream") -> Response[bytes]:
    """Users' bytes can never run as a page of ours."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, no-store",
    }
    return Response(content, media_type=media_type, headers=headers)
