"""Isolates, watches and ends the processes under measurement."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import resource
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


class Invalid(Exception):
    """The agent did not do the scenario's work, so its timings mean nothing."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Invalid(problem)


def isolate() -> None:
    """Moves this program into a loopback-only network namespace and adopts orphans."""
    if "BENCH_ISOLATED" not in os.environ:
        user = [] if os.geteuid() == 0 else ["--map-root-user"]
        command = ["unshare", "--net", *user, sys.executable, *sys.argv]
        os.execvpe("unshare", command, {**os.environ, "BENCH_ISOLATED": "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run: this network namespace has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        sys.exit("cannot adopt orphaned processes, so their CPU time would be missed")


def descendants(pid: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(OSError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError):
                children += map(int, Path(f"/proc/{pid}/task/{task}/children").read_text().split())
    return children + [below for child in children for below in descendants(child)]


def tree_rss() -> int:
    """Resident bytes of everything the driver started, or one process's peak if larger."""
    # A child between fork and exec mirrors its parent's memory and command line.
    by_command: dict[bytes, int] = {}
    peak = 0
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError, KeyError):
            command = Path(f"/proc/{pid}/cmdline").read_bytes()
            sizes = dict(re.findall(r"Vm(\w+):\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))
            by_command.setdefault(command, int(sizes["RSS"]))
            peak = max(peak, int(sizes["HWM"]))
    return 1024 * max(peak, sum(by_command.values()))


def reap_descendants() -> None:
    while left := descendants(os.getpid()):
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.wait()


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def watch(pid: int, timeout: float, sample_memory: bool) -> int:
    """Waits for `pid` to exit; returns the peak memory sampled meanwhile."""
    deadline = time.monotonic() + timeout
    peak = 0
    exited = os.pidfd_open(pid)
    try:
        while not select.select([exited], [], [], 0.005 if sample_memory else timeout)[0]:
            require(time.monotonic() < deadline, f"still running after {timeout:g} s")
            peak = max(peak, tree_rss())
    finally:
        os.close(exited)
    return peak
