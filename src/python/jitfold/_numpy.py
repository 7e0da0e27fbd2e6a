"""NumPy's arrays, and with them lists, numbers and the arrays of any unknown library."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from . import _native
from ._jobs import run
from ._library import DLPACK_VERSION, LEGACY_STREAM, LIBRARIES, Library, export, library_of
from ._options import Changes, Extras
from ._specs import Spec
from ._types import ANYWHERE, HOST, OF_DTYPE, TYPES, Array, Shape, View

DLPACK_CUDA = (2, 13)


def _check_mask(array: Array) -> None:
    items = array if isinstance(array, list | tuple) else (array,)
    if any(isinstance(item, numpy.ma.MaskedArray) for item in items):
        raise TypeError("a masked array would lose its mask: pass x.data, and where=~x.mask")


def _view(array: numpy.ndarray[Any, Any]) -> View:
    """The copy of an array that DLPack can't describe, or no kernel load, counts as read-only."""
    try:
        if array.flags.aligned:
            return _native.view_capsule(array.__dlpack__(max_version=DLPACK_VERSION))
    except BufferError:
        pass
    if array.dtype.name not in OF_DTYPE:
        raise TypeError(f"jitfold has no dtype {array.dtype}; it has {', '.join(OF_DTYPE)}")
    if array.dtype.name.startswith(("bfloat", "float8")):  # of the package ml_dtypes
        form, address, owner = _view(array.view(f"u{array.itemsize}"))
        return (OF_DTYPE[array.dtype.name], *form[1:]), address, owner
    copy = array.astype(array.dtype.newbyteorder("="), order="C")
    copy.flags.writeable = False
    return _view(copy)


def _as_scalar(result: Array) -> Array:
    return result[()] if result.ndim == 0 else result


class NumPy(Library):
    name = "NumPy"

    def call(self, spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras) -> Any:
        result = run(self, spec, arrays, changes, extras)
        if "out" in extras:
            return result
        if isinstance(result, tuple):
            return type(result)(*map(_as_scalar, result))
        return _as_scalar(result)

    def view(self, array: Array) -> View:
        if type(array) is numpy.ndarray:
            return _view(array)
        if library_of((array,)) is not self:
            return self.view_guest(array)
        _check_mask(array)
        if isinstance(array, numpy.ndarray):
            return _view(numpy.asarray(array))
        if hasattr(array, "__dlpack__"):
            is_on_gpu = array.__dlpack_device__()[0] in DLPACK_CUDA
            return export(array, LEGACY_STREAM if is_on_gpu else None)
        (type_name, _, shape, strides, _), address, owner = _view(numpy.asarray(array))
        return (type_name, ANYWHERE, shape, strides, False), address, owner

    def copy(self, array: Array, device: int) -> Array:
        is_foreign = hasattr(array, "__dlpack__") and not isinstance(array, numpy.ndarray)
        if device != HOST:
            raise ValueError(
                "this array of an unknown library needs a copy with no gaps, on its GPU"
            )
        return numpy.array(numpy.from_dlpack(array) if is_foreign else array, order="C")

    def maker(self, type: str, shape: Shape, device: int) -> Callable[[], Array]:
        return functools.partial(numpy.empty, shape, TYPES[type].dtype)

    def scratch(self, device: int) -> None:
        return None


LIBRARY = LIBRARIES[numpy.ndarray] = NumPy()
