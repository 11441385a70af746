"""How often people may ask."""

import math
from typing import Annotated

from msgspec import Meta

from citewell.base.errors import RateLimited
from citewell.plugins.registry import HostSection
from citewell.sdk import about
from citewell.storage.live import LiveState

MINUTE = 60
DAY = 86_400
Count = Annotated[int, Meta(ge=0, lt=2**53)]


class LimitSettings(HostSection):
    """null switches a limit off."""

    namespace = "limits"
    ip_requests_per_minute: Annotated[
        Count | None, about("Questions and sign-ins a minute from one address", "每个 IP 每分钟的提问和登录次数")
    ] = 600
    messages_per_minute: Annotated[Count | None, about("Questions a minute for one user", "每位用户每分钟的提问数")] = (
        30
    )
    messages_per_day: Annotated[
        Count | None, about("Questions in 24 hours for one user", "每位用户 24 小时内的提问数")
    ] = 1000
    initial_token_balance: Annotated[
        Count | None, about("Tokens granted to a new account", "新账号的初始 token 余额")
    ] = 10_000_000


async def spend(live: LiveState, key: str, limit: int | None, seconds: int, refusal: str) -> None:
    """Counts one use against a limit."""
    if limit is not None:
        count, resets_in = await live.count(f"limit:{key}", seconds, limit)
        if count > limit:
            raise RateLimited(refusal, max(1, math.ceil(resets_in)))
