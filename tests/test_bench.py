"""The benchmark still drives the server, and reports what it measured. No time is asserted."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from bench.chart import chart
from bench.comparison import compare
from bench.rows import ROWS


def test_a_quick_run_gives_every_figure(tmp_path):
    (environment := tmp_path / "environment").mkdir()
    (environment / "package").write_bytes(bytes(2**20))
    options = "--quick", "--embedder", "mock", "--mock-port", "0", "--environment", environment, "--out", tmp_path
    root = Path(__file__).parent.parent
    run = subprocess.run([sys.executable, "-m", "bench", *options], cwd=root, capture_output=True, encoding="utf-8")

    assert run.returncode == 0, run.stderr
    figures = json.loads((tmp_path / "comparison.json").read_bytes())["figures"]["Citewell"]
    own_rows = {name: row for name, row in ROWS.items() if not row.ours}
    assert figures.keys() == own_rows.keys()
    assert figures["size"] == 1
    assert all(f"| {row.work} |" in run.stdout for row in own_rows.values())


def test_ratios_are_held_against_their_targets():
    figures = {"Citewell": {"cpu": 50, "restart": 4}, "Open WebUI": {"cpu": 500, "restart": 12}}
    lines = list(compare(["cpu", "restart"], figures, most_streams=500))

    assert [(line.ratio, line.met) for line in lines] == [(10, True), (3, False)]
    bars = ElementTree.fromstring(chart(lines)).findall("{*}rect")[1:]
    assert [bar.get("class") for bar in bars] == ["met", "missed"]
    assert float(bars[0].get("width")) > float(bars[1].get("width"))
