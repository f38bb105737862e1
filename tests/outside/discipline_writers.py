"""Several Wrench processes change one feature log at once, and the audit runs as it would in CI.

Usage: python3 tests/outside/discipline_writers.py PATH_TO_WRENCH
"""

import fcntl
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from checks import complete, environment, expect, expect_in, paths, run

WRITERS = 4

Json = dict[str, Any]
Result = subprocess.CompletedProcess[str]


def expect_success(results: Iterable[Result]) -> None:
    expect([result.stderr for result in results if result.returncode != 0], [])


class Repository:
    """A scratch workspace and a scratch home, with the bundle installed."""

    def __init__(self, wrench: Path, scratch: Path) -> None:
        self.wrench = wrench
        self.root = scratch / "work"
        self.folder = self.root / ".harness/features"
        self.root.mkdir()
        self.env = environment(scratch)
        profile = Path(self.env["WRENCH_HOME"]) / "profiles/bare.toml"
        profile.parent.mkdir(parents=True)
        profile.write_text("[profile]\nbundles = []\n")
        expect_success([self.run("plugin", "add", "discipline")])

    def run(self, *words: str) -> Result:
        return complete([self.wrench, *words], self.root, self.env)

    def call(self, tool: str, args: Json) -> Result:
        # Only a verification needs another bundle's tool, and without them each run starts sooner.
        profile = [] if tool == "verify_feature" else ["--profile", "bare"]
        return self.run(*profile, "--permissions", "full", "tool", "call", tool, json.dumps(args))

    def together(self, tool: str, calls: list[Json]) -> list[Result]:
        with ThreadPoolExecutor(WRITERS) as pool:
            return list(pool.map(lambda args: self.call(tool, args), calls))

    def events(self) -> list[Json]:
        return [json.loads(line) for line in (self.folder / "events.jsonl").read_text().splitlines()]

    def features(self) -> list[Json]:
        """The state, once the log, the projection and Wrench itself are seen to agree on it."""
        state = list({event["feature"]["id"]: event["feature"] for event in self.events()}.values())
        expect(json.loads((self.root / "feature_list.json").read_text())["features"], state)
        board = json.loads(self.call("get_feature", {}).stdout)
        expect(board.get("corrupt"), None)
        expect([it["status"] for it in board["features"]], [it["status"] for it in state])
        return state


def no_new_feature_is_lost(repository: Repository) -> None:
    ids = [f"f{number:02}" for number in range(4 * WRITERS)]
    expect_success(repository.together("update_feature", [{"id": it} for it in ids]))
    expect(sorted(it["id"] for it in repository.features()), ids)
    expect(len(repository.events()), len(ids))


def changes_to_different_fields_all_stay(repository: Repository) -> None:
    fields = {"name": "A", "description": "B", "verification": "make c", "status": "in_progress"}
    expect_success(repository.together("update_feature", [{"id": "a", key: fields[key]} for key in fields]))
    expect(repository.features(), [{"id": "a", "dependencies": [], **fields}])


def only_one_feature_gets_started(repository: Repository) -> None:
    calls = [{"id": f"f{number}", "status": "in_progress"} for number in range(WRITERS)]
    results = repository.together("update_feature", calls)
    expect(sorted(it.returncode for it in results), [0] + [1] * (WRITERS - 1))
    expect(sum("only one feature may be" in it.stderr for it in results), WRITERS - 1)
    expect([it["status"] for it in repository.features()], ["in_progress"])


def verifications_that_overlap_record_one_pass(repository: Repository) -> None:
    # Each run waits for the others, so all of them have seen the feature in progress.
    command = f"mktemp ran.XXXXXX; until [ $(ls ran.* | wc -l) = {WRITERS} ]; do sleep 0.1; done"
    expect_success([repository.call("update_feature", {"id": "a", "verification": command, "status": "in_progress"})])
    results = repository.together("verify_feature", [{"id": "a"}] * WRITERS)
    expect(sum("passing already" in it.stderr for it in results), WRITERS - 1)
    expect([it["operation"] for it in repository.events()], ["create", "transition", "verify"])
    expect([it["status"] for it in repository.features()], ["passing"])


def a_hand_kept_list_is_imported_once(repository: Repository) -> None:
    source = '[{"id": "old", "status": "done"}]'
    (repository.root / "feature_list.json").write_text(source)
    expect_success(repository.together("update_feature", [{"id": f"f{number}"} for number in range(WRITERS)]))
    expect(len(repository.features()), WRITERS + 1)
    expect([it.read_text() for it in repository.folder.glob("imported-*")], [source])


def readers_need_no_lock_and_writers_get_it_in_turn(repository: Repository) -> None:
    expect_success([repository.call("update_feature", {"id": "a"})])
    with ThreadPoolExecutor(1) as pool:
        with (repository.folder / ".lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            writer = pool.submit(repository.call, "update_feature", {"id": "b"})
            for _ in range(3):
                expect(len(repository.features()), 1)
        expect_success([writer.result()])
    expect(len(repository.features()), 2)


def the_exit_status_of_the_audit_serves_in_ci(repository: Repository) -> None:
    expect(repository.call("agent_discipline_audit", {}).returncode, 1)
    (repository.root / "Cargo.lock").touch()
    expect_success([repository.call("agent_discipline_init", {}), repository.call("agent_discipline_audit", {})])


def a_subfolder_gets_no_second_log_unless_init_is_run_there(repository: Repository) -> None:
    expect_success([repository.call("update_feature", {"id": "a"})])
    top = repository.root
    (top / ".git").mkdir()
    repository.root = top / "src"
    repository.root.mkdir()
    for tool in ("get_feature", "update_feature"):
        expect_in(f"kept in {top}; start Wrench there", repository.call(tool, {"id": "a"}).stderr)
    expect(list(repository.root.iterdir()), [])
    expect_success([repository.call("agent_discipline_init", {}), repository.call("update_feature", {"id": "b"})])


def wrench_meets_each_critical_item_that_needs_no_progress_log(repository: Repository) -> None:
    result = repository.call("agent_discipline_audit", {"path": str(Path(__file__).resolve().parents[2])})
    expect(re.findall(r"^pass (C[1-4]) ", result.stdout + result.stderr, re.MULTILINE), ["C1", "C2", "C3", "C4"])


CHECKS: list[Callable[[Repository], None]] = [
    no_new_feature_is_lost,
    changes_to_different_fields_all_stay,
    only_one_feature_gets_started,
    verifications_that_overlap_record_one_pass,
    a_hand_kept_list_is_imported_once,
    readers_need_no_lock_and_writers_get_it_in_turn,
    the_exit_status_of_the_audit_serves_in_ci,
    a_subfolder_gets_no_second_log_unless_init_is_run_there,
    wrench_meets_each_critical_item_that_needs_no_progress_log,
]


if __name__ == "__main__":
    (binary,) = paths(1, __doc__)
    sys.exit(run(CHECKS, lambda scratch: Repository(binary, scratch)))
