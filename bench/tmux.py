"""A program in a tmux server of its own, which serves as a real terminal."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from processes import require

CONFIG = "set -g status off\nset -g history-limit 50000\nset -g default-terminal tmux-256color\n"
TIMEOUT = 60


@dataclass(frozen=True)
class Size:
    columns: int
    rows: int


@dataclass(frozen=True)
class Tmux:
    env: Mapping[str, str]

    def run(self, *args: str) -> str:
        argv = ["tmux", "-u", "-L", f"bench-{os.getpid()}", *args]
        return subprocess.run(argv, env=self.env, check=True, capture_output=True, text=True).stdout

    def type(self, text: str) -> None:
        self.run("send-keys", "-l", text)

    def press(self, *keys: str) -> None:
        self.run("send-keys", *keys)

    def send(self, message: str) -> None:
        self.type(message)
        self.wait_for(message.split()[-1])
        self.settle()
        self.press("Enter")

    def resize(self, size: Size) -> None:
        self.run("resize-window", "-x", str(size.columns), "-y", str(size.rows))

    def history(self) -> str:
        """The scrollback and the screen, with the lines that tmux wrapped joined again."""
        return self.run("capture-pane", "-p", "-J", "-S", "-")

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + TIMEOUT
        while text not in (shown := self.history()):
            require(time.monotonic() < deadline, f"{text!r} never appeared in:\n{shown[-3000:]}")
            time.sleep(0.05)

    def settle(self) -> None:
        """Waits until the screen stands still; for 3 seconds at most, since a spinner never does."""
        before = ""
        for _ in range(6):
            shown = self.history()
            if shown == before:
                return
            before = shown
            time.sleep(0.5)


@contextmanager
def in_tmux(argv: Sequence[str], env: Mapping[str, str], cwd: Path, size: Size) -> Iterator[Tmux]:
    config = Path(env["TMPDIR"]) / "tmux.conf"
    config.write_text(CONFIG)
    tmux = Tmux({**env, "TMUX_TMPDIR": env["TMPDIR"]})
    window = ["-x", str(size.columns), "-y", str(size.rows), "-c", str(cwd)]
    tmux.run("-f", str(config), "new-session", "-d", *window, "env", *argv)
    try:
        yield tmux
    finally:
        tmux.run("kill-server")
