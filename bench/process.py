"""What a server costs, with all the processes that it starts."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil


class Family:
    def __init__(self, pid):
        self.root = psutil.Process(pid)

    @classmethod
    def serving(cls, url):
        port = urlsplit(url).port
        for connection in psutil.net_connections("tcp"):
            if connection.status == psutil.CONN_LISTEN and connection.laddr.port == port and connection.pid:
                return cls(connection.pid)
        raise RuntimeError(f"No process of yours on this machine listens at {url}")

    def cpu_seconds(self):
        # The third and fourth are those of children that have ended.
        return self._total(lambda process: sum(process.cpu_times()[:4]))

    def mebibytes(self):
        return self._total(lambda process: process.memory_info().rss) / 2**20

    async def has_ended(self):
        try:
            return not self.root.is_running() or self.root.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    async def settle(self, seconds=15):
        """Waits until what was left over from earlier work is done."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            before = self.cpu_seconds()
            await asyncio.sleep(0.2)
            if self.cpu_seconds() - before < 0.025:
                return

    @asynccontextmanager
    async def metered(self):
        """Yields the block's `seconds`, `cpu` seconds and `peak` MiB, which are known once it has ended."""

        async def watch():
            while True:
                cost.peak = max(cost.peak, await asyncio.to_thread(self.mebibytes))
                await asyncio.sleep(0.1)

        await self.settle()
        cost, cpu, began = SimpleNamespace(peak=self.mebibytes()), self.cpu_seconds(), time.monotonic()
        watcher = asyncio.create_task(watch())
        try:
            yield cost
            cost.seconds = time.monotonic() - began
        finally:
            watcher.cancel()
        await self.settle()
        cost.cpu = self.cpu_seconds() - cpu

    def _total(self, read):
        total = read(self.root)
        for child in self.root.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                total += read(child)
        return total
