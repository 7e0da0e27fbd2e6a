"""Just enough of jitfold.h, through ctypes, to run jobs on the arrays of NumPy and PyTorch."""

import ctypes
import sys
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p

AXES, OFFSETS, GROUPS = 1, 3, 4
I64 = 5


# A struct may stop short of the header's: `struct_size` tells the library how much there is.
class Options(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("device", c_char_p),
        ("cache_dir", c_char_p),
        ("threads", c_size_t),
    )


class Spec(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        *((name, c_char_p) for name in ("inputs", "params", "where", "map", "op")),
    )


class Input(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("strides", POINTER(c_int64)), ("type", c_int))


class Keys(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("data", c_void_p),
        ("count", c_int64),
        ("group_count", c_int64),
        ("stream", c_void_p),
        ("type", c_int),
    )


class Job(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("ndim", c_size_t),
        ("shape", POINTER(c_int64)),
        ("inputs", POINTER(Input)),
        ("input_count", c_size_t),
        ("params", c_void_p),
        ("params_size", c_size_t),
        ("init", c_void_p),
        ("init_size", c_size_t),
        ("output", c_void_p),
        ("output_size", c_size_t),
        ("stream", c_void_p),
        ("workspace", c_void_p),
        ("workspace_size", c_size_t),
        ("block_size", c_size_t),
        ("strategy", c_int),
        ("grouping", c_int),
        ("axes", c_uint64),
        ("every", c_int64),
        ("groups", c_void_p),
        ("offsets", c_void_p),
        ("segment_count", c_int64),
        ("offset_type", c_int),
        ("reserved", c_int),
        *((name, c_void_p) for name in ("read", "write", "user", "fields")),
        ("field_count", c_size_t),
        ("keys", POINTER(Input)),
        ("group_count", c_int64),
        ("skips_keys", c_int),
        ("scan", c_int),
    )


class Plan(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("kernel", c_char_p),
        *(
            (name, c_size_t)
            for name in ("block_size", "grid_size", "piece_length", "launches", "registers")
        ),
        ("occupancy", ctypes.c_double),
        ("workspace_size", c_size_t),
    )


class Reducer:
    """A spec on a context of its own. `threads` of 0 means every core."""

    def __init__(self, library: ctypes.CDLL, device: str, threads: int = 0, **fields: str) -> None:
        self.library = library
        self.context, self.handle = c_void_p(), c_void_p()
        options = Options(ctypes.sizeof(Options), device.encode(), threads=threads)
        spec = Spec(ctypes.sizeof(Spec), **{key: text.encode() for key, text in fields.items()})
        self.require(library.jf_context_create(byref(options), byref(self.context)))
        self.require(library.jf_reducer_create(self.context, byref(spec), byref(self.handle)))
        self.result_size: int = library.jf_reducer_size(self.handle, 0)

    def require(self, status: int) -> None:
        if status != 0:
            sys.exit(self.library.jf_last_error().decode())

    def prepare(self, job: Job) -> Plan:
        plan = Plan(ctypes.sizeof(Plan))
        self.require(self.library.jf_prepare(self.handle, byref(job), byref(plan)))
        return plan

    def run(self, job: Job) -> None:
        self.require(self.library.jf_run(self.handle, byref(job)))

    def sort_keys(self, job: Job, address: int, count: int, group_count: int) -> None:
        """Groups the job by i64 keys, and destroys the groups that it had before."""
        self.library.jf_groups_destroy(c_void_p(job.groups))
        groups = c_void_p()
        given = Keys(ctypes.sizeof(Keys), address, count, group_count, type=I64)
        self.require(self.library.jf_groups_create(self.context, byref(given), byref(groups)))
        job.grouping = GROUPS
        job.groups = groups


def make_job(
    shape: Sequence[int], inputs: Sequence[tuple[int, Sequence[int]]], axes: Sequence[int] = ()
) -> Job:
    """Each input is an address and its strides in bytes. With no `axes`, all are folded."""
    views = (Input * len(inputs))()
    for view, (address, strides) in zip(views, inputs, strict=True):
        view.data = address
        view.strides = (c_int64 * len(shape))(*strides)
    return Job(
        ctypes.sizeof(Job),
        ndim=len(shape),
        shape=(c_int64 * len(shape))(*shape),
        inputs=views,
        input_count=len(inputs),
        grouping=AXES if axes else 0,
        axes=sum(1 << axis for axis in axes),
    )


def load(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    library.jf_last_error.restype = c_char_p
    return library
