"""The benchmark's rows whose rival is PyTorch, printed as jitfold-bench prints its own.

usage: python3 peers.py [CASE...]

jitfold runs through its Python package, on the tensors that PyTorch uses. Its bits are checked
against the CPU back end's, which the tests hold to the recursive definition.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import jitfold
import torch
from tensors import Call, Times, race, require_same_bits

Case = Callable[[torch.Tensor], Times]


def race_fold(
    op: str, x: torch.Tensor, rival: Call, rounds: int = 21, calls: int = 5, **how: Any
) -> Times:
    reducer = jitfold.Reducer(op)
    times = race(partial(reducer, x, **how), rival, rounds, calls)
    on_cpu: dict[str, Any] = {
        name: each.cpu() if name == "keys" else each for name, each in how.items()
    }
    require_same_bits(reducer(x, **how), reducer(x.cpu(), **on_cpu))
    return times


def worst_of(parts: Iterable[tuple[str, Times]]) -> Times:
    measured = []
    for name, times in parts:
        print(f"below, {name}: {times[0]:.2f} us against {times[1]:.2f}", file=sys.stderr)
        measured.append(times)
    return min(measured, key=lambda times: times[1] / times[0])


def fused(x: torch.Tensor) -> Times:
    def rival() -> object:
        return x.aminmax(), x.argmax(), torch.var_mean(x, correction=0)

    return race_fold("min, max, argmax, mean, var", x, rival)


def logsumexp(x: torch.Tensor) -> Times:
    return race_fold("logsumexp", x, partial(x.logsumexp, 0))


def along(op: str, shape: tuple[int, ...], axes: tuple[int, ...], flat: torch.Tensor) -> Times:
    x = flat.view(shape)
    rival = partial(torch.sum if op == "sum" else partial(torch.var_mean, correction=0), x, axes)
    return race_fold(op, x, rival, axis=axes)


def rows_768(flat: torch.Tensor) -> Times:
    x = flat[: 65536 * 768].view(65536, 768).bfloat16()
    rivals = {
        "mean, var": lambda rows: torch.var_mean(rows, 1, correction=0),
        "logsumexp": lambda rows: torch.logsumexp(rows, 1),
    }
    return worst_of(
        (op, race_fold(op, x, partial(torch.compile(rival, dynamic=False), x), calls=20, axis=1))
        for op, rival in rivals.items()
    )


def race_sorted_keys(x: torch.Tensor, count: int, sorts: bool) -> Times:
    keys = torch.randint(count, x.shape, device="cuda")
    groups, sums = jitfold.Groups(keys, count), torch.zeros(count, device="cuda")

    def ours() -> object:
        return jitfold.sum(x, keys=jitfold.Groups(keys, count) if sorts else groups)

    times = race(ours, lambda: sums.index_add_(0, keys, x), rounds=7, calls=1)
    require_same_bits(ours(), jitfold.sum(x.cpu(), keys=keys.cpu(), groups=count))
    return times


def by_sorted_keys(sorts: bool, flat: torch.Tensor) -> Times:
    """With `sorts`, each call also creates and destroys the groups."""
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    times = worst_of(
        (f"{count} groups", race_sorted_keys(flat[: 1 << 26], count, sorts))
        for count in (16, 4096, 1 << 22)
    )
    torch.use_deterministic_algorithms(False)
    return times


def keys_in_job(op: str, count: int, groups: int, flat: torch.Tensor) -> Times:
    """PyTorch uses atomics, so the bits of its sums vary between runs."""
    x = flat[:count]
    keys = torch.randint(groups, x.shape, device="cuda")
    results = torch.zeros(groups, device="cuda")
    rival: Call = partial(results.index_add_, 0, keys, x)
    if op == "max":
        rival = partial(results.scatter_reduce_, 0, keys, x, "amax", include_self=False)
    return race_fold(op, x, rival, keys=keys, groups=groups)


def race_top(k: int, x: torch.Tensor, rival: Call) -> Times:
    """Ties leave PyTorch's indices open, so only the CPU back end's are compared."""
    if not torch.equal(jitfold.top(x, k, 1).value, x.topk(k).values):
        sys.exit(f"top({k}): the values are wrong")
    return race_fold(f"top({k})", x, rival, rounds=11, axis=1)


def top(flat: torch.Tensor) -> Times:
    shapes = (32, 2048, 32768), (50, 64, 151936), (100, 1, 1 << 26), (8, 1 << 20, 256)
    views = ((k, flat[: rows * length].view(rows, length)) for k, rows, length in shapes)
    return worst_of(
        (f"{k} of {tuple(x.shape)}", race_top(k, x, partial(x.topk, k))) for k, x in views
    )


def top_sorted(flat: torch.Tensor) -> Times:
    """The rival is jitfold itself, on random values."""
    x = flat[: 1 << 26].view(1, -1)
    rising = x.sort().values
    orders = {"rising": rising, "falling": rising.flip(1), "constant": x * 0 + 1}
    rival = partial(jitfold.top, x, 100, 1)
    return worst_of((name, race_top(100, data, rival)) for name, data in orders.items())


def race_skewed(op: str, groups: int, flat: torch.Tensor) -> Times:
    x = flat[: 1 << 26]
    uniform = torch.randint(groups, x.shape, device="cuda")
    keys = torch.where(flat[-len(x) :] < 0.98, 7, uniform)
    rival = partial(jitfold.Reducer(op), x, keys=uniform, groups=groups)
    return race_fold(op, x, rival, rounds=7, calls=2, keys=keys, groups=groups)


def keys_skewed(flat: torch.Tensor) -> Times:
    """The rival is jitfold itself, on uniform keys. Of the skewed ones, 99% are the same."""
    return worst_of(
        (f"{op}, {groups} groups", race_skewed(op, groups, flat))
        for op, groups in itertools.product(("count", "argmax"), (1000, 1 << 22))
    )


def host_time(function: Callable[[torch.Tensor], object], x: torch.Tensor) -> float:
    """Microseconds a call, of too few to fill the GPU's queue."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(200):
        function(x)
    return (time.perf_counter() - start) * 1e6 / 200


def python_call(flat: torch.Tensor) -> Times:
    x = flat[:1024].clone()
    require_same_bits(jitfold.sum(x), jitfold.sum(x.cpu()))
    times = [(host_time(jitfold.sum, x), host_time(torch.sum, x)) for _ in range(101)]
    return statistics.median(t[0] for t in times), statistics.median(t[1] for t in times)


CASES: dict[str, Case] = {
    "fused": fused,
    "logsumexp": logsumexp,
    "rows-long": partial(along, "sum", (1 << 14, 1 << 14), (1,)),
    "rows-short": partial(along, "sum", (1 << 23, 32), (1,)),
    "columns": partial(along, "sum", (1 << 14, 1 << 14), (0,)),
    "columns-narrow": partial(along, "sum", (1 << 26, 4), (0,)),
    "channels": partial(along, "mean, var", (256, 64, 128, 128), (0, 2, 3)),
    "rows-768": rows_768,
    "keys": partial(by_sorted_keys, True),
    "keys-reused": partial(by_sorted_keys, False),
    "keys-exact": partial(keys_in_job, "max", 1 << 26, 4096),
    "keys-sum": partial(keys_in_job, "sum", 1 << 26, 4096),
    "keys-many": partial(keys_in_job, "sum", 1 << 26, 1 << 22),
    "keys-small": partial(keys_in_job, "sum", 1 << 20, 1000),
    "keys-skewed": keys_skewed,
    "top": top,
    "top-sorted": top_sorted,
    "python-call": python_call,
}


def main() -> None:
    if not set(sys.argv[1:]) <= CASES.keys():
        sys.exit(f"{__doc__}\ncases: {' '.join(CASES)}")
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}", file=sys.stderr)
    torch.manual_seed(1)
    values = torch.rand(1 << 28, device="cuda") * 2 - 1
    print("case\tours_us\trival_us")
    for name in sys.argv[1:] or CASES:
        ours, rival = CASES[name](values)
        print(f"{name}\t{ours:.2f}\t{rival:.2f}", flush=True)


if __name__ == "__main__":
    main()
