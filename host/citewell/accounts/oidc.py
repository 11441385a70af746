"""Company sign-in: who the identity provider says that someone is, and which account that is here."""

import hashlib
import re
import secrets
from typing import Annotated, Any

import sqlalchemy as sa
import structlog
from msgspec import field

from citewell.accounts.org_tags import OrgTags, TagId
from citewell.accounts.users import NewUser, User, UserChanges, Users
from citewell.base.errors import Conflict, Forbidden
from citewell.base.text import storable
from citewell.plugins.registry import HostSection
from citewell.sdk import CredentialName, InvalidSetting, Name, Url, about
from citewell.storage.database import Database
from citewell.storage.tables import identities, users

log = structlog.get_logger()
PRIVATE_CHANNEL = re.compile(r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)")


class OidcSettings(HostSection):
    """Company sign-in with OpenID Connect. It is off until there is an issuer."""

    namespace = "oidc"
    all_or_nothing = True
    issuer: Annotated[Url | None, about("The identity provider's issuer URL", "身份提供方的 issuer 地址")] = None
    client_id: Annotated[Name, about("Citewell's client id there", "Citewell 在提供方的客户端 ID")] = "citewell"
    client_secret_env: Annotated[
        CredentialName | None, about("The client secret; none for a public client", "客户端密钥；公共客户端可留空")
    ] = None
    name: Annotated[Name, about("Shown on the sign-in button", "登录按钮上显示的名称")] = "SSO"
    public_url: Annotated[
        Url | None, about("Citewell's address in browsers, behind a proxy", "经代理访问时，浏览器中的 Citewell 地址")
    ] = field(default=None, name="publicURL")
    scopes: Annotated[tuple[Name, ...], about("Asked for beside openid", "除 openid 外申请的 scope")] = (
        "profile",
        "email",
    )
    username_claim: Annotated[Name, about("Names a new account", "用作新账号名的 claim")] = "preferred_username"
    groups_claim: Annotated[Name, about("Lists a person's groups", "列出用户所属组的 claim")] = "groups"
    groups: Annotated[dict[str, TagId], about("The org tag that each group gives", "各组对应的组织标签")] = field(
        default_factory=dict
    )
    allowed_groups: Annotated[
        tuple[Name, ...], about("If any, only their members may sign in", "若填写，仅这些组的成员可登录")
    ] = ()
    allowed_domains: Annotated[
        tuple[Name, ...],
        about("If any, only verified emails there may sign in", "若填写，仅这些域名的已验证邮箱可登录"),
    ] = ()

    def __post_init__(self) -> None:
        if self.issuer and not PRIVATE_CHANNEL.match(self.issuer):
            raise InvalidSetting("Expected an https:// address, unless the provider is on this machine", "issuer")


class Identities:
    def __init__(self, database: Database, accounts: Users, tags: OrgTags) -> None:
        self._database = database
        self._users = accounts
        self._tags = tags

    async def account_for(self, claims: dict[str, Any], settings: OidcSettings) -> User:
        """By issuer and subject, never by name or email, which people can often choose for themselves."""
        listed = claims.get(settings.groups_claim) or []
        groups = {str(group) for group in (listed if isinstance(listed, list) else [listed])}
        _require_allowed(claims, groups, settings)
        identity = hashlib.sha256(ascii((claims["iss"], claims["sub"])).encode()).hexdigest()
        name = claims.get(settings.username_claim) or claims.get("email") or "user"
        user = await self._find(identity) or await self._create(identity, storable(str(name)))

        given = {settings.groups[group] for group in groups & settings.groups.keys()}
        if unknown := given - await self._tags.with_ancestors(given):
            log.warning("oidc.groups names org tags that do not exist", tags=sorted(unknown))
        # The provider decides the mapped tags; those that an admin gave besides stay.
        tags = (set(user.org_tags) - set(settings.groups.values())) | (given - unknown)
        if tags == set(user.org_tags):
            return user
        return await self._users.change(user.id, UserChanges(org_tags=tuple(sorted(tags))))

    async def _find(self, identity: str) -> User | None:
        row = await self._database.first(sa.select(identities).filter_by(id=identity))
        return await self._users.get(row.user_id) if row else None

    async def _create(self, identity: str, name: str) -> User:
        # Nobody is told the password, so the provider is the only way in.
        name, password = re.sub(r"[^\w.@+-]+", "-", name)[:56] or "user", secrets.token_urlsafe(32)
        try:
            user = await self._users.add(NewUser(name, password))
        except Conflict:
            user = await self._users.add(NewUser(f"{name}-{secrets.token_hex(3)}", password))
        try:
            await self._database.execute(identities.insert().values(id=identity, user_id=user.id))
        except sa.exc.IntegrityError:
            # Another tab of the same person was quicker.
            await self._database.execute(users.delete().filter_by(id=user.id))
        return await self._find(identity) or user


def _require_allowed(claims: dict[str, Any], groups: set[str], settings: OidcSettings) -> None:
    if settings.allowed_groups and groups.isdisjoint(settings.allowed_groups):
        raise Forbidden("You are in no group that may use Citewell; ask an admin")
    domain = str(claims.get("email")).rpartition("@")[2].lower() if claims.get("email_verified") is True else None
    if settings.allowed_domains and domain not in [allowed.lower() for allowed in settings.allowed_domains]:
        raise Forbidden("You have no verified email in a domain that may use Citewell; ask an admin")
