"""The sweep of random jobs on a GPU, against PyTorch. The losers go to standard error."""

import argparse
import math
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jitfold
import torch
from shapes import (
    SIZES,
    Outcome,
    Shape,
    draw_shapes,
    list_outcomes,
    print_each,
    print_mean,
    print_quantile,
)
from tensors import Call, require_same_bits, time_batch

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f64": torch.float64, "i32": torch.int32}
POOL_BYTES = 3 << 30
# Several times the L2 cache, so that no call finds its input there.
ROTATED_BYTES = 256 << 20
MOST_CALLS = 256
Rival = Callable[[torch.Tensor], torch.Tensor]


def rival_for(shape: Shape) -> Rival:
    axes = shape.axes
    if shape.op == "argmax":
        return partial(torch.argmax, dim=axes[0] if len(axes) == 1 else None)
    if shape.op == "var":
        return partial(torch.var, dim=axes, correction=0)
    return partial(torch.sum if shape.op == "sum" else torch.amax, dim=axes)


def view_of(stored: torch.Tensor, shape: Shape) -> torch.Tensor:
    whole = stored.view(shape.stored)
    if shape.layout == "swapped":
        return whole.transpose(0, -1)
    return whole[..., 1:] if shape.layout == "sliced" else whole


def fill_pool(dtype: torch.dtype) -> torch.Tensor:
    pool = torch.empty(POOL_BYTES // dtype.itemsize, dtype=dtype, device="cuda")
    return pool.uniform_(-1, 1) if dtype.is_floating_point else pool.random_(-1000000, 1000000)


def rotate(pool: torch.Tensor, shape: Shape) -> list[torch.Tensor]:
    """Arrays that share no memory, each aligned as an allocation is."""
    count = math.prod(shape.stored)
    step = -(-count // 256) * 256
    calls = min(max(-(-ROTATED_BYTES // shape.size), 2), MOST_CALLS)
    return [pool[k * step : k * step + count] for k in range(calls)]


def capture(calls: Sequence[Call]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        graph.capture_begin()
        for call in calls:
            call()
        graph.capture_end()
    return graph


def race_graphs(ours: Sequence[Call], rival: Sequence[Call]) -> tuple[float, float]:
    rival[0]()
    graphs = capture(ours), capture(rival)
    rounds = [[time_batch(graph.replay, 1) / len(ours) for graph in graphs] for _ in range(6)]
    mine, theirs = zip(*rounds[1:], strict=True)
    return statistics.median(mine), statistics.median(theirs)


class Sweep:
    def __init__(self, checks_bits: bool) -> None:
        self.checks_bits = checks_bits
        self.pools = {name: fill_pool(dtype) for name, dtype in DTYPES.items()}

    def compile_all(self, shapes: Sequence[Shape]) -> None:
        def prepare(op: str, type: str, device: str) -> None:
            jitfold.Reducer(op).prepare(self.pools[type][:4].view(2, 2).to(device), axis=0)

        devices = ("cuda", "cpu") if self.checks_bits else ("cuda",)
        uses = {(shape.op, shape.type, device) for shape in shapes for device in devices}
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda use: prepare(*use), uses))

    def measure(self, shape: Shape, rival: Rival) -> Outcome:
        arrays = rotate(self.pools[shape.type], shape)
        views = [view_of(array, shape) for array in arrays]
        reducer = jitfold.Reducer(shape.op)
        ours = partial(reducer, axis=shape.axes)
        plan = reducer.prepare(views[0], axis=shape.axes)
        times = race_graphs(
            [partial(ours, view) for view in views], [partial(rival, view) for view in views]
        )
        if self.checks_bits:
            require_same_bits(ours(views[-1]), ours(view_of(arrays[-1].cpu(), shape)))
        return Outcome(shape, f"{plan.kernel} of {plan.launches}", *times)


def compiled(shape: Shape) -> Rival:
    torch.compiler.reset()
    eager = rival_for(shape)
    rival: Rival = torch.compile(lambda x: eager(x), dynamic=False)
    return rival


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", type=int, default=20, help="how many of the worst to list")
    parser.add_argument("--compiled", action="store_true", help="race torch.compile instead")
    parser.add_argument("--unchecked", action="store_true", help="do not compare bits with the CPU")
    parser.add_argument("--each", action="store_true", help="print a row for each job too")
    options = parser.parse_args()
    shapes = draw_shapes(options.seed, 200, 27, list(SIZES))
    if options.compiled:
        shapes = [shape for shape in shapes if shape.size > 60e6][:36]
    torch.manual_seed(options.seed)
    sweep = Sweep(not options.unchecked)
    sweep.compile_all(shapes)
    make_rival = compiled if options.compiled else rival_for
    outcomes = [sweep.measure(shape, make_rival(shape)) for shape in shapes]
    list_outcomes(outcomes, options.show)
    if options.each:
        print_each("compiled" if options.compiled else "shapes", outcomes)
    if options.compiled:
        print_quantile("compiled", outcomes, 0.5)
        print_quantile("compiled-worst", outcomes, 0)
    else:
        print_mean("shapes", outcomes)
        print_quantile("shapes-tenth", outcomes, 0.1)
        print_quantile("shapes-worst", outcomes, 0)


if __name__ == "__main__":
    main()
