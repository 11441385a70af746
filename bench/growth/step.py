"""One figure at two sizes."""

from dataclasses import dataclass

from bench.report import amount, number, table, verdict

FLAT = 1.5
"""How far a figure may rise and still count as flat, on a machine that has other things to do."""
HEADER = ("work", "from", "figure", "to", "figure", "growth", "at most", "met")


@dataclass(frozen=True)
class Step:
    work: str
    unit: str
    sizes: tuple[str, str]
    figures: tuple[float, float]
    limit: float | None = None

    def cells(self):
        (small, large), (before, after) = self.sizes, self.figures
        growth = after / before if before else None
        return (
            *(self.work, small, amount(before, self.unit), large, amount(after, self.unit)),
            f"{number(growth)}×" if growth else "",
            f"{self.limit:g}×" if self.limit else "",
            verdict(growth <= self.limit if growth and self.limit else None),
        )


def counted(noun, *sizes):
    return tuple(f"{size:,} {noun}" for size in sizes)


def as_table(steps):
    return table(HEADER, (step.cells() for step in steps))
