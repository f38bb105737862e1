#!/usr/bin/env python3
"""Kill Wrench at every stage of a memory write, and run eight writers at once.

  memory_crashes.py PATH_TO_WRENCH

strace lists the system calls with which a write changes the vault. The write is then run once for each of them, and
gets SIGKILL on entering that call. The vault is read back with a parser of this file's own. Needs Linux and strace.
"""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks import PATIENCE, environment, expect, expect_in, paths, run

Args = dict[str, object]
Stage = tuple[str, int]

DAY = "2026-03-04"
RAW, RULES, CORE, LOCK = f"memory/events/{DAY}.raw.md", "memory/rules.md", "memory/rules-core.md", "memory/.vault.lock"
OLD_RULES, NEW_RULES, EDITED = "1. ⏱×2 Old rule.\n", "1. ⏱×2 New rule.\n", "1. ⏱×2 Edited by hand.\n"
CHANGING_CALLS = "write,mkdirat,linkat,unlinkat,/^renameat"
FINAL = {"committed", "committed_recovered", "rolled_back"}
WRITERS, ROUNDS, FEWEST_STAGES = 8, 3, 5


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def entry(name: str) -> Args:
    return {"op": "raw", "title": name, "body": f"{name} 的正文。" * 50, "source": "test", "date": DAY}


REPLACE: Args = {"op": "replace", "target": RULES, "newText": NEW_RULES, "expectedSha256": sha256(OLD_RULES)}
RECOVER: Args = {"op": "recover"}


class World:
    """A home and a vault of their own."""

    def __init__(self, wrench: Path, home: Path) -> None:
        self.wrench, self.home, self.vault = wrench, home, home / "vault"
        self.env = environment(home) | {"MEMORY_VAULT": str(self.vault)}

    def copy(self) -> "World":
        """Manifests hold absolute paths, so each copy is also a vault that has moved."""
        home = Path(tempfile.mkdtemp(dir=self.home.parent))
        shutil.copytree(self.home, home, dirs_exist_ok=True)
        return World(self.wrench, home)

    def start(self, words: Sequence[str], prefix: Sequence[str] = ()) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [*prefix, str(self.wrench), "--profile", "bare", "--yes", *words],
            cwd=self.home / "work",
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def start_write(self, args: Args, *options: str) -> subprocess.Popen[str]:
        strace = ["strace", "-qq", "-y", "-o", str(self.home / "trace"), *options] if options else []
        return self.start(["tool", "call", "memory_write", json.dumps(args | {"apply": True})], strace)

    def write(self, args: Args, *options: str) -> str:
        return succeed(self.start_write(args, *options))

    def stages(self, args: Args) -> list[tuple[Stage, str]]:
        """Each call that changes the vault, as its name and its number among its namesakes, and as strace shows it."""
        world, stages = self.copy(), []
        seen: Counter[str] = Counter()
        world.write(args, "-e", f"trace={CHANGING_CALLS}")
        for line in (world.home / "trace").read_text().splitlines():
            call = line.partition("(")[0]
            seen[call] += 1
            # Filling or removing a staging file leaves no state that the call which publishes it does not.
            is_staging = call in ("write", "unlinkat") and ".wrench-" in line
            if str(world.vault) in line.partition(">")[0] and " = -1 " not in line and not is_staging:
                stages.append(((call, 1 if call == "write" else seen[call]), line))
        return stages

    def stage_with(self, args: Args, part: str) -> Stage:
        return next(stage for stage, line in self.stages(args) if part in line)

    def between_files(self) -> Stage:
        return self.stage_with(REPLACE, '"rules-core.md"')

    def killed(self, args: Args, stage: Stage) -> "World":
        world, (call, number) = self.copy(), stage
        # Threads wake each other with `write` a varying number of times, so only the raw file's are counted.
        only = ["-P", str(world.vault / RAW)] if call == "write" else []
        injection = f"inject={call}:signal=KILL:when={number}"
        process = world.start_write(args, *only, "-e", f"trace={call}", "-e", injection)
        said, _ = process.communicate(timeout=PATIENCE)
        assert process.returncode == -signal.SIGKILL, f"it was not killed: {said}"
        return world

    def read(self, name: str) -> str:
        return (self.vault / name).read_text(encoding="utf-8")

    def put(self, name: str, text: str) -> None:
        (self.vault / name).write_text(text, encoding="utf-8")

    def titles(self) -> list[str]:
        """The day's entries. Fails unless the file is a header and whole entries, and nothing else."""
        header, *blocks, end = self.read(RAW).split("\n\n")
        assert (header, end) == (f"# {DAY} raw", ""), "the raw file is torn"
        titles = []
        for block in blocks:
            match = re.fullmatch(r"## (.+)\n<!-- dsh-entry: (.+) -->\n(.+)", block)
            assert match and json.loads(match[2])["body_sha256"] == sha256(match[3]), f"a torn entry: {block}"
            titles.append(match[1])
        return titles

    def expect_settled(self) -> None:
        assert not (self.vault / LOCK).exists(), "the lock is still there"
        for manifest in self.vault.glob("memory/.vault-transactions/*/manifest.json"):
            assert json.loads(manifest.read_bytes())["state"] in FINAL, f"{manifest} is unfinished"


def succeed(process: subprocess.Popen[str]) -> str:
    said, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, said
    return said


def append_survives(base: World, args: Args, stage: Stage) -> None:
    world = base.killed(args, stage)
    world.write(entry("next"))
    assert world.titles() in (["first", "next"], ["first", "killed", "next"]), world.titles()
    world.expect_settled()


def a_torn_append_is_cut(base: World) -> None:
    """A power cut can leave part of a write, which a signal cannot; so the part is added here."""
    world = base.killed(entry("killed"), base.stage_with(entry("killed"), f"{RAW}>"))
    intended = next(it.read_bytes() for it in world.vault.rglob("append.bin") if b"killed" in it.read_bytes())
    with (world.vault / RAW).open("ab") as file:
        file.write(intended[:-4])
    world.write(entry("next"))
    assert world.titles() == ["first", "next"], world.titles()


def replace_is_whole(base: World, args: Args, stage: Stage) -> None:
    """Both files are old, or both are new. An append does the recovering, since it does not rebuild the core file."""
    world = base.killed(args, stage)
    assert world.read(RULES) in (OLD_RULES, NEW_RULES), "a reader could see half a file"
    edited = world.copy()
    world.write(entry("next"))
    assert world.read(RULES) in (OLD_RULES, NEW_RULES) and world.read(CORE).endswith(world.read(RULES))
    world.expect_settled()

    edited.put(RULES, EDITED)
    edited.write(RECOVER)
    assert edited.read(RULES) == EDITED, "recovery overwrote a later edit"
    edited.expect_settled()


def in_parallel(work: Callable[[int], list[str]]) -> list[str]:
    with ThreadPoolExecutor(WRITERS) as pool:
        return [item for items in pool.map(work, range(WRITERS)) for item in items]


def eight_writers_lose_nothing(base: World) -> None:
    """They start on a dead writer's lock, which all of them want to take over."""
    world = base.killed(REPLACE, base.between_files())

    def work(writer: int) -> list[str]:
        names = [f"w{writer}r{number}" for number in range(ROUNDS)]
        for name in names:
            world.write(entry(name))
        assert names[-1] in succeed(world.start(["tool", "call", "memory_recall", recall(names[-1])])).split("## 1.")[1]
        return names

    acknowledged = in_parallel(work)
    assert sorted(world.titles()) == sorted(["first", *acknowledged])
    assert len(list(world.vault.rglob("recoveries/lock-*.json"))) == 1, "the lock was taken from a living writer"
    world.expect_settled()


def recall(query: str) -> str:
    return json.dumps({"query": query, "force": True})


def eight_citations_all_count(base: World) -> None:
    world = base.copy()
    in_parallel(lambda _: [world.write({"op": "cite", "rule": "1"})])
    assert world.read(RULES) == OLD_RULES.replace("×2", f"×{2 + WRITERS}"), world.read(RULES)


def one_of_eight_replacements_wins(base: World) -> None:
    world = base.copy()
    texts = [f"1. ⏱×2 Writer {writer}.\n" for writer in range(WRITERS)]
    processes = [world.start_write(REPLACE | {"newText": text}) for text in texts]
    answers = [process.communicate(timeout=PATIENCE)[0] for process in processes]
    winners = [text for text, process in zip(texts, processes, strict=True) if process.returncode == 0]
    assert winners == [world.read(RULES)] and sum("conflict:" in said for said in answers) == WRITERS - 1, answers


def slow_writer_renews_its_lease(base: World) -> None:
    world = base.copy()
    world.write(entry("slow"), "-s", "4096", "-e", "trace=fsync,write", "-e", "inject=fsync:delay_exit=5500ms:when=4")
    # The renewed lock may stand for only a moment, so it is read from the calls that wrote it.
    written = [line for line in (world.home / "trace").read_text().splitlines() if "heartbeat_at" in line]
    beats = [float(re.findall(r'heartbeat_at\\":([\d.]+)', line)[0]) for line in written]
    assert beats[-1] - beats[0] >= 5, f"no heartbeat was seen: {written}"
    expect_in('lease_seconds\\":30', written[-1])


def living_owner_keeps_the_lock(base: World) -> None:
    world, now = base.copy(), time.time()
    owner = {"schema": "dsh-vault-lock-v2", "holder": "patient-test", "pid": os.getpid()}
    lock = json.dumps(owner | {"heartbeat_at": now, "lease_seconds": 300, "lease_until": now + 300})
    world.put(LOCK, lock)
    said, _ = world.start_write(entry("refused")).communicate(timeout=PATIENCE)
    assert "timeout: the vault is locked by patient-test" in said, said
    assert (world.read(LOCK), world.titles()) == (lock, ["first"])


def a_writer_waits_for_a_living_owner_and_a_slow_one_renews_its_lease(base: World) -> None:
    """Side by side, since both spend their time waiting."""
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda check: check(base), [living_owner_keeps_the_lock, slow_writer_renews_its_lease]))


def a_full_disk_between_two_files_changes_neither(base: World) -> None:
    world, (call, number) = base.copy(), base.between_files()
    process = world.start_write(REPLACE, "-e", f"trace={call}", "-e", f"inject={call}:error=ENOSPC:when={number}")
    expect_in("No space", process.communicate(timeout=PATIENCE)[0])
    expect((process.returncode, world.read(RULES), world.read(CORE)), (1, OLD_RULES, OLD_RULES))
    world.expect_settled()


def at_each_stage(world: World, args: Args, check: Callable[[World, Args, Stage], None]) -> None:
    def attempt(stage: Stage, line: str) -> None:
        try:
            check(world, args, stage)
        except AssertionError as failure:
            raise AssertionError(f"killed at {line}") from failure

    stages = dict(world.stages(args))
    assert len(stages) >= FEWEST_STAGES, f"strace showed only {stages}"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(attempt, stages, stages.values()))


def an_append_killed_at_any_stage_is_whole_or_absent(base: World) -> None:
    at_each_stage(base, entry("killed"), append_survives)


def a_replacement_killed_at_any_stage_is_whole_and_keeps_later_edits(base: World) -> None:
    at_each_stage(base, REPLACE, replace_is_whole)


def a_recovery_killed_at_any_stage_can_be_run_again(base: World) -> None:
    at_each_stage(base.killed(REPLACE, base.between_files()), RECOVER, replace_is_whole)


def prepare(wrench: Path, scratch: Path) -> World:
    base = World(wrench, scratch / "base")
    (base.home / "work").mkdir(parents=True)
    # With no other bundle, each of the hundreds of runs starts sooner.
    profile = Path(base.env["WRENCH_HOME"]) / "profiles/bare.toml"
    profile.parent.mkdir(parents=True)
    profile.write_text("[profile]\nbundles = []\n")
    succeed(base.start(["plugin", "add", "memory"]))
    base.write(entry("first"))
    base.put(RULES, OLD_RULES)
    base.put(CORE, OLD_RULES)
    return base


CHECKS: list[Callable[[World], None]] = [
    an_append_killed_at_any_stage_is_whole_or_absent,
    a_replacement_killed_at_any_stage_is_whole_and_keeps_later_edits,
    a_recovery_killed_at_any_stage_can_be_run_again,
    a_torn_append_is_cut,
    a_full_disk_between_two_files_changes_neither,
    eight_writers_lose_nothing,
    eight_citations_all_count,
    one_of_eight_replacements_wins,
    a_writer_waits_for_a_living_owner_and_a_slow_one_renews_its_lease,
]


if __name__ == "__main__":
    (binary,) = paths(1, __doc__)
    if not shutil.which("strace"):
        sys.exit("strace is not on the PATH; install it")
    sys.exit(run(CHECKS, lambda scratch: prepare(binary, scratch)))
