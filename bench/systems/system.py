"""What the systems have in common."""

import asyncio
import sys
import time
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

import psutil

from bench.process import Family
from bench.web import Api, until


class System:
    """A subclass gives `new_token` and `connect`. Its clients have `ask`, `stop`, `new_chat` and `aclose`."""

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
                client = await self.connect(self.api.as_user(token))
                clients.append(await stack.enter_async_context(aclosing(client)))
            yield clients

    async def restart(self):
        """Seconds from the birth of the new process until it answers, or None without a command."""
        if not self.restart_command:
            return None
        old, began = self.family, time.monotonic()
        command = await asyncio.create_subprocess_shell(self.restart_command, stdout=sys.stderr)
        # Birth times are exact only relative to one another.
        origin = psutil.Process(command.pid).create_time()
        await until(old.has_ended, 60)
        await until(lambda: self.api.answers("GET", self.health), 300)
        seconds = time.monotonic() - began
        await command.wait()
        self._pid = self._family = None
        return seconds - (self.family.root.create_time() - origin)
