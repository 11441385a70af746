"""Measures Citewell, and any running peer that is named, and prints the ratios. See docs/performance.md."""

import argparse
import asyncio
import dataclasses
import json
import os
import sys
import traceback
from pathlib import Path

import uvloop

from bench.chart import chart
from bench.comparison import as_table, compare, scaled_out
from bench.report import add_common_options, number, publish
from bench.rig import QUICK, Scale, note, rigged
from bench.rows import ORDER, ROWS
from bench.systems.citewell import Citewell
from bench.systems.open_webui import OpenWebUI, PassThrough
from bench.systems.relays import LiteLLM

PEERS = {"open-webui": (OpenWebUI, "OPEN_WEBUI_PASSWORD"), "litellm": (LiteLLM, "LITELLM_MASTER_KEY")}
MEASURE_SECONDS = 600


def folder(text):
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def read_options():
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add_common_options(parser, ROWS)
    option = parser.add_argument
    option("--mock-port", type=int, default=19100, help="where the peers expect the model; default: %(default)s")
    option("--most-streams", type=int, metavar="N", help=f"default: {Scale.most_streams}")
    option("--environment", type=folder, help="a virtual environment that holds Citewell alone, for its size")
    option("--scaled-out", type=Path, metavar="JSON", help="the results of a run with Redis and an SQL server")
    for peer, (system, secret) in PEERS.items():
        option = parser.add_argument_group(system.name, f"Needs {secret} in the environment.").add_argument
        option(f"--{peer}", metavar="URL")
        option(f"--{peer}-pid", type=int, metavar="PID", help="default: the process that listens at the URL")
        option(f"--{peer}-restart", metavar="COMMAND", help="stops it, starts it in the background, and returns")
        option(f"--{peer}-environment", type=folder, metavar="FOLDER", help="its virtual environment")
    options = parser.parse_args()
    for peer, (_, secret) in PEERS.items():
        if peer_options(options, peer)[0] and not os.environ.get(secret):
            parser.error(f"--{peer} needs {secret} in the environment")
    return options


def peer_options(options, peer):
    return [getattr(options, peer.replace("-", "_") + part) for part in ("", "_pid", "_restart", "_environment")]


async def peers(options, http):
    for peer, (kind, secret) in PEERS.items():
        if (given := peer_options(options, peer))[0]:
            system = kind(http, *given)
            await system.sign_in(os.environ[secret])
            yield system
            if kind is OpenWebUI:
                yield PassThrough(system)


async def measure_all(measures, systems, rig):
    """Measure by measure, so that the figures of a row are taken close together. One failure loses no other figure."""
    figures, failures = {system.name: {} for system in systems}, []
    for measure in measures:
        for system in systems:
            try:
                taken = await asyncio.wait_for(measure(system, rig), MEASURE_SECONDS)
            except Exception:
                traceback.print_exc()
                failures.append(f"{measure.__name__} of {system.name}")
                continue
            if taken := {name: value for name, value in taken.items() if value is not None}:
                figures[system.name] |= taken
                note(f"{system.name}: " + ", ".join(f"{name} {number(value)}" for name, value in taken.items()))
    return figures, failures


async def main(options):
    scale = QUICK if options.quick else Scale()
    scale = dataclasses.replace(scale, most_streams=options.most_streams or scale.most_streams)
    names = [name for name in ROWS if name in (options.only or ROWS)]
    measures = sorted({ROWS[name].measure for name in names}, key=ORDER.index)
    shared = options.scaled_out and json.loads(options.scaled_out.read_bytes())["figures"]
    variables = {name: value for name, value in os.environ.items() if name.startswith("CITEWELL_")}
    variables.pop("CITEWELL_ADMIN_PASSWORD", None)
    async with (
        rigged(scale, options.embedder, options.mock_port) as rig,
        Citewell.running(rig.mock, rig.embedder, variables) as ours,
    ):
        ours.environment = options.environment
        systems = [ours, *[peer async for peer in peers(options, rig.mock.http)]]
        figures, failures = await measure_all(measures, systems, rig)
    lines = list(compare(names, figures, scale.most_streams))
    if shared and "cpu" in shared[ours.name].keys() & figures[ours.name].keys():
        lines.append(scaled_out(figures, shared))
    data = {"scale": dataclasses.asdict(scale), "figures": figures, "lines": list(map(dataclasses.asdict, lines))}
    publish("comparison", options, as_table(lines), data, chart(lines))
    return f"Not measured: {', '.join(failures)}" if failures else None


sys.exit(uvloop.run(main(read_options())))
