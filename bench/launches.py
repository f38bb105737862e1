"""Launches one agent against the mock, in a scratch home."""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from agents import Agent, Job
from mock_model import Exchange, MockModel, Reply, Text, write_record
from processes import children_cpu, reap_descendants, require, watch

READ_STEPS = 200
PORT = 18080  # Fixed, so that an agent's configuration is the same at every launch.
PROMPT = "Work through the task."
ANSWER = "all-finished"
DONE = Text([ANSWER])
MIB = 1 << 20

Metrics = dict[str, float]


@dataclass(frozen=True)
class Run:
    """One finished launch of an agent."""

    spawned: float
    wall: float
    cpu: float
    peak_rss: int
    stdout: str
    steps: list[Exchange]
    side_requests: int

    def costs(self) -> Metrics:
        return {
            "first_request_ms": 1000 * (self.steps[0].first_byte - self.spawned),
            "wall_ms": 1000 * self.wall,
            "cpu_ms": 1000 * self.cpu,
            "rss_mib": self.peak_rss / MIB,
        }

    def gaps_ms(self) -> list[float]:
        return [1000 * (b.first_byte - a.reply_end) for a, b in pairwise(self.steps)]


def file_text(index: int) -> str:
    """4,096 bytes in 64 lines, each line unique to this file."""
    digests = (hashlib.sha256(f"{index}/{line}".encode()).hexdigest() for line in range(64))
    return "".join(" ".join(re.findall(".{7}", digest)[:8]) + "\n" for digest in digests)


class Bench:
    """One agent in a new scratch home, with a small git repository to work in."""

    def __init__(self, agent: Agent, root: Path, args: argparse.Namespace, memory: bool) -> None:
        self.agent = agent
        self.memory = memory
        self.timeout: float = args.timeout
        self.keep_requests: bool = args.keep is not None
        self.root, self.home, self.work = root, root / "home", root / "work"
        self.files = [self.work / f"file{index:03}.txt" for index in range(READ_STEPS)]
        self.last_read_request: Exchange | None = None
        node = [str(Path(args.node).absolute().parent)] if args.node else []
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "PWD": str(self.work),
            "PATH": os.pathsep.join([*node, os.defpath]),
            "SHELL": shutil.which("bash") or "bash",
            "LANG": "C.UTF-8",
        }
        for directory in (self.home, self.work, root / "tmp"):
            directory.mkdir(parents=True)
        for index, path in enumerate(self.files):
            path.write_text(file_text(index))
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        for command in (["init"], ["add", "."], [*author, "commit", "-m", "Add files"]):
            self.output_of("git", *command)

    def output_of(self, *argv: str | Path) -> str:
        return subprocess.run(argv, cwd=self.work, env=self.env, check=True, capture_output=True, text=True).stdout

    def prepare(self, job: Job) -> tuple[list[str], dict[str, str]]:
        launch = self.agent.launch(job)
        for name, text in launch.files.items():
            path = self.home / name
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
        return [str(self.agent.program), *launch.args], self.env | launch.env

    def version(self) -> str:
        job = Job(self.home, f"http://127.0.0.1:{PORT}/v1", PROMPT, 0, resume=False)
        _, env = self.prepare(job)
        argv = [str(self.agent.program), "--version"]
        done = subprocess.run(argv, check=False, env=env, capture_output=True, text=True, timeout=self.timeout)
        found = re.search(r"\d+\.\d+\S*", done.stdout)
        return found[0] if found else "unknown"

    def run(self, label: str, script: Sequence[Reply], resume: bool = False, confined: bool = False) -> Run:
        out, err = self.root / f"{label}.out", self.root / f"{label}.err"
        # The pause keeps even the quickest agent alive long enough to be sampled.
        mock = MockModel(script, self.agent.api, PORT, final_pause=0.05 if self.memory else 0)
        argv, env = self.prepare(Job(self.home, mock.base_url, PROMPT, len(script), resume, confined))
        with mock, out.open("wb") as stdout, err.open("wb") as stderr:
            cpu_before = children_cpu()
            spawned = time.monotonic()
            process = subprocess.Popen(
                argv, cwd=self.work, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
            try:
                peak_rss = watch(process.pid, self.timeout, self.memory)
                wall = time.monotonic() - spawned
            finally:
                process.kill()
                status = process.wait()
                reap_descendants()
            cpu = children_cpu() - cpu_before
        if self.keep_requests:
            write_record(mock.exchanges, self.root / f"{label}.jsonl")

        steps = [exchange for exchange in mock.exchanges if exchange.step is not None]
        printed = out.read_text(errors="replace")
        require(status == 0, f"exit status {status}: {err.read_text(errors='replace')[-300:]!r}")
        require(len(steps) == len(script), f"{len(steps)} requests, expected {len(script)}")
        require(ANSWER in printed, "the final answer was not printed")
        return Run(spawned, wall, cpu, peak_rss, printed, steps, len(mock.exchanges) - len(steps))
