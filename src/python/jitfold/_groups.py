"""Keys that are sorted once."""

from typing import NoReturn, SupportsIndex

from . import _native
from ._calls import count_groups
from ._contexts import context_for
from ._jobs import choose_device, common_device
from ._library import library_of
from ._options import SortedKeys, read_integer
from ._types import Array, is_integer, is_packed


class Groups(SortedKeys):
    """Keys of one dimension, sorted for any number of calls: pass it as their `keys`.

    That pays where each key labels a row of many numbers, or where the keys serve several calls
    of an operator that is not exact, such as a sum of floats. Sorting waits for the device.

    groups, skip_keys, device: as in `Options`.
    """

    def __init__(
        self,
        keys: Array,
        groups: SupportsIndex | None = None,
        *,
        skip_keys: bool = False,
        device: str | None = None,
    ) -> None:
        library = library_of((keys,))
        view = library.view(keys)
        type, place, shape, _, _ = view.form
        if not is_integer(type):
            raise TypeError(f"keys must be integers or bools, not {type}")
        if len(shape) != 1:
            raise ValueError(f"keys that are sorted once have one axis, not the shape {shape}")
        place = common_device([place])
        if not is_packed(view.form):
            view = library.view(library.copy(keys, place))
        count = count_groups(keys) if groups is None else read_integer("groups", groups)
        self._counts = shape[0], count
        self._device = choose_device(place, device)
        self._handle = _native.sort_keys(
            context_for(self._device),
            view.address,
            "u8" if type == "bool" else type,
            *self._counts,
            skip_keys,
            library.stream(place),
        )

    def __reduce__(self) -> NoReturn:
        raise TypeError("sorted keys stay on their device: pickle the keys themselves")

    def __len__(self) -> int:
        """The number of groups."""
        return self._counts[1]
