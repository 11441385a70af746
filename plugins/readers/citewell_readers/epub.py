"""E-books: the chapters, in the order of the spine."""

from collections.abc import Iterator

from citewell.sdk import Part, UnreadableDocument
from citewell_readers import html
from citewell_readers.outline import sections
from citewell_readers.package import Package, resolve

ENCRYPTION = "META-INF/encryption.xml"


def read(content: bytes) -> Iterator[Part]:
    package = Package(content)
    index = next(package.xml("META-INF/container.xml").iter("rootfile")).get("full-path", "")
    book = package.xml(index)
    files = {item.get("id"): resolve(index, item.get("href", "")) for item in book.iter("item")}
    chapters = dict.fromkeys(files[key] for entry in book.iter("itemref") if (key := entry.get("idref")) in files)
    # Free books list their fonts here too.
    locked = package.xml(ENCRYPTION).iter("CipherReference") if ENCRYPTION in package else ()
    if any(resolve("", each.get("URI", "")) in chapters for each in locked):
        raise UnreadableDocument("The book is protected by DRM. Add a copy without it.")
    return sections(block for chapter in chapters for block in html.blocks(html.parse(package.read(chapter))))
