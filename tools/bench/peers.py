"""The benchmark's rows whose rival is PyTorch, printed as jitfold-bench prints its own.

usage: python3 peers.py path/to/libjitfold.so [CASE...]

jitfold runs through its public interface, on the tensors that PyTorch uses. Its bits are checked
against the CPU back end's, which the tests hold to the recursive definition.
"""

import ctypes
import statistics
import sys
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p

import torch

ROUNDS = 21
CALLS = 5
RESULT_BYTES = 64


# A struct may stop short of the header's: `struct_size` tells the library how much there is.
class Options(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("device", c_char_p))


class Spec(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        *((name, c_char_p) for name in ("inputs", "params", "where", "map", "op")),
    )


class Input(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("strides", c_void_p), ("type", c_int))


class Job(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("ndim", c_size_t),
        ("shape", POINTER(c_int64)),
        ("inputs", POINTER(Input)),
        ("input_count", c_size_t),
        ("params", c_void_p),
        ("params_size", c_size_t),
        ("init", c_void_p),
        ("init_size", c_size_t),
        ("output", c_void_p),
        ("output_size", c_size_t),
    )


class Fold:
    """Operators over an f32 tensor, on the device where it lies. Calling it only enqueues."""

    def __init__(self, library: ctypes.CDLL, op: str, values: torch.Tensor) -> None:
        self.library = library
        self.values = values
        self.result = torch.zeros(RESULT_BYTES, dtype=torch.uint8, device=values.device)
        self.reducer = c_void_p()
        context = c_void_p()
        options = Options(ctypes.sizeof(Options), values.device.type.encode())
        spec = Spec(ctypes.sizeof(Spec), inputs=b"f32 x", op=op.encode())
        self.require(library.jf_context_create(byref(options), byref(context)))
        self.require(library.jf_reducer_create(context, byref(spec), byref(self.reducer)))
        library.jf_context_destroy(context)
        self.job = Job(
            ctypes.sizeof(Job),
            ndim=1,
            shape=ctypes.pointer(c_int64(values.numel())),
            inputs=ctypes.pointer(Input(values.data_ptr())),
            input_count=1,
            output=self.result.data_ptr(),
            output_size=RESULT_BYTES,
        )

    def require(self, status: int) -> None:
        if status != 0:
            sys.exit(self.library.jf_last_error().decode())

    def __call__(self) -> None:
        self.require(self.library.jf_run(self.reducer, byref(self.job)))


def time_batch(call: Callable[[], object]) -> float:
    """Microseconds a call, on the GPU's clock, over calls back to back."""
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(CALLS):
        call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e3 / CALLS


def race(ours: Fold, rival: Callable[[], object]) -> tuple[float, float]:
    ours()
    rival()
    rounds = [(time_batch(ours), time_batch(rival)) for _ in range(ROUNDS)]
    return statistics.median(r[0] for r in rounds), statistics.median(r[1] for r in rounds)


def fused(library: ctypes.CDLL, x: torch.Tensor) -> tuple[float, float]:
    op = "min, max, argmax, mean, var"
    on_gpu, on_cpu = Fold(library, op, x), Fold(library, op, x.cpu())
    times = race(on_gpu, lambda: (x.aminmax(), x.argmax(), torch.var_mean(x, correction=0)))
    on_cpu()
    if not torch.equal(on_gpu.result.cpu(), on_cpu.result):
        sys.exit("fused: the GPU's bits are not the CPU's")
    return times


def logsumexp(library: ctypes.CDLL, x: torch.Tensor) -> tuple[float, float]:
    """`exp` is outside the promise of equal bits, so this is checked against an f64 result."""
    ours = Fold(library, "logsumexp", x)
    times = race(ours, lambda: x.logsumexp(0))
    exact = float(x.double().logsumexp(0))
    if not abs(float(ours.result.view(torch.float32)[0]) - exact) <= 3e-7 * abs(exact):
        sys.exit("logsumexp: the result is wrong")
    return times


def main() -> None:
    cases = {"fused": fused, "logsumexp": logsumexp}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= cases.keys():
        sys.exit(f"{__doc__}\ncases: {' '.join(cases)}")
    library = ctypes.CDLL(sys.argv[1])
    library.jf_last_error.restype = c_char_p
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}", file=sys.stderr)
    torch.manual_seed(1)
    values = torch.rand(1 << 28, device="cuda") * 2 - 1
    print("case\tours_us\trival_us")
    for name in sys.argv[2:] or cases:
        ours, rival = cases[name](library, values)
        print(f"{name}\t{ours:.2f}\t{rival:.2f}", flush=True)


if __name__ == "__main__":
    main()
