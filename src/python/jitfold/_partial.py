"""Reductions in progress."""

import threading
from collections.abc import Mapping
from typing import Any, Self

from . import _native
from ._contexts import full_name
from ._jobs import bind, read_params
from ._library import library_of
from ._records import pack_init
from ._reducer import Reducer, read_types
from ._specs import as_result, program_for
from ._types import ANYWHERE, TYPES, Array, Handle

ANY_COUNT = -1


class Partial:
    """A reduction of one long array that comes in parts, in any order, and on any machines.

        partial = Partial("sum", "f32")
        partial.feed(x[1000:], first=1000)
        partial.feed(x[:1000], first=0)
        partial.finish(len(x))          # the bits of jitfold.sum(x)

    types: of the arrays that it will be fed, one for each input.
    device: where it folds, such as "cuda:0". Arrays on a GPU must be on that one.

    `bytes(partial)` is what it holds, in a format that every later release reads. It can also be
    pickled, and shared between threads. A call that fails leaves it as it was.
    """

    def __init__(
        self,
        reducer: Reducer | str,
        types: object = "f32",
        *,
        params: Mapping[str, Any] | None = None,
        device: str = "cpu",
    ) -> None:
        self._reducer = Reducer(reducer) if isinstance(reducer, str) else reducer
        self._types, self._params = read_types(types), dict(params or {})
        self._device = full_name(device)
        self._program = program_for(self._reducer._spec, self._types, self._device)
        self._kept: list[Any] = []
        library = library_of(tuple(self._params.values()))
        self._packed = read_params(library, self._program, ANYWHERE, self._params, self._kept)
        self._handle = _native.create_partial(self._program.reducer, self._packed)
        self._lock = threading.Lock()

    def feed(self, *arrays: Array, first: int) -> Self:
        """Folds the arrays' elements, in row-major order, as those from position `first` on."""
        library = library_of(arrays)
        job, views = bind(library, self._reducer._spec, arrays, (("device", self._device),))
        types = tuple(view.form.type for view in views)
        if types != self._types:
            raise TypeError(f"the partial is of {', '.join(self._types)}, not {', '.join(types)}")
        with self._lock:
            _native.feed_partial(self._handle, job.handle, views, first, library.stream(job.device))
        return self

    def merge(self, other: "Partial | bytes") -> Self:
        """Adds what another partial of the same spec, types and params holds."""
        if not isinstance(other, Partial | bytes | bytearray | memoryview):
            raise TypeError(f"a partial merges with a Partial or its bytes, not {other!r}")
        exported = bytes(other)
        with self._lock:
            _native.import_partial(self._handle, exported)
        return self

    def finish(self, count: int | None = None, *, init: Any = None) -> Any:
        """The result, in NumPy's types. Without `count`, a missing last part goes unnoticed."""
        import numpy

        if count is not None and count < 0:
            raise ValueError(f"the count is {count}")
        packed = None if init is None else pack_init(self._program.init, init)
        with self._lock:
            result = _native.finish_partial(
                self._handle, ANY_COUNT if count is None else count, packed
            )
        fields = [
            numpy.frombuffer(result, TYPES[each.type].dtype, each.length or 1, each.offset)
            .reshape(each.components)
            .copy()[()]
            for each in self._program.result.fields
        ]
        return as_result(self._program.result.names, fields)

    def _copy_handle(self) -> Handle:
        copy = _native.create_partial(self._program.reducer, self._packed)
        _native.import_partial(copy, bytes(self))
        return copy

    def __bytes__(self) -> bytes:
        with self._lock:
            return _native.export_partial(self._handle)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._reducer, self._types, self._params, self._device, bytes(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        reducer, types, params, device, exported = state
        Partial.__init__(self, reducer, types, params=params, device=device)
        self.merge(exported)
