"""The benchmark's rows whose rival is PyTorch, printed as jitfold-bench prints its own.

usage: python3 peers.py path/to/libjitfold.so [CASE...]

jitfold runs through its public interface, on the tensors that PyTorch uses. Its bits are checked
against the CPU back end's, which the tests hold to the recursive definition.
"""

import ctypes
import math
import statistics
import sys
from collections.abc import Callable
from functools import partial

import torch
from binding import Fold, load

Times = tuple[float, float]
Call = Callable[[], object]
Case = Callable[[ctypes.CDLL, torch.Tensor], Times]


def time_batch(call: Call, calls: int) -> float:
    """Microseconds a call, on the GPU's clock, over calls back to back."""
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(calls):
        call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e3 / calls


def race(ours: Call, rival: Call, rounds: int = 21, calls: int = 5) -> Times:
    ours()
    rival()
    times = [(time_batch(ours, calls), time_batch(rival, calls)) for _ in range(rounds)]
    return statistics.median(t[0] for t in times), statistics.median(t[1] for t in times)


def require_same_bits(on_gpu: Fold, on_cpu: Fold) -> None:
    if not torch.equal(on_gpu.result.cpu(), on_cpu().result):
        sys.exit("the GPU's bits are not the CPU's")


def fused(library: ctypes.CDLL, x: torch.Tensor) -> Times:
    op = "min, max, argmax, mean, var"
    ours = Fold(library, op, x, 1)
    times = race(ours, lambda: (x.aminmax(), x.argmax(), torch.var_mean(x, correction=0)))
    require_same_bits(ours, Fold(library, op, x.cpu(), 1))
    return times


def logsumexp(library: ctypes.CDLL, x: torch.Tensor) -> Times:
    """`exp` is outside the promise of equal bits, so this is checked against an f64 result."""
    ours = Fold(library, "logsumexp", x, 1)
    times = race(ours, lambda: x.logsumexp(0))
    exact = float(x.double().logsumexp(0))
    if not abs(float(ours.result.view(torch.float32)[0]) - exact) <= 3e-7 * abs(exact):
        sys.exit("logsumexp: the result is wrong")
    return times


def along(
    op: str, shape: tuple[int, ...], axes: tuple[int, ...], library: ctypes.CDLL, flat: torch.Tensor
) -> Times:
    x = flat.view(shape)
    outputs = x.numel() // math.prod(shape[axis] for axis in axes)
    ours = Fold(library, op, x, outputs).along(axes)
    rival = partial(torch.sum if op == "sum" else partial(torch.var_mean, correction=0), x, axes)
    times = race(ours, rival)
    require_same_bits(ours, Fold(library, op, x.cpu(), outputs).along(axes))
    return times


def race_keys(library: ctypes.CDLL, x: torch.Tensor, groups: int, sorts: bool) -> Times:
    keys = torch.randint(groups, x.shape, device="cuda")
    sums = torch.zeros(groups, device="cuda")
    ours = Fold(library, "sum", x, groups).by_keys(keys, groups)
    call: Call = (lambda: ours.by_keys(keys, groups)()) if sorts else ours
    times = race(call, lambda: sums.index_add_(0, keys, x), rounds=7, calls=1)
    require_same_bits(ours, Fold(library, "sum", x.cpu(), groups).by_keys(keys.cpu(), groups))
    print(f"below, {groups} groups: {times[0]:.2f} us against {times[1]:.2f}", file=sys.stderr)
    return times


def by_keys(sorts: bool, library: ctypes.CDLL, flat: torch.Tensor) -> Times:
    """The worst ratio of three. With `sorts`, each call also destroys and creates the groups."""
    torch.use_deterministic_algorithms(True)
    parts = [race_keys(library, flat[: 1 << 26], groups, sorts) for groups in (16, 4096, 1 << 22)]
    torch.use_deterministic_algorithms(False)
    return min(parts, key=lambda times: times[1] / times[0])


CASES: dict[str, Case] = {
    "fused": fused,
    "logsumexp": logsumexp,
    "rows-long": partial(along, "sum", (1 << 14, 1 << 14), (1,)),
    "rows-short": partial(along, "sum", (1 << 23, 32), (1,)),
    "columns": partial(along, "sum", (1 << 14, 1 << 14), (0,)),
    "columns-narrow": partial(along, "sum", (1 << 26, 4), (0,)),
    "channels": partial(along, "mean, var", (256, 64, 128, 128), (0, 2, 3)),
    "keys": partial(by_keys, True),
    "keys-reused": partial(by_keys, False),
}


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= CASES.keys():
        sys.exit(f"{__doc__}\ncases: {' '.join(CASES)}")
    library = load(sys.argv[1])
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}", file=sys.stderr)
    torch.manual_seed(1)
    values = torch.rand(1 << 28, device="cuda") * 2 - 1
    print("case\tours_us\trival_us")
    for name in sys.argv[2:] or CASES:
        ours, rival = CASES[name](library, values)
        print(f"{name}\t{ours:.2f}\t{rival:.2f}", flush=True)


if __name__ == "__main__":
    main()
