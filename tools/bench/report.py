"""Runs every row of the benchmark, and makes the table and the charts of the manual from them.

usage: python3 report.py BUILD FOLDER
       python3 report.py FOLDER

BUILD holds jitfold-bench, and the Python package must be installed. FOLDER gets figures.tsv,
table.md and the charts. The second form makes the last two again from figures.tsv. The exit status
is 1 unless every row ran and met its target.
"""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from charts import Bar, draw_bars, draw_ranked


class Row(NamedTuple):
    case: str
    work: str
    rival: str
    target: float


class Times(NamedTuple):
    ours: float
    rival: float

    @property
    def ratio(self) -> float:
        return self.rival / self.ours


CEILING = "a kernel that only reads"
COMPILE = "NVRTC on a CUB block reduction"
INDEX_ADD = "PyTorch deterministic `index_add_`"
ATOMIC_ADD = "PyTorch atomic `index_add_`"
ROWS = (
    Row("sum-f32", "sum", "CUB `Sum`", 1.01),
    Row("sum-f64", "sum of f64", "CUB `Sum`", 1),
    Row("sum-u32", "wrapping sum of 2^30 u32", "CUB `Sum`", 1),
    Row("sum-u8", "u8 into u64", "CUB `Sum`", 1.1),
    Row("sum-f16", "f16 into f32", "CUB `TransformReduce`", 1),
    Row("sum-misaligned", "sum from an odd element", "CUB `Sum`", 0.95),
    Row("sum-reproducible", "sum", "CUB `Sum`, `gpu_to_gpu`", 1.12),
    Row("dot", "two inputs", "`cublasSdot`", 1),
    Row("argmax", "index and value", "CUB `ArgMax`", 1),
    Row("var", "variance", "CUB, the same operator", 0.97),
    Row("matrix-chain", "2x2 u32 product, in order", "CUB `Reduce`, out of order", 0.98),
    Row("small", "2^17 elements, back to back", "CUB `Sum`", 1.5),
    Row("round-trip", "2^17, until the host has it", "CUB `Sum` to pinned memory, a sync", 1.2),
    Row("worst-size", "worst of 2^10, 2^12 ... 2^30", "CUB `Sum`", 0.98),
    Row("cold", "first result, empty cache", COMPILE, 6),
    Row("warm", "first result, 10,000 entries", COMPILE, 500),
    Row("prepare", "`jf_prepare` for axes, five operators", "its kernels compiled in a row", 3),
    Row("fused", "min, max, argmax, mean, var", "PyTorch `aminmax`, `argmax`, `var_mean`", 2.5),
    Row("logsumexp", "logsumexp", "PyTorch", 5.5),
    Row("rows-long", "(2^14, 2^14), axis 1", "PyTorch `sum`", 1),
    Row("rows-short", "(2^23, 32), axis 1", "PyTorch `sum`", 4),
    Row("columns", "(2^14, 2^14), axis 0", "PyTorch `sum`", 0.98),
    Row("columns-narrow", "(2^26, 4), axis 0", "PyTorch `sum`", 0.98),
    Row("channels", "(256, 64, 128, 128), mean and var", "PyTorch `var_mean`", 1.5),
    Row("shapes", "200 random jobs: the geometric mean", "PyTorch", 1.6),
    Row("shapes-tenth", "their tenth percentile", "PyTorch", 0.95),
    Row("shapes-worst", "their worst", "PyTorch", 0.6),
    Row("compiled", "36 of those over 60 MB: the median", "`torch.compile`", 1),
    Row("compiled-worst", "their worst", "`torch.compile`", 0.6),
    Row("transposed", "all of (16384, 16001), column-major", CEILING, 0.75),
    Row("short-axis", "max of bf16 (2, 16710499, 2), axis 0", CEILING, 0.8),
    Row("rows-768", "bf16 (65536, 768), axis 1; worse of two operators", "`torch.compile`", 0.7),
    Row("vector-matrix", "(2^14) times (2^14, 2^14)", "`cublasSgemv`", 0.95),
    Row("pairs", "squared distances of 2^17 by 2^15 points", "a plain tiled kernel", 1),
    Row("pairs-gaussian", "the same under `fast_exp`", "the same with `expf`", 0.95),
    Row("segment-features", "skewed offsets; worst of 3, 16 and 64 features", CEILING, 0.6),
    Row("every", "worst of six run lengths", "CUB `DeviceSegmentedReduce`", 0.95),
    Row("ragged", "worst of six kinds of lengths", CEILING, 0.7),
    Row("ragged-argmax", "the same, argmax", CEILING, 0.5),
    Row("ragged-skewed", "Pareto 1.1 lengths", "CUB `DeviceSegmentedReduce`", 15),
    Row("keys", "2^26 by keys, sort included", INDEX_ADD, 2.5),
    Row("keys-reused", "the same, sorted before", INDEX_ADD, 7),
    Row("histogram", "worst of 16, 256 and 4096 bins", "CUB `HistogramEven`", 0.95),
    Row(
        "keys-exact",
        "max of 2^26 by i64 keys in the job, 4096 groups",
        "PyTorch `scatter_reduce_`",
        8,
    ),
    Row("keys-sum", "the same, a sum in the fixed order", ATOMIC_ADD, 1.1),
    Row("keys-many", "the same into 2^22 groups", ATOMIC_ADD, 0.35),
    Row("keys-small", "2^20 into 1000 groups", ATOMIC_ADD, 1),
    Row("keys-skewed", "99% one key; worst of four tables", "jitfold on uniform keys", 0.5),
    Row("top", "worst of four shapes", "PyTorch `topk`", 4),
    Row("top-sorted", "`top(100)` of 2^26; worst of three orders", "jitfold on random data", 1 / 3),
    Row("exact-f32", "`exact_sum`", "CUB `Sum`", 0.95),
    Row("exact-f64", "the same, of normal f64", "CUB `Sum`", 0.6),
    Row("wide", "your own `combine` of `u32 bin[64]`, 2^26", "four times the same with 16", 0.5),
    Row("growth", "4 GiB, worst of three groupings", "ten times a tenth of it", 10 / 11),
    Row("scan", "running sum", "CUB `InclusiveSum`", 1.03),
    Row("scan-axes", "the same along an axis; worst of five", "a copy", 0.65),
    Row("scan-ragged", "the same by offsets; worst of six kinds of lengths", "a copy", 0.5),
    Row("scan-recurrence", "h = a h + b", "CUB `InclusiveScan`, the same operator", 0.8),
    Row("scan-growth", "running sum of 4 GiB", "ten times a tenth of it", 10 / 13),
    Row("python-call", "the host's time for `jitfold.sum` of a tensor of 1024", "`torch.sum`", 1),
    Row("host-pinned", "4 GiB, pinned", "the bare copy", 0.92),
    Row("host-pageable", "4 GiB from `malloc`", "the bare copy", 3),
    Row("cpu-sum", "sum, one CPU thread", "an unordered SIMD loop", 0.8),
    Row("cpu-argmax", "argmax, one CPU thread", "a plain `-O3` loop", 1.5),
    Row("cpu-shapes", "80 random jobs, one CPU thread: the geometric mean", "NumPy", 2),
    Row("cpu-shapes-worst", "their worst", "NumPy", 0.5),
    Row("cpu-short", "a CSR product, 5 entries a row, one CPU thread", "a plain `-O3` loop", 0.5),
    Row("cpu-scan", "running sum of 2^26, one CPU thread", "NumPy `cumsum`", 1),
    Row(
        "mpi-blocks",
        "f64 (50, 180, 180), split along its last axis over 2 ranks",
        "a plain loop and `MPI_Allreduce`",
        0.15,
    ),
    Row("dask", "2 GiB on two workers; worse of the whole and axis 0", "Dask's `sum`", 0.8),
    Row("csv", "the mean of one column of 200 MB of text, in CPU time", "GNU datamash", 0.6),
)
GIBIBYTE = 1 << 30
# No constant of the planner was tuned on the jobs that these seeds draw.
SWEEP = ("--seed=139", "--each")
CPU_SWEEP = ("--seed=137", "--each")
SCRIPTS = (
    ("peers.py",),
    ("sweep.py", *SWEEP),
    ("sweep.py", *SWEEP, "--compiled"),
    ("sweep_cpu.py", *CPU_SWEEP),
    ("cluster.py",),
)


def measure(build: Path, figures: Path) -> None:
    """A program that fails leaves its later rows out, which the table then shows."""
    with figures.open("w") as output:
        subprocess.run([build / "jitfold-bench"], stdout=output, check=False)
        subprocess.run(
            ["mpirun", "-n", "2", build / "jitfold-bench-mpi"], stdout=output, check=False
        )
        for script, *flags in (*SCRIPTS, ("text.py", str(build / "jitfold"))):
            command = [sys.executable, str(Path(__file__).with_name(script)), *flags]
            subprocess.run(command, stdout=output, check=False)


def read_figures(figures: Path) -> dict[str, Times]:
    lines = (line.split("\t") for line in figures.read_text().splitlines())
    return {case: Times(float(ours), float(rival)) for case, ours, rival in lines if case != "case"}


def is_met(row: Row, measured: dict[str, Times]) -> bool:
    return row.case in measured and measured[row.case].ratio >= row.target


def show_time(microseconds: float) -> str:
    if microseconds >= 10000:
        return f"{microseconds / 1000:.1f} ms"
    return f"{microseconds:.{2 if microseconds < 100 else 1}f} µs"


def make_table(measured: dict[str, Times]) -> str:
    lines = ["| case | work | rival | jitfold | rival | ratio | target |", "|---" * 7 + "|"]
    for row in ROWS:
        cells = "| | not run"
        if times := measured.get(row.case):
            ratio = (
                f"{times.ratio:.2f}" if is_met(row, measured) else f"**{times.ratio:.3f}, missed**"
            )
            cells = f"{show_time(times.ours)} | {show_time(times.rival)} | {ratio}"
        lines.append(f"| {row.case} | {row.work} | {row.rival} | {cells} | {row.target:.3g} |")
    return "\n".join(lines) + "\n"


def ratio_bars(measured: dict[str, Times]) -> list[Bar]:
    """Only the rows whose rival is a library that does the same job."""
    return [
        Bar(
            f"{row.case}, against {row.rival.replace('`', '').split()[0].rstrip(',')}",
            ratio,
            f"{ratio:.2f}",
        )
        for row in ROWS
        if row.case in measured and row.rival.startswith(("CUB", "PyTorch", "`cublas"))
        for ratio in [measured[row.case].ratio]
    ]


def speed_bars(measured: dict[str, Times], prefix: str) -> list[Bar]:
    return [
        Bar(
            case.removeprefix(prefix).replace("-", " "),
            GIBIBYTE / times.ours / 1e3,
            show_time(times.ours),
        )
        for case, times in measured.items()
        if case.startswith(prefix)
    ]


def sweep_ratios(measured: dict[str, Times]) -> dict[str, list[float]]:
    rivals = {"shapes": "PyTorch", "compiled": "torch.compile", "cpu-shapes": "NumPy, on the CPU"}
    ratios: dict[str, list[float]] = {}
    for case, times in measured.items():
        sweep, _, job = case.partition(": ")
        if job:
            ratios.setdefault(rivals[sweep], []).append(times.ratio)
    return ratios


def write_charts(measured: dict[str, Times], folder: Path) -> None:
    if ratios := sweep_ratios(measured):
        title = "Random jobs, from the worst to the best: the rival's time over jitfold's"
        (folder / "sweep.svg").write_text(draw_ranked(title, ratios))
    if bars := ratio_bars(measured):
        title = "The rival's time over jitfold's, on a log scale"
        (folder / "ratios.svg").write_text(draw_bars(title, bars, ("as fast", 1), is_log=True))
    if "step-two-pass" not in measured:
        return
    for prefix, title in (("step", "each step"), ("grid", "grids of so many blocks")):
        if bars := speed_bars(measured, f"{prefix}-"):
            mark = ("CUB", GIBIBYTE / measured["step-two-pass"].rival / 1e3)
            chart = draw_bars(f"The speed of {title}, summing 1 GiB", bars, mark, is_log=False)
            (folder / f"{prefix}s.svg").write_text(chart)


def main() -> None:
    if len(sys.argv) not in (2, 3) or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    folder = Path(sys.argv[-1])
    figures = folder / "figures.tsv"
    try:
        if len(sys.argv) == 3:
            folder.mkdir(parents=True, exist_ok=True)
            measure(Path(sys.argv[1]).resolve(), figures)
        measured = read_figures(figures)
    except OSError as error:
        sys.exit(str(error))
    table = make_table(measured)
    print(table, end="")
    (folder / "table.md").write_text(table)
    write_charts(measured, folder)
    sys.exit(0 if all(is_met(row, measured) for row in ROWS) else 1)


if __name__ == "__main__":
    main()
