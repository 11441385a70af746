"""One running turn: what it was asked, and what its model calls have written."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from citewell.base.text import storable
from citewell.chat.events import EventLog
from citewell.chat.phrases import phrase
from citewell.chat.sources import Sources
from citewell.chat.turn import Notice, Status, TokenUse, Turn
from citewell.models.call import Call, Channel
from citewell.models.prompt import Prompt
from citewell.plugins.registry import Registry
from citewell.sdk import Usage
from citewell.storage.columns import now

BETWEEN_ROUNDS = "\n\n"


@dataclass(eq=False)
class Generation:
    turn: Turn
    log: EventLog
    registry: Registry
    prompt: Prompt
    choices: Sequence[str]
    effort: str | None
    max_tokens: int | None = None
    sources: Sources = field(default_factory=Sources)
    calls: list[Call] = field(default_factory=list)
    """Every call that it pays for: its rounds, and those that tools made."""
    work: asyncio.Task[None] | None = None
    first_token_at: datetime | None = None
    by_keyword_alone: bool = False
    halted_as: Status | None = None
    _written: dict[Channel, Call] = field(default_factory=dict)

    def next_round(self) -> Call:
        call = Call(self.turn.user_id, self.prompt, self.choices, self.effort, insist_on_effort=not self.calls)
        call.max_tokens = self.max_tokens

        def show(channel: Channel, text: str) -> None:
            if (writer := self._written.get(channel)) is not call:
                self._written[channel] = call
                self.first_token_at = self.first_token_at or now()
                text = BETWEEN_ROUNDS + text if writer else text
            self.log.delta(channel, text)

        call.show = show
        self.calls.append(call)
        return call

    def notify(self, code: str) -> None:
        if (notice := Notice(code, phrase(code, self.turn.question))) not in self.turn.notices:
            self.turn.notices.append(notice)

    def halt(self, status: Status) -> None:
        if self.work and not self.halted_as:
            self.halted_as = status
            self.work.cancel()

    def snapshot(self) -> Turn:
        """The turn, brought up to the last event."""
        self.log.flush()
        if not self.calls:
            return self.turn
        turn, rounds = self.turn, [call for call in self.calls if call.show]
        shown = [call.reply.message for call in rounds if call.shown]
        turn.answer = storable(BETWEEN_ROUNDS.join(message.text for message in shown if message.text))
        turn.reasoning = storable(BETWEEN_ROUNDS.join(message.reasoning for message in shown if message.reasoning))
        turn.model = next((call.model for call in reversed(rounds) if call.model), None)
        turn.citations = self.sources.citations({number for call in self.calls for number in call.given})
        usage = sum((call.usage + call.used() if call.reservation else call.usage for call in self.calls), Usage())
        turn.usage = TokenUse(usage.input_tokens, usage.output_tokens, usage.estimated)
        return turn
