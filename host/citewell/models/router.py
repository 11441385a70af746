"""Gets a call answered: by the first model that can, with retries, at a cost that the balance covers."""

import asyncio
import random
import uuid
from contextlib import aclosing

import structlog

from citewell.accounts.balances import Balances
from citewell.base.errors import QuotaExceeded
from citewell.base.tasks import persistently, uninterrupted
from citewell.models.breaker import PASSING_FAULTS, Breaker
from citewell.models.call import Call, find_model
from citewell.models.images import RequestImages
from citewell.plugins.manager import PluginManager, describe
from citewell.plugins.registry import Registry
from citewell.sdk import Finish, Model, ModelError, ReasoningDelta, Reply, Request, RetryPolicy, Route, TextDelta, Usage
from citewell.sdk.errors import OutOfTokens

log = structlog.get_logger()
LONGEST_RETRY_AFTER = 10
SMALLEST_ALLOWANCE = 256
AFTER_OVERFLOW = 0.6


class Router:
    def __init__(self, plugins: PluginManager, balances: Balances) -> None:
        self._plugins = plugins
        self._balances = balances
        self._images = RequestImages()
        self._breakers: dict[str, tuple[object, Breaker]] = {}
        plugins.on_swap.append(self._forget_moved_routes)

    def breaker(self, route: Route) -> Breaker:
        endpoint, breaker = self._breakers.get(route.name, (None, None))
        if breaker is None or endpoint != route.endpoint:
            breaker = Breaker()
            # A call that began before a save says nothing about the new endpoint.
            if route is self._plugins.current.routes.get(route.name):
                self._breakers[route.name] = (route.endpoint, breaker)
        return breaker

    async def answer(self, call: Call, begun_with: Registry) -> None:
        """Raises the first choice's `ModelError` if none answers, or `QuotaExceeded`."""
        failures: list[ModelError] = []
        for name in call.choices:
            # The latest settings apply, unless they have taken the model away from under a running turn.
            latest = self._plugins.current
            with self._plugins.lease(latest if find_model(latest, name) else begun_with) as registry:
                try:
                    if not (found := find_model(registry, name)):
                        raise ModelError("INVALID_REQUEST", f"No active route serves the model {name}")
                    return await self._ask(call, *found, insist=call.insist_on_effort and not failures)
                except ModelError as error:
                    log.warning(
                        "a model failed", model=name, code=error.code, cause=error.message, request=error.request_id
                    )
                    if call.shown or error.code == "UNSUPPORTED_REASONING_EFFORT":
                        raise
                    failures.append(error)
        raise failures[0]

    async def _ask(self, call: Call, route: Route, model: Model, *, insist: bool) -> None:
        effort = call.effort if any(call.effort == each.id for each in model.efforts) else None
        if insist and effort != call.effort:
            raise ModelError("UNSUPPORTED_REASONING_EFFORT", f"{model.id} declares no effort {call.effort}")
        retries, overflow = 0, None
        with self.breaker(route).call():
            while True:
                try:
                    return await self._attempt(call, route, model, effort, overflow)
                except ModelError as error:
                    if call.shown:
                        raise
                    if error.code == "CONTEXT_WINDOW_EXCEEDED" and overflow is None:
                        overflow = error
                    elif (pause := _pause(route.retry_policy, retries, error)) is not None:
                        retries += 1
                        await asyncio.sleep(pause)
                    else:
                        raise

    async def _attempt(
        self, call: Call, route: Route, model: Model, effort: str | None, overflow: ModelError | None
    ) -> None:
        window = min(model.context_window, (overflow and overflow.context_window) or model.context_window)
        longest = min(model.max_tokens, call.max_tokens or model.max_tokens)
        budget = window - min(longest, window // 4)
        if overflow:
            # The estimate was too kind, or the window smaller than declared.
            budget = int(AFTER_OVERFLOW * (budget if overflow.context_window else min(budget, call.input_tokens)))
        fitted = call.prompt.fit(budget)
        messages, omitted = await self._images.prepare(fitted.messages, model, route.max_request_image_bytes)
        wanted = min(longest, max(window - fitted.tokens, SMALLEST_ALLOWANCE))

        call.reply, call.asked, call.input_tokens = Reply(), f"{route.name}/{model.id}", fitted.tokens
        reservation, used = str(uuid.uuid4()), Usage()
        try:
            allowed = await self._reserve(reservation, call.user_id, fitted.tokens, wanted)
            max_tokens = None if overflow and allowed == wanted else allowed
            call.reservation, call.given, call.images_omitted = reservation, fitted.given, omitted
            try:
                await _stream(call, route, Request(model.id, messages, call.prompt.tools, effort, max_tokens))
            except ModelError as error:
                used = call.used() if call.reply.blocks or call.reply.usage else used
                if isinstance(error, OutOfTokens) and allowed < wanted:
                    raise QuotaExceeded("The token balance ran out while the model was thinking") from None
                raise
            except BaseException:
                used = call.used()
                raise
            used = call.used()
        finally:
            call.reservation = None
            call.usage += used
            total = used.input_tokens + used.output_tokens
            await uninterrupted(persistently(lambda: self._balances.settle(reservation, call.user_id, total)))

    async def _reserve(self, reservation: str, user_id: str, input_tokens: int, output_tokens: int) -> int:
        while True:
            try:
                return await self._balances.reserve(reservation, user_id, input_tokens, output_tokens)
            except ConnectionError:
                # Waits for the database, and frees what a commit that only seemed to fail has held.
                await persistently(lambda: self._balances.settle(reservation, user_id, 0))

    def _forget_moved_routes(self) -> None:
        routes = self._plugins.current.routes
        self._breakers = {
            name: held for name, held in self._breakers.items() if name in routes and routes[name].endpoint == held[0]
        }


async def _stream(call: Call, route: Route, request: Request) -> None:
    reply, show = call.reply, call.show
    try:
        async with aclosing(route.stream(request)) as events:
            async for event in events:
                reply.add(event)
                if show and isinstance(event, TextDelta | ReasoningDelta) and event.text:
                    call.shown = True
                    show("text" if isinstance(event, TextDelta) else "reasoning", event.text)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError("PROVIDER_ERROR", f"The route {route.name} broke: {describe(error)}") from error
    if reply.finish is None:
        raise ModelError("STREAM_CLOSED", "The stream ended without a finish")
    if isinstance(reply.finish.error, OutOfTokens) and call.max_tokens:
        # The caller's own limit is no fault of the route, and must not trip everyone's breaker.
        reply.finish = Finish("max-tokens")
    if reply.finish.reason == "error":
        raise reply.finish.error or ModelError("PROVIDER_ERROR", "The model reported an error")


def _pause(policy: RetryPolicy, retries: int, error: ModelError) -> float | None:
    """How long to wait before another try, or None to give up."""
    if error.code not in PASSING_FAULTS or retries >= policy.max_retries:
        return None
    if error.retry_after is not None:
        return error.retry_after if error.retry_after <= LONGEST_RETRY_AFTER else None
    return float(min(policy.initial_delay_ms * 2**retries, policy.max_delay_ms) * random.uniform(0.8, 1.2) / 1000)
