"""What the systems have in common."""

import asyncio
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager

from bench.process import Family
from bench.web import Api, until


class System:
    """A subclass gives `new_token` and `connect`. Its clients have `ask`, `stop`, `new_chat` and `close`."""

    name = health = None
    has_library = False

    def __init__(self, http, url, pid=None, restart_command=None, environment=None):
        self.api = Api(http, url)
        self.restart_command, self.environment = restart_command, environment
        self._pid, self._family, self._tokens = pid, None, []

    @property
    def family(self):
        self._family = self._family or (Family(self._pid) if self._pid else Family.serving(self.api.url))
        return self._family

    @asynccontextmanager
    async def clients(self, count):
        """Each is another user, since a user's events go to all of their sockets."""
        while missing := max(0, count - len(self._tokens)):
            self._tokens += await asyncio.gather(*(self.new_token() for _ in range(min(missing, 2))))
        async with AsyncExitStack() as stack:
            clients = []
            for token in self._tokens[:count]:
                clients.append(client := await self.connect(self.api.as_user(token)))
                stack.push_async_callback(client.close)
            yield clients

    async def restart(self):
        """Seconds from the end of the old process until the new one answers, or None without a command."""
        if not self.restart_command:
            return None
        old = self.family
        command = await asyncio.create_subprocess_shell(self.restart_command, stdout=sys.stderr)
        await until(old.has_ended, 60)
        began = time.monotonic()
        await until(lambda: self.api.answers("GET", self.health), 300)
        seconds = time.monotonic() - began
        await command.wait()
        self._pid = self._family = None
        return seconds
