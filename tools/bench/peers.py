"""The benchmark's rows whose rival is PyTorch, printed as jitfold-bench prints its own.

usage: python3 peers.py path/to/libjitfold.so [CASE...]

jitfold runs through its public interface, on the tensors that PyTorch uses. Its bits are checked
against the CPU back end's, which the tests hold to the recursive definition.
"""

import ctypes
import itertools
import sys
from collections.abc import Callable
from functools import partial

import torch
from binding import Reducer, load
from tensors import Call, Fold, Times, race, require_same_bits

Case = Callable[[ctypes.CDLL, torch.Tensor], Times]


def fold_of(
    library: ctypes.CDLL,
    op: str,
    x: torch.Tensor,
    axes: tuple[int, ...] = (),
    outputs: int | None = None,
) -> Fold:
    """On the device where the f32 tensor lies."""
    return Fold(Reducer(library, x.device.type, inputs="f32 x", op=op), [x], axes, outputs)


def fused(library: ctypes.CDLL, x: torch.Tensor) -> Times:
    op = "min, max, argmax, mean, var"
    ours = fold_of(library, op, x)
    times = race(ours, lambda: (x.aminmax(), x.argmax(), torch.var_mean(x, correction=0)))
    require_same_bits(ours, fold_of(library, op, x.cpu()))
    return times


def logsumexp(library: ctypes.CDLL, x: torch.Tensor) -> Times:
    ours = fold_of(library, "logsumexp", x)
    times = race(ours, lambda: x.logsumexp(0))
    require_same_bits(ours, fold_of(library, "logsumexp", x.cpu()))
    return times


def along(
    op: str, shape: tuple[int, ...], axes: tuple[int, ...], library: ctypes.CDLL, flat: torch.Tensor
) -> Times:
    x = flat.view(shape)
    ours = fold_of(library, op, x, axes)
    rival = partial(torch.sum if op == "sum" else partial(torch.var_mean, correction=0), x, axes)
    times = race(ours, rival)
    require_same_bits(ours, fold_of(library, op, x.cpu(), axes))
    return times


def rows_768(library: ctypes.CDLL, flat: torch.Tensor) -> Times:
    """The worse of two."""
    x = flat[: 65536 * 768].view(65536, 768).bfloat16()
    rivals = {
        "mean, var": lambda rows: torch.var_mean(rows, 1, correction=0),
        "logsumexp": lambda rows: torch.logsumexp(rows, 1),
    }
    parts = []
    for op, rival in rivals.items():
        ours = Fold(Reducer(library, "cuda", inputs="bf16 x", op=op), [x], [1])
        parts.append(race(ours, partial(torch.compile(rival, dynamic=False), x), calls=20))
        print(f"below, {op}: {parts[-1][0]:.2f} us against {parts[-1][1]:.2f}", file=sys.stderr)
        require_same_bits(
            ours, Fold(Reducer(library, "cpu", inputs="bf16 x", op=op), [x.cpu()], [1])
        )
    return min(parts, key=lambda times: times[1] / times[0])


def race_keys(library: ctypes.CDLL, x: torch.Tensor, groups: int, sorts: bool) -> Times:
    keys = torch.randint(groups, x.shape, device="cuda")
    sums = torch.zeros(groups, device="cuda")
    ours = fold_of(library, "sum", x, outputs=groups).by_keys(keys, groups)
    call: Call = (lambda: ours.by_keys(keys, groups)()) if sorts else ours
    times = race(call, lambda: sums.index_add_(0, keys, x), rounds=7, calls=1)
    on_cpu = fold_of(library, "sum", x.cpu(), outputs=groups)
    require_same_bits(ours, on_cpu.by_keys(keys.cpu(), groups))
    print(f"below, {groups} groups: {times[0]:.2f} us against {times[1]:.2f}", file=sys.stderr)
    return times


def by_keys(sorts: bool, library: ctypes.CDLL, flat: torch.Tensor) -> Times:
    """The worst ratio of three. With `sorts`, each call also destroys and creates the groups."""
    torch.use_deterministic_algorithms(True)
    parts = [race_keys(library, flat[: 1 << 26], groups, sorts) for groups in (16, 4096, 1 << 22)]
    torch.use_deterministic_algorithms(False)
    return min(parts, key=lambda times: times[1] / times[0])


def keys_in_job(
    op: str, count: int, groups: int, library: ctypes.CDLL, flat: torch.Tensor
) -> Times:
    """PyTorch uses atomics, so the bits of its sums vary between runs."""
    x = flat[:count]
    keys = torch.randint(groups, x.shape, device="cuda")
    results = torch.zeros(groups, device="cuda")
    ours = fold_of(library, op, x, outputs=groups).with_keys(keys, groups)
    rival: Call = partial(results.index_add_, 0, keys, x)
    if op == "max":
        rival = partial(results.scatter_reduce_, 0, keys, x, "amax", include_self=False)
    times = race(ours, rival)
    on_cpu = fold_of(library, op, x.cpu(), outputs=groups)
    require_same_bits(ours, on_cpu.with_keys(keys.cpu(), groups))
    return times


def race_top(library: ctypes.CDLL, k: int, x: torch.Tensor, rival: Call) -> Times:
    """Ties leave PyTorch's indices open, so those are checked against the CPU back end's."""
    ours = fold_of(library, f"top({k})", x, (1,))
    times = race(ours, rival, rounds=11)
    values = ours.result.view(len(x), -1)[:, : 4 * k].contiguous().view(torch.float32)
    if not torch.equal(values, x.topk(k).values):
        sys.exit(f"top({k}): the values are wrong")
    require_same_bits(ours, fold_of(library, f"top({k})", x.cpu(), (1,)))
    return times


def top(library: ctypes.CDLL, flat: torch.Tensor) -> Times:
    parts = []
    for k, rows, length in (
        (32, 2048, 32768),
        (50, 64, 151936),
        (100, 1, 1 << 26),
        (8, 1 << 20, 256),
    ):
        x = flat[: rows * length].view(rows, length)
        parts.append(race_top(library, k, x, partial(x.topk, k)))
        ours, rival = parts[-1]
        print(
            f"below, {k} of ({rows}, {length}): {ours:.2f} us against {rival:.2f}", file=sys.stderr
        )
    return min(parts, key=lambda times: times[1] / times[0])


def top_sorted(library: ctypes.CDLL, flat: torch.Tensor) -> Times:
    """The rival is jitfold itself, on random values."""
    x = flat[: 1 << 26].view(1, -1)
    rising = x.sort().values
    parts = []
    for name, data in (("rising", rising), ("falling", rising.flip(1)), ("constant", x * 0 + 1)):
        parts.append(race_top(library, 100, data, fold_of(library, "top(100)", x, (1,))))
        print(f"below, {name}: {parts[-1][0]:.2f} us against {parts[-1][1]:.2f}", file=sys.stderr)
    return min(parts, key=lambda times: times[1] / times[0])


def keys_skewed(library: ctypes.CDLL, flat: torch.Tensor) -> Times:
    """The rival is jitfold itself, on uniform keys. Of the skewed ones, 99% are the same."""
    x = flat[: 1 << 26]
    parts = []
    for op, groups in itertools.product(("count", "argmax"), (1000, 1 << 22)):
        uniform = torch.randint(groups, x.shape, device="cuda")
        keys = torch.where(flat[-len(x) :] < 0.98, 7, uniform)
        ours = fold_of(library, op, x, outputs=groups).with_keys(keys, groups)
        rival = fold_of(library, op, x, outputs=groups).with_keys(uniform, groups)
        parts.append(race(ours, rival, rounds=7, calls=2))
        on_cpu = fold_of(library, op, x.cpu(), outputs=groups)
        require_same_bits(ours, on_cpu.with_keys(keys.cpu(), groups))
        print(
            f"below, {op}, {groups} groups: {parts[-1][0]:.2f} us against {parts[-1][1]:.2f}",
            file=sys.stderr,
        )
    return min(parts, key=lambda times: times[1] / times[0])


CASES: dict[str, Case] = {
    "fused": fused,
    "logsumexp": logsumexp,
    "rows-long": partial(along, "sum", (1 << 14, 1 << 14), (1,)),
    "rows-short": partial(along, "sum", (1 << 23, 32), (1,)),
    "columns": partial(along, "sum", (1 << 14, 1 << 14), (0,)),
    "columns-narrow": partial(along, "sum", (1 << 26, 4), (0,)),
    "channels": partial(along, "mean, var", (256, 64, 128, 128), (0, 2, 3)),
    "rows-768": rows_768,
    "keys": partial(by_keys, True),
    "keys-reused": partial(by_keys, False),
    "keys-exact": partial(keys_in_job, "max", 1 << 26, 4096),
    "keys-sum": partial(keys_in_job, "sum", 1 << 26, 4096),
    "keys-many": partial(keys_in_job, "sum", 1 << 26, 1 << 22),
    "keys-small": partial(keys_in_job, "sum", 1 << 20, 1000),
    "keys-skewed": keys_skewed,
    "top": top,
    "top-sorted": top_sorted,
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
