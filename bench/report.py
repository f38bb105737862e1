"""The samples of a comparison, and its table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from launches import READ_STEPS
from scenarios import SHELL_STEPS, STREAM_CHUNKS

ROWS = {
    "start.first_request_ms": "Start: spawn to first request, ms",
    "start.wall_ms": "Start: one-reply turn, wall ms",
    "start.cpu_ms": "Start: one-reply turn, CPU ms",
    "start.rss_mib": "Start: peak RSS, MiB",
    "first.first_request_ms": "First launch in an empty home: to first request, ms",
    "read.gap_ms": f"{READ_STEPS} reads: gap per step, ms",
    "read.gap_first20_ms": f"{READ_STEPS} reads: gap in first 20, ms",
    "read.gap_last20_ms": f"{READ_STEPS} reads: gap in last 20, ms",
    "read.wall_ms": f"{READ_STEPS} reads: wall ms",
    "read.cpu_ms": f"{READ_STEPS} reads: CPU ms",
    "read.rss_mib": f"{READ_STEPS} reads: peak RSS, MiB",
    "shell.gap_ms": f"{SHELL_STEPS} shell calls: gap per step, ms",
    "confined.gap_ms": f"{SHELL_STEPS} shell calls, confined: gap per step, ms",
    "shell.wall_ms": f"{SHELL_STEPS} shell calls: wall ms",
    "shell.cpu_ms": f"{SHELL_STEPS} shell calls: CPU ms",
    "start.request_bytes": "First request, bytes",
    "start.tool_bytes": "Tool schemas in it, bytes",
    "start.tools": "Tools offered",
    "start.side_requests": "Side requests in a one-reply turn",
    "read.stable_steps": f"Requests that only append, of {READ_STEPS}",
    "stream.wall_ms": f"{STREAM_CHUNKS:,} chunks: wall ms",
    "stream.cpu_ms": f"{STREAM_CHUNKS:,} chunks: CPU ms",
    "resume.first_request_ms": "Resume: spawn to first request, ms",
    "resume.cpu_ms": "Resume: CPU ms",
    "resume.stable": "Resume only appends (1 = yes)",
    "install.mib": "Install size, MiB",
    "install.program_mib": "Native executable alone, MiB",
}


@dataclass
class Result:
    """Every sample taken of one agent, and why any scenario was invalid."""

    version: str = "unknown"
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    invalid: dict[str, str] = field(default_factory=dict)

    def cell(self, key: str) -> str:
        if key.partition(".")[0] in self.invalid:
            return "invalid"
        if key not in self.samples:
            return "n/a"
        value = median(self.samples[key])
        digits = 0 if value >= 100 or value == int(value) else 1 if value >= 1 else 2
        return f"{value:,.{digits}f}"

    def as_json(self) -> dict[str, Any]:
        metrics = {
            key: {"median": round(median(values), 3), "samples": [round(v, 3) for v in values]}
            for key, values in self.samples.items()
            if key.partition(".")[0] not in self.invalid
        }
        return {"version": self.version, "metrics": metrics, "invalid": self.invalid}


def markdown(results: dict[str, Result], scenarios: Sequence[str]) -> str:
    rows = [
        ["", *results],
        ["---", *("---:" for _ in results)],
        ["Version", *(result.version for result in results.values())],
    ]
    for key, label in ROWS.items():
        if key.partition(".")[0] in (*scenarios, "install"):
            rows.append([label, *(result.cell(key) for result in results.values())])
    notes = [
        f"\n{name}, {scenario}: invalid, {why}"
        for name, result in results.items()
        for scenario, why in result.invalid.items()
    ]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), *notes])
