"""Fills a folder with kernels, for machines that have no compiler."""

import os
from collections.abc import Callable, Sequence

from . import _native
from ._contexts import forget, open_context
from ._reducer import Reducer, read_types
from ._specs import Spec, listeners, program_for

Use = tuple[Spec, tuple[str, ...]]


def _uses_of(function: Callable[[], object]) -> list[Use]:
    uses: list[Use] = []

    def listen(spec: Spec, types: tuple[str, ...]) -> None:
        uses.append((spec, types))

    listeners.append(listen)
    forget()  # or a call like an earlier one would look nothing up
    try:
        function()
    finally:
        listeners.remove(listen)
    return uses


def precompile(
    *wanted: str | Reducer | Callable[[], object],
    types: Sequence[object] = ("f32",),
    targets: Sequence[str] | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    kernels: Sequence[str] | None = None,
) -> int:
    """Compiles the kernels for calls of any shape and grouping, and returns how many were new.

        precompile("sum", ema, lambda: jitfold.histogram(small, 10, (0, 1)),
                   types=["f32", "bf16"], targets=["sm_90", "cpu"], cache_dir="kernels")

    wanted: built-in operators, reducers, and functions. A function is called, and what it passes
        to jitfold is compiled, for the types that it passed; small arrays on the CPU will do.
    types: for the operators and the reducers. Each is a type, or a tuple of one for each input.
    targets: such as "sm_90", "compute_90" or "cpu". They need NVRTC or cc, but no GPU. The default
        is this machine's GPUs, else its CPU.
    cache_dir: the default is the one that calls use; see `configure`.
    kernels: only those of these names.
    """
    if any(isinstance(given, str) for given in (types, targets, kernels)):
        raise TypeError("types, targets and kernels are lists, such as ['f32']")
    uses: list[Use] = []
    for each in wanted:
        item = Reducer(each) if isinstance(each, str) else each
        if isinstance(item, Reducer):
            uses += [(item._spec, read_types(own)) for own in types]
        else:
            uses += _uses_of(item)
    return _native.precompile(
        open_context("cpu", None if cache_dir is None else os.fspath(cache_dir)),
        tuple(program_for(*use).reducer for use in dict.fromkeys(uses)),
        None if targets is None else ",".join(targets),
        None if kernels is None else ",".join(kernels),
    )
