"""Token balances. A model call reserves what it might use, and is then charged once for what it did."""

from collections.abc import Mapping

import sqlalchemy as sa

from citewell.base.errors import QuotaExceeded
from citewell.storage.database import Database
from citewell.storage.nodes import Node, is_gone
from citewell.storage.tables import reservations, users

SHORTEST_ANSWER = 16
_user: sa.BindParameter[str] = sa.bindparam("user")
BALANCE = sa.select(users.c.token_balance).where(users.c.id == _user)
HELD = sa.select(sa.func.coalesce(sa.func.sum(reservations.c.held), 0)).where(reservations.c.user_id == _user)
AVAILABLE = sa.select(users.c.token_balance - HELD.scalar_subquery()).where(users.c.id == _user)
RELEASE = reservations.delete().where(reservations.c.id == sa.bindparam("reservation"))
CHARGE = users.update().where(users.c.id == _user).values(token_balance=users.c.token_balance - sa.bindparam("used"))
NOTE = reservations.update().where(reservations.c.id == sa.bindparam("reservation"))


class Balances:
    def __init__(self, database: Database, node: Node) -> None:
        self._database = database
        self._node = node

    async def covers(self, user_id: str, input_tokens: int) -> bool:
        row = await self._database.first(AVAILABLE, user=user_id)
        return row is not None and (row[0] is None or row[0] >= input_tokens + SHORTEST_ANSWER)

    async def reserve(self, reservation: str, user_id: str, input_tokens: int, output_tokens: int) -> int:
        """Holds the input and as much of the output as the balance allows. Returns that allowance."""
        async with self._database.transaction() as connection:
            # The lock comes first, in a statement of its own, so that the sum sees whoever held it before.
            balance = await connection.scalar(BALANCE.with_for_update(), {"user": user_id})
            if balance is not None:
                left = balance - int(await connection.scalar(HELD, {"user": user_id}) or 0) - input_tokens
                if left < SHORTEST_ANSWER:
                    raise QuotaExceeded("The token balance is used up")
                output_tokens = min(output_tokens, left)
            row = {"id": reservation, "user_id": user_id, "node": self._node.id, "used": input_tokens}
            await connection.execute(reservations.insert(), {**row, "held": input_tokens + output_tokens})
        return output_tokens

    async def note(self, used: Mapping[str, int]) -> None:
        """Records use so far, by reservation: it is what gets charged if this process dies."""
        if used:
            await self._database.execute(NOTE, [{"reservation": key, "used": value} for key, value in used.items()])

    async def settle(self, reservation: str, user_id: str, used: int) -> None:
        async with self._database.transaction() as connection:
            if (await connection.execute(RELEASE, {"reservation": reservation})).rowcount:
                await connection.execute(CHARGE, {"user": user_id, "used": used})

    async def settle_orphans(self) -> None:
        for row in await self._database.all(sa.select(reservations).where(is_gone(reservations.c.node))):
            await self.settle(row.id, row.user_id, row.used)
