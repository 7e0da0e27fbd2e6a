"""Specs, which are only text, and the programs that they become for given types."""

import functools
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._contexts import context_for, forgetters
from ._records import Field, Record
from ._types import Handle

# In the order of _native.create_reducer.
FIELDS = (
    "inputs", "params", "where", "key", "map", "op", "acc", "combine", "empty", "finish", "out",
    "preamble", "order",
)  # fmt: skip
RESULT, PARAMS, INIT, INPUTS = range(4)
EXACT, SEES_I, SEES_G = 1, 2, 4

# The fields that are given, by name. One from a .jf file also has its `path`, `text` and `name`.
Spec: TypeAlias = tuple[tuple[str, str], ...]


class Program(NamedTuple):
    device: str
    context: Handle
    reducer: Handle
    traits: int
    result: Record
    params: Record
    init: Record
    inputs: Record


# Each hears of every spec, with its types, that is looked up.
listeners: list[Callable[[Spec, tuple[str, ...]], None]] = []


def make_spec(fields: Mapping[str, Any]) -> Spec:
    for name, text in fields.items():
        if name not in FIELDS:
            raise TypeError(f"a spec has no field '{name}'; it has {', '.join(FIELDS)}")
        if text is not None and not isinstance(text, str):
            raise TypeError(f"the spec's {name} must be a string, not {type(text).__name__}")
    return tuple((name, fields[name]) for name in FIELDS if fields.get(name) is not None)


def create_reducer(
    context: Handle, spec: Spec, types: Sequence[str] = (), default_type: str | None = None
) -> Handle:
    given = dict(spec)
    fields = (*(given.get(name) for name in FIELDS), ", ".join(types), default_type)
    text = given["text"].encode(errors="surrogateescape") if "text" in given else None
    return _native.create_reducer(context, fields, (given.get("path"), text, given.get("name")))


def _suits_other_types(context: Handle, spec: Spec) -> bool:
    for stand_in in ("f64", "i64"):
        try:
            return bool(create_reducer(context, spec, default_type=stand_in))
        except ValueError:
            continue
    return False


def _record(reducer: Handle, role: int) -> Record:
    size, fields = _native.describe_record(reducer, role)
    return Record(size, tuple(Field(*each) for each in fields))


@functools.lru_cache(maxsize=512)
def _make_program(spec: Spec, types: tuple[str, ...], device: str) -> Program:
    context = context_for(device)
    try:
        reducer = create_reducer(context, spec, types)
    except ValueError as error:
        # The fault is the arrays' if the spec is sound with others.
        raise (TypeError(*error.args) if _suits_other_types(context, spec) else error) from None
    records = (_record(reducer, role) for role in (RESULT, PARAMS, INIT, INPUTS))
    program = Program(device, context, reducer, _native.find_traits(reducer), *records)
    if len(program.inputs.fields) != len(types):
        raise TypeError(
            f"the spec's inputs are {', '.join(program.inputs.names)}, but none is given"
        )
    return program


forgetters.append(_make_program.cache_clear)


def program_for(spec: Spec, types: tuple[str, ...], device: str = "cpu") -> Program:
    """It compiles nothing until a job runs."""
    for listener in listeners:
        listener(spec, types)
    return _make_program(spec, types, device)


@functools.cache
def result_class(names: tuple[str, ...]) -> Any:
    """A name that Python reserves becomes `_` and its number."""
    make: Any = namedtuple
    kind = make("Result", names, rename=True)
    kind.__reduce__ = lambda result: (as_result, (names, tuple(result)))
    return kind


def as_result(names: tuple[str, ...], arrays: Sequence[Any]) -> Any:
    """The array of a lone field, or a named tuple of several."""
    return arrays[0] if len(names) == 1 else result_class(names)(*arrays)
