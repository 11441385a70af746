"""Who may read a document. This one rule governs search, statistics, listings, previews, downloads and citations."""

from typing import Literal

import sqlalchemy as sa
from msgspec import Struct

from citewell.accounts.org_tags import OrgTags
from citewell.accounts.users import User
from citewell.base.errors import BadRequest, Forbidden
from citewell.storage.database import Condition, Row
from citewell.storage.tables import documents

Visibility = Literal["private", "org", "public"]


class Sharing(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    visibility: Visibility = "private"
    org_tag: str | None = None

    def columns(self) -> dict[str, str | None]:
        return {"visibility": self.visibility, "org_tag": self.org_tag if self.visibility == "org" else None}

    def opens(self, document: Row) -> bool:
        """Whether it could give the document a reader that it has not got."""
        if self.visibility == "private" or document.visibility == "public":
            return False
        return self != Sharing(document.visibility, document.org_tag)

    def require_allowed(self, owner: User) -> None:
        if self.visibility != "org":
            return
        if not self.org_tag:
            raise BadRequest("Sharing with an org needs an orgTag")
        if self.org_tag not in owner.org_tags:
            raise Forbidden(f"{owner.username} does not hold the org tag {self.org_tag}, and so cannot share with it")


class Access(Struct, frozen=True):
    """What one user may read, at one moment. Admins get no more than anyone else."""

    user_id: str
    tags: frozenset[str]

    @classmethod
    async def of(cls, user: User, tags: OrgTags) -> "Access":
        return cls(user.id, await tags.with_ancestors(user.org_tags))

    @property
    def keys(self) -> list[str]:
        """For an index: the user may read a document whose `audience` holds any of these."""
        return ["public", f"user:{self.user_id}", *(f"org:{tag}" for tag in self.tags)]

    @property
    def condition(self) -> Condition:
        """For SQL."""
        return sa.or_(
            documents.c.visibility == "public",
            documents.c.owner_id == self.user_id,
            documents.c.org_tag.in_(self.tags),
        )


def audience(document: Row) -> list[str]:
    shared = {"public": ["public"], "org": [f"org:{document.org_tag}"], "private": []}[document.visibility]
    return [f"user:{document.owner_id}", *shared]
