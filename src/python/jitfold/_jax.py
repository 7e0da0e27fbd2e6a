"""JAX's arrays. Each call is a callback from XLA, which gives it buffers and a stream."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy
from jax.experimental.buffer_callback import buffer_callback

from . import _native
from ._contexts import forgetters, poll_all
from ._jobs import bind, common_device, groups_in, read_params, run
from ._layout import Layout, lay_out
from ._library import LEGACY_STREAM, Library, export, library_of
from ._numpy import as_numpy, as_table
from ._options import Changes, Extras, Settings
from ._records import Field, pack_init
from ._specs import Program, Spec, as_result
from ._types import HOST, SIZES, TYPES, Array, Form, Shape, View, packed_strides, type_of

# The results of these are an index or a count.
COUNTERS = {"argmin", "argmax", "nanargmin", "nanargmax", "count", "nancount", "at"}


@functools.partial(jax.tree_util.register_dataclass, data_fields=["words"], meta_fields=["type"])
@dataclasses.dataclass
class Halves:
    """Numbers of 64 bits, which JAX holds as a last axis of two int32."""

    words: Any
    type: str


class Buffers(Library):
    """What a callback gets."""

    name = "JAX"

    def view_whole(self, array: Array) -> View:
        return export(array, None)

    def view(self, array: Array) -> View:
        if not isinstance(array, Halves):
            return self.view_whole(array)
        view = self.view_whole(array.words)
        return view.but(type=array.type, shape=view.form.shape[:-1], strides=view.form.strides[:-1])

    def view_to_write(self, array: Array) -> View:
        return self.view(array)

    def maker(self, type: str, shape: Shape, device: int) -> Callable[[], Array]:
        return lambda: None  # XLA allocates the results

    def scratch(self, device: int) -> None:
        return None


class Tracers(Buffers):
    """Stands in for the buffers of one device while a call is traced."""

    def __init__(self, device: int) -> None:
        self.device = device

    def view_whole(self, array: Array) -> View:
        name = type_of(array.dtype)
        strides = packed_strides(array.shape, SIZES[name])
        return View(Form(name, self.device, array.shape, strides, True), 0, None)


BUFFERS = Buffers()


def _is_narrowed(type: str) -> bool:
    return bool(jax.dtypes.canonicalize_dtype(TYPES[type].dtype) != TYPES[type].dtype)


def _needs_halves(spec: Spec, extras: Extras, layout: Layout, field: Field) -> bool:
    """Without x64, a result that is sure to fit in an int32 becomes one, as JAX's own do."""
    if not _is_narrowed(field.type):
        return False
    given = dict(spec)
    is_builtin = "op" in given and not {*given, *extras} & {
        "finish",
        "out",
        "empty",
        "text",
        "init",
        "after",
    }
    if is_builtin and field.name in COUNTERS and math.prod(layout.shape) < 2**31:
        return True
    raise TypeError(
        f"the result '{field.name}' is {TYPES[field.type].dtype}, which JAX would cut to 32 bits: "
        "turn on jax_enable_x64, or ask for a narrower one with dtype, acc or out"
    )


def _lay_out(spec: Spec, arrays: Sequence[Array], changes: Changes) -> tuple[Program, Layout]:
    return lay_out(spec, Settings(**dict(changes)), [(type_of(x.dtype), x.shape) for x in arrays])


def _rehearse(
    device: int, spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras
) -> None:
    """Checks and compiles now, since an error in the callback would come late, and as XLA's own."""
    tracers = Tracers(device)
    job, views = bind(tracers, spec, arrays, changes)
    read_params(tracers, job.program, device, extras["params"], [])
    if "init" in extras:
        pack_init(job.program.init, extras["init"])
    _native.prepare_job(job.handle, views, groups_in(extras, job), True)


def _trace(
    spec: Spec, changes: Changes, device: int, rebuild: Callable[..., Any], *operands: Array
) -> Any:
    arrays, extras = rebuild(operands)
    _rehearse(device, spec, arrays, changes, extras)
    program, layout = _lay_out(spec, arrays, changes)
    fields = program.result.fields
    halved = [_needs_halves(spec, extras, layout, field) for field in fields]

    def callback(context: Any, outs: Sequence[Any], *buffers: Any) -> None:
        arrays, extras = rebuild(buffers)
        extras["out"] = [Halves(out, "i64") if halved[k] else out for k, out in enumerate(outs)]
        extras["stream"] = context.stream if BUFFERS.view(outs[0]).form.device != HOST else 0
        run(BUFFERS, spec, arrays, changes, extras)

    forms = [
        jax.ShapeDtypeStruct(
            layout.result_shape + field.components + (2,) * halves,
            "int32" if halves else TYPES[field.type].dtype,
        )
        for field, halves in zip(fields, halved, strict=True)
    ]
    results = buffer_callback(callback, forms, vmap_method="sequential")(*operands)
    lows = [each[..., 0] if halves else each for each, halves in zip(results, halved, strict=True)]
    return as_result(program.result.names, lows)


@functools.lru_cache(maxsize=256)
def _program(
    spec: Spec, changes: Changes, device: int, tree: Any, constants: tuple[Any, ...], _: str
) -> Any:
    """`constants` are the call's leaves, with None for each array. Their text tells 1 from 1.0."""

    def rebuild(operands: Sequence[Array]) -> Any:
        given = iter(operands)
        return tree.unflatten([next(given) if each is None else each for each in constants])

    return jax.jit(functools.partial(_trace, spec, changes, device, rebuild))


forgetters.append(_program.cache_clear)


def _as_array(array: Array) -> Array:
    """A float of Python's is weak, as everywhere in JAX. Anything else must keep its value."""
    if isinstance(array, jax.Array):
        return array
    LIBRARY.view_guest(array)
    given = as_numpy(array)
    narrow = given.astype(jax.dtypes.canonicalize_dtype(given.dtype))
    if not isinstance(array, float) and not numpy.array_equal(given, narrow, equal_nan=True):
        raise TypeError(f"JAX would cut these {given.dtype} to 32 bits: turn on jax_enable_x64")
    return jax.numpy.asarray(narrow)


def _as_table(param: Field, array: Array) -> Any:
    """What a pointer points to."""
    array = as_table(array, param) if isinstance(array, list | tuple) else array
    if isinstance(array, jax.Array) or not _is_narrowed(param.type):
        return _as_array(array)
    given = numpy.ascontiguousarray(as_numpy(array)).reshape(-1, 1)
    return Halves(jax.numpy.asarray(given.view("int32")), type_of(given.dtype))


def _as_constant(value: Any) -> Any:
    if isinstance(value, jax.core.Tracer):
        raise TypeError("the host reads params and init, so pass a traced value as an input")
    return value.tolist() if hasattr(value, "tolist") else value


def _split_extras(program: Program, extras: Extras) -> Extras:
    """Its only arrays are then those of pointers."""
    pointers = {field.name: field for field in program.params.fields if field.is_pointer}
    split = {name: jax.tree.map(_as_constant, extras[name]) for name in extras.keys() - {"params"}}
    split["params"] = {
        name: _as_table(pointers[name], value)
        if name in pointers
        else jax.tree.map(_as_constant, value)
        for name, value in extras.get("params", {}).items()
    }
    return split


def _device_of(arrays: Sequence[Array]) -> int:
    """Where XLA will most likely run a call."""
    there = [array for array in arrays if not isinstance(array, jax.core.Tracer)]
    tied = [array for array in there if array.committed] or there[:1]
    devices = [min(array.devices(), key=lambda each: each.id) for array in tied]
    devices = devices or jax.local_devices()[:1]
    return common_device([HOST if d.platform == "cpu" else d.local_hardware_id for d in devices])


class Jax(Buffers):
    def call(self, spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras) -> Any:
        if "out" in extras:
            raise TypeError("JAX's arrays can't be written, so a call on them takes no out")
        arrays = [_as_array(array) for array in arrays]
        program, _ = _lay_out(spec, arrays, changes)
        leaves, tree = jax.tree.flatten((arrays, _split_extras(program, extras)))
        constants = tuple(None if isinstance(leaf, jax.Array) else leaf for leaf in leaves)
        compiled = _program(spec, changes, _device_of(arrays), tree, constants, repr(constants))
        return compiled(*(leaf for leaf in leaves if isinstance(leaf, jax.Array)))

    def view(self, array: Array) -> View:
        """For what waits anyway: a feed of a partial, and a sort of keys."""
        if library_of((array,)) is not self:
            return self.view_guest(array)
        return export(array, LEGACY_STREAM if array.device.platform != "cpu" else None)

    def copy(self, array: Array, device: int) -> Array:
        return _as_array(array)

    def wait(self, array: Array) -> None:
        array.block_until_ready()
        poll_all()


LIBRARY = Jax()
