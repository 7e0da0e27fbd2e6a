"""Runs a call on arrays whose memory is there.

All that follows from the spec, the settings and the forms of the arrays is worked out once, as a
job. A call like an earlier one then only views its arrays, allocates its results, and runs.
"""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._contexts import forgetters, full_name
from ._layout import AXES, OFFSETS, Layout, lay_out, without_components
from ._options import Changes, Extras, Settings, SortedKeys
from ._records import Field, pack_init, pack_params
from ._specs import SEES_G, Program, Spec, as_result
from ._types import (
    ANYWHERE,
    HOST,
    SIZES,
    Array,
    Form,
    Handle,
    Shape,
    View,
    device_name,
    is_integer,
    is_packed,
    packed_strides,
)

if TYPE_CHECKING:
    from ._library import Library

Strided = tuple[str, Shape]


class Job(NamedTuple):
    handle: Handle
    program: Program
    layout: Layout
    device: int  # of the arrays
    names: tuple[str, ...]  # of the result's fields
    has_params: bool
    copied: tuple[int, ...]  # the arrays that can't serve as they are


def common_device(devices: Sequence[int]) -> int:
    placed = sorted(set(devices) - {ANYWHERE})
    if len(placed) > 1:
        names = " and ".join(device_name(device) for device in placed)
        raise ValueError(f"the arrays are on different devices: {names}")
    return placed[0] if placed else HOST


def choose_device(device: int, asked: str | None) -> str:
    """The full name of the device that folds arrays which lie on `device`."""
    own = device_name(device)
    if device != HOST and asked not in (None, own, "cuda", "auto"):
        raise ValueError(f"the arrays are on {own}, so they can't be folded on {asked}")
    return own if device != HOST or asked is None else full_name(asked)


def check_labels(kind: str | None, type: str) -> None:
    if kind == "keys" and not is_integer(type):
        raise TypeError(f"keys must be integers or bools, not {type}")
    if kind == "offsets" and type not in ("i32", "i64"):
        raise TypeError(f"offsets must be int32 or int64, not {type}")


def check_numbering(program: Program, layout: Layout) -> None:
    """The library numbers the outputs in its own order of their axes."""
    is_permuted = layout.key_padding > 0 or list(layout.order) != sorted(layout.order)
    if is_permuted and program.traits & SEES_G:
        raise ValueError(
            "the spec names g, so its groups must cut axis 0, and its keys be a jitfold.Groups"
        )


def _copied(program: Program, settings: Settings, forms: Sequence[Form], device: int) -> Shape:
    """Components and offsets must be adjacent, and a list must be on the arrays' device."""
    first_packed = [
        len(without_components(input, form.type, form.shape))
        for input, form in zip(program.inputs.fields, forms, strict=False)
    ]
    first_packed.append(0 if settings.labels == "offsets" else len(forms[-1].shape) if forms else 0)
    return tuple(
        k
        for k, form in enumerate(forms)
        if not is_packed(form, first_packed[k]) or (form.device == ANYWHERE and device != HOST)
    )


def _inputs(program: Program, layout: Layout, forms: Sequence[Form]) -> tuple[Strided, ...]:
    return tuple(
        (input.type, layout.strides_of(without_components(input, type, shape), strides))
        for input, (type, _, shape, strides, _) in zip(program.inputs.fields, forms, strict=False)
    )


def _keys(layout: Layout, form: Form) -> Strided:
    type, _, shape, strides, _ = form
    return type, layout.strides_of(shape + (1,) * layout.key_padding, strides)


def check_out(result: tuple[str, Shape], out: tuple[str, Shape]) -> None:
    """Each is a type and a shape."""
    if out[0] != result[0]:
        raise TypeError(f"the result is {result[0]}, but out is {out[0]}")
    if out[1] != result[1]:
        raise ValueError(f"the result has the shape {result[1]}, but out {out[1]}")


def _field(field: Field, layout: Layout, out: Form | None) -> Strided:
    shape = layout.result_shape + field.components
    if out is not None:
        check_out((field.type, shape), (out.type, out.shape))
        if not out.is_writable:
            raise ValueError("out is read-only, or can't be written without a copy")
        if not is_packed(out, len(layout.result_shape)):
            raise ValueError(
                f"the last axis of out has gaps, but holds the parts of '{field.name}'"
            )
    strides = packed_strides(shape, SIZES[field.type]) if out is None else out.strides
    return field.type, tuple(strides[axis] for axis in layout.result_order)


def _create(
    program: Program,
    layout: Layout,
    settings: Settings,
    forms: Sequence[Form],
    outs: Sequence[Form],
    functions: tuple[object, ...],
) -> Handle:
    fields = program.result.fields
    if outs and len(outs) != len(fields):
        raise ValueError(f"out must have an array for each of {', '.join(program.result.names)}")
    has_offsets = layout.grouping == OFFSETS
    grouping = (
        layout.grouping,
        sum(1 << axis for axis in layout.folded) if layout.grouping == AXES else 0,
        settings.every or 0,
        forms[-1].shape[0] - 1 if has_offsets else 0,
        settings.groups or 0,
    )
    return _native.create_job(
        program.context,
        program.reducer,
        tuple(layout.shape[axis] for axis in layout.order),
        _inputs(program, layout, forms),
        (_keys(layout, forms[-1]),) if settings.labels == "keys" else (),
        tuple(_field(field, layout, outs[k] if outs else None) for k, field in enumerate(fields)),
        grouping,
        forms[-1].type if has_offsets else None,
        settings.skip_keys,
        settings.scans + settings.exclusive,
        settings.reverse,
        functions,
    )


@functools.lru_cache(maxsize=4096)
def plan(
    library: "Library",
    spec: Spec,
    changes: Changes,
    forms: tuple[Form, ...],
    outs: tuple[Form, ...],
) -> Job:
    settings = Settings(**dict(changes))
    device = common_device([form.device for form in (*forms, *outs)])
    runs_on = choose_device(device, settings.device)
    program, layout = lay_out(spec, settings, [(form.type, form.shape) for form in forms], runs_on)
    if settings.labels:
        check_labels(settings.labels, forms[-1].type)
    check_numbering(program, layout)
    makers = tuple(
        library.maker(field.type, layout.result_shape + field.components, device)
        for field in program.result.fields
    )
    on_gpu = (
        (library.stream_of(device), library.scratch(device)) if device != HOST else (None, None)
    )
    return Job(
        _create(program, layout, settings, forms, outs, (makers, library.address, *on_gpu)),
        program,
        layout,
        device,
        program.result.names,
        program.params.size > 0,
        _copied(program, settings, forms, device),
    )


forgetters.append(plan.cache_clear)


def bind(
    library: "Library",
    spec: Spec,
    arrays: Sequence[Array],
    changes: Changes,
    outs: Sequence[View] | None = None,
) -> tuple[Job, list[View]]:
    """Every small call comes this way, where a comprehension would cost a tenth of its time."""
    views: list[View] = []
    forms: tuple[Form, ...] = ()
    for array in arrays:
        view = library.view(array)
        views.append(view)
        forms += (view.form,)
    job = plan(library, spec, changes, forms, tuple(out.form for out in outs) if outs else ())
    if not job.copied:
        return job, views
    copies = list(arrays)
    for k in job.copied:
        copies[k] = library.copy(arrays[k], job.device)
    return bind(library, spec, copies, changes, outs)


def _view_table(library: "Library", param: Field, array: Array, device: int) -> View:
    """What a pointer param points to, with no gaps. A list takes the declared type."""
    if isinstance(array, list | tuple):
        from ._numpy import as_table

        array = library.copy(as_table(array, param), device)
    view = library.view(array)
    if view.form.type != param.type:
        raise TypeError(f"param '{param.name}' points to {param.type}, not {view.form.type}")
    return view if is_packed(view.form) else library.view(library.copy(array, view.form.device))


def read_params(
    library: "Library", program: Program, device: int, values: Any, kept: list[Any]
) -> bytes:
    """`device` is that of the call's arrays. `kept` gets what must outlive the call."""

    def address_of(param: Field, array: Array) -> int:
        form, address, owner = _view_table(library, param, array, device)
        if common_device([form.device, device]) == HOST and program.device != "cpu":
            size = math.prod(form.shape) * SIZES[form.type]
            address, owner = _native.upload(program.context, address, size)
        kept.append(owner)
        return address

    return pack_params(program.params, values, address_of)


def groups_in(extras: Extras, job: Job) -> Handle | None:
    groups: SortedKeys | None = extras.get("keys")
    if groups is not None and groups._device != job.program.device:
        raise ValueError(f"the keys were sorted on {groups._device}, not on {job.program.device}")
    return None if groups is None else groups._handle


def _read_extras(library: "Library", job: Job, extras: Extras, kept: list[View]) -> tuple[Any, ...]:
    return (
        read_params(library, job.program, job.device, extras.get("params", {}), kept),
        pack_init(job.program.init, extras["init"]) if "init" in extras else None,
        groups_in(extras, job),
        extras.get("after"),
        extras.get("stream", 0),
    )


def run(
    library: "Library", spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras
) -> Any:
    outs = [library.view_to_write(out) for out in extras["out"]] if "out" in extras else None
    job, views = bind(library, spec, arrays, changes, outs)
    given = _read_extras(library, job, extras, views) if extras or job.has_params else None
    made = _native.run_job(job.handle, views, outs, given)
    return as_result(job.names, extras["out"] if outs else made)
