"""The scenarios. Each returns no metrics where it does not apply to the agent."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable
from itertools import pairwise
from statistics import median

from agents import Floor
from launches import ANSWER, DONE, Bench, Metrics
from mock_model import Text
from processes import Invalid, require
from recorded import extends, holds_file, raw_fields, require_every_file, require_results

SHELL_STEPS = 50
STREAM_CHUNKS = 20_000


def first_launch(bench: Bench) -> Metrics:
    return bench.run("first", [DONE]).costs()


def start(bench: Bench) -> Metrics:
    run = bench.run("start", [DONE])
    if isinstance(bench.agent, Floor):
        return run.costs()
    body = run.steps[0].body
    return run.costs() | {
        "request_bytes": len(body),
        "tool_bytes": len(raw_fields(body)["tools"].encode()),
        "tools": sum(len(tool.get("tools", [tool])) for tool in json.loads(body)["tools"]),
        "side_requests": run.side_requests,
    }


def shell(bench: Bench, confined: bool = False) -> Metrics:
    numbers = [700_000 + index for index in range(SHELL_STEPS)]
    if isinstance(bench.agent, Floor):
        times = [time.monotonic()]
        for number in numbers:
            bench.output_of(bench.env["SHELL"], "-c", f"echo {number}")
            times.append(time.monotonic())
        return {"gap_ms": 1000 * median(b - a for a, b in pairwise(times))}
    run = bench.run("shell", [*(bench.agent.shell_call(f"echo {n}") for n in numbers), DONE], confined=confined)
    # The lookbehind keeps an error message that quotes the command from passing.
    require_results(run, lambda result, i: re.search(rf"(?<!echo ){numbers[i]}\b", result))
    return run.costs() | {"gap_ms": median(run.gaps_ms())}


def confined_shell(bench: Bench) -> Metrics:
    return shell(bench, confined=True) if bench.agent.can_confine else {}


def stream(bench: Bench) -> Metrics:
    words = [f"w{index}" for index in range(STREAM_CHUNKS - 1)]
    chunks = [word + (" " if index % 12 < 11 else "\n") for index, word in enumerate(words)]
    run = bench.run("stream", [Text([*chunks, ANSWER])])
    require(re.findall(r"\bw\d+", run.stdout) == words, "the reply was not printed whole")
    return run.costs()


def read(bench: Bench) -> Metrics:
    run = bench.run("read", [*map(bench.agent.read_call, bench.files), DONE])
    gaps = run.gaps_ms()
    metrics = run.costs() | {
        "gap_ms": median(gaps),
        "gap_first20_ms": median(gaps[:20]),
        "gap_last20_ms": median(gaps[-20:]),
        "upload_ms": median(1000 * (step.last_byte - step.first_byte) for step in run.steps),
    }
    if isinstance(bench.agent, Floor):
        return metrics
    require_results(run, holds_file)
    require_every_file(run.steps[-1])
    bench.last_read_request = run.steps[-1]
    return metrics | {"stable_steps": sum(extends(a, b) for a, b in pairwise(run.steps))}


def resume(bench: Bench) -> Metrics:
    if not bench.agent.can_resume:
        return {}
    if bench.last_read_request is None:
        raise Invalid("there is no valid read session to resume")
    run = bench.run("resume", [DONE], resume=True)
    require_every_file(run.steps[0])
    return run.costs() | {"stable": extends(bench.last_read_request, run.steps[0])}


# In running order: `first` sets up the home, and `resume` continues what `read` left.
SCENARIOS: dict[str, Callable[[Bench], Metrics]] = {
    "first": first_launch,
    "start": start,
    "shell": shell,
    "confined": confined_shell,
    "stream": stream,
    "read": read,
    "resume": resume,
}
MEMORY_SCENARIOS = ("first", "start", "read")
