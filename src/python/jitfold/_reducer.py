"""Reductions and scans with a spec of your own."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, Unpack

from . import _native
from ._calls import call, call_with_fields, with_groups
from ._jobs import bind, groups_in, read_params
from ._library import library_of
from ._options import Axis, Options, ScanOptions, sort_options
from ._specs import Spec, make_spec, program_for
from ._types import HOST, TYPES, Array, type_of

LARGEST_FILE = 4 << 20


class Plan(NamedTuple):
    """How a call would run: its first kernel, its launches on a GPU, and its bytes of scratch."""

    kernel: str
    launches: int
    scratch: int


def read_types(types: object) -> tuple[str, ...]:
    """From one type, or one for each input. Each is jitfold's name for it, or a dtype."""
    several = types if isinstance(types, tuple | list) else (types,)
    return tuple(
        each if isinstance(each, str) and each in TYPES else type_of(each) for each in several
    )


class Reducer:
    """A spec, which takes the types of whatever arrays it is called on.

        ema = Reducer(acc="f32 gain, f32 level", map="{1 - rate, rate * x}", params="f32 rate",
                      combine="{a.gain * b.gain, a.level * b.gain + b.level}",
                      finish="a.level", out="f32")
        ema(x, axis=0, params={"rate": 0.1})        # the last value
        ema.scan(x, axis=0, params={"rate": 0.1})   # the whole series

    Each field is text, and its snippets are C. An element passes `where`, becomes an accumulator
    by `map`, and is joined with its neighbours by `combine`; the last one passes `finish`.

    op: built-in operators, in place of `combine`: "sum", or "min, max".
    inputs: the arrays' names, and any types and components: "f32 price, qty, point[3]". The
        default is x, y and z. Components are an array's last axis.
    params: values that change with no new compile: "f32 limit, const f64 *table".
    where: keeps only some elements: "!isnan(x)".
    key: an element's group, of the call's `groups`: "bin_of(x, 0, 1, 256)".
    map: "x * y", or "{x, i}" for several fields; `i` is the element's index.
    acc: the accumulator: "f64", or "f32 best, i64 at".
    combine: joins `a` and the `b` that follows it. It must be associative, but need not commute.
    empty: the accumulator of no elements.
    finish: the last step, on `a` and the count `n`: "a / n".
    out: what `finish` gives.
    preamble: helper functions, constants and macros.
    order: "exact" if no order of the elements can change a bit.

    A result of several fields is a named tuple of arrays. A reducer can be pickled, and shared
    between threads. Its snippets run with your rights, so take none from people you don't trust.
    """

    __slots__ = ("_spec",)
    _spec: Spec

    def __init__(self, op: str | None = None, **fields: str | None) -> None:
        self._spec = make_spec({"op": op, **fields})

    @classmethod
    def load(cls, path: str | os.PathLike[str], name: str | None = None, **fields: str) -> Self:
        """The spec of that name in a .jf file, or its only one. `fields` replace the file's.

        The file is read now. As with any spec, its mistakes show when the reducer is first called.
        """
        with open(path, "rb") as file:
            text = file.read(LARGEST_FILE + 1).decode(errors="surrogateescape")
        shown = os.fsdecode(path).encode(errors="replace").decode()
        reducer = cls(**fields)
        reducer._spec += (("path", shown), ("text", text), *([("name", name)] if name else []))
        return reducer

    def __call__(self, *arrays: Array, axis: Axis = None, **options: Unpack[Options]) -> Any:
        """Reduces the arrays, one for each input. See `Options`."""
        return call(self._spec, arrays, options if axis is None else {"axis": axis, **options})

    def scan(self, *arrays: Array, axis: Axis = None, **options: Unpack[ScanOptions]) -> Any:
        """Gives each element the reduction of its group up to there. See `jitfold.scan`."""
        return call(self._spec, arrays, {"axis": axis, **options}, scans=True)

    def prepare(self, *arrays: Array, scan: bool = False, **options: Any) -> Plan:
        """Compiles, side by side, all that calls with these types and this grouping can need."""
        arrays, changes, extras = sort_options(arrays, with_groups(options), scan)
        job, views = bind(library_of(arrays), self._spec, arrays, changes)
        return Plan(*_native.prepare_job(job.handle, views, groups_in(extras, job), False))

    def check(self, types: object = "f32", params: Mapping[str, Any] | None = None) -> None:
        """Tries the operator on random elements, and raises ValueError with a counter-example if it
        is not associative, or does not keep to its `order`. `types` has one for each input."""
        program = program_for(self._spec, read_types(types))
        kept: list[Any] = []
        packed = read_params(library_of(()), program, HOST, params or {}, kept)
        _native.check_laws(program.reducer, packed)

    def source(self, types: object = "f32", target: str = "cpu", kernel: str | None = None) -> str:
        """What the compiler is given for a target such as "sm_90"."""
        program = program_for(self._spec, read_types(types))
        return _native.write_source(program.reducer, target, kernel)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reducer) and self._spec == other._spec

    def __hash__(self) -> int:
        return hash(self._spec)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={text!r}" for name, text in self._spec if name != "text")
        return f"Reducer({fields})"


def _call(arguments: tuple[Any, ...], keywords: dict[str, Any], scans: bool) -> Any:
    first = arguments[0] if arguments else ()
    if callable(first):
        raise TypeError(
            f"the operator is a name such as 'sum', not {first!r}; call a Reducer itself"
        )
    if any([isinstance(each, str) for each in arguments[1:]]):
        raise TypeError("the operator comes before the arrays, and snippets are keywords")
    if first is not None and not isinstance(first, str):
        return call_with_fields(arguments, keywords, scans)
    if "op" in keywords:
        raise TypeError("the operator is given twice")
    return call_with_fields(arguments[1:], {"op": first, **keywords}, scans)


def reduce(*op_and_arrays: Any, **keywords: Any) -> Any:
    """reduce([op], *arrays, axis=None, **fields, **options)

    Reduces with a spec that is given in the call:

        reduce("min, max, mean", x, axis=0)         # a named tuple of three arrays, in one pass
        reduce("sum", x, y, map="x * y")
        reduce(x, combine="a * b")
        reduce("count", x, where="x > limit", params={"limit": 2.5})

    The fields are `Reducer`'s, and the options are in `Options`. Here `params` has the values,
    which give their own types unless a name declares one, as "f32 limit" does. `where` may also be
    a mask of bools, and `out` an array to write.
    """
    return _call(op_and_arrays, keywords, scans=False)


def scan(*op_and_arrays: Any, **keywords: Any) -> Any:
    """scan([op], *arrays, axis=None, exclusive=False, reverse=False, **fields, **options)

    Gives each element the bits that `reduce` gives for its group up to there:

        scan("sum", x, axis=-1)
        scan("last", x, where="!isnan(x)", empty="NAN")     # forward fill

    The result has the arrays' shape. With no `axis`, all of it is one group, in row-major order.
    An `exclusive` scan leaves out the element itself, and a `reverse` one starts at each group's
    end. With `after`, a scan of a whole array carries on after a `Partial`.
    """
    return _call(op_and_arrays, keywords, scans=True)
