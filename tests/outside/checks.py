"""What the checks in this folder share: an assertion, a wait and a runner."""

import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypeVar

PATIENCE = 60

Subject = TypeVar("Subject")


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"expected {expected!r}, got {actual!r}")


def expect_in(part: str, text: str) -> None:
    if part not in text:
        raise AssertionError(f"expected {part!r} in {text!r}")


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"still waiting after {PATIENCE} s")
        time.sleep(0.002)


def environment(scratch: Path) -> dict[str, str]:
    """Variables for a Wrench that sees none of the user's settings, keys or language servers."""
    kept = {name: os.environ[name] for name in ("PATH", "WRENCH_SOURCE") if name in os.environ}
    return kept | {"HOME": str(scratch), "WRENCH_HOME": str(scratch / "home"), "WRENCH_LSP_PRESETS": "false"}


def complete(
    command: Sequence[str | Path], folder: Path, variables: dict[str, str], typed: str = ""
) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end, whatever its status, with `typed` as all of its input."""
    return subprocess.run(
        command, cwd=folder, env=variables, input=typed, capture_output=True, text=True, timeout=PATIENCE, check=False
    )


def paths(count: int, usage: str | None) -> list[Path]:
    """The command line, which has to be `count` paths."""
    if len(sys.argv) != count + 1:
        sys.exit(usage)
    return [Path(word).absolute() for word in sys.argv[1:]]


def run(checks: Sequence[Callable[[Subject], None]], prepare: Callable[[Path], Subject]) -> int:
    """Runs each check on a subject made in a new scratch folder, and returns the exit status.

    A subject that is a context manager is left when its check ends. `CHECK=TEXT` picks checks by name.
    """
    chosen = [check for check in checks if os.environ.get("CHECK", "") in check.__name__]
    failed = 0
    for check in chosen:
        with tempfile.TemporaryDirectory(prefix="wrench-check-") as scratch:
            try:
                subject = prepare(Path(scratch).resolve())
                with subject if isinstance(subject, AbstractContextManager) else nullcontext():
                    check(subject)
            except Exception:  # noqa: BLE001 (any fault fails this check alone)
                failed += 1
                print(f"FAILED {check.__name__}\n{traceback.format_exc()}")
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return 1 if failed or not chosen else 0
