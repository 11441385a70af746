"""Two nodes, streams and an ingestion. In turn, each part is killed and brought back."""

import argparse
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from citewell.sdk.testing import Answer, ScriptedServer
from tests.cluster.faults.checks import CHECKS, tasks_of
from tests.cluster.faults.load import FOUND, PACE, WORDS, Asker, Uploader, respond
from tests.support.opensearch import OpenSearch
from tests.support.server import MODEL, Account, Server, eventually, settings_for
from tests.support.services import MariaDb, Postgres, Redis, scaled

DATABASES = {"mariadb": MariaDb, "postgres": Postgres}
OUTAGE_SECONDS = 12
PATIENCE_SECONDS = 180
INTERRUPTED_WITHIN = 15


class Model(ScriptedServer):
    def stop(self):
        self.respond = lambda _: Answer(fault="drop")
        for connection in list(self._listener.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def start(self):
        self.respond = respond


class Rig:
    def __init__(self, stack, folder, database, streams):
        self.search = OpenSearch(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(self.search.stop)
        self.search.start()
        self.database, self.redis = stack.enter_context(database()), stack.enter_context(Redis())
        self.model = stack.enter_context(Model(respond))
        self.variables = scaled(self.database, self.redis, folder)
        sections = {
            # So wide a window is never summarised, and every charge belongs to a turn.
            "chat": {"model": MODEL, "windowMessages": 200},
            "retrieval": {"engine": "elasticsearch", "embedder": "none"},
            "retrieval-es": {"url": self.search.url},
        }
        settings = settings_for(self.model.url, **sections)
        self.nodes = [
            stack.enter_context(closing(Server(folder / name, settings, environment=self.variables))) for name in "ab"
        ]
        self.first_balance = self.nodes[0].admin.balance
        self.idle_tasks = [tasks_of(node) for node in self.nodes]
        self.ending = threading.Event()
        self.uploader = Uploader(self.nodes, self.nodes[0].new_user(), 0, self.ending)
        with ThreadPoolExecutor(8) as threads:
            self.askers = list(threads.map(self._asker, range(streams)))

    def _asker(self, number):
        user = self.nodes[number % 2].new_user()
        user.upload("note.md", f"The codeword of {user.username} is private.")
        return Asker(self.nodes, user, number % 2, self.ending)

    @property
    def turns(self):
        return [turn for asker in self.askers for turn in asker.turns]

    def count(self, query):
        return self.database.run(query, self.variables["CITEWELL_DATABASE_URL"])

    def recovery(self, since):
        """Seconds until each node had taken a question that went on to a full, cited answer."""

        def waits():
            time.sleep(0.5)
            good = [turn for turn in self.turns if turn.ended and turn.ended > since and turn.outcome == FOUND]
            # A turn that began during the outage counts from when its model began to answer.
            answering = [(turn.node, turn.ended - WORDS / PACE - since) for turn in good]
            firsts = [min((wait for at, wait in answering if at == node and wait > 0), default=0) for node in (0, 1)]
            return all(firsts) and max(firsts)

        return eventually(waits, PATIENCE_SECONDS)

    def across_nodes(self):
        """The slowest of ten resumes and ten stops, each at the node that does not run the turn."""
        here = self.nodes[0].new_user()
        tab, resumes, stops = here.tab(), [], []
        for _ in range(10):
            started = tab.start("question")
            tab.until("delta")
            other, began = Account(self.nodes[1], here.username, here.token).tab(), time.monotonic()
            other.send("resume", generationId=started["generationId"], after=-1)
            other.until("delta")
            resumes.append((resumed := time.monotonic()) - began)
            assert other.stop(started)["status"] == "stopped"
            stops.append(time.monotonic() - resumed)
            tab.until("done")
            other.close()
        tab.close()
        return max(resumes), max(stops)


def inflict(rig, name, stop, start, seconds=OUTAGE_SECONDS):
    refused, began = sum(len(asker.refusals) for asker in rig.askers), time.monotonic()
    stop()
    time.sleep(seconds)
    start()
    recovery = rig.recovery(back := time.monotonic())
    outcomes = Counter(turn.outcome for turn in rig.turns if turn.ended and turn.ended > began)
    refused = sum(len(asker.refusals) for asker in rig.askers) - refused
    print(
        f"{name}: out for {back - began:.0f} s, answering {recovery:.1f} s later; {dict(outcomes)}, {refused} refused"
    )
    return began


def run(rig):
    rig.uploader.start()
    for asker in rig.askers:
        asker.start()
        time.sleep(WORDS / PACE / len(rig.askers))
    rig.recovery(time.monotonic())
    print("across nodes: resume {:.2f} s, stop {:.2f} s at most".format(*rig.across_nodes()))
    killed = inflict(rig, "kill -9 a node", rig.nodes[0].kill, rig.nodes[0].start, INTERRUPTED_WITHIN + 5)
    slowest = max(turn.ended for turn in rig.turns if turn.ended and turn.outcome == "interrupted") - killed
    print(f"its readers were told within {slowest:.1f} s")
    for name in ("redis", "database", "search", "model"):
        inflict(rig, name, getattr(rig, name).stop, getattr(rig, name).start)
    rig.ending.set()
    deadline = time.monotonic() + PATIENCE_SECONDS
    for visitor in (rig.uploader, *rig.askers):
        visitor.join(deadline - time.monotonic())

    print(f"{len(rig.turns)} turns, {len(rig.uploader.accepted)} uploads")
    passed = slowest <= INTERRUPTED_WITHIN
    for check in CHECKS:
        violations = list(check(rig))
        print("FAILED" if violations else "ok", check.__name__.replace("_", " "), *violations[:5], sep="  ")
        passed &= not violations
    return passed


def main():
    parser = argparse.ArgumentParser("scripts/faults", description=__doc__)
    parser.add_argument("--database", choices=DATABASES, default="mariadb")
    parser.add_argument("--streams", type=int, default=100)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="citewell-faults-"))
    print(f"The nodes' logs are kept in {folder}")
    with ExitStack() as stack:
        return run(Rig(stack, folder, DATABASES[options.database], options.streams))


sys.exit(not main())
