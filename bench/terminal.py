#!/usr/bin/env python3
"""Measures the terminal: echo, menus, idleness, flicker and resizes. docs/performance.md has the method."""

from __future__ import annotations

import argparse
import os
import random
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

from agents import Job, Wrench
from compare import locate
from launches import ANSWER, PROMPT, Bench
from mock_model import MODEL, MockModel
from processes import Invalid, descendants, isolate, require
from pseudo_terminal import PseudoTerminal, on_pseudo_terminal
from resizes import numbered_reply, resizes

Figures = dict[str, str]

KEYS = 300
# Nothing else on the screen is Cyrillic, so such a letter in the output is the echo.
LETTERS = "бвгджзиклмнптфцчшщыэюя"
BACKSPACE = "\x7f"
CLEAR_LINE = "\x15"
IDLE_SECONDS = 10
FRAME = re.compile(rb"\x1b\[\?2026h.*?\x1b\[\?2026l", re.DOTALL)
TITLE_OR_BELL = re.compile(rb"\x1b\].*?(?:\x07|\x1b\\)|\x1b\[2[23];2t|\x07")
SCREEN_CLEAR = re.compile(rb"\x1b\[[23]J|\x1bc|\x1b\[(?:1;1)?H\x1b\[0?J")

# Wrench stops a plugin that computes for 5 seconds without a wait.
BUSY_PLUGIN = """
return { inject = { "commands", "ui" }, apply = function(ctx)
    ctx.commands.register({ name = "spin", description = "Compute", run = function()
        while true do
            ctx.ui.print("still-spinning", "text")
            local stop = os.clock() + 1
            while os.clock() < stop do end
            ctx.sleep(1)
        end
    end })
end }
"""
PANEL_PLUGIN = """
return { inject = { "ui" }, apply = function(ctx)
    ctx.ui.panel({ name = "bench", draw = function() return { "panel-is-shown" } end })
end }
"""


@contextmanager
def opened(bench: Bench, plugin: str | None = None) -> Iterator[PseudoTerminal]:
    """The agent at its editor. Any message gets a reply of 45 seconds, at 200 chunks a second."""
    with MockModel([numbered_reply(220)], bench.agent.api, event_pause=0.005) as mock:
        argv, env = bench.prepare(Job(bench.home, mock.base_url, PROMPT, 1, resume=False, interactive=True))
        if plugin:
            path = bench.root / "bench.luau"
            path.write_text(plugin)
            argv += ["--plugin", str(path)]
        with on_pseudo_terminal(argv, env, bench.work) as terminal:
            terminal.wait_for(MODEL)
            terminal.pause(2)
            yield terminal


def time_keys(terminal: PseudoTerminal) -> str:
    # Uneven pauses keep the keys from falling into step with the frames.
    pauses = random.Random(0)
    times = []
    for index in range(KEYS):
        letter = LETTERS[index % len(LETTERS)]
        times.append(terminal.type_until(letter, letter))
        terminal.pause(pauses.uniform(0.015, 0.035))
        terminal.type(BACKSPACE)
        terminal.pause(pauses.uniform(0.015, 0.035))
    return f"{median(times):.1f} / {quantiles(times, n=100, method='inclusive')[98]:.1f} / {max(times):.1f}"


def echo_at_rest(bench: Bench) -> Figures:
    with opened(bench) as terminal:
        return {"Key to echo at rest, ms": time_keys(terminal)}


def echo_in_stream(bench: Bench) -> Figures:
    with opened(bench) as terminal:
        offset = len(terminal.output)
        terminal.send(PROMPT)
        terminal.wait_for("w0020")
        times = time_keys(terminal)
        require(terminal.has_shown("w1000") and not terminal.has_shown(ANSWER), "no reply streamed all the while")
    output = bytes(terminal.output[offset:])
    # The last frame may have been read only in part.
    between_frames = b"".join(FRAME.split(output)[:-1])
    return {
        "Key to echo while a reply streams, ms": times,
        "In that stream: clearings of the screen": str(len(SCREEN_CLEAR.findall(output))),
        "In that stream: synchronized frames": str(len(FRAME.findall(output))),
        "In that stream: bytes outside them": str(len(TITLE_OR_BELL.sub(b"", between_frames))),
    }


def echo_with_busy_plugin(bench: Bench) -> Figures:
    with opened(bench, BUSY_PLUGIN) as terminal:
        terminal.send("/spin")
        terminal.wait_for("still-spinning")
        times = time_keys(terminal)
        terminal.wait_for("still-spinning", len(terminal.output))
    return {"Key to echo while a plugin computes, ms": times}


def file_menu(bench: Bench) -> Figures:
    for folder in range(1000):
        path = bench.work / f"package{folder // 25}" / f"module{folder}"
        path.mkdir(parents=True)
        for file in range(100):
            (path / f"source_{folder}_{file}.rs").touch()
    needles = [f"{letter}needle" for letter in LETTERS]
    for index, needle in enumerate(needles):
        (bench.work / "package7" / f"{needle}-found{index}x.rs").touch()
    times = []
    with opened(bench) as terminal:
        # The keys arrive at once, so no search can start ahead of the clock.
        for index, needle in enumerate(needles):
            times.append(terminal.type_until(f"@{needle}", f"found{index}x"))
            terminal.type(CLEAR_LINE)
            terminal.pause(0.3)
    return {
        "`@` in 100,000 files, first use, ms": f"{times[0]:.0f}",
        "`@` after that, median / slowest, ms": f"{median(times[1:]):.0f} / {max(times[1:]):.0f}",
    }


def thread_counters() -> dict[Path, list[int]]:
    """For each thread of the agent: nanoseconds on a core, nanoseconds waiting for one, and times scheduled."""
    paths = (path for pid in descendants(os.getpid()) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return {path: [int(number) for number in path.read_text().split()] for path in paths}


def idle_cost(terminal: PseudoTerminal) -> str:
    # Pools end their spare threads some seconds after the start.
    terminal.pause(12)
    before = thread_counters()
    terminal.pause(IDLE_SECONDS)
    nanoseconds = 0
    wake_ups = 0
    for path, (running, _, scheduled) in thread_counters().items():
        running_before, _, scheduled_before = before.get(path, [0, 0, 0])
        nanoseconds += running - running_before
        wake_ups += scheduled - scheduled_before
    return f"{nanoseconds / 1e6:.1f} / {wake_ups}"


def idle(bench: Bench) -> Figures:
    with opened(bench) as terminal:
        return {f"Idle for {IDLE_SECONDS} s: CPU ms / wake-ups": idle_cost(terminal)}


def idle_with_panel(bench: Bench) -> Figures:
    with opened(bench, PANEL_PLUGIN) as terminal:
        terminal.wait_for("panel-is-shown")
        return {"The same with a panel": idle_cost(terminal)}


ALL: list[Callable[[Bench], Figures]] = [
    echo_at_rest,
    echo_in_stream,
    echo_with_busy_plugin,
    file_menu,
    idle,
    idle_with_panel,
    resizes,
]
FOR_PEERS = [echo_at_rest, echo_in_stream, idle]


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("wrench", help="the release binary")
    add("--beside", nargs="+", choices=["codex", "pi"], default=[], help="peers to measure too")
    add("--peers", type=Path, default=Path(__file__).parent / "peers", help="holds one npm prefix per peer")
    add("--node", default=shutil.which("node"), help="Node 24 binary (default: from PATH)")
    add("--only", nargs="+", choices=[it.__name__ for it in ALL])
    add("--keep", type=Path, metavar="DIR", help="keep homes and scrollbacks under DIR")
    parser.set_defaults(timeout=300)
    return parser.parse_args()


def main() -> int:
    args = parse_args()
    agents = [locate(name, args) for name in ["wrench", *args.beside]]
    isolate()
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    status = 0
    print(f"| | {' | '.join(agent.name for agent in agents)} |\n| --- |{' ---: |' * len(agents)}")
    for benchmark in (it for it in ALL if not args.only or it.__name__ in args.only):
        columns: list[Figures] = []
        for agent in agents:
            figures: Figures = {}
            scratch = Path(tempfile.mkdtemp(prefix="bench-", dir=args.keep)).resolve()
            try:
                if isinstance(agent, Wrench) or benchmark in FOR_PEERS:
                    figures = benchmark(Bench(agent, scratch, args, memory=False))
            except Invalid as problem:
                print(f"{agent.name}, {benchmark.__name__}: invalid, {problem}", file=sys.stderr)
                status = 1
            finally:
                if not args.keep:
                    shutil.rmtree(scratch)
            columns.append(figures)
        for label in dict.fromkeys(label for figures in columns for label in figures):
            print(f"| {label} | {' | '.join(figures.get(label, '') for figures in columns)} |", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
