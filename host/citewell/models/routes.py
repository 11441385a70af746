"""What admins ask of routes: which there are, which models an address serves, and whether it works as declared."""

from typing import Any

from msgspec import Struct

from citewell.base.errors import BadRequest, NotFound
from citewell.models.probe import Check, probe
from citewell.models.router import Router
from citewell.plugins.manager import PluginManager
from citewell.plugins.registry import Registry
from citewell.sdk import DiscoveredModel, Model, Route
from citewell.settings.service import validate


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
        """`draft` is an unsaved value of the route's section."""
        saved = self._plugins.current
        changes = {} if draft is None else {saved.plugin_of(_route(saved, name).name): draft}
        validate(changes, saved.snapshot, self._plugins)
        with self._plugins.trial(saved.snapshot.changed(changes)) as registry:
            route = _route(registry, name).on_trial(saved.routes.get(name), api_key or None)
            model = next((model for model in route.models if model_id in (None, model.id, f"{name}/{model.id}")), None)
            if model is None:
                raise BadRequest(f"The route {name} has no model {model_id or 'yet'}")
            checks = await probe(route, model)
        return Report(model.id, all(check.ok for check in checks), checks)


def _route(registry: Registry, name: str) -> Route:
    if name not in registry.routes:
        raise NotFound(f"There is no route {name}")
    return registry.routes[name]
