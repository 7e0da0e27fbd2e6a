"""Charts as SVG, on a white ground so that they read in any theme."""

import math
from html import escape
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, STEP = 720, 240, 70, 56, 19
COLOURS = ("#3b7dbf", "#e08a1e", "#4c9a52")


class Bar(NamedTuple):
    label: str
    length: float
    figure: str


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def frame(title: str, height: int, parts: list[str]) -> str:
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<g font-size="15">{text(WIDTH / 2, 22, title, "middle")}</g>',
        *parts,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def draw_ranked(title: str, series: dict[str, list[float]]) -> str:
    """A dot for each ratio, in rising order, on a log scale. Those under 1 lie on a red ground."""
    left, right, top, bottom = 50, WIDTH - 20, 40, 340
    lowest = math.floor(math.log2(min(0.5, *map(min, series.values()))))
    highest = math.ceil(math.log2(max(2, *map(max, series.values()))))

    def across(share: float) -> float:
        return left + share * (right - left)

    def level(ratio: float) -> float:
        return bottom - (math.log2(ratio) - lowest) / (highest - lowest) * (bottom - top)

    parts = [
        f'<path d="M{left} {level(1):.1f}H{right}V{bottom}H{left}" fill="#fbe9e7"/>',
        text(right - 8, bottom - 8, "jitfold is slower", "end"),
    ]
    for ratio in (2.0**power for power in range(lowest, highest + 1)):
        parts.append(f'<path d="M{left} {level(ratio):.1f}H{right}" stroke="#ddd"/>')
        parts.append(text(left - 6, level(ratio) + 4, f"{ratio:g}", "end"))
    parts += [text(across(k / 4), bottom + 18, f"{k / 4:.0%}", "middle") for k in range(5)]
    for index, (name, ratios) in enumerate(series.items()):
        losses = sum(ratio < 1 for ratio in ratios)
        label = f"against {name}: {losses} losses in {len(ratios)}"
        parts += [f'<g fill="{COLOURS[index]}">', text(left + 10, top + STEP * (index + 1), label)]
        parts += [
            f'<circle cx="{across((rank + 0.5) / len(ratios)):.1f}" cy="{level(ratio):.1f}" r="2"/>'
            for rank, ratio in enumerate(sorted(ratios))
        ]
        parts.append("</g>")
    return frame(title, bottom + 30, parts)


def draw_bars(title: str, bars: list[Bar], mark: tuple[str, float], is_log: bool) -> str:
    """`mark` names an upright line. On a log scale, bars start at a half."""
    longest = max(mark[1], *(bar.length for bar in bars))

    def place(length: float) -> float:
        share = math.log(2 * length) / math.log(2 * longest) if is_log else length / longest
        return LEFT + max(share * (WIDTH - LEFT - RIGHT), 1)

    height = TOP + STEP * len(bars) + 12
    line = place(mark[1])
    parts = [text(line, TOP - 12, mark[0], "middle")]
    for index, bar in enumerate(bars):
        y, end = TOP + STEP * index, place(bar.length)
        parts += [
            text(LEFT - 8, y + 11, bar.label, "end"),
            f'<rect x="{LEFT}" y="{y}" width="{end - LEFT:.1f}" height="14" fill="{COLOURS[0]}"/>',
            text((end if end < line - RIGHT else max(end, line)) + 5, y + 11, bar.figure),
        ]
    parts.append(f'<path d="M{line:.1f} {TOP - 8}V{height - 10}" stroke="#c33"/>')
    return frame(title, height, parts)
