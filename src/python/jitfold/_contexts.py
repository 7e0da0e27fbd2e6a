"""The process's contexts: one for each device, opened when it is first used."""

import atexit
import contextlib
import functools
import operator
import os
import sys
from collections.abc import Callable
from typing import Literal, NamedTuple

from . import _native
from ._types import Handle

POLICIES = {None: 0, "auto": 1, "never": 2}
# Where pip puts the wheels of NVRTC 13 and 12, beside PyTorch or CuPy.
WHEEL_FOLDERS = ("nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib")


class Configuration(NamedTuple):
    cache_dir: str | None = None
    threads: int = 0
    policy: int = 0


class Device(NamedTuple):
    """A device of this machine. `id` is what the keyword `device` takes."""

    id: str
    name: str
    target: str
    memory: int
    processors: int


_configuration = Configuration()
# None is ever closed, since a CUDA graph may hold its kernels.
_contexts: dict[tuple[str, Configuration], Handle] = {}
_nvrtc_folders: set[str] = set()
# The caches of whatever was made for the current configuration.
forgetters: list[Callable[[], None]] = []


def configure(
    *,
    cache_dir: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    compile: Literal["auto", "never"] | None = None,
) -> None:
    """Sets how later calls run. What is left out goes back to its default.

    cache_dir: the folder of compiled kernels; "" keeps them in memory. The default is
        $JITFOLD_CACHE_DIR, else ~/.cache/jitfold.
    threads: the most that a call uses on the CPU. The default is one for each core.
    compile: with "never", a kernel that is not in that folder is an error. The default is
        $JITFOLD_COMPILE, else "auto".
    """
    global _configuration
    if compile not in POLICIES:
        raise ValueError(f"compile is 'auto' or 'never', not {compile!r}")
    if threads is not None and operator.index(threads) < 1:
        raise ValueError(f"threads is {threads}, but must be at least 1")
    folder = None if cache_dir is None else os.fspath(cache_dir)
    _configuration = Configuration(folder, threads or 0, POLICIES[compile])
    forget()


def forget() -> None:
    for each in forgetters:
        each()


def devices() -> list[Device]:
    """The GPUs of this machine, and then its CPU."""
    return [Device(*_native.describe_device(k)) for k in range(_native.count_devices())]


def _offer_nvrtc() -> None:
    wheels = [os.path.join(root, folder) for root in sys.path for folder in WHEEL_FOLDERS]
    for folder in (*wheels, os.path.join(sys.prefix, "lib")):
        if folder not in _nvrtc_folders and os.path.isabs(folder) and os.path.isdir(folder):
            _nvrtc_folders.add(folder)
            _native.add_nvrtc_folder(os.fsencode(folder))


def open_context(device: str, cache_dir: str | None = None) -> Handle:
    _offer_nvrtc()
    folder, threads, policy = _configuration
    return _native.create_context(device, cache_dir or folder, threads, policy)


def context_for(device: str) -> Handle:
    key = device, _configuration
    return _contexts.get(key) or _contexts.setdefault(key, open_context(device))


@functools.cache
def full_name(device: str) -> str:
    """Such as "cuda:0" for "cuda" or "auto"."""
    opened = open_context(device)
    name = _native.name_device(opened)
    _contexts.setdefault((name, _configuration), opened)
    return name


def poll_all() -> None:
    """Raises for a fault of any finished call that nothing has reported yet."""
    for context in list(_contexts.values()):
        _native.poll_all_streams(context)


@atexit.register
def _report_last_fault() -> None:
    try:
        with contextlib.suppress(RuntimeError):  # a forked child can't reach the GPU
            poll_all()
    except ValueError as fault:
        print(f"jitfold: the results of a call on a GPU meant nothing: {fault}", file=sys.stderr)
