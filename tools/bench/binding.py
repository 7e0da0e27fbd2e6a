"""Just enough of jitfold.h, through ctypes, to run jobs on PyTorch's tensors."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p

import torch

AXES, GROUPS = 1, 4
I64 = 5


# A struct may stop short of the header's: `struct_size` tells the library how much there is.
class Options(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("device", c_char_p))


class Spec(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        *((name, c_char_p) for name in ("inputs", "params", "where", "map", "op")),
    )


class Input(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("strides", c_void_p), ("type", c_int))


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
    )


class Fold:
    """Operators over a contiguous f32 tensor, on the device where it lies. A call only enqueues."""

    def __init__(self, library: ctypes.CDLL, op: str, values: torch.Tensor, outputs: int) -> None:
        self.library = library
        self.values = values
        self.context, self.reducer = c_void_p(), c_void_p()
        options = Options(ctypes.sizeof(Options), values.device.type.encode())
        spec = Spec(ctypes.sizeof(Spec), inputs=b"f32 x", op=op.encode())
        self.require(library.jf_context_create(byref(options), byref(self.context)))
        self.require(library.jf_reducer_create(self.context, byref(spec), byref(self.reducer)))
        size = outputs * library.jf_reducer_size(self.reducer, 0)
        self.result = torch.zeros(size, dtype=torch.uint8, device=values.device)
        self.job = Job(
            ctypes.sizeof(Job),
            ndim=values.ndim,
            shape=(c_int64 * values.ndim)(*values.shape),
            inputs=ctypes.pointer(Input(values.data_ptr())),
            input_count=1,
            output=self.result.data_ptr(),
            output_size=size,
        )

    def require(self, status: int) -> None:
        if status != 0:
            sys.exit(self.library.jf_last_error().decode())

    def along(self, axes: tuple[int, ...]) -> "Fold":
        self.job.grouping = AXES
        self.job.axes = sum(1 << axis for axis in axes)
        return self

    def by_keys(self, keys: torch.Tensor, group_count: int) -> "Fold":
        """Sorts i64 keys, and destroys the groups that it had before."""
        self.library.jf_groups_destroy(c_void_p(self.job.groups))
        groups = c_void_p()
        given = Keys(ctypes.sizeof(Keys), keys.data_ptr(), keys.numel(), group_count, type=I64)
        self.require(self.library.jf_groups_create(self.context, byref(given), byref(groups)))
        self.job.grouping = GROUPS
        self.job.groups = groups
        return self

    def __call__(self) -> "Fold":
        self.require(self.library.jf_run(self.reducer, byref(self.job)))
        return self


def load(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    library.jf_last_error.restype = c_char_p
    return library
