"""Citewell's figures beside each peer's, and beside the targets."""

from dataclasses import dataclass

from bench.report import amount, number, table, verdict
from bench.rows import ROWS, SCALED_OUT_CPU
from bench.systems.citewell import Citewell

HEADER = ("work", "Citewell", "against", "its figure", "times better", "target", "met")


@dataclass(frozen=True)
class Line:
    work: str
    ours: str
    peer: str = ""
    theirs: str = ""
    ratio: float | None = None
    target_ratio: float | None = None
    target: str = ""
    met: bool | None = None


def compare(names, figures, most_streams):
    """`figures` holds each system's, by name."""
    for name in names:
        row = ROWS[name]
        if (ours := figures[Citewell.name].get(row.ours or name)) is None:
            continue
        peers = {peer: its[name] for peer, its in figures.items() if peer != Citewell.name and name in its}
        if row.at_least:
            yield from _capacity(row, ours, peers, most_streams)
        elif peers:
            yield from (_cost(row, ours, peer, theirs) for peer, theirs in peers.items())
        elif not row.ours:
            targets = "; ".join(f"{times}× {peer}" for peer, times in row.targets.items())
            yield Line(row.work, amount(ours, row.unit), target=targets)


def _cost(row, ours, peer, theirs):
    # A figure too small for the clock has no ratio.
    ratio, wanted = theirs / ours if min(ours, theirs) > 0 else None, row.targets.get(peer)
    target, met = (f"{wanted}×", ratio and ratio >= wanted) if wanted else ("", None)
    return Line(row.work, amount(ours, row.unit), peer, amount(theirs, row.unit), ratio, wanted, target, met)


def _capacity(row, ours, peers, most):
    def shown(count):
        return f"≥ {count}" if count == most else str(count)

    met = None if ours == most < row.at_least else ours >= row.at_least
    yield Line(row.work, shown(ours), target=str(row.at_least), met=met)
    for peer, theirs in peers.items():
        # Nothing is known of the ratio to a peer that held the most that was tried.
        yield Line(row.work, shown(ours), peer, shown(theirs), ours / theirs if ours and 0 < theirs < most else None)


def scaled_out(embedded, shared):
    ours, theirs = (amount(figures[Citewell.name]["cpu"], "µs") for figures in (shared, embedded))
    times = shared[Citewell.name]["cpu"] / embedded[Citewell.name]["cpu"]
    work, target = "CPU per token with Redis and an SQL server", f"at most {SCALED_OUT_CPU}× the CPU"
    return Line(
        work, f"{ours} ({number(times)}×)", "itself, embedded", theirs, target=target, met=times <= SCALED_OUT_CPU
    )


def as_table(lines):
    def cells(line, above):
        ours = ("", "") if above and above.work == line.work else (line.work, line.ours)
        ratio = f"{number(line.ratio)}×" if line.ratio else ""
        return (*ours, line.peer, line.theirs, ratio, line.target, verdict(line.met))

    return table(HEADER, map(cells, lines, [None, *lines]))
