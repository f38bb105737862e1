"""Draws a screen that tmux captured, with its colours, as SVG."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape

FONT = "'JetBrains Mono', 'DejaVu Sans Mono', monospace"
FONT_SIZE = 15
CELL_WIDTH = 9
CELL_HEIGHT = 20
BASELINE = 15
MARGIN = 20
DIM_STRENGTH = 0.6
BOLD, DIM, ITALIC, UNDERLINE, REVERSE, STRIKE = 1, 2, 3, 4, 7, 9
EFFECTS_ENDED_BY = {22: {BOLD, DIM}, 23: {ITALIC}, 24: {UNDERLINE}, 27: {REVERSE}, 29: {STRIKE}}
ATTRIBUTES = {
    BOLD: 'font-weight="bold"',
    ITALIC: 'font-style="italic"',
    UNDERLINE: 'text-decoration="underline"',
    STRIKE: 'text-decoration="line-through"',
}
STYLE_OR_CHARACTER = re.compile(r"\x1b\[([\d;]*)m|\x1b\].*?\x1b\\|(.)", re.DOTALL)


@dataclass(frozen=True)
class Scheme:
    foreground: str
    background: str
    colors: tuple[str, ...]

    def indexed(self, index: int) -> str:
        if index < 16:
            return self.colors[index % 8]
        if index >= 232:
            return "#" + f"{8 + 10 * (index - 232):02x}" * 3
        levels = ["00", "5f", "87", "af", "d7", "ff"]
        return "#" + "".join(levels[(index - 16) // step % 6] for step in (36, 6, 1))


SCHEMES = {
    "dark": Scheme(
        "#d7dae0", "#1b1e24", ("#3f4451", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#d7dae0")
    ),
    "light": Scheme(
        "#24292f", "#fcfcfc", ("#24292f", "#cf222e", "#1a7f37", "#9a6700", "#0969da", "#8250df", "#1b7c83", "#6e7781")
    ),
}


@dataclass(frozen=True)
class Style:
    foreground: str | None = None
    background: str | None = None
    effects: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Position:
    column: int
    row: int


@dataclass(frozen=True)
class Cell:
    position: Position
    character: str
    width: int
    style: Style


def read_color(code: int, codes: Iterator[int], scheme: Scheme) -> str | None:
    if code % 10 == 9:
        return None
    if code % 10 < 8:
        return scheme.indexed(code % 10)
    if next(codes) == 5:
        return scheme.indexed(next(codes))
    return f"#{next(codes):02x}{next(codes):02x}{next(codes):02x}"


def restyle(style: Style, parameters: str, scheme: Scheme) -> Style:
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            style = Style()
        elif code < 10:
            style = replace(style, effects=style.effects | {code})
        elif code in EFFECTS_ENDED_BY:
            style = replace(style, effects=style.effects - EFFECTS_ENDED_BY[code])
        elif code // 10 in (3, 9):
            style = replace(style, foreground=read_color(code, codes, scheme))
        elif code // 10 in (4, 10):
            style = replace(style, background=read_color(code, codes, scheme))
    return style


def cells(capture: str, scheme: Scheme) -> Iterator[Cell]:
    style = Style()
    column = 0
    row = 0
    for match in STYLE_OR_CHARACTER.finditer(capture):
        parameters, character = match.groups()
        if parameters is not None:
            style = restyle(style, parameters, scheme)
        elif character == "\n":
            column = 0
            row += 1
        elif character and not unicodedata.combining(character):
            width = 2 if unicodedata.east_asian_width(character) in "WF" else 1
            yield Cell(Position(column, row), character, width, style)
            column += width


def rectangle(position: Position, width: int, color: str) -> str:
    place = f'x="{position.column * CELL_WIDTH}" y="{position.row * CELL_HEIGHT}"'
    return f'<rect {place} width="{width}" height="{CELL_HEIGHT}" fill="{color}" shape-rendering="crispEdges"/>'


def dim(ink: str, paper: str) -> str:
    channels = zip(bytes.fromhex(ink[1:]), bytes.fromhex(paper[1:]), strict=True)
    return "#" + bytes(round(DIM_STRENGTH * a + (1 - DIM_STRENGTH) * b) for a, b in channels).hex()


def draw_cell(cell: Cell, scheme: Scheme) -> Iterator[str]:
    ink = cell.style.foreground or scheme.foreground
    paper = cell.style.background or scheme.background
    if DIM in cell.style.effects:
        ink = dim(ink, paper)
    if REVERSE in cell.style.effects:
        ink, paper = paper, ink
    if paper != scheme.background:
        yield rectangle(cell.position, cell.width * CELL_WIDTH, paper)
    if cell.character != " ":
        place = f'x="{cell.position.column * CELL_WIDTH}" y="{cell.position.row * CELL_HEIGHT + BASELINE}"'
        effects = " ".join(value for effect, value in ATTRIBUTES.items() if effect in cell.style.effects)
        yield f'<text {place} fill="{ink}" {effects}>{escape(cell.character)}</text>'


def to_svg(capture: str, columns: int, cursor: Position | None, scheme: Scheme) -> str:
    """Blank rows at the bottom are left out."""
    all_cells = list(cells(capture, scheme))
    rows = 1 + max(cell.position.row for cell in all_cells if cell.character != " ")
    size = f'width="{columns * CELL_WIDTH + 2 * MARGIN}" height="{rows * CELL_HEIGHT + 2 * MARGIN}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONT}" font-size="{FONT_SIZE}">',
        f'<rect {size} rx="10" fill="{scheme.background}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})">',
    ]
    for cell in all_cells:
        parts.extend(draw_cell(cell, scheme))
    if cursor:
        parts.append(rectangle(cursor, 2, scheme.foreground))
    return "\n".join([*parts, "</g></svg>"])
