"""Real Redis, MariaDB, PostgreSQL and S3 servers. Each can be killed and started again, on the same port and data."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
import redis

from citewell.storage.database import database_url
from citewell.storage.servers import server_engine
from tests.support.server import eventually, free_port

# Debian keeps database servers off an ordinary user's PATH.
DEBIAN_FOLDERS = ["/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)]


def program(name):
    if not (found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *DEBIAN_FOLDERS]))):
        pytest.skip(f"{name} is not installed, or not on PATH")
    return found


class Service:
    """As a context manager, it runs for the length of the block."""

    ending = signal.SIGKILL
    account = None

    def __init__(self):
        self.port, self.process = free_port(), None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="citewell-service-"))
        try:
            self.furnish()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def furnish(self):
        """What has to be done before the first start."""

    def start(self):
        with (self.folder / "output.log").open("a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.account)
        eventually(self._is_up, 120)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.ending)
            self.process.wait()

    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "output.log").read_text()[-3000:]
        with suppress(OSError, redis.RedisError, httpx.HTTPError):
            self.probe()
            return True
        return False


class Redis(Service):
    """It keeps nothing on disk, so it comes back empty."""

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def client(self):
        return redis.Redis("127.0.0.1", self.port, protocol=2, retry=None)

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        with self.client() as client:
            client.ping()


class SqlServer(Service):
    def probe(self):
        self.run("SELECT 1")

    def new_database(self):
        """The URL of an empty one."""
        self.run(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        return self.url(name)

    def run(self, statement, url=None):
        """The first value of its result, if it has one."""

        async def execute():
            engine = server_engine(
                database_url(url or self.url(self.first_database), None), isolation_level="AUTOCOMMIT"
            )
            try:
                async with engine.connect() as connection:
                    result = await connection.exec_driver_sql(statement)
                    return result.scalar() if result.returns_rows else None
            finally:
                await engine.dispose()

        return on_a_loop_of_its_own(execute())


class MariaDb(SqlServer):
    first_database = "mysql"

    def _options(self):
        # Latin-1 by default, as on many real servers: the schema must not depend on it.
        user = ["--user=root"] if os.geteuid() == 0 else []
        place = [f"--datadir={self.folder / 'data'}", f"--tmpdir={self.folder}", "--innodb-log-file-size=16M"]
        return ["--no-defaults", *user, *place, "--character-set-server=latin1"]

    def furnish(self):
        command = [program("mariadb-install-db"), *self._options(), "--auth-root-authentication-method=normal"]
        subprocess.run([*command, "--skip-test-db"], check=True, capture_output=True)

    def command(self):
        address = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder / 'socket'}"]
        return [program("mariadbd"), *self._options(), *address]

    def url(self, database):
        return f"mysql://root@127.0.0.1:{self.port}/{database}"


class Postgres(SqlServer):
    first_database = "postgres"
    # Its "immediate shutdown": a crash, which also ends its other processes.
    ending = signal.SIGQUIT
    # It refuses to run as root.
    account = "nobody" if os.geteuid() == 0 else None

    def furnish(self):
        if self.account:
            shutil.chown(self.folder, self.account)
        command = [program("initdb"), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, cwd=self.folder, user=self.account, check=True, capture_output=True)

    def command(self):
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", str(self.folder)]

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"


class S3(Service):
    """SeaweedFS."""

    def command(self):
        ports = {f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer") for kind in ("", ".grpc")}
        options = ports | {"s3.port": self.port, "s3.port.grpc": free_port(), "s3.port.iceberg": 0, "dir": self.folder}
        options |= {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "volume.max": 100, "master.volumeSizeLimitMB": 64}
        options |= {"master.telemetry": "false", "s3.config": "keys.json", "master.raftHashicorp": "true"}
        return [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]

    def furnish(self):
        (self.folder / "keys.json").write_text(
            '{"identities": [{"name": "anonymous", "actions": ["Admin"]}, {"name": "test", "actions": ["Admin"], '
            '"credentials": [{"accessKey": "test", "secretKey": "a test secret"}]}]}'
        )

    def probe(self):
        bucket = f"{self.variables['AWS_ENDPOINT_URL']}/citewell"
        httpx.put(bucket, trust_env=False, verify=False)
        httpx.put(f"{bucket}/probe", content=b"probe", trust_env=False, verify=False).raise_for_status()

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "a test secret",
        }

    def new_prefix(self):
        return f"s3://citewell/{uuid.uuid4().hex}"


def on_a_loop_of_its_own(work):
    """Also from an async test."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


def scaled(database, redis_server, folder):
    """The variables that all nodes of a new deployment share."""
    return {
        "CITEWELL_DATABASE_URL": database.new_database(),
        "CITEWELL_REDIS_URL": redis_server.url,
        "CITEWELL_FILES_URL": (folder / "shared-files").as_uri(),
        "CITEWELL_SECRET_KEY": "a master key that every node of the test shares",
    }


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDb() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with S3() as server:
        yield server
