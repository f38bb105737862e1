"""Whether costs grow faster than the data: long sessions, many sessions, large trees and long replies."""

import os
import pty
import random
import shutil
import subprocess
import termios
import time
from collections.abc import Callable
from statistics import median

from agents import Job
from launches import ANSWER, DONE, PORT, PROMPT, Bench, Metrics
from mock_model import MockModel, Text, ToolCall
from processes import children_cpu, require

TREE_FILES = 50_000
SECTION = """## Part {0}

Some *prose* with `code` and 漢字, long enough that a terminal of one hundred columns has to wrap it at least once.

- an item
- another item

```rust
fn part_{0}() -> usize {{ "text".len() + {0} }} // a comment
```

"""


def timed_ms(work: Callable[[], object], times: int = 9) -> float:
    def once() -> float:
        started = time.monotonic()
        work()
        return 1000 * (time.monotonic() - started)

    return median(once() for _ in range(times))


def long_session(bench: Bench) -> Metrics:
    """Each step reads one line. Every request holds the whole history, so the bytes sent grow with it."""
    calls = [ToolCall("read", {"path": bench.files[index % 200].name, "limit": 1}) for index in range(2000)]
    run = bench.run("long", [*calls, DONE])
    gaps, metrics = run.gaps_ms(), {}
    for step in (200, 1000, 2000):
        label = f"Step {step:,}, with a request of {len(run.steps[step].body) // 1000} KB, ms"
        metrics[label] = median(gaps[step - 100 : step])
    resumes = [bench.run("resume", [DONE], resume=True).costs()["first_request_ms"] for _ in range(5)]
    return metrics | {"Resuming 2,000 steps, ms": median(resumes)}


def many_sessions(bench: Bench) -> Metrics:
    bench.run("first", [DONE])
    (log,) = (bench.home / ".wrench/sessions").iterdir()
    text, metrics = log.read_text(), {}
    for count in (500, 5000):
        for index in range(count):
            copy = log.with_stem(f"{log.stem[:-6]}{index:06x}")
            copy.write_text(text.replace(log.stem, copy.stem))
        listing = (bench.agent.program, "session", "list", "--json")
        require(bench.output_of(*listing).count('"id"') >= count, "a session is not listed")
        metrics[f"{count:,} sessions: list, ms"] = timed_ms(lambda: bench.output_of(*listing))  # noqa: B023
        for name, resume in (("--continue", True), ("start", False)):
            runs = [bench.run("start", [DONE], resume=resume).costs()["first_request_ms"] for _ in range(9)]
            metrics[f"{count:,} sessions: {name}, ms"] = median(runs)
    return metrics


def large_tree(bench: Bench) -> Metrics:
    """Both searches are whole processes, so Wrench's includes its start."""
    dice = random.Random(1)
    words = ["".join(dice.choices("abcdefghijklmnopqrstuvwxyz_", k=dice.randint(2, 12))) for _ in range(5000)]
    lines = [" ".join(dice.choices(words, k=8)) + "\n" for _ in range(20_000)]
    for index in range(TREE_FILES):
        path = bench.work / f"tree/{index % 50}/{index // 50 % 40}/{index}.rs"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(dice.choices(lines, k=64)) + ("fn Needle42()\n" if index % 500 == 0 else ""))
    os.sync()
    searches = {
        "grep": (str(bench.agent.program), "tool", "call", "grep", '{"pattern": "Needle[0-9]+"}'),
        "ripgrep": (shutil.which("rg") or "rg", "--line-number", "Needle[0-9]+", "."),
    }
    metrics = {}
    for name, argv in searches.items():
        require(bench.output_of(*argv).count("Needle42") == TREE_FILES // 500, f"{name} missed a line")
        metrics[f"{TREE_FILES:,} files: {name}, ms"] = timed_ms(lambda: bench.output_of(*argv))  # noqa: B023
    for turn in ("the first turn ever", "a later turn"):
        writes = [ToolCall("write", {"path": f"new{index}.txt", "content": turn}) for index in range(20)]
        first, *rest = bench.run("write", [*writes, DONE]).gaps_ms()
        metrics[f"{TREE_FILES:,} files: first write of {turn}, ms"] = first
    # A command may change any file, so undo looks at them all before it and after it.
    commands = [ToolCall("bash", {"command": f"echo {index} > new0.txt"}) for index in range(6)]
    first, *later = bench.run("command", [*commands, DONE]).gaps_ms()
    metrics[f"{TREE_FILES:,} files: the first command ever, ms"] = first
    metrics[f"{TREE_FILES:,} files: each further command, ms"] = median(later)
    first, *_ = bench.run("write", [*writes, DONE]).gaps_ms()
    metrics[f"{TREE_FILES:,} files: first write with all of them in the store, ms"] = first
    return metrics | {f"{TREE_FILES:,} files: each further write, ms": median(rest)}


def long_reply(bench: Bench) -> Metrics:
    """The REPL in a pseudo-terminal, from spawn until the last word is drawn. Chunks are five characters."""
    metrics = {}
    for chunks in (20_000, 80_000):
        text = "".join(SECTION.format(part) for part in range(chunks // 20))[: 5 * chunks]
        reply = Text([*(text[at : at + 5] for at in range(0, len(text), 5)), f"\n\n{ANSWER}"])
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (40, 100))
        with MockModel([reply], port=PORT) as mock:
            _, env = bench.prepare(Job(bench.home, mock.base_url, PROMPT, 1, resume=False))
            started, cpu, drawn = time.monotonic(), children_cpu(), b""
            with subprocess.Popen(
                [bench.agent.program, PROMPT],
                cwd=bench.work,
                env=env | {"TERM": "xterm-256color"},
                stdin=terminal,
                stdout=terminal,
                start_new_session=True,
            ) as process:
                os.close(terminal)
                while ANSWER.encode() not in drawn:
                    drawn = drawn[-100:] + os.read(screen, 1 << 16)
                metrics[f"REPL, {chunks:,} chunks of Markdown: wall ms"] = 1000 * (time.monotonic() - started)
                process.kill()
            metrics[f"REPL, {chunks:,} chunks of Markdown: CPU ms"] = 1000 * (children_cpu() - cpu)
        os.close(screen)
    return metrics
