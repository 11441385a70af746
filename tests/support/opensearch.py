"""A real search server for tests."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

START_SECONDS = 240
# One short-lived node on a small machine: the quick compiler and the simplest collector start it soonest.
JAVA_OPTIONS = "-Xms512m\n-Xmx512m\n-XX:+UseSerialGC\n-XX:TieredStopAtLevel=1\n"


@contextmanager
def opensearch():
    """Yields the URL in TEST_SEARCH_URL, or else that of an OpenSearch that lives as long as the block."""
    if url := os.environ.get("TEST_SEARCH_URL"):
        yield url
        return
    with tempfile.TemporaryDirectory(prefix="opensearch-") as folder:
        server = OpenSearch(Path(folder))
        try:
            server.start()
            yield server.url
        finally:
            server.stop()


class OpenSearch:
    """Can be stopped and started again, with the same port and data. Any user must be able to reach `home`."""

    def __init__(self, home):
        self.installed = find_installation()
        self.home = home
        self.process = None
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        # OpenSearch refuses to run as root.
        self.account = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        self._furnish()

    def start(self):
        environment = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_HOME": str(self.home),
            "OPENSEARCH_TMPDIR": str(self.home / "tmp"),
            "OPENSEARCH_JAVA_HOME": str(find_java(self.installed)),
        }
        log = self.home / "output.log"
        with log.open("wb") as output:
            command = [self.installed / "bin" / "opensearch"]
            self.process = subprocess.Popen(
                command, cwd=self.home, env=environment, stdout=output, stderr=output, **self.account
            )
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/_cluster/health?wait_for_status=yellow", trust_env=False).is_success:
                    return
            time.sleep(0.5)
        raise RuntimeError(f"OpenSearch did not start:\n{log.read_text()[-3000:]}")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _furnish(self):
        """A home of its own, so that the installation is never written to."""
        for name in ("bin", "lib", "modules", "agent", "plugins"):
            if (self.installed / name).exists():
                (self.home / name).symlink_to(self.installed / name)
        for name in ("config", "logs", "plugins", "tmp"):
            (self.home / name).mkdir(exist_ok=True)
        shipped, config = self.installed / "config", self.home / "config"
        shutil.copy(shipped / "log4j2.properties", config)
        lines = (shipped / "jvm.options").read_text().splitlines(keepends=True)
        kept = [line for line in lines if not any(word in line for word in ("GC", "gc", "-Xm"))]
        (config / "jvm.options").write_text("".join([*kept, "\n", JAVA_OPTIONS]))
        settings = [
            "discovery.type: single-node",
            "network.host: 127.0.0.1",
            f"http.port: {self.port}",
            "transport.port: 0",
            "cluster.routing.allocation.disk.threshold_enabled: false",
        ]
        if (self.home / "plugins" / "opensearch-security").exists():
            settings.append("plugins.security.disabled: true")
        (config / "opensearch.yml").write_text("\n".join(settings))
        if self.account:
            for path in (self.home, *self.home.iterdir(), *config.iterdir()):
                os.lchown(path, self.account["user"], self.account["group"])


def find_installation():
    home = os.environ.get("OPENSEARCH_HOME")
    program = shutil.which("opensearch", path=home and f"{home}/bin")
    if not program:
        pytest.skip("OpenSearch is not installed: put it on PATH, or set OPENSEARCH_HOME or TEST_SEARCH_URL")
    return Path(program).resolve().parent.parent


def find_java(installed):
    """The JDK of the official archive, of a conda environment, or of the machine."""
    homes = [os.environ.get("OPENSEARCH_JAVA_HOME"), installed / "jdk", installed.parent.parent / "lib" / "jvm"]
    if java := shutil.which("java"):
        homes.append(Path(java).resolve().parent.parent)
    return next((home for home in homes if home and Path(home, "bin", "java").exists()), installed / "jdk")
