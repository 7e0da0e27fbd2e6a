"""Times of calls on the GPU's clock, and checks of their bits against the CPU's."""

import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch

Times = tuple[float, float]
Call = Callable[[], object]


def time_batch(call: Call, calls: int) -> float:
    """Microseconds a call, over calls back to back."""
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


def bytes_of(result: Any) -> list[bytes]:
    fields = result if isinstance(result, tuple) else (result,)
    return [field.cpu().numpy().tobytes() for field in fields]


def require_same_bits(on_gpu: Any, on_cpu: Any) -> None:
    if bytes_of(on_gpu) != bytes_of(on_cpu):
        sys.exit("the GPU's bits are not the CPU's")
