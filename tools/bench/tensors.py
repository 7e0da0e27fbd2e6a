"""Jobs on PyTorch's tensors, and their times on the GPU's clock."""

import ctypes
import math
import statistics
import sys
from collections.abc import Callable, Sequence

import torch
from binding import I64, Input, Reducer, make_job

Times = tuple[float, float]
Call = Callable[[], object]


class Fold:
    """A job over tensors of one shape, with room for its results. A call only enqueues."""

    def __init__(
        self,
        reducer: Reducer,
        tensors: Sequence[torch.Tensor],
        axes: Sequence[int] = (),
        outputs: int | None = None,
    ) -> None:
        self.reducer = reducer
        self.tensors = tensors
        shape = tensors[0].shape
        if outputs is None:
            outputs = math.prod(n for axis, n in enumerate(shape) if axes and axis not in axes)
        size = outputs * reducer.result_size
        self.result = torch.zeros(size, dtype=torch.uint8, device=tensors[0].device)
        views = [(x.data_ptr(), [step * x.element_size() for step in x.stride()]) for x in tensors]
        self.job = make_job(shape, views, axes)
        self.job.output = self.result.data_ptr()
        self.job.output_size = size

    def by_keys(self, keys: torch.Tensor, group_count: int) -> "Fold":
        self.reducer.sort_keys(self.job, keys.data_ptr(), keys.numel(), group_count)
        return self

    def with_keys(self, keys: torch.Tensor, group_count: int) -> "Fold":
        """Passes packed i64 keys in the job, where `by_keys` sorts them beforehand."""
        self.tensors = [*self.tensors, keys]
        self.job.keys = ctypes.pointer(Input(keys.data_ptr(), type=I64))
        self.job.group_count = group_count
        return self

    def __call__(self) -> "Fold":
        self.reducer.run(self.job)
        return self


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


def require_same_bits(on_gpu: Fold, on_cpu: Fold) -> None:
    if not torch.equal(on_gpu.result.cpu(), on_cpu().result):
        sys.exit("the GPU's bits are not the CPU's")
