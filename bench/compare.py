#!/usr/bin/env python3
"""Runs coding agents through the same scripted scenarios and prints a table.

Linux only. The driver, the mock model and the agents all run in a new network
namespace that has nothing but loopback. docs/performance.md describes the method.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path

from agents import ADAPTERS, Agent, Floor
from launches import MIB, Bench, Metrics
from processes import Invalid, isolate
from report import Result, markdown
from scenarios import MEMORY_SCENARIOS, SCENARIOS

STARTS_PER_ROUND = 3


def install_sizes(agent: Agent) -> Metrics:
    """Disk space in use, with hard links counted once. Node itself is not included."""
    if isinstance(agent, Floor):
        return {}
    entries = [path.lstat() for path in (agent.install, *agent.install.rglob("*"))]
    blocks = {entry.st_ino: entry.st_blocks for entry in entries if stat.S_ISREG(entry.st_mode)}
    sizes = {"mib": 512 * sum(blocks.values()) / MIB}
    with agent.program.open("rb") as program:
        if program.read(4) == b"\x7fELF":
            sizes["program_mib"] = agent.program.stat().st_size / MIB
    return sizes


def measure(bench: Bench, scenario: str, result: Result) -> None:
    if scenario in result.invalid:
        return
    try:
        metrics = SCENARIOS[scenario](bench)
    except Invalid as problem:
        result.invalid[scenario] = str(problem)
        return
    for key, value in metrics.items():
        # Sampling memory disturbs timings, so a round keeps one or the other.
        if (key == "rss_mib") == bench.memory:
            result.samples[f"{scenario}.{key}"].append(float(value))


def compare(agents: list[Agent], scratch: Path, args: argparse.Namespace) -> dict[str, Result]:
    results = {agent.name: Result() for agent in agents}
    for agent in agents:
        results[agent.name].version = Bench(agent, scratch / agent.name, args, False).version()
        for key, size in install_sizes(agent).items():
            results[agent.name].samples[f"install.{key}"].append(size)

    for index in range(args.memory_rounds + args.rounds):
        memory = index < args.memory_rounds
        turn = index % len(agents)
        benches = [
            Bench(agent, scratch / f"{index:02}-{agent.name}", args, memory) for agent in agents[turn:] + agents[:turn]
        ]
        for scenario in args.scenarios:
            if memory and scenario not in MEMORY_SCENARIOS:
                continue
            print(f"round {index + 1}: {scenario}, load {os.getloadavg()[0]:.1f}", file=sys.stderr)
            for bench in benches * (STARTS_PER_ROUND if scenario == "start" else 1):
                measure(bench, scenario, results[bench.agent.name])
    return results


def locate(name: str, args: argparse.Namespace) -> Agent:
    adapter = ADAPTERS[name]
    if adapter.program_glob:
        install = (args.peers / name / "node_modules").resolve()
        if program := next(install.glob(adapter.program_glob), None):
            return adapter(program, install)
        sys.exit(f"{name} is not installed in {install}; see bench/install-peers and --peers")
    wanted = "curl" if adapter is Floor else args.wrench
    if found := shutil.which(wanted):
        return adapter(Path(found).resolve(), Path(found).resolve())
    sys.exit(f"{name}: there is no executable {wanted}")


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("agents", nargs="+", choices=list(ADAPTERS))
    add("--peers", type=Path, default=Path(__file__).parent / "peers", help="holds one npm prefix per peer")
    add("--wrench", default="wrench", help="the wrench binary (default: from PATH)")
    add("--node", default=shutil.which("node"), help="Node 24 binary (default: from PATH)")
    add("--scenarios", nargs="+", choices=list(SCENARIOS), default=list(SCENARIOS))
    add("--rounds", type=int, default=5, help="timed rounds (default: 5)")
    add("--memory-rounds", type=int, default=1, help="rounds that sample memory (default: 1)")
    add("--timeout", type=float, default=300, help="seconds allowed per launch (default: 300)")
    add("--json", type=Path, metavar="FILE", help="also write every sample to FILE")
    add("--keep", type=Path, metavar="DIR", help="keep homes, output and requests under DIR")
    args = parser.parse_args()
    wanted = {"first", *args.scenarios, *(["read"] if "resume" in args.scenarios else [])}
    args.scenarios = [scenario for scenario in SCENARIOS if scenario in wanted]
    return args


def main() -> int:
    args = parse_args()
    agents = [locate(name, args) for name in dict.fromkeys(args.agents)]
    isolate()
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="bench-", dir=args.keep)).resolve()
    try:
        results = compare(agents, scratch, args)
    finally:
        if not args.keep:
            shutil.rmtree(scratch)
    print(markdown(results, args.scenarios))
    if args.json:
        report = {name: result.as_json() for name, result in results.items()}
        args.json.write_text(json.dumps(report, indent=1) + "\n")
    return int(any(result.invalid for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
