"""A reducer's records, and Python's values as the bytes of one."""

import operator
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ._types import SIZES, TYPES, Array, is_integer


class Field(NamedTuple):
    name: str
    type: str
    length: int  # 0 for a scalar or a pointer
    offset: int
    is_pointer: bool

    @property
    def components(self) -> tuple[int, ...]:
        return (self.length,) if self.length else ()


class Record(NamedTuple):
    size: int
    fields: tuple[Field, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)


def _parts(field: Field, value: Any) -> Sequence[Any]:
    """One number, as the struct module wants it. A float is never cut to an integer."""
    if isinstance(value, str | bytes):
        raise TypeError(f"{value!r} is text")
    if field.type[0] == "c":
        return complex(value).real, complex(value).imag
    return (operator.index(value) if is_integer(field.type) else float(value),)


def _pack_field(what: str, field: Field, value: Any, record: bytearray) -> None:
    if getattr(value, "requires_grad", False):
        raise ValueError(f"{what} wants a gradient, but jitfold has none: pass its .detach()")
    value = value.tolist() if hasattr(value, "tolist") else value
    is_list = isinstance(value, list | tuple)
    if is_list and len(value) != field.length:
        wanted = f"{field.length} numbers" if field.length else "one number"
        raise ValueError(f"{what} is {wanted}, but was given a list of {len(value)}")
    for k, each in enumerate(value if is_list else [value] * max(field.length, 1)):
        at = field.offset + k * SIZES[field.type]
        try:
            struct.pack_into("=" + TYPES[field.type].code, record, at, *_parts(field, each))
        except TypeError:
            raise TypeError(f"{what} is {field.type}, but was given {each!r}") from None
        except (struct.error, OverflowError):
            raise OverflowError(f"{what} is {field.type}, which can't hold {each!r}") from None


def _check_names(what: str, record: Record, values: Mapping[str, Any]) -> None:
    if values.keys() != set(record.names):
        wanted, given = (", ".join(map(str, names)) or "none" for names in (record.names, values))
        raise TypeError(f"the spec's {what} are {wanted}, but the call gives {given}")


def pack_params(
    record: Record, values: Mapping[str, Any], address_of: Callable[[Field, Array], int]
) -> bytes:
    _check_names("params", record, values)
    packed = bytearray(record.size)
    for field in record.fields:
        if field.is_pointer:
            struct.pack_into("P", packed, field.offset, address_of(field, values[field.name]))
        else:
            _pack_field(f"param '{field.name}'", field, values[field.name], packed)
    return bytes(packed)


def pack_init(record: Record, init: Any) -> bytes:
    """From one value for a lone field, and otherwise from a tuple or a dict."""
    if not record.fields:
        raise ValueError("this operator takes no init, since its accumulator is not its result")
    if len(record.fields) == 1 and not isinstance(init, Mapping):
        init = (init,)
    if isinstance(init, list | tuple) and len(init) == len(record.fields):
        init = dict(zip(record.names, init, strict=True))
    if not isinstance(init, Mapping):
        raise TypeError(f"init must be a tuple or a dict of {', '.join(record.names)}")
    _check_names("fields of init", record, init)
    packed = bytearray(record.size)
    for field in record.fields:
        _pack_field(f"init '{field.name}'", field, init[field.name], packed)
    return bytes(packed)
