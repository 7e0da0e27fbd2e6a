"""CuPy's arrays."""

from collections.abc import Callable

import cupy

from ._library import Library, export
from ._types import TYPES, Array, Shape, View

NO_WAIT = -1  # DLPack's stream for a consumer that is on the producer's own


class CuPy(Library):
    name = "CuPy"

    def view(self, array: Array) -> View:
        if not isinstance(array, cupy.ndarray):
            return self.view_guest(array)
        with array.device:
            return export(array, NO_WAIT)

    def copy(self, array: Array, device: int) -> Array:
        with cupy.cuda.Device(device):
            return cupy.array(array, order="C")

    def maker(self, type: str, shape: Shape, device: int) -> Callable[[], Array]:
        def make() -> Array:
            with cupy.cuda.Device(device):
                return cupy.empty(shape, TYPES[type].dtype)

        return make

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def stream_of(self, device: int) -> Callable[[], int]:
        return lambda: cupy.cuda.get_current_stream(device).ptr


LIBRARY = CuPy()
