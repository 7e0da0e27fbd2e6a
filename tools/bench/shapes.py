"""The random jobs of the sweeps, and the rows that sum up their times."""

import math
import random
import statistics
import sys
from collections.abc import Sequence
from typing import NamedTuple

OPS = ("sum", "max", "argmax", "var")
SIZES = {"f32": 4, "bf16": 2, "f64": 8, "i32": 4}
LAYOUTS = ("contiguous", "swapped", "sliced")
FEWEST_BITS = 18


class Shape(NamedTuple):
    """A view of a contiguous array: all of it, its first and last axes swapped, or `[..., 1:]`."""

    op: str
    type: str
    stored: tuple[int, ...]
    layout: str
    axes: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.stored) * SIZES[self.type]

    def __str__(self) -> str:
        return f"{self.op} {self.type} {list(self.stored)} {self.layout}, axes {list(self.axes)}"


class Outcome(NamedTuple):
    shape: Shape
    kernel: str
    ours: float
    rival: float

    @property
    def ratio(self) -> float:
        return self.rival / self.ours


def draw_extents(dice: random.Random, most_bits: int) -> tuple[int, ...]:
    """The bits of the count are split at random, and every axis gets at least one."""
    ndim = dice.randint(2, 4)
    spare = dice.uniform(FEWEST_BITS, most_bits) - ndim
    cuts = [0, *sorted(dice.uniform(0, spare) for _ in range(ndim - 1)), spare]
    if dice.random() < 0.5:
        cuts = [round(cut) for cut in cuts]
    return tuple(round(2 ** (1 + cuts[k + 1] - cuts[k])) for k in range(ndim))


def draw_shapes(seed: int, count: int, most_bits: int, types: Sequence[str]) -> list[Shape]:
    """PyTorch's argmax takes one axis or all, and its var no integers."""
    dice = random.Random(seed)
    shapes = []
    for _ in range(count):
        op = dice.choice(OPS)
        element = dice.choice([name for name in types if (op, name) != ("var", "i32")])
        stored = draw_extents(dice, most_bits)
        mask = dice.randrange(1, 1 << len(stored))
        axes = tuple(axis for axis in range(len(stored)) if mask >> axis & 1)
        if op == "argmax" and len(axes) < len(stored):
            axes = (dice.choice(axes),)
        shapes.append(Shape(op, element, stored, dice.choice(LAYOUTS), axes))
    return shapes


def list_outcomes(outcomes: Sequence[Outcome], most: int) -> None:
    """The worst come first."""
    for each in sorted(outcomes, key=lambda outcome: outcome.ratio)[:most]:
        times = f"{each.ours:.1f} us against {each.rival:.1f}"
        print(f"{each.ratio:5.2f}  {each.shape}: {each.kernel}, {times}", file=sys.stderr)


def print_row(case: str, ours: float, rival: float) -> None:
    print(f"{case}\t{ours:.2f}\t{rival:.2f}", flush=True)


def print_each(case: str, outcomes: Sequence[Outcome]) -> None:
    for each in outcomes:
        print_row(f"{case}: {each.shape}", each.ours, each.rival)


def print_mean(case: str, outcomes: Sequence[Outcome]) -> None:
    ours = statistics.geometric_mean(each.ours for each in outcomes)
    print_row(case, ours, statistics.geometric_mean(each.rival for each in outcomes))


def print_quantile(case: str, outcomes: Sequence[Outcome], share: float) -> None:
    """The job that has that share of the others below it."""
    ranked = sorted(outcomes, key=lambda outcome: outcome.ratio)
    chosen = ranked[int(share * len(ranked))]
    print_row(case, chosen.ours, chosen.rival)
