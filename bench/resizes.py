"""Resizes a real tmux window under Wrench, and counts what that does to the scrollback."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from agents import Job
from launches import ANSWER, PROMPT, Bench
from mock_model import MODEL, MockModel, Text
from processes import require
from tmux import Size, Tmux, in_tmux

START = Size(100, 30)
SIZES = [Size(60, 30), Size(40, 20), Size(140, 45), Size(100, 12), Size(47, 30), Size(200, 50), START]
DRAFT = "unsent-draft"
SECTIONS = 24
RULE = re.compile(r"^─{10,}", re.MULTILINE)
NUMBERED_WORD = re.compile(r"\bw\d{4}\b")


def numbered_reply(sections: int) -> Text:
    """Prose, a list and code, in which every word that counts is different."""
    section = (
        "## @ @\n\n"
        + "@ and **@** then `@` with @ " * 6
        + "\n\n- @ @\n- @ @\n\n```rust\n"
        + 'let @ = parse("@", 42); // @\n' * 4
        + "```\n\n"
    )
    *pieces, last = (section * sections).split("@")
    return Text([*(f"{piece}w{index:04}" for index, piece in enumerate(pieces)), last, ANSWER])


@contextmanager
def streaming(bench: Bench, reply: Text, event_pause: float) -> Iterator[Tmux]:
    with MockModel([reply], event_pause=event_pause) as mock:
        argv, env = bench.prepare(Job(bench.home, mock.base_url, PROMPT, 1, resume=False, interactive=True))
        with in_tmux(argv, env, bench.work, START) as tmux:
            tmux.wait_for("›")
            tmux.send(PROMPT)
            tmux.wait_for("w0020")
            tmux.type(DRAFT)
            yield tmux


def count_editor_parts(history: str) -> int:
    return len(RULE.findall(history)) + history.count(MODEL) + history.count(DRAFT) + history.lower().count("esc ")


def finished_history(tmux: Tmux) -> str:
    tmux.wait_for(ANSWER)
    tmux.settle()
    return tmux.history()


def resize_through_all(tmux: Tmux, pause: float) -> None:
    for size in SIZES:
        tmux.resize(size)
        time.sleep(pause)


def damage(reply: Text, before: str, after: str) -> str:
    counts = Counter(NUMBERED_WORD.findall(after))
    words = NUMBERED_WORD.findall("".join(reply.chunks))
    lost = sum(counts[word] == 0 for word in words)
    copied = sum(counts[word] > 1 for word in words)
    remains = count_editor_parts(after) - count_editor_parts(before)
    return f"{lost} / {copied} / {remains}"


def resizes(bench: Bench) -> dict[str, str]:
    reply = numbered_reply(SECTIONS)
    histories = {}
    with streaming(bench, reply, event_pause=0) as tmux:
        untouched = finished_history(tmux)
        resize_through_all(tmux, pause=0.6)
        histories["at rest"] = finished_history(tmux)
    with streaming(bench, reply, event_pause=0.01) as tmux:
        resize_through_all(tmux, pause=0.6)
        require(ANSWER not in tmux.history(), "the reply ended before the last resize")
        histories["while a reply streams"] = finished_history(tmux)
    for name, history in histories.items():
        (bench.root / f"resized {name}.txt").write_text(history)
    return {
        f"Resizes {name}: words lost / words copied / remains of the editor": damage(reply, untouched, history)
        for name, history in histories.items()
    }
