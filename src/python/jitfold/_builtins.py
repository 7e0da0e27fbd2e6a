"""The built-in operators as functions, with NumPy's arguments."""

from collections.abc import Mapping
from typing import Any, SupportsIndex, Unpack

from ._calls import call, call_with_fields
from ._options import CUT_NAMES, Axis, Changes, Options, ScanOptions, read_integer
from ._specs import FIELDS
from ._types import Array, is_integer, type_of

NEEDS_ELEMENTS: Changes = (("needs_elements", True),)
# Of no elements, NumPy refuses these.
CHOOSERS = {"min", "max", "argmin", "argmax", "nanmin", "nanmax", "nanargmin", "nanargmax"}
NUMPYS = ("dtype", "where", "initial", "init")
GIVE_FLOATS = ("mean", "var", "std", "norm2", "logsumexp", "exact_sum")


class NumPyOptions(Options, total=False):
    """What the built-in operators take besides `Options`.

    dtype: the elements are cast to this before they are folded.
    where: a mask of bools, which broadcasts; or a snippet, such as "x > 0".
    initial: NumPy's name for `init`.
    """

    dtype: object
    where: Array
    initial: Any


class CumulativeOptions(ScanOptions, total=False):
    dtype: object


def _cast_fields(op: str, x: Array, dtype: object) -> dict[str, str]:
    kind, is_complex = type_of(dtype), type_of(getattr(x, "dtype", float))[0] == "c"
    if kind in ("f16", "bf16", "f8e4m3", "f8e5m2"):
        raise TypeError(f"only inputs can be {kind}; they are folded in float32")
    if is_integer(kind) and [word for word in GIVE_FLOATS if word in op]:
        raise TypeError(f"{op} gives a float, so its dtype can't be {kind}")
    if is_complex and kind[0] != "c":
        raise TypeError(f"a cast to {kind} would drop the imaginary parts")
    if kind[0] == "c":
        return {"acc": kind} if is_complex else {"acc": kind, "map": "{x, 0}"}
    return {"acc": kind, "map": f"({kind})x"}


def _as_keywords(op: str, x: Array, options: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in options.items():
        if name in FIELDS and name != "where" and (name != "out" or isinstance(value, str)):
            raise TypeError(f"'{name}' is a field of a spec, which jitfold.reduce takes")
    keywords = {name: value for name, value in options.items() if name not in ("dtype", "initial")}
    if options.get("dtype") is not None:
        keywords.update(_cast_fields(op, x, options["dtype"]))
    if options.get("initial") is not None:
        if options.get("init") is not None:
            raise TypeError("init and initial are one thing: give only one")
        keywords["init"] = options["initial"]
    if keywords.get("where") is True:
        del keywords["where"]
    return {"op": op, **keywords}


def _fold(op: str, x: Array, axis: Axis, options: Any) -> Any:
    if axis is not None:
        options["axis"] = axis
    more = NEEDS_ELEMENTS if op in CHOOSERS else ()
    for name in options:
        if name in NUMPYS:
            has_init = options.get("init") is not None or options.get("initial") is not None
            return call_with_fields(
                (x,), _as_keywords(op, x, options), more=() if has_init else more
            )
    return call((("op", op),), (x,), options, False, more)


def _end(op: str, x: Array, axis: Axis, empty: float | None, options: Any) -> Any:
    if empty is None:
        return _fold(op, x, axis, options)
    text = str(empty).upper().replace("INF", "INFINITY").replace("TRUE", "1").replace("FALSE", "0")
    return call_with_fields((x,), {**_as_keywords(op, x, options), "axis": axis, "empty": text})


def _spread(
    op: str, x: Array, axis: Axis, ddof: float, correction: float | None, options: Any
) -> Any:
    """The variance or the deviation, over the count less `ddof`."""
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction are one thing: give only one")
    less = float(ddof if correction is None else correction)
    passes_nan = op.startswith("nan")
    if less == 0 or (less == 1 and not passes_nan):
        return _fold(f"sample_{op}" if less else op, x, axis, options)
    count = "nancount" if passes_nan else "count"
    ratio = f"a.{count} / (a.{count} - less)"
    factor = f"sqrt({ratio})" if op.endswith("std") else f"({ratio})"
    fields = {"finish": f"a.{count} > less ? a.{op} * {factor} : NAN", "params": {"f64 less": less}}
    keywords = _as_keywords(f"{op}, {count}", x, options)
    return call_with_fields((x,), {**keywords, **fields, "axis": axis}, out_type="T_REAL")


def _cumulate(op: str, x: Array, axis: Axis, options: Any) -> Any:
    result = call_with_fields((x,), {**_as_keywords(op, x, options), "axis": axis}, scans=True)
    is_whole = axis is None and not [name for name in CUT_NAMES if options.get(name) is not None]
    return result.reshape(-1) if is_whole and options.get("out") is None else result


def sum(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The sum. Integers widen to 64 bits, and wrap. Narrower floats than float32 widen to that.

    Like every built-in, it takes `Options` and `NumPyOptions`.
    """
    return _fold("sum", x, axis, options)


def prod(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The product. It overflows or underflows only if the result does."""
    return _fold("prod", x, axis, options)


def compensated_sum(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The sum, as if it were computed in twice the precision."""
    return _fold("compensated_sum", x, axis, options)


def exact_sum(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The true sum, rounded once."""
    return _fold("exact_sum", x, axis, options)


def min(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The least value. NaN propagates, and -0 is below +0."""
    return _fold("min", x, axis, options)


def max(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The greatest value. NaN propagates, and +0 is above -0."""
    return _fold("max", x, axis, options)


def absmax(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The greatest magnitude; unsigned for integers."""
    return _fold("absmax", x, axis, options)


def argmin(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The index of the first least value, or of the first NaN; -1 for an empty group."""
    return _fold("argmin", x, axis, options)


def argmax(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The index of the first greatest value, or of the first NaN; -1 for an empty group."""
    return _fold("argmax", x, axis, options)


def first(
    x: Array, /, axis: Axis = None, *, empty: float | None = None, **options: Unpack[NumPyOptions]
) -> Array:
    """The first value. Keys, offsets and masks need `empty`, the result of a group with none."""
    return _end("first", x, axis, empty, options)


def last(
    x: Array, /, axis: Axis = None, *, empty: float | None = None, **options: Unpack[NumPyOptions]
) -> Array:
    """The last value. Keys, offsets and masks need `empty`, the result of a group with none."""
    return _end("last", x, axis, empty, options)


def count(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The number of elements."""
    return _fold("count", x, axis, options)


def any(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """Whether any value is not zero."""
    return _fold("any", x, axis, options)


def all(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """Whether no value is zero."""
    return _fold("all", x, axis, options)


def bit_and(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The bits that every integer has."""
    return _fold("bit_and", x, axis, options)


def bit_or(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The bits that some integer has."""
    return _fold("bit_or", x, axis, options)


def bit_xor(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The bits that an odd number of the integers have."""
    return _fold("bit_xor", x, axis, options)


def mean(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The mean; float64 for integers."""
    return _fold("mean", x, axis, options)


def var(
    x: Array,
    /,
    axis: Axis = None,
    *,
    ddof: float = 0,
    correction: float | None = None,
    **options: Unpack[NumPyOptions],
) -> Array:
    """The variance, over n - ddof. `correction` is another name for `ddof`."""
    return _spread("var", x, axis, ddof, correction, options)


def std(
    x: Array,
    /,
    axis: Axis = None,
    *,
    ddof: float = 0,
    correction: float | None = None,
    **options: Unpack[NumPyOptions],
) -> Array:
    """The standard deviation, over n - ddof."""
    return _spread("std", x, axis, ddof, correction, options)


def sample_var(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The variance, over n - 1."""
    return _fold("sample_var", x, axis, options)


def sample_std(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The standard deviation, over n - 1."""
    return _fold("sample_std", x, axis, options)


def norm1(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The sum of the magnitudes."""
    return _fold("norm1", x, axis, options)


def norm2(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The Euclidean length. It overflows or underflows only if the result does."""
    return _fold("norm2", x, axis, options)


def logsumexp(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """log(sum(exp(x))), which overflows only if the result does."""
    return _fold("logsumexp", x, axis, options)


def nansum(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The sum of the values that are not NaN."""
    return _fold("nansum", x, axis, options)


def nanprod(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The product of the values that are not NaN."""
    return _fold("nanprod", x, axis, options)


def nanmin(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The least value that is not NaN; NaN if there is none."""
    return _fold("nanmin", x, axis, options)


def nanmax(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The greatest value that is not NaN; NaN if there is none."""
    return _fold("nanmax", x, axis, options)


def nanargmin(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The index of the first least value that is not NaN; -1 if there is none."""
    return _fold("nanargmin", x, axis, options)


def nanargmax(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The index of the first greatest value that is not NaN; -1 if there is none."""
    return _fold("nanargmax", x, axis, options)


def nancount(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """How many values are not NaN."""
    return _fold("nancount", x, axis, options)


def nanmean(x: Array, /, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Array:
    """The mean of the values that are not NaN."""
    return _fold("nanmean", x, axis, options)


def nanvar(
    x: Array,
    /,
    axis: Axis = None,
    *,
    ddof: float = 0,
    correction: float | None = None,
    **options: Unpack[NumPyOptions],
) -> Array:
    """The variance of the values that are not NaN, over their count less `ddof`."""
    return _spread("nanvar", x, axis, ddof, correction, options)


def nanstd(
    x: Array,
    /,
    axis: Axis = None,
    *,
    ddof: float = 0,
    correction: float | None = None,
    **options: Unpack[NumPyOptions],
) -> Array:
    """The standard deviation of the values that are not NaN."""
    return _spread("nanstd", x, axis, ddof, correction, options)


def top(x: Array, /, k: SupportsIndex, axis: Axis = None, **options: Unpack[NumPyOptions]) -> Any:
    """The k greatest values as `.value`, and their indices as `.at`, best first along a last axis.

    NaN wins, and then the lowest index. Past a group's length, `at` is -1. k is at most 1024.
    """
    return _fold(f"top({read_integer('k', k)})", x, axis, options)


def bottom(
    x: Array, /, k: SupportsIndex, axis: Axis = None, **options: Unpack[NumPyOptions]
) -> Any:
    """The k least values and their indices, as `top` gives the greatest."""
    return _fold(f"bottom({read_integer('k', k)})", x, axis, options)


def cumsum(x: Array, /, axis: Axis = None, **options: Unpack[CumulativeOptions]) -> Array:
    """The running sum, flattened if there is no axis. See `scan` for the other options."""
    return _cumulate("sum", x, axis, options)


def cumprod(x: Array, /, axis: Axis = None, **options: Unpack[CumulativeOptions]) -> Array:
    """The running product, flattened if there is no axis."""
    return _cumulate("prod", x, axis, options)
