"""Token balances. A model call reserves what it might use, and is then charged once for what it did."""

from collections.abc import Mapping

import sqlalchemy as sa

from citewell.base.errors import QuotaExceeded
from citewell.storage.database import Database
from citewell.storage.nodes import Node, is_gone
from citewell.storage.tables import reservations, users

SHORTEST_ANSWER = 16
_user: sa.BindParameter[str] = sa.bindparam("user")
LOCKED_BALANCE = sa.select(users.c.token_balance).where(users.c.id == _user).with_for_update()
HELD = sa.select(sa.func.coalesce(sa.func.sum(reservations.c.held), 0)).where(reservations.c.user_id == _user)
AVAILABLE = sa.select(users.c.token_balance - HELD.scalar_subquery()).where(users.c.id == _user)
HOLD = reservations.insert()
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

        def hold(connection: sa.Connection) -> int:
            allowed = output_tokens
            # The lock comes first, in a statement of its own, so that the sum sees whoever held it before.
            if (balance := connection.scalar(LOCKED_BALANCE, {"user": user_id})) is not None:
                left = balance - int(connection.scalar(HELD, {"user": user_id}) or 0) - input_tokens
                if left < SHORTEST_ANSWER:
                    raise QuotaExceeded("The token balance is used up")
                allowed = min(allowed, left)
            row = {"id": reservation, "user_id": user_id, "node": self._node.id, "used": input_tokens}
            connection.execute(HOLD, {**row, "held": input_tokens + allowed})
            return allowed

        return await self._database.transact(hold)

    async def note(self, used: Mapping[str, int]) -> None:
        """Records use so far, by reservation: it is what gets charged if this process dies."""
        if used:
            await self._database.execute(NOTE, [{"reservation": key, "used": value} for key, value in used.items()])

    async def settle(self, reservation: str, user_id: str, used: int) -> None:
        def charge(connection: sa.Connection) -> None:
            if connection.execute(RELEASE, {"reservation": reservation}).rowcount:
                connection.execute(CHARGE, {"user": user_id, "used": used})

        await self._database.transact(charge)

    async def settle_orphans(self) -> None:
        for row in await self._database.all(sa.select(reservations).where(is_gone(reservations.c.node))):
            await self.settle(row.id, row.user_id, row.used)
