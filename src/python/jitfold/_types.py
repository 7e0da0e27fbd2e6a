"""The types of elements, and the descriptions of arrays."""

import contextlib
import struct
from typing import Any, NamedTuple, TypeAlias

from . import _native

Array: TypeAlias = Any
Handle: TypeAlias = Any  # a capsule with one of the library's objects
Shape: TypeAlias = tuple[int, ...]


class Form(NamedTuple):
    """All of an array but its address."""

    type: str
    device: int
    shape: Shape
    strides: Shape  # in bytes
    is_writable: bool


class View(NamedTuple):
    form: Form
    address: int
    owner: Any  # keeps the memory alive

    def but(self, **changes: Any) -> "View":
        return self._replace(form=self.form._replace(**changes))


_native.set_classes(Form, View)

# A device is a GPU's number, or one of these. A list or a number goes where the other arrays are.
HOST = -1
ANYWHERE = -2


class Type(NamedTuple):
    dtype: str  # what NumPy, PyTorch and JAX call it
    code: str  # the struct module's, for as many bytes


TYPES = {
    "bool": Type("bool", "?"),
    "i8": Type("int8", "b"),
    "i16": Type("int16", "h"),
    "i32": Type("int32", "i"),
    "i64": Type("int64", "q"),
    "u8": Type("uint8", "B"),
    "u16": Type("uint16", "H"),
    "u32": Type("uint32", "I"),
    "u64": Type("uint64", "Q"),
    "f8e4m3": Type("float8_e4m3fn", "B"),
    "f8e5m2": Type("float8_e5m2", "B"),
    "f16": Type("float16", "H"),
    "bf16": Type("bfloat16", "H"),
    "f32": Type("float32", "f"),
    "f64": Type("float64", "d"),
    "c64": Type("complex64", "ff"),
    "c128": Type("complex128", "dd"),
}
SIZES = {name: struct.calcsize(each.code) for name, each in TYPES.items()}
OF_DTYPE = {each.dtype: name for name, each in TYPES.items()}
OF_PYTHON: dict[object, str] = {bool: "bool", int: "i64", float: "f64", complex: "c128"}


def type_of(dtype: Any) -> str:
    """jitfold's name for a dtype of any library, or for anything that NumPy takes as one."""
    if isinstance(dtype, type) and dtype in OF_PYTHON:
        return OF_PYTHON[dtype]
    name = (dtype.__name__ if isinstance(dtype, type) else str(dtype)).split(".")[-1]
    if name not in OF_DTYPE:
        import numpy

        with contextlib.suppress(TypeError):
            name = numpy.dtype(dtype).name
    if name not in OF_DTYPE and name not in TYPES:
        raise TypeError(f"jitfold has no dtype {name}; it has {', '.join(OF_DTYPE)}")
    return OF_DTYPE.get(name, name)


def is_integer(type: str) -> bool:
    return type[0] in "iu" or type == "bool"


def device_name(device: int) -> str:
    return f"cuda:{device}" if device >= 0 else "cpu"


def packed_strides(shape: Shape, size: int) -> Shape:
    """Of a row-major array with no gaps, whose elements have that size."""
    strides: Shape = ()
    for extent in reversed(shape):
        strides = (size, *strides)
        size *= extent
    return strides


def is_packed(form: Form, first_axis: int = 0) -> bool:
    """Whether the axes from that one on are row-major, with no gaps."""
    type, _, shape, strides, _ = form
    packed = packed_strides(shape, SIZES[type])
    return 0 in shape or all(
        shape[axis] == 1 or strides[axis] == packed[axis] for axis in range(first_axis, len(shape))
    )
