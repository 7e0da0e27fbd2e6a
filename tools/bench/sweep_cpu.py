"""Random jobs and a scan on one CPU thread, against NumPy. The losers go to standard error."""

import argparse
import ctypes
import functools
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy
from binding import Reducer, load, make_job
from numpy.typing import NDArray
from shapes import Outcome, Shape, draw_shapes, list_outcomes, print_mean, print_quantile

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


@functools.cache
def reducer_for(library: ctypes.CDLL, op: str, element: str) -> Reducer:
    return Reducer(library, "cpu", threads=1, inputs=f"{element} x", op=op)


def prepare_fold(
    reducer: Reducer, x: NDArray[Any], axes: tuple[int, ...]
) -> Callable[[], NDArray[Any]]:
    """As NumPy does, each call allocates its results."""
    job = make_job(x.shape, [(x.ctypes.data, x.strides)], axes)
    job.output_size = x.size // math.prod(x.shape[axis] for axis in axes) * reducer.result_size

    def fold() -> NDArray[Any]:
        results = numpy.empty(job.output_size, numpy.uint8)
        job.output = results.ctypes.data
        reducer.run(job)
        return results

    return fold


def measure(library: ctypes.CDLL, shape: Shape, x: NDArray[Any]) -> Outcome:
    """The bits are checked against those of a copy in which each group is a contiguous row."""
    reducer = reducer_for(library, shape.op, shape.type)
    axis = shape.axes[0] if len(shape.axes) == 1 else None if shape.op == "argmax" else shape.axes
    last_axes = tuple(range(x.ndim - len(shape.axes), x.ndim))
    rows = numpy.ascontiguousarray(numpy.moveaxis(x, shape.axes, last_axes))
    fold = prepare_fold(reducer, x, shape.axes)
    if not numpy.array_equal(fold(), prepare_fold(reducer, rows, last_axes)()):
        sys.exit(f"{shape}: the bits are not those of contiguous rows")
    calls = (fold, lambda: getattr(x, shape.op)(axis=axis))
    ours, rival = zip(*([microseconds(call) for call in calls] for _ in range(5)), strict=True)
    kernel = reducer.prepare(make_job(x.shape, [(x.ctypes.data, x.strides)], shape.axes)).kernel
    return Outcome(shape, kernel.decode(), statistics.median(ours), statistics.median(rival))


def race_cumsum(library: ctypes.CDLL, dice: numpy.random.Generator) -> None:
    """Both sides write to an array that is there already. The last prefix must be the sum."""
    x = dice.random(1 << 26, numpy.float32)
    sums = numpy.ones_like(x)
    reducer = reducer_for(library, "sum", "f32")
    job = make_job(x.shape, [(x.ctypes.data, x.strides)])
    job.scan, job.output, job.output_size = 1, sums.ctypes.data, sums.nbytes
    calls = (lambda: numpy.cumsum(x, out=sums), lambda: reducer.run(job))
    rival, ours = zip(*([microseconds(call) for call in calls] for _ in range(7)), strict=True)
    if sums[-1].tobytes() != prepare_fold(reducer, x, (0,))().tobytes():
        sys.exit("the scan does not end with the bits of the sum")
    print(f"cpu-scan\t{statistics.median(ours):.2f}\t{statistics.median(rival):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libjitfold.so")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", type=int, default=20, help="how many of the worst to list")
    options = parser.parse_args()
    library = load(options.library)
    dice = numpy.random.default_rng(options.seed)
    shapes = draw_shapes(options.seed, 80, 23, list(DTYPES))
    outcomes = [measure(library, shape, draw_view(dice, shape)) for shape in shapes]
    list_outcomes(outcomes, options.show)
    print_mean("cpu-shapes", outcomes)
    print_quantile("cpu-shapes-worst", outcomes, 0)
    race_cumsum(library, dice)


if __name__ == "__main__":
    main()
