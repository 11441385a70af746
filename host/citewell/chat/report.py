"""What operators learn of a finished turn: one log line, with none of its text, and its metrics."""

import structlog

from citewell.base import metrics
from citewell.chat.generation import Generation
from citewell.storage.columns import now

log = structlog.get_logger()


def report(generation: Generation) -> None:
    turn, model, waited = generation.turn, generation.turn.model or "none", None
    if generation.first_token_at:
        waited = (generation.first_token_at - turn.created_at).total_seconds()
        metrics.first_token.labels(model).observe(waited)
    metrics.turns.labels(model, turn.status).inc()
    metrics.tokens.labels(model, "input").inc(turn.usage.input_tokens)
    metrics.tokens.labels(model, "output").inc(turn.usage.output_tokens)
    log.info(
        "a turn ended",
        user=turn.user_id,
        status=turn.status,
        model=turn.model,
        error=turn.error and turn.error.code,
        tools=len(turn.tools),
        input_tokens=turn.usage.input_tokens,
        output_tokens=turn.usage.output_tokens,
        first_token_ms=waited and round(1000 * waited),
        ms=round(1000 * (now() - turn.created_at).total_seconds()),
    )
