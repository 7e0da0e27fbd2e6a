"""The types of elements, and the plain tuples that describe arrays."""

import struct
from typing import Any, NamedTuple, TypeAlias

Array: TypeAlias = Any
Handle: TypeAlias = Any  # a capsule with one of the library's objects
Shape: TypeAlias = tuple[int, ...]

# All of an array but its address: its type, its device, its shape, its strides in bytes, and
# whether it may be written. A view adds the address, and whatever keeps the memory alive.
Form: TypeAlias = tuple[str, int, Shape, Shape, bool]
View: TypeAlias = tuple[Form, int, Any]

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
OF_PYTHON = {"int": "i64", "float": "f64", "complex": "c128"}


def type_of(dtype: object) -> str:
    """jitfold's name for a dtype of any library, for its name, or for a class of Python's."""
    name = (dtype.__name__ if isinstance(dtype, type) else str(dtype)).rpartition(".")[2]
    if name not in OF_DTYPE and name not in OF_PYTHON:
        raise TypeError(f"jitfold has no dtype {name}; it has {', '.join(OF_DTYPE)}")
    return OF_DTYPE.get(name) or OF_PYTHON[name]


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
