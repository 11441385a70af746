"""Likes, dislikes and stated preferences. The recent ones guide the user's next answers."""

from datetime import timedelta
from typing import Literal

import sqlalchemy as sa

from citewell.storage.columns import now
from citewell.storage.database import Database
from citewell.storage.tables import feedback, turns

Rating = Literal["up", "down"]
LONGEST_REASON = 2_000
QUOTED = 200
REMEMBERED = timedelta(days=30)
RECENT = (
    sa.select(*feedback.c["rating", "reason", "created_at"], sa.func.substr(turns.c.question, 1, 80).label("question"))
    .outerjoin_from(feedback, turns, turns.c.id == feedback.c.turn_id)
    .where(feedback.c.user_id == sa.bindparam("user"))
    .order_by(feedback.c.serial.desc())
    .limit(5)
)


class Feedback:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def leave(self, user_id: str, generation_id: str | None, rating: Rating, reason: str | None) -> None:
        row = {
            "user_id": user_id,
            "turn_id": generation_id,
            "rating": rating,
            "reason": reason and reason[:LONGEST_REASON],
        }

        def replace(connection: sa.Connection) -> None:
            if generation_id:
                connection.execute(sa.select(turns.c.id).filter_by(id=generation_id).with_for_update()).all()
                connection.execute(feedback.delete().filter_by(turn_id=generation_id))
            connection.execute(feedback.insert(), row)

        await self._database.transact(replace)

    async def guidance(self, user_id: str) -> list[str]:
        """Oldest first."""
        lines = []
        for row in reversed(await self._database.all(RECENT, user=user_id)):
            if row.created_at > now() - REMEMBERED:
                verdict = "Liked" if row.rating == "up" else "Disliked"
                # A reason says more than the question, which belongs to another conversation.
                answer = f' the answer to "{row.question}"' if row.question else " a recent answer"
                subject = f": {row.reason[:QUOTED]}" if row.reason else answer
                lines.append(" ".join(f"{verdict}{subject}".split()))
        return lines
