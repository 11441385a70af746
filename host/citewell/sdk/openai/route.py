"""The route that every dialect extends."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Collection, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from citewell.sdk.errors import ModelError
from citewell.sdk.host import Credential, Host
from citewell.sdk.llm import DiscoveredModel, Effort, Event, Message, Model, Request, Route
from citewell.sdk.openai.discovery import discover_models
from citewell.sdk.openai.endpoint import Endpoint, network_errors, read_at_most
from citewell.sdk.openai.errors import MAX_ERROR_BYTES, Complaint
from citewell.sdk.openai.serialize import Json, serialize_messages, serialize_tool
from citewell.sdk.openai.settings import EffortSettings, ModelSettings, ReasoningSettings, RouteSettings
from citewell.sdk.openai.translate import GOOD_ENDINGS, Translator
from citewell.sdk.openai.watchdog import Watchdog

if TYPE_CHECKING:
    import httpx

M = TypeVar("M", bound=ModelSettings)

LINGER_SECONDS = 0.05


class OpenAIRoute(Route, Generic[M]):
    """`M` is the type of the models in its settings."""

    endpoint: Endpoint
    endings: Collection[str] = GOOD_ENDINGS
    """The finish reasons that are not failures."""

    def __init__(self, name: str, settings: RouteSettings, host: Host) -> None:
        self.name = name
        self.endpoint = Endpoint(host, settings.base_url, host.credential(settings.api_key_env))
        self.retry_policy = settings.retry_policy
        self.max_request_image_bytes = settings.max_request_image_bytes
        self.models = [self._describe(cast(M, model), settings) for model in settings.models]
        self._catalogue = {model.id: cast(M, model) for model in settings.models}
        self._idle_seconds = settings.stream_idle_timeout_ms / 1000

    def reasoning(self, model: M) -> ReasoningSettings:
        """The efforts that a model offers."""
        return model.reasoning or ReasoningSettings()

    def options(self, model: M, effort: EffortSettings | None) -> Json:
        """The dialect's own fields of a request. None is left out, and what the request sets itself wins."""
        return {}

    def replay(self, message: Message, model: M, effort: EffortSettings | None) -> Json:
        """The fields that hand an assistant turn's reasoning back."""
        return {}

    def second_try(self, request: Request, refusal: ModelError) -> Request | None:
        """What to ask instead, once, after an HTTP error."""
        return None

    def body(self, request: Request) -> Json:
        model = self._catalogue.get(request.model)
        if model is None:
            raise ModelError("INVALID_REQUEST", f"The route {self.name} has no model {request.model}")
        if not model.multimodal and any(message.images for message in request.messages):
            raise ModelError("UNSUPPORTED_CONTENT", f"{model.id} is not declared multimodal, so it takes no images")
        effort = self._effort(model, request.effort)
        optional = {
            "tools": [serialize_tool(tool) for tool in request.tools] or None,
            "reasoning_effort": effort.wire if effort else None,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "stop": list(request.stop) or None,
        }
        fields = (*self.options(model, effort).items(), *optional.items())
        return {
            "model": model.id,
            "messages": serialize_messages(request.messages, lambda message: self.replay(message, model, effort)),
            "stream": True,
            "stream_options": {"include_usage": True},
            **{name: value for name, value in fields if value is not None},
        }

    async def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        # Every token passes through here, so the whole exchange is one generator.
        endpoint, seconds = self.endpoint, self._idle_seconds
        with endpoint.failures(seconds):
            response = await self._open(request)
            try:
                translator = Translator(request, self.advice, self.endings, endpoint.key())
                events, chunks = translator.events, _chunks(response)
                with Watchdog(seconds, response.aclose) as watchdog:
                    await self._require_stream(response)
                    async for chunk in chunks:
                        translator.feed(chunk)
                        if translator.finished:
                            break
                        watchdog.waiting_since = inf
                        for event in events:
                            yield event
                        events.clear()
                        watchdog.waiting_since = monotonic()
                    else:
                        translator.end_of_body()
                await _linger(chunks)
            finally:
                await response.aclose()
        for event in events:
            yield event
        if translator.failure:
            raise translator.failure

    def on_trial(self, saved: Route | None, api_key: str | None) -> Route:
        if not api_key and isinstance(saved, OpenAIRoute) and saved.endpoint.origin == self.endpoint.origin:
            return self
        trial = copy(self)
        trial.endpoint = replace(self.endpoint, credential=Credential(value=api_key))
        return trial

    async def discover(self, base_url: str, api_key: str | None) -> Sequence[DiscoveredModel]:
        draft = Endpoint(self.endpoint.host, base_url, Credential(value=api_key))
        if not api_key and draft.origin == self.endpoint.origin:
            draft = Endpoint(draft.host, base_url, Credential(value=self.endpoint.credential.value))
        return await discover_models(draft)

    async def _open(self, request: Request) -> "httpx.Response":
        def post(request: Request) -> Awaitable["httpx.Response"]:
            return self.endpoint.open("/chat/completions", self.body(request), "text/event-stream", self._idle_seconds)

        try:
            return await post(request)
        except ModelError as refusal:
            if not (refusal.status and (amended := self.second_try(request, refusal))):
                raise
        return await post(amended)

    async def _require_stream(self, response: "httpx.Response") -> None:
        if response.headers.get("content-type", "").startswith(("application/json", "text/html")):
            said = Complaint.read(await read_at_most(response, MAX_ERROR_BYTES), self.endpoint.key()).text[:200]
            raise ModelError("MALFORMED_RESPONSE", f"The reply is not an event stream; check baseURL. It began: {said}")

    def _effort(self, model: M, asked: str | None) -> EffortSettings | None:
        reasoning = self.reasoning(model)
        efforts = {effort.id: effort for effort in reasoning.efforts}
        chosen = asked or reasoning.default_effort
        if chosen and chosen not in efforts:
            offered = ", ".join(efforts) or "none"
            raise ModelError("UNSUPPORTED_REASONING_EFFORT", f"{model.id} has no effort {chosen}; it has {offered}")
        return efforts[chosen] if chosen else None

    def _describe(self, model: M, route: RouteSettings) -> Model:
        reasoning = self.reasoning(model)
        return Model(
            id=model.id,
            name=model.name,
            description=model.description,
            context_window=model.context_window or route.default_context_window,
            max_tokens=model.max_tokens or route.max_tokens,
            multimodal=model.multimodal,
            image_max_pixels=model.image_max_pixels,
            image_max_bytes=model.image_max_bytes,
            efforts=tuple(Effort(effort.id, effort.name) for effort in reasoning.efforts),
            default_effort=reasoning.default_effort,
        )


def _chunks(response: "httpx.Response") -> AsyncIterator[bytes]:
    """The raw stream spares each token two of httpx's generators, unless a proxy compressed it unasked."""
    if "content-encoding" in response.headers:
        return response.aiter_bytes()
    return aiter(cast(AsyncIterable[bytes], response.stream))


async def _linger(chunks: AsyncIterator[bytes]) -> None:
    """The body ends just after its last event. Reading that far lets the next call reuse the connection."""
    with suppress(*network_errors()):
        async with asyncio.timeout(LINGER_SECONDS):
            await anext(chunks, None)
