"""Figures as a Markdown table, and where they are written."""

import json
import os
import platform
import re
import time
from pathlib import Path

import psutil

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"


def number(value):
    return f"{value:,.0f}" if abs(value) >= 99.5 else f"{value:.3g}" if abs(value) >= 10 else f"{value:.2g}"


def amount(value, unit):
    return f"{number(value)} {unit}".strip()


def verdict(met):
    return {True: "yes", False: "**no**", None: ""}[met]


def table(header, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return (
        f"{os.cpu_count()} cores of {named[1] if named else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, Python {platform.python_version()}"
    )


def add_common_options(parser, names):
    parser.add_argument("--only", nargs="+", action="extend", choices=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--embedder", choices=("local", "mock"), default="local", help="mock needs no download")
    parser.add_argument("--quick", action="store_true", help="a tiny scale, which only shows that the bench works")
    parser.add_argument("--out", type=Path, default=Path("bench-results"), help="default: %(default)s")
    parser.add_argument("--docs", action="store_true", help="also write the results into docs/performance.md")


def publish(name, options, text, data, chart=None):
    """Prints the table and saves it. In the docs it replaces what stands between the two marks of this name."""
    unusual = "at the quick scale " * options.quick + "with the mock's vectors " * (options.embedder == "mock")
    text += f"\n\nMeasured {unusual}on {time.strftime('%F')}: {machine()}."
    print(text)
    options.out.mkdir(parents=True, exist_ok=True)
    files = {"md": f"{text}\n", "json": json.dumps({"machine": machine(), **data}, indent=2), "svg": chart}
    for suffix, content in files.items():
        if content:
            (options.out / f"{name}.{suffix}").write_text(content, "utf-8")
    if options.docs:
        if chart:
            PAGE.with_suffix(".svg").write_text(chart, "utf-8")
            text = f"![How many times better Citewell is, row by row]({PAGE.stem}.svg)\n\n{text}"
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, _, rest = PAGE.read_text("utf-8").partition(opening)
        PAGE.write_text(f"{before}{opening}\n\n{text}\n\n{closing}{rest.partition(closing)[2]}", "utf-8")
