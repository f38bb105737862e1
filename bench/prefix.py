#!/usr/bin/env python3
"""How often a long session pays for each byte, when its tools and prompt change on the way.

python3 bench/prefix.py target/debug/wrench [--pi bench/peers/pi] [--node PATH]

It exits with 1 if Wrench misses its goal.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents import Agent, Pi, Wrench
from launches import Bench, file_text
from mock_model import Api, MockModel, Reply, Text, ToolCall
from prefix_agents import Driver, PiDriver, Setting, WrenchDriver
from processes import require

GOAL = 1.05
SETTINGS = [
    Setting("chat", inline=False),
    Setting("messages", inline=False),
    Setting("responses", inline=False),
    Setting("chat", inline=True),
    Setting("messages", inline=True),
    Setting("responses", inline=True),
]
RULE = "Name each migration after its ticket."


@dataclass(frozen=True)
class Turn:
    """What the user changes before the prompt, and the calls that the model then makes."""

    change: str | None
    calls: list[ToolCall]


def session(driver: type[Driver], setting: Setting) -> list[Turn]:
    files = iter(range(200))

    def work(steps: int) -> list[ToolCall]:
        """Reads of 1 to 4 KB, and every fourth step a command that prints 2 KB."""
        calls = []
        for _ in range(steps):
            index = next(files)
            name = f"file{index:03}.txt"
            if index % 4 == 3:
                calls.append(ToolCall("bash", {"command": f"head -n 32 {name}"}))
            else:
                calls.append(ToolCall("read", {"path": name, "limit": [64, 16, 48][index % 4]}))
        return calls

    load = ToolCall("load_tools", {"names": ["job_start", "job"]})
    count = driver.added_call(setting, "count_words", {"text": "one two three"})
    lookup = driver.added_call(setting, "mcp__tracker__issues", {})
    return [
        Turn(None, [*work(6), load, *work(3)]),
        Turn(None, [*work(3), driver.attach, count, *work(3)]),
        Turn("mcp", [lookup, *work(4)]),
        Turn("plan", work(7)),
        Turn("unplan", [*work(4), ToolCall("plugin_detach", {"name": "words"}), *work(2)]),
        Turn("permissions", work(4)),
        Turn("instructions", work(7)),
    ]


def unmarked(value: Any) -> Any:
    """A marker says where to cache, and is no part of what is cached."""
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [unmarked(item) for item in value] if isinstance(value, list) else value


def parts(request: dict[str, Any], api: Api) -> Iterator[object]:
    """A request's content in the order in which a cache reads it."""
    yield from request.get("tools", [])
    yield request.get("system") or request.get("instructions")
    for message in request["input" if api == "responses" else "messages"]:
        if api != "messages":
            yield message
            continue
        # One more block at the end of a message changes nothing before it.
        yield message["role"]
        content = message["content"]
        yield from [{"type": "text", "text": content}] if isinstance(content, str) else content


def flattened(body: bytes, api: Api) -> bytes:
    request = unmarked(json.loads(body))
    return "".join(json.dumps(part, separators=(",", ":"), ensure_ascii=False) for part in parts(request, api)).encode()


@dataclass(frozen=True)
class Figure:
    requests: int
    paid: int
    last: int

    @property
    def ratio(self) -> float:
        return self.paid / self.last

    def __str__(self) -> str:
        return f"{self.ratio:.2f} ({self.paid // 1000} of {self.last // 1000} KB)"


def figure(requests: list[bytes]) -> Figure:
    paid = 0
    for previous, request in zip([b"", *requests], requests, strict=False):
        paid += len(request) - len(os.path.commonprefix([previous, request]))
    return Figure(len(requests), paid, len(requests[-1]))


def measure(agent: Agent, kind: type[Driver], setting: Setting, node: str | None) -> Figure:
    turns = session(kind, setting)
    script: list[Reply] = []
    for turn in turns:
        script += [*turn.calls, Text(["That part is done."])]
    options = argparse.Namespace(timeout=60, keep=None, node=node)
    with tempfile.TemporaryDirectory(prefix="wrench-bench-") as root, MockModel(script, setting.api) as mock:
        bench = Bench(agent, Path(root).resolve(), options, memory=False)
        instructions = bench.work / "AGENTS.md"
        instructions.write_text("Run the tests before you finish.\n")
        argv, env = kind.prepare(bench, setting, mock.base_url)
        pipe = subprocess.PIPE
        with subprocess.Popen(argv, cwd=bench.work, env=env, stdin=pipe, stdout=pipe, text=True) as process:
            driver = kind(bench, process)
            for number, turn in enumerate(turns, 1):
                if turn.change == "instructions":
                    instructions.write_text(f"Run the tests before you finish.\n{RULE}\n")
                elif turn.change:
                    driver.change(turn.change)
                driver.prompt(f"Go on with part {number} of the task.")
    bodies = [exchange.body for exchange in mock.exchanges if exchange.step is not None]
    require(len(bodies) == len(script), f"{len(bodies)} requests for {len(script)} replies")
    require(file_text(0)[:60].encode() in bodies[-1], "the first result was dropped")
    for news in (RULE, "You are in plan mode", "there is no sandbox", "Count the words", "mcp__tracker__comments"):
        is_told = news.encode() not in bodies[0] and any(news.encode() in body for body in bodies)
        require(is_told, f"the model was not told {news!r} in mid-session")
    return figure([flattened(body, setting.api) for body in bodies])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wrench", type=Path)
    parser.add_argument("--pi", type=Path, help="the folder that pi is installed in")
    parser.add_argument("--node", help="the Node that runs pi")
    args = parser.parse_args()

    is_met = True
    print("| Protocol | The server takes tools in mid-session | Requests | Wrench | pi |\n|---|---|---:|---:|---:|")
    for setting in SETTINGS:
        ours = measure(Wrench(args.wrench.absolute(), args.wrench), WrenchDriver, setting, None)
        is_met = is_met and ours.ratio <= GOAL
        theirs = ""
        if args.pi:
            pi = Pi(args.pi.absolute() / "node_modules" / Pi.program_glob, args.pi)
            theirs = str(measure(pi, PiDriver, setting, args.node))
        print(f"| {setting.api} | {'yes' if setting.inline else 'no'} | {ours.requests} | {ours} | {theirs} |")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
