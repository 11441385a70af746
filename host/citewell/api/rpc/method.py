"""Makes a typed function an RPC method with named, checked parameters."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from citewell.api.services import Services
from citewell.base.errors import BadRequest
from citewell.sdk import InvalidSetting
from citewell.sdk.tools import parameters_of
from citewell.settings.sections import parse


@dataclass(frozen=True)
class Caller:
    services: Services
    name: str


class BadParameter(BadRequest):
    def __init__(self, cause: InvalidSetting) -> None:
        super().__init__(f"{cause.path or 'params'}: {cause.message}")
        self.path = cause.path


class Methods(dict[str, Callable[[Caller, Any], Awaitable[Any]]]):
    def named(self, name: str) -> Callable[[Callable[..., Awaitable[Any]]], None]:
        def register(function: Callable[..., Awaitable[Any]]) -> None:
            parameters = parameters_of(function, without="caller")

            async def call(caller: Caller, params: Any) -> Any:
                try:
                    values = msgspec.structs.asdict(parse(params, parameters))
                except InvalidSetting as error:
                    raise BadParameter(error) from None
                result = await function(caller, **values)
                return {} if result is None else result

            self[name] = call

        return register
