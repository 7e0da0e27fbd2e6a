"""What jitfold needs of an array library, and which library a call's arrays are of.

Each library has a module, which is imported only once one of its arrays has been seen.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from ._contexts import context_for, poll_all
from ._jobs import run
from ._options import Changes, Extras
from ._specs import Spec
from ._types import Array, Shape, View, device_name

DLPACK_VERSION = (1, 3)
LEGACY_STREAM = 1  # as DLPack numbers it


def export(array: Array, stream: int | None) -> View:
    """The producer makes `stream` wait for the array's values."""
    try:
        capsule = array.__dlpack__(stream=stream, max_version=DLPACK_VERSION)
    except TypeError:
        capsule = array.__dlpack__(stream=stream)
    return _native.view_capsule(capsule)


class Library:
    name: str
    rank = 1  # NumPy's arrays go with any others, and any others with Dask's

    def call(self, spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras) -> Any:
        return run(self, spec, arrays, changes, extras)

    def publish(self, result: Any) -> Any:
        """The arrays of a result as the library's own functions would give them."""
        return result

    def fetch(self, results: Sequence[Array]) -> Sequence[Array]:
        """Results of one call, ready to be read."""
        return results

    def view(self, array: Array) -> View:
        raise NotImplementedError

    def view_to_write(self, array: Array) -> View:
        if library_of((array,)) is not self:
            raise TypeError(f"out must be an array of {self.name}, not {type(array).__name__}")
        return self.view(array)

    def view_guest(self, array: Array) -> View:
        """Another library's memory on a GPU has another stream, and a pool that may reuse it."""
        other = library_of((array,))
        view = other.view(array)
        if view.form.device >= 0:
            raise ValueError(
                f"an array of {other.name} on {device_name(view.form.device)} can't go with one of "
                f"{self.name}: they must be of one library, and on one device"
            )
        return view

    def copy(self, array: Array, device: int) -> Array:
        """Of an array or a list, on that device and with no gaps."""
        raise NotImplementedError

    def maker(self, type: str, shape: Shape, device: int) -> Callable[[], Array]:
        """A function that allocates such an array."""
        raise NotImplementedError

    def address(self, array: Array) -> int:
        """Of one that a maker has made."""
        return self.view(array).address

    def scratch(self, device: int) -> Callable[[int], View] | None:
        """A function that allocates that many bytes there. With none, jitfold uses its own."""
        return lambda size: self.view(self.maker("u8", (size,), device)())

    def stream_of(self, device: int) -> Callable[[], int] | None:
        """A function that gives that GPU's current stream. With none, it is the legacy default."""
        return None

    def stream(self, device: int) -> int:
        current = self.stream_of(device) if device >= 0 else None
        return current() if current else 0

    def wait(self, array: Array) -> None:
        device = self.view(array).form.device
        if device >= 0:
            _native.wait_for_stream(context_for(device_name(device)), self.stream(device))


def _is_of(array: Array, module: str, kind: str) -> bool:
    return sys.modules.get(module) is not None and isinstance(
        array, getattr(sys.modules[module], kind)
    )


def _find(array: Array) -> Library:
    library: Library
    if _is_of(array, "torch", "Tensor"):
        from ._torch import LIBRARY as library
    elif _is_of(array, "cupy", "ndarray"):
        from ._cupy import LIBRARY as library
    elif _is_of(array, "jax", "Array"):
        from ._jax import LIBRARY as library
    elif _is_of(array, "dask.array", "Array"):
        from ._dask import LIBRARY as library
    else:
        from ._numpy import LIBRARY as library
    return library


# By the class of an array. Only `library_of` may change this, since PyTorch traces it.
_libraries: dict[type, Library] = {}


def library_of(arrays: Sequence[Array]) -> Library:
    """That of the first array of the highest rank."""
    chosen = None
    for array in arrays:
        library = _libraries.get(type(array))
        if library is None:
            library = _libraries[type(array)] = _find(array)
        if chosen is None or library.rank > chosen.rank:
            chosen = library
    return chosen or _find(None)


def wait(*arrays: Array) -> None:
    """Waits for the calls on the current stream of each array's GPU, and raises for their faults.

    A call on a GPU only enqueues its work, so it can't itself report a key past the last group,
    bad offsets, or a snippet's bad index or division by zero. They raise ValueError here, or else
    from the next call on that stream. With no arrays, this raises for calls that have finished.
    """
    for array in arrays:
        for field in array if isinstance(array, tuple) else (array,):
            library_of((field,)).wait(field)
    if not arrays:
        poll_all()
