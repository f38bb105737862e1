"""Several Wrench processes write one evidence ledger, and some of them are killed.

Usage: python3 tests/outside/ledger_writers.py PATH_TO_WRENCH
"""

import hashlib
import json
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from checks import PATIENCE, environment, eventually, expect, paths, run

Json = dict[str, Any]

# `mark` leaves a trace outside the ledger, against which the ledger is checked.
PLUGIN = """
return {
  inject = { "app", "fs", "ledger", "tools" },
  permissions = { write = { "{workspace}" }, tools = { "mark" } },
  apply = function(ctx)
    ctx.tools.register({ name = "mark", description = "Leave a mark.", run = function(args, call)
      ctx.fs.write("marks.txt", call.id .. "\\n", { mode = "append" })
      ctx.sleep(args.pause or 0)
      return "marked"
    end })
    ctx.app.subcommand({ name = "burst", description = "Make calls, as one task.", run = function(words, agent)
      local task = ctx.ledger.open(agent, "burst")
      for _ = 1, tonumber(words[1]) do
        ctx.tools.call("mark", { pause = tonumber(words[2]) })
      end
      task.close("done")
    end })
  end,
}
"""


class Home:
    """A scratch home with the bundle installed, and a scratch workspace."""

    def __init__(self, wrench: Path, scratch: Path) -> None:
        self.wrench = wrench
        self.work = scratch / "work"
        self.folder = scratch / "home/data/ledger"
        self.env = environment(scratch)
        self.work.mkdir()
        expect(self.run("plugin", "add", "ledger")[0], 0)
        (scratch / "home/plugins").mkdir(exist_ok=True)
        (scratch / "home/plugins/marks.luau").write_text(PLUGIN)

    @contextmanager
    def start(self, *words: str, prepare: Callable[[], None] | None = None) -> Iterator["subprocess.Popen[str]"]:
        with subprocess.Popen(
            [self.wrench, *words],
            cwd=self.work,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=prepare,  # noqa: PLW1509 (this program has one thread)
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *words: str, prepare: Callable[[], None] | None = None) -> tuple[int, str]:
        with self.start(*words, prepare=prepare) as process:
            output = process.communicate(timeout=PATIENCE)[0]
            return process.returncode, output

    def marks(self) -> list[str]:
        path = self.work / "marks.txt"
        return path.read_text().split() if path.exists() else []

    def await_marks(self, count: int) -> None:
        eventually(lambda: len(self.marks()) >= count)

    def receipts(self) -> list[Json]:
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("receipts/*/*.json"))]

    def entries(self) -> list[Json]:
        """The entries, once they verify by the documented format and by Wrench itself."""
        entries: list[Json] = []
        for line in (self.folder / "ledger.jsonl").read_bytes().splitlines():
            entry = json.loads(line)
            expect(entry["hash"], hashlib.sha256(line[: line.rindex(b',"hash":')] + b"}").hexdigest())
            expect((entry["seq"], entry["prev"]), (len(entries) + 1, entries[-1]["hash"] if entries else "0" * 64))
            entries.append(entry)
        for receipt in self.receipts():
            own = [entry["seq"] for entry in entries if entry.get("task") == receipt["task"]]
            expect(receipt["calls"], len(own))
            if own:
                expect((receipt["first"], receipt["last"]), (own[0], own[-1]))
                expect(receipt["head"], entries[receipt["lines"] - 1]["hash"])
        status, output = self.run("ledger", "verify", "--json")
        expect((status, json.loads(output)["lines"]), (0, len(entries)))
        return entries


def three_writers_make_one_chain_that_verifies_meanwhile(home: Home) -> None:
    words = ("burst", "40", "5")
    with home.start(*words) as first, home.start(*words) as second, home.start(*words) as third:
        home.await_marks(5)
        expect(home.run("ledger", "verify")[0], 0)
        expect([process.wait(PATIENCE) for process in (first, second, third)], [0, 0, 0])
    expect(sorted(entry["call"] for entry in home.entries()), sorted(home.marks()))
    expect([(receipt["status"], receipt["calls"]) for receipt in home.receipts()], [("done", 40)] * 3)


def a_call_is_entered_as_unknown_only_once_its_process_is_dead(home: Home) -> None:
    with home.start("burst", "1", "600000"):
        home.await_marks(1)
        expect(home.run("burst", "1", "0")[0], 0)
        expect([entry["outcome"] for entry in home.entries()], ["ok"])
    expect(home.run("burst", "1", "0")[0], 0)
    expect([entry["outcome"] for entry in home.entries()], ["ok", "unknown", "ok"])
    expect(home.entries()[1]["call"], home.marks()[0])
    expect([receipt["status"] for receipt in home.receipts()], ["interrupted", "done", "done"])


def whatever_ran_is_entered_once_however_writers_are_killed(home: Home) -> None:
    rounds = 10
    for index in range(rounds):
        with home.start("burst", "100000", "0"), home.start("burst", "100000", "0"):
            home.await_marks(len(home.marks()) + 6)
            time.sleep(index * 0.003)
    expect(home.run("burst", "1", "0")[0], 0)
    entries = home.entries()
    entered = Counter(entry["call"] for entry in entries if "call" in entry)
    expect([entered[mark] for mark in home.marks()], [1] * len(home.marks()))
    expect(max(entered.values()), 1)
    expect({entry["task"] for entry in entries if "task" in entry} - {it["task"] for it in home.receipts()}, set())


def an_interrupted_call_is_entered_by_its_own_process(home: Home) -> None:
    with home.start("burst", "1", "600000") as process:
        home.await_marks(1)
        process.send_signal(signal.SIGINT)
        expect(process.wait(PATIENCE), 130)
    expect([(entry["call"], entry["outcome"]) for entry in home.entries()], [(home.marks()[0], "error")])
    expect([receipt["status"] for receipt in home.receipts()], ["cancelled"])


def a_full_disk_stops_further_calls_and_loses_none(home: Home) -> None:
    expect(home.run("burst", "30", "0")[0], 0)
    limit = (home.folder / "ledger.jsonl").stat().st_size + 100

    def fill_disk() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    status, output = home.run("burst", "5", "0", prepare=fill_disk)
    expect((status, "cannot be written" in output, len(home.marks())), (1, True, 31))
    expect(home.run("burst", "1", "0")[0], 0)
    expect([entry["call"] for entry in home.entries() if "call" in entry], home.marks())


CHECKS: list[Callable[[Home], None]] = [
    three_writers_make_one_chain_that_verifies_meanwhile,
    a_call_is_entered_as_unknown_only_once_its_process_is_dead,
    whatever_ran_is_entered_once_however_writers_are_killed,
    an_interrupted_call_is_entered_by_its_own_process,
    a_full_disk_stops_further_calls_and_loses_none,
]


if __name__ == "__main__":
    (WRENCH,) = paths(1, __doc__)
    sys.exit(run(CHECKS, lambda scratch: Home(WRENCH, scratch)))
