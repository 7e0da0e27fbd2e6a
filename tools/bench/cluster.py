"""The benchmark's row on Dask: 2 GiB on two local workers, against Dask's own sum."""

import statistics
import sys
import time
from typing import Any

import dask.array
import distributed
import jitfold

SIDE = 1 << 14


def microseconds(lazy: Any) -> float:
    start = time.perf_counter()
    lazy().compute()
    return (time.perf_counter() - start) * 1e6


def race(x: Any, axis: int | None) -> tuple[float, float]:
    calls = (lambda: jitfold.sum(x, axis), lambda: x.sum(axis))
    if calls[0]().compute().tobytes() != jitfold.sum(x.compute(), axis).tobytes():
        sys.exit("the bits are not those of the array held whole")
    ours, rival = zip(*([microseconds(call) for call in calls] for _ in range(7)), strict=True)
    times = statistics.median(ours), statistics.median(rival)
    print(f"below, axis {axis}: {times[0]:.2f} us against {times[1]:.2f}", file=sys.stderr)
    return times


def main() -> None:
    """The chunks are no power of two, so no line of one is a single subtree."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, cluster.get_client():
        x = dask.array.random.default_rng(1).random((SIDE, SIDE), chunks=4100).persist()
        distributed.wait(x)
        ours, rival = min((race(x, None), race(x, 0)), key=lambda times: times[1] / times[0])
    print(f"dask\t{ours:.2f}\t{rival:.2f}")


if __name__ == "__main__":
    main()
