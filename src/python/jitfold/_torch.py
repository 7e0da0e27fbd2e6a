"""PyTorch's tensors. Whatever traces a call sees it as the operator jitfold::call."""

import ast
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy
import torch
from torch.autograd import forward_ad

from . import _native
from ._jobs import check_out, common_device, run
from ._layout import lay_out
from ._library import Library
from ._numpy import as_numpy
from ._options import Changes, Extras, Settings
from ._specs import Spec, program_for, result_class
from ._types import HOST, TYPES, Array, Form, Shape, View, packed_strides, type_of

# PyTorch has had DLPack's table of C functions since 2.10.
EXCHANGE = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
PLAIN = (torch.Tensor, torch.nn.Parameter)
is_compiling = torch.compiler.is_dynamo_compiling
# A tracer that did not see a call would keep its result as a constant.
count_dispatch_modes, is_jit_tracing = torch._C._len_torch_dispatch_stack, torch._C._is_tracing


def _check_gradient(tensor: torch.Tensor) -> None:
    wants_one = tensor.requires_grad and torch.is_grad_enabled()
    if wants_one or forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError(
            "this tensor wants a gradient, but jitfold has none: pass its .detach(), or call "
            "under torch.no_grad()"
        )


def _view_by_attributes(tensor: torch.Tensor) -> View:
    """Also names the cause for a tensor that DLPack can't describe."""
    if tensor.layout != torch.strided or tensor.is_nested:
        raise TypeError(f"jitfold takes dense tensors, not nested ones or {tensor.layout}")
    if not tensor.is_cpu and not tensor.is_cuda:
        raise ValueError(f"jitfold runs on the CPU and on CUDA, not on {tensor.device}")
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        raise RuntimeError("jitfold does not work under torch.func or vmap; fold along an axis")
    strides = tuple(step * tensor.element_size() for step in tensor.stride())
    form = Form(type_of(tensor.dtype), tensor.get_device(), tuple(tensor.shape), strides, True)
    return View(form, tensor.data_ptr(), tensor)


def _as_tensor(array: Array) -> torch.Tensor:
    if isinstance(array, torch.Tensor):
        return array
    return torch.as_tensor((array if is_compiling() else as_numpy(array)).copy())


def _device(number: int) -> torch.device:
    return torch.device("cpu") if number <= HOST else torch.device("cuda", number)


class PyTorch(Library):
    name = "PyTorch"
    address = staticmethod(torch.Tensor.data_ptr)

    def call(self, spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras) -> Any:
        if is_compiling() or count_dispatch_modes():
            return _call_as_operator(spec, arrays, changes, extras)
        if is_jit_tracing():
            raise RuntimeError("torch.jit.trace can't record a call of jitfold; torch.export can")
        for array in arrays:
            if type(array) not in PLAIN and isinstance(array, torch.Tensor):
                return _call_as_operator(spec, arrays, changes, extras)
        return run(self, spec, arrays, changes, extras)

    def view(self, array: Array) -> View:
        if not isinstance(array, torch.Tensor):
            return self.view_guest(array)
        if array.requires_grad or forward_ad._current_level >= 0:
            _check_gradient(array)
        if array.is_neg() or array.is_conj():  # DLPack has no lazy signs
            return self.view(array.resolve_neg().resolve_conj()).but(is_writable=False)
        try:
            return _native.view_array(EXCHANGE, array) if EXCHANGE else _view_by_attributes(array)
        except (BufferError, RuntimeError, TypeError):
            return _view_by_attributes(array)

    def view_to_write(self, array: Array) -> View:
        view = super().view_to_write(array)
        if not array.is_inference():  # so that autograd notices if it had saved the old values
            torch.autograd.graph.increment_version(array)
        return view

    def copy(self, array: Array, device: int) -> Array:
        return _as_tensor(array).to(_device(device)).contiguous()

    def maker(self, type: str, shape: Shape, device: int) -> Callable[[], Array]:
        dtype = getattr(torch, TYPES[type].dtype)
        strides, place = packed_strides(shape, 1), _device(device)
        return lambda: torch.empty_strided(shape, strides, dtype=dtype, device=place)

    def stream_of(self, device: int) -> Callable[[], int]:
        if EXCHANGE:
            return functools.partial(_native.current_stream, EXCHANGE, device)
        return lambda: torch.cuda.current_stream(device).cuda_stream


LIBRARY = PyTorch()

# ---- The operator ----
#
# It takes a call as tensors, numbers, and the text of a literal with a hole for each of those. So
# a number may change without another trace.

TENSOR, NUMBER = b"tensor", b"number"
DICT, TUPLE = "dict", "tuple"  # each starts a tuple of its items


def _hollow(value: Any, tensors: list[torch.Tensor], numbers: list[Any]) -> Any:
    if value is None or isinstance(value, (str, bool, complex)):
        return value
    if isinstance(value, (int, float)):
        numbers.append(value)
        return NUMBER
    if isinstance(value, dict):
        return (DICT, *[(name, _hollow(each, tensors, numbers)) for name, each in value.items()])
    if isinstance(value, (tuple, list)):
        return (TUPLE, *[_hollow(each, tensors, numbers) for each in value])
    if not isinstance(value, (torch.Tensor, numpy.ndarray, numpy.generic)):
        raise TypeError(f"a call that PyTorch traces takes no {type(value).__name__}")
    tensors.append(_as_tensor(value))
    return TENSOR


def _fill(hollow: Any, tensors: Iterator[Any], numbers: Iterator[Any]) -> Any:
    if isinstance(hollow, bytes):
        return next(tensors if hollow == TENSOR else numbers)
    if not isinstance(hollow, tuple):
        return hollow
    if hollow[0] == DICT:
        return {name: _fill(each, tensors, numbers) for name, each in hollow[1:]}
    return tuple(_fill(each, tensors, numbers) for each in hollow[1:])


_parse = functools.lru_cache(maxsize=1024)(ast.literal_eval)


@torch.library.custom_op("jitfold::call", mutates_args=())
def _operator(
    text: str, tensors: list[torch.Tensor], numbers: list[torch.types.Number]
) -> list[torch.Tensor]:
    result = run(LIBRARY, *_fill(_parse(text), iter(tensors), iter(numbers)))
    return list(result) if isinstance(result, tuple) else [result]


def _describe(array: Array) -> tuple[str, Shape]:
    described = array if isinstance(array, torch.Tensor) else numpy.asarray(array)
    return type_of(described.dtype), tuple(described.shape)


@_operator.register_fake
def _(text: str, tensors: list[torch.Tensor], numbers: list[Any]) -> list[torch.Tensor]:
    spec, arrays, changes, _ = _fill(_parse(text), iter(tensors), iter(numbers))
    program, layout = lay_out(spec, Settings(**dict(changes)), [_describe(x) for x in arrays])
    placed = [array for array in arrays if isinstance(array, torch.Tensor)]
    common_device([tensor.get_device() for tensor in placed])
    return [
        placed[0].new_empty(
            layout.result_shape + field.components, dtype=getattr(torch, TYPES[field.type].dtype)
        )
        for field in program.result.fields
    ]


@torch.compiler.assume_constant_result
def _text_of(hollow: Any) -> str:
    return repr(hollow)


@torch.compiler.assume_constant_result
def _result_class(spec: Spec, dtypes: tuple[object, ...]) -> Any:
    return result_class(program_for(spec, tuple(map(type_of, dtypes))).result.names)


def _call_as_operator(spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras) -> Any:
    tensors: list[torch.Tensor] = []
    numbers: list[Any] = []
    others = {name: value for name, value in extras.items() if name != "out"}
    text = _text_of(_hollow((spec, arrays, changes, others), tensors, numbers))
    for tensor in tensors:
        _check_gradient(tensor)
    results = torch.ops.jitfold.call(text, tensors, numbers)
    if "out" in extras:
        results = [_write(out, each) for out, each in zip(extras["out"], results, strict=True)]
    if len(results) == 1:
        return results[0]
    inputs = arrays[:-1] if "labels" in dict(changes) else arrays
    dtypes = [x.dtype if isinstance(x, torch.Tensor) else numpy.asarray(x).dtype for x in inputs]
    # PyTorch 2.13 can't trace the constructor of a class that is a constant result.
    return tuple.__new__(_result_class(spec, tuple(dtypes)), results)


def _write(out: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
    check_out(_describe(result), _describe(out))
    return out.copy_(result)
