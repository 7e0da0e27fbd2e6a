"""Histograms, as a count or a sum by a key."""

import itertools
import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from ._calls import call, call_with_fields
from ._library import library_of
from ._options import Axis, read_integer
from ._types import Array, is_integer, type_of

EVEN_KEY = "bin_of({x}, low, high, bins)"
# Between two f32, NumPy works out the edges in f32. That moves each by a rounding or two.
F32_KEY = """\
const f32 step = ((f32)high - (f32)low) / (f32)bins;
r = bin_of({x}, low, high, bins);
if (r > 0 && {x} < (f32)r * step + (f32)low) r -= 1;
else if (r >= 0 && r + 1 < bins && {x} >= (f32)(r + 1) * step + (f32)low) r += 1;"""
SEEN_AS_F32 = ("f32", "f16", "bf16", "f8e4m3", "f8e5m2")
F32_MAX = float.fromhex("0x1.fffffep127")
# Finds the last edge that is not above x. The last bin has both of its edges.
UNEVEN_KEY = """\
i64 end = bins;
while (end - r > 1) {
    const i64 middle = (r + end) >> 1;
    if (x >= edges[middle]) r = middle; else end = middle;
}
r = x >= edges[0] && x <= edges[bins] ? r : -1;"""


def _range_of(x: Array, given: Sequence[float] | None, device: str | None) -> tuple[float, float]:
    if given is None:
        extremes = call((("op", "min, max, count"),), (x,), {"device": device})
        least, greatest, count = library_of((x,)).fetch(extremes)
        given = (least, greatest) if int(count) else (0, 1)
    if not hasattr(given, "__len__") or len(given) != 2:
        raise ValueError(f"the range is two numbers, the first edge and the last, not {given!r}")
    low, high = (float(each) for each in given)
    if not (-math.inf < low <= high < math.inf):
        raise ValueError(f"the range from {low} to {high} is not finite, or runs backwards")
    if low - 0.5 == high + 0.5:
        raise ValueError(f"the range has only {low}, which is too large to widen by a half")
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def _kind_of(array: Array) -> str:
    if hasattr(array, "dtype"):
        return type_of(array.dtype)
    from ._numpy import as_numpy

    return type_of(as_numpy(array).dtype)


def _even_key(kind: str, given: Sequence[float] | None, width: float) -> str:
    """NumPy's edges follow the types of the bounds, unless those are Python's own numbers."""
    is_narrow = kind in SEEN_AS_F32
    if given is None:
        return (F32_KEY if is_narrow and width <= F32_MAX else EVEN_KEY).format(x="x")
    types = [each.dtype for each in given if hasattr(each, "dtype")]
    if not types:
        return EVEN_KEY.format(x="x")
    if all([str(each).endswith("float32") for each in types]) and width <= F32_MAX:
        return F32_KEY.format(x="x" if is_narrow else "(f64)x")
    is_wide = any([each.itemsize >= 4 and not str(each).endswith("float32") for each in types])
    return EVEN_KEY.format(x="(f64)x" if is_wide else "x")


def _edges_of(bins: Any, kind: str) -> tuple[str, list[float]]:
    """With their type. f64 would round the edges of integers past 2^53."""
    edges = bins.tolist() if hasattr(bins, "tolist") else list(bins)
    if any([isinstance(edge, Sequence) or getattr(edge, "ndim", 0) for edge in edges]):
        raise ValueError("the edges of the bins must be numbers along one axis")
    if len(edges) < 2 or not all([left <= right for left, right in itertools.pairwise(edges)]):
        raise ValueError("the edges of the bins must be at least two, and must not decrease")
    least, greatest = {"i64": (-(2**63), 2**63), "u64": (0, 2**64)}.get(kind, (0, 0))
    are_whole = all(
        [isinstance(edge, Integral) and least <= int(edge) < greatest for edge in edges]
    )
    return kind if are_whole else "f64", edges


def histogram(
    x: Array,
    /,
    bins: int | Array = 10,
    range: Sequence[float] | None = None,
    *,
    weights: Array = None,
    axis: Axis = None,
    device: str | None = None,
) -> Array:
    """The counts of numpy.histogram, without its edges.

    bins: how many, of one width; or their edges. The last bin includes its right edge.
    range: the first edge and the last. The default is the least and the greatest of `x`, for which
        the call has to wait, and which must be finite. NaN, and what lies outside, is in no bin.
    weights: are summed in place of the counts, exactly, and rounded once. They broadcast.
    axis: gives each position of the other axes a histogram of its own, along a last axis.
    """
    params: dict[str, Any]
    if isinstance(bins, str):
        raise TypeError(f"bins is a count or the edges; numpy.histogram_bin_edges knows {bins!r}")
    kind = _kind_of(x)
    if kind in ("c64", "c128"):
        raise TypeError("a histogram is of real numbers, not of complex ones")
    if not isinstance(bins, int) and (isinstance(bins, Sequence) or getattr(bins, "ndim", 0) > 0):
        edge_kind, edges = _edges_of(bins, kind)
        key, count, params = UNEVEN_KEY, len(edges) - 1, {f"const {edge_kind} *edges": edges}
    else:
        low, high = _range_of(x, range, device)
        key, count = _even_key(kind, range, high - low), read_integer("bins", bins)
        params = {"f64 low": low, "f64 high": high}
    if count < 1:
        raise ValueError(f"there must be at least one bin, not {count}")
    params["i64 bins"] = count
    keywords = {"key": key, "params": params, "groups": count, "axis": axis, "device": device}
    if weights is None:
        return call_with_fields((x,), {"op": "count", **keywords})
    op = "sum" if is_integer(_kind_of(weights)) else "exact_sum"
    return call_with_fields((weights, x), {"op": op, "inputs": "weight, x", **keywords})
