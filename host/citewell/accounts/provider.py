"""The identity provider's side of OpenID Connect: the authorization code flow, with PKCE."""

import base64
import hashlib
from dataclasses import dataclass
from typing import Any, Self, TypeVar
from urllib.parse import quote_plus

import httpx
import jwt
import msgspec
from msgspec import Struct

from citewell.accounts.oidc import PRIVATE_CHANNEL, OidcSettings
from citewell.sdk import CitewellError

T = TypeVar("T")
ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
CLOCK_SKEW_SECONDS = 60


class ProviderError(CitewellError):
    code = "SIGN_IN_FAILED"


class Metadata(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class Tokens(Struct):
    id_token: str
    access_token: str = ""


class Attempt(Struct):
    """What ties the provider's answer to the browser that set out."""

    verifier: str
    state: str
    nonce: str
    redirect_uri: str


@dataclass(frozen=True)
class Provider:
    http: httpx.AsyncClient
    settings: OidcSettings
    metadata: Metadata

    @classmethod
    async def discover(cls, http: httpx.AsyncClient, settings: OidcSettings) -> Self:
        """Anew for each sign-in, as are its keys, so that nothing is ever stale."""
        issuer = (settings.issuer or "").rstrip("/")
        found = await _fetch(Metadata, http, "GET", f"{issuer}/.well-known/openid-configuration")
        if found.issuer.rstrip("/") != issuer:
            raise ProviderError(f"The identity provider calls itself {found.issuer[:200]}, unlike oidc.issuer")
        return cls(http, settings, found)

    def authorization_url(self, attempt: Attempt) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest()).rstrip(b"=")
        query = {
            "response_type": "code",
            "client_id": self.settings.client_id,
            "redirect_uri": attempt.redirect_uri,
            "scope": " ".join(dict.fromkeys(["openid", *self.settings.scopes])),
            "state": attempt.state,
            "nonce": attempt.nonce,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        return str(httpx.URL(_private(self.metadata.authorization_endpoint)).copy_merge_params(query))

    async def claims(self, code: str, attempt: Attempt, secret: str | None) -> dict[str, Any]:
        tokens = await self._redeem(code, attempt, secret)
        claims = await self._verify(tokens.id_token)
        if claims["nonce"] != attempt.nonce or claims.get("azp", self.settings.client_id) != self.settings.client_id:
            raise ProviderError("The identity provider's token was made for another sign-in")
        # Some providers keep the ID token small, and tell the rest only here.
        if (url := self.metadata.userinfo_endpoint) and self._lacks_something(claims):
            bearer = {"Authorization": f"Bearer {tokens.access_token}"}
            more = await _fetch(dict[str, Any], self.http, "GET", url, headers=bearer)
            return more | claims if more.get("sub") == claims["sub"] else claims
        return claims

    def _lacks_something(self, claims: dict[str, Any]) -> bool:
        settings = self.settings
        needed = {
            settings.username_claim: True,
            settings.groups_claim: settings.groups or settings.allowed_groups,
            "email": settings.allowed_domains,
        }
        return any(wanted and name not in claims for name, wanted in needed.items())

    async def _redeem(self, code: str, attempt: Attempt, secret: str | None) -> Tokens:
        client, auth = self.settings.client_id, None
        form = {"grant_type": "authorization_code", "code": code}
        form |= {"redirect_uri": attempt.redirect_uri, "code_verifier": attempt.verifier}
        if secret and "client_secret_basic" in self.metadata.token_endpoint_auth_methods_supported:
            auth = (quote_plus(client), quote_plus(secret))
        else:
            form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
        return await _fetch(Tokens, self.http, "POST", self.metadata.token_endpoint, data=form, auth=auth)

    async def _verify(self, id_token: str) -> dict[str, Any]:
        published = await _fetch(dict[str, Any], self.http, "GET", self.metadata.jwks_uri)
        try:
            keys, key_id = jwt.PyJWKSet.from_dict(published), jwt.get_unverified_header(id_token).get("kid")
            return jwt.decode(
                id_token,
                keys[key_id] if key_id else keys.keys[0],
                ALGORITHMS,
                {"require": ["sub", "exp", "nonce"]},
                audience=self.settings.client_id,
                issuer=self.metadata.issuer,
                leeway=CLOCK_SKEW_SECONDS,
            )
        except (jwt.PyJWTError, KeyError) as error:
            raise ProviderError(f"The identity provider's token is not valid: {error}") from None


def _private(url: str) -> str:
    if not PRIVATE_CHANNEL.match(url):
        raise ProviderError(f"The identity provider's address {url[:200]} is not https://")
    return url


async def _fetch(kind: type[T], http: httpx.AsyncClient, method: str, url: str, **options: Any) -> T:
    try:
        reply = await http.request(method, _private(url), **options)
        return msgspec.json.decode(reply.raise_for_status().content, type=kind)
    except httpx.HTTPStatusError as error:
        hint = "; check oidc.clientId and the client secret" if method == "POST" else ""
        cause = f"answered {error.response.status_code}{hint}"
    except (httpx.HTTPError, httpx.InvalidURL):
        cause = "cannot be reached"
    except msgspec.DecodeError as error:
        cause = f"gave an answer that makes no sense: {error}"
    raise ProviderError(f"The identity provider at {url[:200]} {cause}")
