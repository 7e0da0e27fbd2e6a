"""The benchmark's row on text: the mean of one column of a 200 MB file, against GNU datamash."""

import math
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy

SIZE = 200_000_000
CITIES = ("Oslo", "Lima", "Nairobi", "Hanoi", "Wellington", "Montevideo")


def write_orders(path: Path) -> None:
    draw = numpy.random.default_rng(1)
    with path.open("w") as file:
        file.write("order,day,city,price,qty,weight\n")
        while file.tell() < SIZE:
            for order, day, city, price, qty, weight in draw.random((10_000, 6)).tolist():
                file.write(
                    f"{int(order * 1e8)},2024-03-{1 + int(day * 28):02},{CITIES[int(city * 6)]},"
                    f"{price * 500:.2f},{1 + int(qty * 20)},{weight * 30:.3f}\n"
                )


def run(command: list[str], path: Path) -> tuple[float, float]:
    """Its result, and its time on the CPU in microseconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with path.open() as file:
        printed = subprocess.run(command, stdin=file, stdout=subprocess.PIPE, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return float(printed), seconds * 1e6


def main() -> None:
    """Takes the path of the command."""
    commands = (
        [sys.argv[1], "reduce", "mean", "-", "--column", "price", "--device", "cpu"],
        ["datamash", "-t", ",", "--header-in", "mean", "price"],
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "orders.csv")
        write_orders(path)
        ours, rival = zip(*([run(each, path) for each in commands] for _ in range(7)), strict=True)
    if not math.isclose(ours[0][0], rival[0][0], rel_tol=1e-12):
        sys.exit("the two means differ")
    times = (statistics.median(time for _, time in runs) for runs in (ours, rival))
    print("csv", *(f"{time:.2f}" for time in times), sep="\t")


if __name__ == "__main__":
    main()
