#!/usr/bin/env python3
"""Measure the memory bundle through `wrench tool call`, one process for each call.

  memory.py WRENCH quality FOLDER [--sentences]    hit@1 and hit@5, beside a yardstick
  memory.py WRENCH speed [--records N]             whole calls with a warm index
  memory.py WRENCH growth [--records N ...]        the first recall, which builds the index

A set is a folder with corpus.jsonl, of {"id", "text", "day"?, "group"?}, and queries.jsonl, of
{"query", "relevant": [ids], "group"?}. FOLDER is a set, or holds sets. Each group gets a vault of its own.
The yardstick is SQLite's FTS5: BM25 with Porter stemming, and Han unigrams and bigrams.
The exit status is 1 if a target is missed.
Leave WRENCH_SOURCE unset for timings: with it, every call compiles the shipped Lua.
"""

import argparse
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from make_vault import Prose, Row, read_rows, write_corpus, write_records

TARGET_MS = 50
# How much more a record may cost in the largest vault than in the one before it.
LINEAR = 1.5
HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]+")


@dataclass
class Installation:
    """A scratch home with the bundle added, and its vault."""

    wrench: Path
    home: Path

    @property
    def vault(self) -> Path:
        return self.home / "vault"

    def run(self, *words: str) -> str:
        kept = {name: os.environ[name] for name in ("PATH", "WRENCH_SOURCE") if name in os.environ}
        own = {"HOME": str(self.home), "WRENCH_HOME": str(self.home / ".wrench"), "MEMORY_VAULT": str(self.vault)}
        done = subprocess.run(
            [self.wrench, *words], cwd=self.home / "work", env=kept | own, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            sys.exit(f"wrench {' '.join(words)}: {done.stderr}")
        return done.stdout

    def call(self, tool: str, **args: object) -> str:
        return self.run("tool", "call", tool, json.dumps(args))

    def milliseconds(self, tool: str, **args: object) -> float:
        started = time.perf_counter()
        self.call(tool, **args)
        return (time.perf_counter() - started) * 1000

    def titles(self, query: str) -> list[str]:
        """The headings in the packet, as the model would get it."""
        packet = self.call("memory_recall", query=query, force=True)
        return re.findall(r"^## \d+\. (.*)$", packet, re.MULTILINE)


@contextmanager
def installed(wrench: Path) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="wrench-memory-") as folder:
        installation = Installation(wrench, Path(folder))
        (installation.home / "work").mkdir()
        installation.run("plugin", "add", "memory", "--yes")
        yield installation


class Yardstick:
    def __init__(self, documents: list[Row]) -> None:
        self.db = sqlite3.connect(":memory:")
        self.db.execute("CREATE VIRTUAL TABLE notes USING fts5 (id UNINDEXED, text, tokenize = 'porter unicode61')")
        rows = [(document["id"], self.spaced(document["text"])) for document in documents]
        self.db.executemany("INSERT INTO notes VALUES (?, ?)", rows)

    @staticmethod
    def spaced(text: str) -> str:
        def grams(match: re.Match[str]) -> str:
            run = match.group()
            return " ".join(["", *run, *(run[start : start + 2] for start in range(len(run) - 1)), ""])

        return HAN.sub(grams, text)

    def titles(self, query: str) -> list[str]:
        terms = sorted(set(re.findall(r"[^\W_]+", self.spaced(query).lower())))
        expression = " OR ".join(f'"{term}"' for term in terms) or '""'
        rows = self.db.execute("SELECT id FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 5", [expression])
        return [row[0] for row in rows]


def cut_into_sentences(documents: list[Row], queries: list[Row]) -> tuple[list[Row], list[Row]]:
    """Makes each sentence a note. Any sentence of a relevant document counts as a hit."""
    notes: list[Row] = []
    parts: dict[str, list[str]] = {}
    for document in documents:
        sentences = [it for it in re.split(r"(?<=[.!?]) (?=[A-Z])|(?<=[。！？])", document["text"]) if it.strip()]
        ids = parts[document["id"]] = [f"{document['id']}{number}x" for number in range(len(sentences))]
        notes += [document | {"id": name, "text": text} for name, text in zip(ids, sentences, strict=True)]
    return notes, [it | {"relevant": [part for name in it["relevant"] for part in parts[name]]} for it in queries]


def hit_rates(rankings: list[tuple[list[str], list[str]]]) -> list[float]:
    return [
        statistics.mean(any(it in relevant for it in found[:top]) for found, relevant in rankings) for top in (1, 5)
    ]


def quality(wrench: Path, folder: Path, sentences: bool) -> bool:
    sets = sorted(path.parent for path in folder.rglob("corpus.jsonl"))
    if not sets:
        sys.exit(f"there is no corpus.jsonl in or below {folder}")
    print("| Set | Notes | Queries | Wrench hit@1 | hit@5 | Yardstick hit@1 | hit@5 |\n|---|---|---|---|---|---|---|")
    met = True
    for place in sets:
        documents, queries = read_rows(place / "corpus.jsonl"), read_rows(place / "queries.jsonl")
        if sentences:
            documents, queries = cut_into_sentences(documents, queries)
        ours, theirs = [], []
        for group in {document.get("group") for document in documents}:
            members = [document for document in documents if document.get("group") == group]
            asked, yardstick = [query for query in queries if query.get("group") == group], Yardstick(members)
            with installed(wrench) as installation:
                write_corpus(installation.vault, members)
                ours += [(installation.titles(it["query"]), it["relevant"]) for it in asked]
            theirs += [(yardstick.titles(it["query"]), it["relevant"]) for it in asked]
        rates, marks = hit_rates(ours), hit_rates(theirs)
        met &= all(rate >= mark for rate, mark in zip(rates, marks, strict=True))
        figures = " | ".join(f"{rate:.4f}" for rate in rates + marks)
        print(f"| {place.name} | {len(documents)} | {len(ours)} | {figures} |", flush=True)
    return met


def speed(wrench: Path, records: int) -> bool:
    with installed(wrench) as installation:
        write_records(installation.vault, records)
        needles, prose = read_rows(installation.vault / "needles.jsonl"), Prose(random.Random(1))
        found = sum(installation.titles(needle["query"])[:1] == [needle["title"]] for needle in needles)
        # Drawn from the vault's own vocabulary, so most of these match thousands of notes.
        broad = [prose.title(chinese=number % 2 == 0) for number in range(20)]

        def recalls(queries: list[str]) -> list[float]:
            return [installation.milliseconds("memory_recall", query=query, force=True) for query in queries * 5]

        recall = {
            "recall of a planted fact": recalls([needle["query"] for needle in needles]),
            "recall with common words": recalls(broad),
            "recall that finds nothing": recalls([f"absent{number}" for number in range(20)]),
        }
        others = {
            "skipped recall (start-up alone)": [installation.milliseconds("memory_recall", query="ok") for _ in broad],
            "hot package": [installation.milliseconds("memory_bootstrap") for _ in broad],
            "governance": [installation.milliseconds("memory_govern") for _ in range(3)],
        }
    print(f"{records} records; planted facts ranked first: {found} of {len(needles)}\n")
    print("| Call | Runs | Median ms | 95th percentile |\n|---|---|---|---|")
    for name, times in (recall | others).items():
        high = sorted(times)[len(times) * 95 // 100]
        print(f"| {name} | {len(times)} | {statistics.median(times):.0f} | {high:.0f} |")
    return found == len(needles) and all(statistics.median(times) <= TARGET_MS for times in recall.values())


def growth(wrench: Path, sizes: list[int]) -> bool:
    print("| Records | First recall, s | µs a record | Index, MB | Warm recall, ms |\n|---|---|---|---|---|")
    costs = []
    for records in sorted(sizes):
        with installed(wrench) as installation:
            write_records(installation.vault, records)
            queries = [needle["query"] for needle in read_rows(installation.vault / "needles.jsonl")]
            cold = installation.milliseconds("memory_recall", query=queries[0], force=True)
            warm = statistics.median(installation.milliseconds("memory_recall", query=it, force=True) for it in queries)
            size = sum(file.stat().st_size for file in (installation.home / ".wrench").rglob("*.sqlite"))
        costs.append(cold * 1000 / records)
        print(f"| {records} | {cold / 1000:.2f} | {costs[-1]:.0f} | {size / 1e6:.1f} | {warm:.0f} |", flush=True)
    return len(costs) < 2 or costs[-1] <= LINEAR * costs[-2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wrench", type=Path, help="a release build")
    measures = parser.add_subparsers(dest="measure", required=True)
    sets = measures.add_parser("quality")
    sets.add_argument("folder", type=Path)
    sets.add_argument("--sentences", action="store_true", help="make each sentence a note of its own")
    measures.add_parser("speed").add_argument("--records", type=int, default=10_000)
    measures.add_parser("growth").add_argument("--records", type=int, nargs="+", default=[1000, 10_000, 100_000])
    args = parser.parse_args()
    wrench = args.wrench.resolve()
    if args.measure == "quality":
        met = quality(wrench, args.folder, args.sentences)
    else:
        met = speed(wrench, args.records) if args.measure == "speed" else growth(wrench, args.records)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
