"""Any reduction or scan on any array, with the same bits on every GPU and on the CPU.

    jitfold.sum(x, axis=1)
    jitfold.reduce("min, max, mean", x, keys=k, groups=1000)
    jitfold.reduce("sum", x, y, map="x * y")
    jitfold.scan("logsumexp", x, axis=-1)
    jitfold.Reducer(combine="a * b")(x, axis=0)

Arrays may be NumPy's, PyTorch's, CuPy's or JAX's, and broadcast. A result is of the same library
and on the same device. On a GPU a call only enqueues its work, on that library's current stream.

`Options` describes the keywords that all calls take, `NumPyOptions` those of the built-ins, and
`Reducer` the fields of a spec.
"""

from . import _native
from ._builtins import (
    NumPyOptions,
    absmax,
    all,
    any,
    argmax,
    argmin,
    bit_and,
    bit_or,
    bit_xor,
    bottom,
    compensated_sum,
    count,
    cumprod,
    cumsum,
    exact_sum,
    first,
    last,
    logsumexp,
    max,
    mean,
    min,
    nanargmax,
    nanargmin,
    nancount,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
    norm1,
    norm2,
    prod,
    sample_std,
    sample_var,
    std,
    sum,
    top,
    var,
)
from ._contexts import Device, configure, devices
from ._groups import Groups
from ._histogram import histogram
from ._library import wait
from ._options import Options
from ._partial import Partial
from ._precompile import precompile
from ._reducer import Plan, Reducer, reduce, scan

__version__: str = _native.VERSION
__all__ = [
    "Device", "Groups", "NumPyOptions", "Options", "Partial", "Plan", "Reducer", "absmax", "all",
    "any", "argmax", "argmin", "bit_and", "bit_or", "bit_xor", "bottom", "compensated_sum",
    "configure", "count", "cumprod", "cumsum", "devices", "exact_sum", "first", "histogram", "last",
    "logsumexp", "max", "mean", "min", "nanargmax", "nanargmin", "nancount", "nanmax", "nanmean",
    "nanmin", "nanprod", "nanstd", "nansum", "nanvar", "norm1", "norm2", "precompile", "prod",
    "reduce", "sample_std", "sample_var", "scan", "std", "sum", "top", "var", "wait",
]  # fmt: skip
