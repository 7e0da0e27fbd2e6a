"""NumPy's arrays, and with them lists, numbers and the arrays of any unknown library."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from . import _native
from ._jobs import run
from ._library import DLPACK_VERSION, LEGACY_STREAM, Library, export, library_of
from ._options import Changes, Extras
from ._records import Field
from ._specs import Spec
from ._types import ANYWHERE, HOST, OF_DTYPE, TYPES, Array, Shape, View, is_integer

DLPACK_CUDA = (2, 13)


def _check_masks(items: Sequence[Any]) -> None:
    for item in items:
        if isinstance(item, list | tuple):
            _check_masks(item)
        elif isinstance(item, numpy.ma.MaskedArray):
            raise TypeError("a masked array would lose its mask: pass x.data, and where=~x.mask")


def as_numpy(array: Array) -> numpy.ndarray[Any, Any]:
    """A list, a number or a host's array, as a plain array. Every library takes its guests so."""
    _check_masks((array,))
    is_foreign = hasattr(array, "__dlpack__") and not isinstance(array, numpy.ndarray)
    return numpy.from_dlpack(array) if is_foreign else numpy.asarray(array)


def as_table(values: Sequence[Any], param: Field) -> numpy.ndarray[Any, Any]:
    given = as_numpy(values)
    table = given.astype(TYPES[param.type].dtype)
    if is_integer(param.type) and table.tolist() != given.tolist():
        raise TypeError(f"param '{param.name}' points to {param.type}, which can't hold its values")
    return table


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
        bits = numpy.dtype(f"u{array.itemsize}").newbyteorder(array.dtype.byteorder)
        return _view(array.view(bits)).but(type=OF_DTYPE[array.dtype.name])
    copy = array.astype(array.dtype.newbyteorder("="), order="C")
    copy.flags.writeable = False
    return _view(copy)


def _as_scalar(result: Array) -> Array:
    return result[()] if result.ndim == 0 else result


class NumPy(Library):
    name = "NumPy"
    rank = 0

    def call(self, spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras) -> Any:
        result = run(self, spec, arrays, changes, extras)
        return result if "out" in extras else self.publish(result)

    def publish(self, result: Any) -> Any:
        if isinstance(result, tuple):
            return type(result)(*map(_as_scalar, result))
        return _as_scalar(result)

    def view(self, array: Array) -> View:
        if type(array) is numpy.ndarray:
            return _view(array)
        if library_of((array,)) is not self:
            return self.view_guest(array)
        if isinstance(array, numpy.ndarray):
            return _view(as_numpy(array))
        if hasattr(array, "__dlpack__"):
            is_on_gpu = array.__dlpack_device__()[0] in DLPACK_CUDA
            return export(array, LEGACY_STREAM if is_on_gpu else None)
        return _view(as_numpy(array)).but(device=ANYWHERE, is_writable=False)

    def copy(self, array: Array, device: int) -> Array:
        if device > HOST:
            raise ValueError(
                "this array of an unknown library needs a copy with no gaps, on its GPU"
            )
        return numpy.array(as_numpy(array), order="C")

    def maker(self, type: str, shape: Shape, device: int) -> Callable[[], Array]:
        return functools.partial(numpy.empty, shape, TYPES[type].dtype)

    def scratch(self, device: int) -> None:
        return None


LIBRARY = NumPy()
