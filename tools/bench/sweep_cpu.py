"""Random jobs and a scan on one CPU thread, against NumPy. The losers go to standard error."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jitfold
import numpy
from numpy.typing import NDArray
from shapes import (
    Outcome,
    Shape,
    draw_shapes,
    list_outcomes,
    print_each,
    print_mean,
    print_quantile,
)

DTYPES = {"f32": numpy.float32, "f64": numpy.float64, "i32": numpy.int32}


def draw_view(dice: numpy.random.Generator, shape: Shape) -> NDArray[Any]:
    scale = 1e6 if shape.type == "i32" else 1
    whole = dice.uniform(-scale, scale, shape.stored).astype(DTYPES[shape.type])
    if shape.layout == "swapped":
        return whole.swapaxes(0, -1)
    return whole[..., 1:] if shape.layout == "sliced" else whole


def microseconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return (time.process_time() - start) * 1e6


def measure(shape: Shape, x: NDArray[Any]) -> Outcome:
    """The bits are checked against those of a copy in which each group is a contiguous row."""
    reducer = jitfold.Reducer(shape.op)
    axis = shape.axes[0] if len(shape.axes) == 1 else None if shape.op == "argmax" else shape.axes
    last_axes = tuple(range(x.ndim - len(shape.axes), x.ndim))
    rows = numpy.ascontiguousarray(numpy.moveaxis(x, shape.axes, last_axes))
    if reducer(x, axis=axis).tobytes() != reducer(rows, axis=last_axes).tobytes():
        sys.exit(f"{shape}: the bits are not those of contiguous rows")
    calls = (lambda: reducer(x, axis=axis), lambda: getattr(x, shape.op)(axis=axis))
    ours, rival = zip(*([microseconds(call) for call in calls] for _ in range(5)), strict=True)
    kernel = reducer.prepare(x, axis=axis).kernel
    return Outcome(shape, kernel, statistics.median(ours), statistics.median(rival))


def race_cumsum(dice: numpy.random.Generator) -> None:
    """Both sides write to an array that is there already. The last prefix must be the sum."""
    x = dice.random(1 << 26, numpy.float32)
    sums = numpy.ones_like(x)
    calls = (lambda: numpy.cumsum(x, out=sums), lambda: jitfold.cumsum(x, out=sums))
    rival, ours = zip(*([microseconds(call) for call in calls] for _ in range(7)), strict=True)
    if sums[-1].tobytes() != jitfold.sum(x).tobytes():
        sys.exit("the scan does not end with the bits of the sum")
    print(f"cpu-scan\t{statistics.median(ours):.2f}\t{statistics.median(rival):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", type=int, default=20, help="how many of the worst to list")
    parser.add_argument("--each", action="store_true", help="print a row for each job too")
    options = parser.parse_args()
    jitfold.configure(threads=1)
    dice = numpy.random.default_rng(options.seed)
    shapes = draw_shapes(options.seed, 80, 23, list(DTYPES))
    outcomes = [measure(shape, draw_view(dice, shape)) for shape in shapes]
    list_outcomes(outcomes, options.show)
    if options.each:
        print_each("cpu-shapes", outcomes)
    print_mean("cpu-shapes", outcomes)
    print_quantile("cpu-shapes-worst", outcomes, 0)
    race_cumsum(dice)


if __name__ == "__main__":
    main()
