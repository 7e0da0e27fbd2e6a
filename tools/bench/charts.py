"""Bar charts as SVG, on a white ground so that they read in any theme."""

import math
from html import escape
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, STEP = 720, 240, 70, 56, 19


class Bar(NamedTuple):
    label: str
    length: float
    figure: str


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw_bars(title: str, bars: list[Bar], mark: tuple[str, float], is_log: bool) -> str:
    """`mark` names an upright line. On a log scale, bars start at a half."""
    longest = max(mark[1], *(bar.length for bar in bars))

    def place(length: float) -> float:
        share = math.log(2 * length) / math.log(2 * longest) if is_log else length / longest
        return LEFT + max(share * (WIDTH - LEFT - RIGHT), 1)

    height = TOP + STEP * len(bars) + 12
    line = place(mark[1])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<g font-size="15">{text(WIDTH / 2, 22, title, "middle")}</g>',
        text(line, TOP - 12, mark[0], "middle"),
    ]
    for index, bar in enumerate(bars):
        y, end = TOP + STEP * index, place(bar.length)
        parts += [
            text(LEFT - 8, y + 11, bar.label, "end"),
            f'<rect x="{LEFT}" y="{y}" width="{end - LEFT:.1f}" height="14" fill="#3b7dbf"/>',
            text((end if end < line - RIGHT else max(end, line)) + 5, y + 11, bar.figure),
        ]
    parts += [f'<path d="M{line:.1f} {TOP - 8}V{height - 10}" stroke="#c33"/>', "</svg>"]
    return "\n".join(parts) + "\n"
