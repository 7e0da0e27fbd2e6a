"""Reductions in progress."""

import copy
import operator
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

from . import _native
from ._contexts import full_name
from ._groups import Groups
from ._jobs import Job, bind, groups_in, plan, read_params
from ._library import Library, library_of
from ._options import Axis, Changes, read_integer, sort_options
from ._records import pack_init
from ._reducer import Reducer, read_types
from ._specs import EXACT, as_result, program_for
from ._types import ANYWHERE, HOST, SIZES, Array, Form, Handle, Shape, View, packed_strides

ANY_COUNT = -1


def _view_integers(values: Any, what: str) -> View:
    from ._numpy import LIBRARY, as_numpy

    given = as_numpy(values)
    if given.dtype.kind not in "iu" or given.ndim != 1:
        raise TypeError(f"{what} must be integers along one axis")
    return LIBRARY.view(given.astype("int64"))


class Partial:
    """A reduction of an array that comes in blocks, in any order, and on any machines.

        partial = Partial("mean", "f32", shape=x.shape, axis=0)
        partial.feed(x[1000:], origin=(1000, 0))
        partial.feed(x[:1000], origin=(0, 0))
        partial.finish()                # the bits of jitfold.mean(x, axis=0)

    types: of the arrays that it will be fed, one for each input.
    shape: of the whole. With none it is flat, and an origin is one position.
    axis, keepdims, every, offsets, params: as in `Options`. Offsets are a list, or NumPy's.
    groups: for an exact operator, by the spec's key or by the keys that come with each block. They
        are a last axis of the result.
    sorted_groups: for any operator, by keys along one axis, as a `Groups` for each block.
    device: where it folds, such as "cuda:0". Arrays on a GPU must be on that one.

    `bytes(partial)` is what it holds, in a format that every later release reads. It can also be
    pickled, and shared between threads. A call that fails leaves it as it was.
    """

    def __init__(
        self,
        reducer: Reducer | str,
        types: object = "f32",
        *,
        shape: Axis = None,
        axis: Axis = None,
        keepdims: bool = False,
        every: int | None = None,
        offsets: Array = None,
        groups: int | None = None,
        sorted_groups: int | None = None,
        params: Mapping[str, Any] | None = None,
        device: str = "cpu",
    ) -> None:
        if sorted_groups is not None:
            sorted_groups = read_integer("sorted_groups", sorted_groups)
        grouping = {"axis": axis, "every": every, "offsets": offsets, "groups": groups}
        if shape is None and any(each is not None for each in (*grouping.values(), sorted_groups)):
            raise ValueError("a partial with a grouping needs the shape of the whole")
        options = {"shape": shape, "keepdims": keepdims, "device": full_name(device), **grouping}

        self._spec = (Reducer(reducer) if isinstance(reducer, str) else reducer)._spec
        self._types, self._sorted_groups = read_types(types), sorted_groups
        self._program = program_for(self._spec, self._types, full_name(device))
        if groups is not None and not self._program.traits & EXACT:
            raise ValueError(
                "the order of a key's elements can change this operator's bits: give sorted_groups"
            )
        self._offsets = [] if offsets is None else [_view_integers(offsets, "offsets")]
        self._settings = dict(sort_options((), options, False)[1])
        self._is_flat = shape is None
        self._kept: list[Any] = []
        library = library_of(tuple((params or {}).values()))
        packed = read_params(library, self._program, ANYWHERE, params or {}, self._kept)
        pointers = [field.name for field in self._program.params.fields if field.is_pointer]
        own = {k: v if k in pointers else copy.deepcopy(v) for k, v in (params or {}).items()}
        self._arguments = reducer, types, {**options, "sorted_groups": sorted_groups, "params": own}
        whole, views = self._plan_whole(library_of(()), HOST)
        self._handle = _native.create_partial(
            self._program.reducer,
            packed,
            None if self._is_flat else whole.handle,
            views,
            sorted_groups or 0,
        )
        self._order, self._lock = whole.layout.order, threading.Lock()

    def _plan_whole(self, library: Library, device: int) -> tuple[Job, list[View]]:
        """For inputs that are nowhere, and results on that device."""
        settings = {"shape": (1,), **self._settings}
        shape = settings["shape"]
        if self._sorted_groups is not None:
            axis = settings.get("axis", (0,))[0]
            length = shape[axis] if -len(shape) <= axis < len(shape) else 0
            settings["sorted_keys"] = length, self._sorted_groups
        views = []
        for input, type in zip(self._program.inputs.fields, self._types, strict=True):
            own = (input.length * SIZES[input.type] // SIZES[type],) if input.length else ()
            views.append(
                View(Form(type, device, own, packed_strides(own, SIZES[type]), False), 0, None)
            )
        views += [view.but(device=device) for view in self._offsets]
        forms = tuple(view.form for view in views)
        return plan(library, self._spec, tuple(settings.items()), forms, ()), views

    def _changes_for_block(self, options: Mapping[str, Any]) -> Changes:
        """Runs stand in for any cut, since they order the axes in the same way."""
        settings: dict[str, Any] = {
            name: self._settings[name]
            for name in ("axis", "groups", "device")
            if name in self._settings
        }
        if self._offsets or "every" in self._settings or self._sorted_groups is not None:
            settings["every"] = 1
        return (*settings.items(), *options.items())

    def feed(
        self,
        *arrays: Array,
        origin: int | Sequence[int],
        keys: Array = None,
        earlier: Array = None,
        skip_keys: bool = False,
    ) -> Self:
        """Folds the arrays as the block of the whole that starts at the indices `origin`.

        keys: the block's own; with `sorted_groups`, a `Groups`.
        earlier: with `sorted_groups`, how many keys of each group come before the block.
        """
        if isinstance(keys, Groups) != (self._sorted_groups is not None):
            raise TypeError(
                "a block's keys are a Groups if the partial has sorted_groups, and only then"
            )
        has_array = keys is not None and not isinstance(keys, Groups)
        arrays += (keys,) * has_array
        library = library_of(arrays)
        options = {"skip_keys": skip_keys, "labels": "keys" if has_array else None}
        job, views = bind(library, self._spec, arrays, self._changes_for_block(options))
        types = tuple(view.form.type for view in views[: len(views) - has_array])
        if types != self._types:
            raise TypeError(f"the partial is of {', '.join(self._types)}, not {', '.join(types)}")
        counts = None if earlier is None else _view_integers(earlier, "the earlier counts")
        if counts is not None and counts.form.shape != (self._sorted_groups,):
            raise ValueError("there must be one earlier count for each of sorted_groups")
        groups = groups_in({"keys": keys} if isinstance(keys, Groups) else {}, job)
        place, stream = self._in_order(origin), library.stream(job.device)
        with self._lock:
            _native.feed_partial(
                self._handle,
                job.handle,
                views,
                place,
                groups,
                counts.address if counts else 0,
                stream,
            )
        return self

    def _in_order(self, origin: Any) -> Shape:
        is_several = isinstance(origin, Sequence) or getattr(origin, "ndim", 0) > 0
        indices = tuple(map(operator.index, origin if is_several else (origin,)))
        if len(indices) != len(self._order):
            raise ValueError(
                f"the origin has one index for each of {len(self._order)} axes, not {origin}"
            )
        return tuple(indices[axis] for axis in self._order)

    def merge(self, other: "Partial | bytes") -> Self:
        """Adds what another partial of the same reduction holds."""
        if not isinstance(other, Partial | bytes | bytearray | memoryview):
            raise TypeError(f"a partial merges with a Partial or its bytes, not {other!r}")
        exported = bytes(other)
        with self._lock:
            _native.import_partial(self._handle, exported)
        return self

    def finish(self, count: int | None = None, *, init: Any = None, like: Array = None) -> Any:
        """The result, of the library and on the device of `like`; by default NumPy's.

        count: of a flat array's elements. Without it, a missing last part goes unnoticed.
        """
        if count is not None and count < 0:
            raise ValueError(f"the count is {count}")
        library = library_of((like,))
        if library.name == "JAX":
            raise TypeError("JAX's arrays can't be written: finish for NumPy, and convert that")
        job, views = self._plan_whole(
            library, HOST if like is None else library.view(like).form.device
        )
        extras = None, None if init is None else pack_init(self._program.init, init), None, None, 0
        with self._lock:
            made = _native.finish_partial(
                self._handle, ANY_COUNT if count is None else count, job.handle, views, extras
            )
        return library.publish(as_result(job.names, made))

    def _copy_handle(self) -> Handle:
        with self._lock:
            return _native.copy_partial(self._handle)

    def __bytes__(self) -> bytes:
        with self._lock:
            return _native.export_partial(self._handle)

    def __getstate__(self) -> tuple[Any, ...]:
        return *self._arguments, bytes(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        reducer, types, options, exported = state
        Partial.__init__(self, reducer, types, **options)
        self.merge(exported)
