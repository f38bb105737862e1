"""A program on a bare pseudo-terminal, for timing it with no emulator in between."""

from __future__ import annotations

import os
import select
import subprocess
import termios
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from processes import Invalid, reap_descendants, require

ROWS = 40
COLUMNS = 100
TIMEOUT = 60
# What programs ask a terminal as they start, and wait for: the cursor's place, and its kind.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


@dataclass
class PseudoTerminal:
    master: int
    output: bytearray = field(default_factory=bytearray)

    def read(self, timeout: float) -> None:
        if not select.select([self.master], [], [], timeout)[0]:
            return
        try:
            data = os.read(self.master, 1 << 16)
        except OSError:
            raise Invalid(f"it ended after {bytes(self.output[-300:])!r}") from None
        self.output += data
        for question, answer in ANSWERS.items():
            if question in data:
                os.write(self.master, answer)

    def pause(self, seconds: float) -> None:
        """Goes on reading, so that the program never waits for the terminal."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def type(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def type_until(self, keys: str, expected: str) -> float:
        """Returns the milliseconds from the keys until `expected` is written."""
        offset = len(self.output)
        started = time.monotonic()
        self.type(keys)
        self.wait_for(expected, offset)
        return 1000 * (time.monotonic() - started)

    def wait_for(self, text: str, offset: int = 0) -> None:
        deadline = time.monotonic() + TIMEOUT
        while self.output.find(text.encode(), offset) < 0:
            require(time.monotonic() < deadline, f"{text!r} never appeared: {bytes(self.output[-600:])!r}")
            self.read(1)

    def send(self, message: str) -> None:
        self.type(message)
        # An Enter right after other keys would be taken for a part of a paste.
        self.pause(0.5)
        self.type("\r")

    def has_shown(self, text: str) -> bool:
        return text.encode() in self.output


@contextmanager
def on_pseudo_terminal(argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> Iterator[PseudoTerminal]:
    master, slave = os.openpty()
    termios.tcsetwinsize(master, (ROWS, COLUMNS))
    env = {**env, "TERM": "xterm-256color"}
    process = subprocess.Popen(["setsid", "--ctty", *argv], cwd=cwd, env=env, stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    try:
        yield PseudoTerminal(master)
    finally:
        process.kill()
        process.wait()
        reap_descendants()
        os.close(master)
