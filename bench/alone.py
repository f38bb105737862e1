#!/usr/bin/env python3
"""Measures what only Wrench has, and how its costs grow. docs/performance.md has the figures."""

import argparse
import tempfile
from pathlib import Path

import confinement
import growth
import plugins
from agents import Wrench
from launches import Bench
from processes import isolate

ALL = [
    plugins.save_to_live,
    plugins.attach,
    plugins.events,
    plugins.many_plugins,
    growth.long_session,
    growth.many_sessions,
    growth.large_tree,
    growth.long_reply,
    confinement.confined_command,
    confinement.confined_command_in_large_project,
    confinement.confined_build,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wrench", type=Path, help="the release binary")
    parser.add_argument("--only", nargs="+", choices=[it.__name__ for it in ALL])
    args = parser.parse_args()
    isolate()
    wrench, settings = args.wrench.resolve(), argparse.Namespace(timeout=300, keep=None, node=None)
    print("| | Wrench |\n| --- | ---: |")
    for benchmark in (it for it in ALL if not args.only or it.__name__ in args.only):
        with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
            bench = Bench(Wrench(wrench, wrench), Path(scratch), settings, memory=False)
            for label, value in benchmark(bench).items():
                print(f"| {label} | {value:,.{0 if value >= 100 else 1 if value >= 2 else 2}f} |", flush=True)


if __name__ == "__main__":
    main()
