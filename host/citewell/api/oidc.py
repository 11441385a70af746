"""Company sign-in, as the browser sees it. It ends at `/#token=…` or `/#error=…`."""

import secrets
from typing import Any
from urllib.parse import quote

import structlog
from litestar import Router, get
from litestar.datastructures import Cookie
from litestar.response import Redirect

from citewell.accounts.limits import MINUTE, LimitSettings, spend
from citewell.accounts.oidc import Identities, OidcSettings
from citewell.accounts.provider import Attempt, Provider, ProviderError
from citewell.accounts.sign_in import same_token
from citewell.api.problems import explain
from citewell.api.request import Request, address_of
from citewell.base.errors import NotFound
from citewell.plugins.plugin import resolve_credential
from citewell.sdk import Credential

log = structlog.get_logger()
PATH = "/api/v1/auth/oidc"
COOKIE = "citewell-sign-in"
ATTEMPT_SECONDS = 10 * MINUTE


@get("/start", status_code=302)
async def start_sign_in(request: Request) -> Redirect:
    settings = await _admitted(request)
    attempt = _attempt(request, settings, secrets.token_urlsafe(48))
    provider = await Provider.discover(request.services.http, settings)
    await request.services.live.put(f"oidc:{attempt.state}", "begun", ATTEMPT_SECONDS)
    secure = attempt.redirect_uri.startswith("https:")
    cookie = Cookie(COOKIE, PATH, attempt.verifier, max_age=ATTEMPT_SECONDS, secure=secure, httponly=True)
    return Redirect(provider.authorization_url(attempt), cookies=[cookie])


@get("/callback", status_code=302)
async def finish_sign_in(request: Request) -> Redirect:
    services, answer, settings = request.services, request.query_params, await _admitted(request)
    attempt = _attempt(request, settings, request.cookies.get(COOKIE, ""))
    key = f"oidc:{attempt.state}"
    if not (same_token(answer.get("state", ""), attempt.state) and await services.live.get(key)):
        raise ProviderError("This sign-in has expired, or began in another browser; try again")
    await services.live.delete(key)
    if "code" not in answer:
        raise ProviderError(f"The identity provider refused: {answer.get('error', 'it gave no reason')[:100]}")

    name = settings.client_secret_env
    secret = Credential(name, name and resolve_credential(services.settings.snapshot, name)[0]).reveal()
    claims = await (await Provider.discover(services.http, settings)).claims(answer["code"], attempt, secret)
    user = await Identities(services.database, services.users, services.tags).account_for(claims, settings)
    return _back("token", await services.sign_in.token_for(user))


async def _admitted(request: Request) -> OidcSettings:
    registry = request.services.plugins.current
    if not (settings := registry.settings(OidcSettings)).issuer:
        raise NotFound("Company sign-in is not set up")
    limit, refusal = registry.settings(LimitSettings).ip_requests_per_minute, "Too many attempts; try again later"
    await spend(request.services.live, f"ip:{address_of(request)}", limit, MINUTE, refusal)
    return settings


def _attempt(request: Request, settings: OidcSettings, verifier: str) -> Attempt:
    """All follows from the verifier, which only the browser's cookie holds."""
    sign, origin = request.services.sign_in.signature, settings.public_url or str(request.base_url)
    return Attempt(
        verifier, sign(f"state:{verifier}"), sign(f"nonce:{verifier}"), f"{origin.rstrip('/')}{PATH}/callback"
    )


def _back(outcome: str, value: str) -> Redirect:
    """In the fragment, which a browser sends to no server."""
    return Redirect(f"/#{outcome}={quote(value, safe='')}", headers={"Cache-Control": "no-store"})


def _failed(_: Any, error: Exception) -> Redirect:
    code, cause = explain(error)
    log.warning("a company sign-in failed", code=code, cause=cause)
    return _back("error", cause)


router = Router(
    PATH, route_handlers=[start_sign_in, finish_sign_in], exception_handlers={Exception: _failed}, tags=["Accounts"]
)
