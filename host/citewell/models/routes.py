"""What admins ask of routes: which there are, which models an address serves, and whether it works as declared."""

from typing import Any

import httpx
from msgspec import Struct

from citewell.base.errors import BadRequest, NotFound
from citewell.models.probe import Check, probe
from citewell.models.router import Router
from citewell.plugins.manager import PluginManager
from citewell.plugins.registry import Registry
from citewell.sdk import DiscoveredModel, Model, Route
from citewell.settings.service import validate
from citewell.settings.store import CREDENTIALS


class Provider(Struct, rename="camel"):
    route: str
    namespace: str
    active: bool
    models: list[Model]
    breaker: str
    last_error: dict[str, str] | None


class Report(Struct):
    model: str
    ok: bool
    checks: list[Check]


class Routes:
    def __init__(self, plugins: PluginManager, router: Router) -> None:
        self._plugins = plugins
        self._router = router

    def providers(self) -> list[Provider]:
        registry, providers = self._plugins.current, []
        for name, route in registry.routes.items():
            breaker = self._router.breaker(route)
            error = {"code": failure.code, "message": failure.message} if (failure := breaker.last_error) else None
            providers.append(
                Provider(name, registry.plugin_of(name), bool(route.models), list(route.models), breaker.state, error)
            )
        return providers

    async def discover(self, name: str, base_url: str | None, api_key: str | None) -> list[DiscoveredModel]:
        with self._plugins.lease() as registry:
            route = _route(registry, name)
            if base_url:
                return list(await route.discover(base_url, api_key or None))
            return [DiscoveredModel(model.id, model.context_window) for model in route.models]

    async def probe(self, name: str, model_id: str | None, draft: Any = None, api_key: str | None = None) -> Report:
        with self._plugins.trial(
            self._plugins.current.snapshot.changed(self._unsaved(name, draft, api_key))
        ) as registry:
            route = _route(registry, name)
            model = next((model for model in route.models if model_id in (None, model.id, f"{name}/{model.id}")), None)
            if model is None:
                raise BadRequest(f"The route {name} has no model {model_id or 'yet'}")
            checks = await probe(route, model)
        return Report(model.id, all(check.ok for check in checks), checks)

    def _unsaved(self, name: str, draft: Any, api_key: str | None) -> dict[str, Any]:
        """The changes that a draft and a one-time key stand for."""
        registry = self._plugins.current
        namespace = registry.plugin_of(_route(registry, name).name)
        saved = registry.snapshot.values.get(namespace, {})
        if draft is None and not api_key:
            return {}
        draft = saved if draft is None else draft
        validate({namespace: draft}, registry.snapshot, self._plugins)
        if api_key:
            return {namespace: _with_key(draft, name, ONE_TIME), CREDENTIALS + ONE_TIME: api_key}
        # A stored key goes only to where it has been going.
        moved = _origins(draft) - _origins(saved)
        return {namespace: _with_key(draft, name, None) if moved else draft}


ONE_TIME = "ONE_TIME_KEY"


def _route(registry: Registry, name: str) -> Route:
    if name not in registry.routes:
        raise NotFound(f"There is no route {name}")
    return registry.routes[name]


def _with_key(value: Any, route: str, ref: str | None) -> Any:
    """Every endpoint in a section, with this credential in place of its own."""
    if isinstance(value, list):
        return [_with_key(item, route, ref) for item in value]
    if not isinstance(value, dict):
        return value
    inner = {key: _with_key(item, route, ref) for key, item in value.items()}
    return inner | {"apiKeyEnv": ref} if value.keys() & {"baseURL", "apiKeyEnv"} else inner


def _origins(value: Any) -> set[tuple[object, ...]]:
    """Each endpoint's origin, with the credential that goes there."""
    if isinstance(value, dict):
        url = httpx.URL(value.get("baseURL", ""))
        own: set[tuple[object, ...]] = {(url.scheme, url.netloc)} if url.host else set()
        return own | _origins(list(value.values()))
    return {origin for item in value for origin in _origins(item)} if isinstance(value, list) else set()
