"""The keywords of a call, and their sorting into what shapes a job and what only fills it in."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, SupportsIndex, TypeAlias, TypedDict

from ._types import Array, Handle, Shape

Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None


class Options(TypedDict, total=False):
    """The keywords that every reduction and scan takes, besides `axis`.

    axis: the axis or axes to fold; the default is all. With `every`, `offsets` or keys of one
        dimension, it is the one axis that they cut, and the default is 0.
    keepdims: keeps the folded axes, with the length 1.
    every: folds each run of this many; the last may be short.
    offsets: folds each segment from offsets[s] up to offsets[s + 1]. They are int32 or int64.
    keys: integers or bools that put each element in a group, and broadcast. The result gets a last
        axis of the groups. Keys of one dimension go along one axis, whose place the groups take,
        and may be a `Groups`. A negative key means no group.
    groups: how many there are, for `keys` or for the spec's `key`. The default is the greatest of
        `keys` plus one, for which the call has to wait.
    skip_keys: a key past the last group means no group, and is no error.
    params: the values of the spec's params, by name. A pointer's is an array.
    init: is combined once before each fold. For several fields it is a tuple or a dict.
    out: the array to write, or a tuple of one for each field. A scan's may be its input.
    device: where arrays in host memory are folded: "cpu", the default, "cuda", "cuda:1" or
        "auto". They stream through a GPU, and the result is in host memory.
    shape: a shape that the arrays are broadcast to; for a spec with no inputs, the only one.
    """

    keepdims: bool
    every: SupportsIndex | None
    offsets: Array
    keys: Array
    groups: SupportsIndex | None
    skip_keys: bool
    params: Mapping[str, Any] | None
    init: Any
    out: Any
    device: str | None
    shape: Axis


class ScanOptions(Options, total=False):
    exclusive: bool
    reverse: bool
    after: Any


class Settings(NamedTuple):
    """All that shapes a job, besides its spec and the forms of its arrays."""

    axis: Shape | None = None
    keepdims: bool = False
    every: int | None = None
    groups: int | None = None
    skip_keys: bool = False
    device: str | None = None
    shape: Shape = ()
    scans: bool = False
    exclusive: bool = False
    reverse: bool = False
    labels: str | None = None  # "keys" or "offsets", if the last array is one of those
    sorted_keys: tuple[int, int] | None = None  # how many keys a Groups has, and groups
    needs_elements: bool = False  # as NumPy's max does


class SortedKeys:
    """What the package knows of a Groups."""

    _counts: tuple[int, int]
    _device: str
    _handle: Handle


# The settings that differ from their defaults. As pairs they are quick to make and to hash.
Changes: TypeAlias = tuple[tuple[str, Any], ...]
# The params, the init, `out`, `after` and any Groups.
Extras: TypeAlias = dict[str, Any]

FOLD_NAMES = ("axis", *Options.__annotations__)
SCAN_NAMES = ("axis", *(name for name in ScanOptions.__annotations__ if name != "keepdims"))
CUT_NAMES = ("every", "offsets", "keys")
TORCH_NAMES = {"dim": "axis", "keepdim": "keepdims"}


def read_integer(name: str, value: Any) -> int:
    if isinstance(value, bool) or not (isinstance(value, int) or hasattr(value, "__index__")):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    return value if isinstance(value, int) else operator.index(value)


def _setting(name: str, value: Any) -> Any:
    if name in ("axis", "shape"):
        several = value if isinstance(value, (tuple, list, range)) else (value,)
        return tuple([read_integer(name, each) for each in several])
    if name in ("every", "groups"):
        return read_integer(name, value)
    return str(value) if name == "device" else bool(value)


def sort_options(
    inputs: tuple[Array, ...], options: Mapping[str, Any], scans: bool
) -> tuple[tuple[Array, ...], Changes, Extras]:
    """The arrays are the inputs, and then any keys or offsets."""
    names = SCAN_NAMES if scans else FOLD_NAMES
    changes: Changes = (("scans", True),) if scans else ()
    extras: Extras = {}
    cut = None
    for name, value in options.items():
        if name not in names:
            kind = "scan" if scans else "reduction"
            advice = (
                f"write {TORCH_NAMES[name]}"
                if name in TORCH_NAMES
                else f"all take {', '.join(names)}"
            )
            raise TypeError(f"a {kind} has no keyword '{name}'; {advice}")
        if value is None:
            continue
        if name in CUT_NAMES:
            if cut is not None:
                raise ValueError(f"a call takes either {cut} or {name}, not both")
            cut = name
        if name == "keys" and isinstance(value, SortedKeys):
            extras[name] = value
            changes += (("sorted_keys", value._counts),)
        elif name in ("keys", "offsets"):
            inputs += (value,)
            changes += (("labels", name),)
        elif name == "out":
            extras[name] = tuple(value) if isinstance(value, tuple) else (value,)
        elif name == "after":
            if not hasattr(value, "_copy_handle"):
                raise TypeError(f"after is a jitfold.Partial, not {value!r}")
            extras[name] = value._copy_handle()  # it may be fed again before JAX runs the scan
        elif name == "params" and not isinstance(value, Mapping):
            raise TypeError(f"params must be a dict of values by name, not {value!r}")
        elif name in ("params", "init"):
            extras[name] = value
        else:
            changes += ((name, _setting(name, value)),)
    return inputs, changes, extras
