#!/usr/bin/env python3
"""Takes a picture of Wrench at work in tmux. The model is scripted; the tools and their results are real.

    python3 bench/picture.py target/release/wrench docs/terminal.png

It needs tmux, git, rsvg-convert and the font JetBrains Mono.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from mock_model import MockModel, Reply, Text, ToolCall
from screenshot import SCHEMES, Position, to_svg
from tmux import Size, Tmux, in_tmux

OLD_CODE = """\
    subtotal = sum(item.price for item in items)
    return round(subtotal * (1 - discount), 2)
"""
NEW_CODE = """\
    subtotal = sum(item.price * item.quantity for item in items)
    return round(subtotal * (1 - discount), 2)
"""
FILES = {
    ".gitignore": "__pycache__/\n",
    "CHANGELOG.md": "# Changes\n",
    "shop/cart.py": f'''\
from dataclasses import dataclass


@dataclass
class Item:
    price: float
    quantity: int = 1


def total(items: list[Item], discount: float = 0.0) -> float:
    """What the customer pays, to the cent."""
{OLD_CODE}''',
    "test_cart.py": """\
import unittest

from shop.cart import Item, total


class Totals(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(total([Item(20)], discount=0.1), 18)

    def test_quantity(self):
        self.assertEqual(total([Item(4.5, quantity=3)]), 13.5)
""",
}
ASK_BEFORE_EDITS = '[[row]]\nid = "permissions"\nconfig.ask = ["edit"]\n'
TASKS = ["Count quantities in the total", "Run the tests", "Add a line to the changelog"]


def todo(*statuses: str) -> ToolCall:
    items = [{"text": text, "status": status} for text, status in zip(TASKS, statuses, strict=True)]
    return ToolCall("todo", {"items": items})


SCRIPT: list[Reply] = [
    ToolCall("read", {"path": "shop/cart.py"}),
    ToolCall("edit", {"path": "shop/cart.py", "old": OLD_CODE, "new": NEW_CODE}),
    ToolCall("bash", {"command": "python3 -m unittest"}),
    todo("done", "done", "active"),
    Text(["`total` ignored each item's **quantity**. Both tests pass now. Which release is this for?"]),
]


def start(tmux: Tmux) -> None:
    tmux.wait_for("scripted")
    tmux.send("Three mugs cost the same as one. Fix the cart.")


def finish_turn(tmux: Tmux) -> None:
    start(tmux)
    tmux.wait_for("for?")
    tmux.settle()


def work(tmux: Tmux) -> None:
    finish_turn(tmux)
    tmux.type("2.4.1, and add it to the changelog")


def menu(tmux: Tmux) -> None:
    finish_turn(tmux)
    tmux.type("/")


def picker(tmux: Tmux) -> None:
    finish_turn(tmux)
    tmux.send("/rewind")


def approval(tmux: Tmux) -> None:
    start(tmux)
    tmux.wait_for("Yes")


def pager(tmux: Tmux) -> None:
    finish_turn(tmux)
    tmux.press("C-o")
    tmux.settle()
    tmux.press("Left", "Left")


SCENES: dict[str, Callable[[Tmux], None]] = {it.__name__: it for it in (work, menu, picker, approval, pager)}


def make_project(project: Path, env: dict[str, str]) -> None:
    for name, text in FILES.items():
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    author = ["-c", "user.name=shop", "-c", "user.email=shop@example.invalid"]
    for command in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "Add the cart"]):
        subprocess.run(["git", *command], cwd=project, env=env, check=True, capture_output=True)


def find_cursor(tmux: Tmux) -> Position | None:
    is_shown, column, row = map(int, tmux.run("display", "-p", "#{cursor_flag} #{cursor_x} #{cursor_y}").split())
    return Position(column, row) if is_shown else None


def photograph(args: argparse.Namespace, scratch: Path) -> str:
    project = scratch / "home" / "shop"
    with MockModel(SCRIPT) as mock:
        env = {
            "HOME": str(project.parent),
            "TMPDIR": str(scratch),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "COLORTERM": "truecolor",
            "WRENCH_BASE_URL": mock.base_url,
            "WRENCH_MODEL": "scripted",
            "WRENCH_LSP_PRESETS": "false",
        }
        if source := os.environ.get("WRENCH_SOURCE"):
            env["WRENCH_SOURCE"] = str(Path(source).resolve())
        make_project(project, env)
        argv = [str(args.wrench.resolve())]
        if args.scene == "approval":
            patch = scratch / "ask.toml"
            patch.write_text(ASK_BEFORE_EDITS)
            argv += ["--patch", str(patch)]
        with in_tmux(argv, env, project, Size(args.columns, args.rows)) as tmux:
            SCENES[args.scene](tmux)
            tmux.settle()
            capture = tmux.run("capture-pane", "-p", "-e", "-N")
            return to_svg(capture, args.columns, find_cursor(tmux), SCHEMES[args.scheme])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("wrench", type=Path, help="the binary")
    add("output", type=Path, help="the PNG file to write")
    add("--scene", choices=list(SCENES), default="work")
    add("--scheme", choices=list(SCHEMES), default="dark", help="the terminal's colours (default: dark)")
    add("--columns", type=int, default=100)
    add("--rows", type=int, default=44)
    add("--zoom", type=float, default=2, help="default: 2, for dense displays")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="picture-") as scratch:
        svg = photograph(args, Path(scratch).resolve())
    subprocess.run(["rsvg-convert", "--zoom", str(args.zoom), "--output", args.output], input=svg.encode(), check=True)


if __name__ == "__main__":
    main()
