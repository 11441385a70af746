"""How much is asked, by day, model and user."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from citewell.storage.columns import now
from citewell.storage.database import Database
from citewell.storage.tables import turns, users

TOP = 20


async def usage_report(database: Database, days: int) -> dict[str, list[dict[str, Any]]]:
    first_day = (now() - timedelta(days=days - 1)).replace(hour=0, minute=0, second=0, microsecond=0)
    sums = sa.func.count(), sa.func.sum(turns.c.input_tokens), sa.func.sum(turns.c.output_tokens)
    recent = sa.select(*sums).select_from(turns).where(turns.c.created_at >= first_day)
    busiest = recent.order_by((sums[1] + sums[2]).desc()).limit(TOP)
    day = sa.func.date(turns.c.created_at)

    async def grouped(query: Any, label: str, key: Any) -> list[dict[str, Any]]:
        return [
            {label: str(name), "turns": count, "inputTokens": int(read), "outputTokens": int(written)}
            for count, read, written, name in await database.all(query.add_columns(key).group_by(key))
        ]

    return {
        "days": await grouped(recent.order_by(day), "day", day),
        "models": await grouped(busiest.where(turns.c.model.is_not(None)), "name", turns.c.model),
        "users": await grouped(busiest.join(users, users.c.id == turns.c.user_id), "name", users.c.username),
    }
