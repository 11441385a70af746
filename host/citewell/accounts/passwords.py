"""Argon2id, off the event loop."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from citewell.base.errors import BadRequest

SHORTEST, LONGEST = 8, 1024
# OWASP's parameters. Threads of their own, so that a flood of sign-ins can neither starve search nor fill the memory.
_hasher = PasswordHasher(time_cost=2, memory_cost=19_456, parallelism=1)
_threads = ThreadPoolExecutor(2, "passwords")


async def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise BadRequest(f"A password needs {SHORTEST} to {LONGEST} characters")
    return await asyncio.wrap_future(_threads.submit(_hasher.hash, password))


async def password_matches(password: str, hashed: str | None) -> bool:
    """Takes as long where there is no hash, so that timing does not tell which names exist."""
    if hashed is None:
        await asyncio.wrap_future(_threads.submit(_hasher.hash, password))
        return False
    try:
        return await asyncio.wrap_future(_threads.submit(_hasher.verify, hashed, password))
    except VerifyMismatchError:
        return False
