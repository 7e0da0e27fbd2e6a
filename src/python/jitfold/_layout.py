"""From the shapes of a call's arrays to those of its job and its result.

The library cuts only axis 0, and puts groups last. Any other axis gets there through strides. Take
the shape (8, 100) with `every=10, axis=1`: the job has the shape (100, 8), and writes its (10, 8)
outputs through the transposed strides of a result of the shape (8, 10).

The lengths may be PyTorch's symbolic integers, so nothing here hashes one.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ._options import Settings
from ._records import Field
from ._specs import Program, Spec, program_for
from ._types import SIZES, Shape

ALL, AXES, EVERY, OFFSETS, GROUPS = range(5)
MOST_GROUPS = 2**32 - 1


class AxisError(ValueError, IndexError):
    """Of both classes, as NumPy's is."""


class Layout(NamedTuple):
    shape: Shape  # that the arrays are broadcast to
    order: Shape  # its axes, as the job has them
    grouping: int
    folded: Shape  # the axes that are folded or cut
    result_shape: Shape
    result_order: Shape  # its axes, as the job's outputs have them
    key_padding: int = 0  # axes of length 1 that the keys get at their end

    def strides_of(self, shape: Shape, strides: Shape) -> Shape:
        """An array's, along the job's axes."""
        own = [0 if extent == 1 else strides[axis] for axis, extent in enumerate(shape)]
        spread = [0] * (len(self.shape) - len(shape)) + own
        return tuple(spread[axis] for axis in self.order)


def without_components(input: Field, type: str, shape: Shape) -> Shape:
    """An array input takes its components from the last axes: (3,) for x[3], or (2, 2) for m[4]."""
    wanted = max(input.length, 1) * SIZES[input.type] // SIZES[type]
    ndim, taken = len(shape), 1
    takes_axis = input.length > 0 and input.type == type
    while ndim > 0 and (taken < wanted or (takes_axis and ndim == len(shape))):
        ndim -= 1
        taken *= shape[ndim]
    if taken != wanted:
        raise ValueError(
            f"'{input.name}' has {wanted} components, so its shape must end in {wanted}, "
            f"but it is {shape}"
        )
    return shape[:ndim]


def broadcast(shapes: Sequence[Shape]) -> Shape:
    common = [1] * max(len(shape) for shape in shapes)
    for shape in shapes:
        for axis, extent in enumerate(shape, len(common) - len(shape)):
            if extent != 1 and common[axis] != 1 and extent != common[axis]:
                listed = " and ".join(str(each) for each in shapes if each)
                raise ValueError(f"the shapes {listed} don't broadcast")
            common[axis] = extent if extent != 1 else common[axis]
    return tuple(common)


def _axes(given: Shape, ndim: int) -> Shape:
    for axis in given:
        if not -ndim <= axis < ndim:
            raise AxisError(f"there is no axis {axis} in an array of {ndim} dimensions")
    axes = tuple(sorted(int(axis) % ndim for axis in given))
    if len(set(axes)) < len(axes):
        raise ValueError(f"the axes {given} name one twice")
    return axes


def _cut_axis(settings: Settings, shape: Shape) -> int:
    if settings.keepdims:
        raise ValueError("keepdims has no meaning where the groups take the place of an axis")
    if settings.axis is not None and len(settings.axis) != 1:
        raise ValueError(f"this grouping cuts one axis, not {settings.axis}")
    return _axes(settings.axis or (0,), len(shape))[0]


def _others(shape: Shape, axes: Shape) -> Shape:
    return tuple(axis for axis in range(len(shape)) if axis not in axes)


def _replace(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _lay_out_segments(settings: Settings, shape: Shape, offsets: Shape) -> Layout:
    axis = _cut_axis(settings, shape)
    if settings.groups is not None or settings.skip_keys:
        raise ValueError("groups and skip_keys go with an array of keys, or with a spec's key")
    if settings.sorted_keys is not None:
        _check_key_count(settings.sorted_keys[0], shape, axis)
        grouping, count = GROUPS, settings.sorted_keys[1]
    elif settings.every is not None:
        if settings.every < 1:
            raise ValueError(f"every is {settings.every}, but must be at least 1")
        grouping, count = EVERY, (shape[axis] + settings.every - 1) // settings.every
    elif len(offsets) != 1 or offsets[0] == 0:
        raise ValueError(f"offsets have one axis, and one more than the segments, not {offsets}")
    else:
        grouping, count = OFFSETS, offsets[0] - 1
    order = (axis, *_others(shape, (axis,)))
    return Layout(shape, order, grouping, (axis,), _replace(shape, axis, count), order)


def _check_key_count(count: int, shape: Shape, axis: int) -> None:
    if count != shape[axis]:
        raise ValueError(f"there are {count} keys, but axis {axis} has the length {shape[axis]}")


def _lay_out_keys_along_axis(settings: Settings, shape: Shape, count: int) -> Layout:
    axis = _cut_axis(settings, shape)
    _check_key_count(count, shape, axis)
    result_shape = _replace(shape, axis, settings.groups or 0)
    result_order = (*_others(shape, (axis,)), axis)
    padding = len(shape) - 1 - axis
    return Layout(shape, _others(shape, ()), AXES, (axis,), result_shape, result_order, padding)


def _lay_out_axes(settings: Settings, shape: Shape) -> Layout:
    order = _others(shape, ())
    folded = order if settings.axis is None else _axes(settings.axis, len(shape))
    kept = _others(shape, folded)
    if settings.keepdims:
        result_shape = tuple(1 if axis in folded else shape[axis] for axis in order)
    else:
        result_shape = tuple(shape[axis] for axis in kept)
    result_order = kept if settings.keepdims else _others(result_shape, ())
    if settings.groups is not None:
        result_order += (len(result_shape),)
        result_shape += (settings.groups,)
    elif settings.needs_elements and any(shape[axis] == 0 for axis in folded):
        raise ValueError(f"this operator needs an element, but the shape {shape} gives it none")
    return Layout(shape, order, AXES if kept else ALL, folded, result_shape, result_order)


def _lay_out_fold(settings: Settings, shape: Shape, labels: Shape) -> Layout:
    if settings.every is not None or settings.labels == "offsets" or settings.sorted_keys:
        return _lay_out_segments(settings, shape, labels)
    if settings.groups is not None and not 1 <= settings.groups <= MOST_GROUPS:
        raise ValueError(f"groups is {settings.groups}, but must be from 1 to 2^32 - 1")
    has_one_axis = settings.axis is None or len(settings.axis) == 1
    if len(labels) == 1 and len(shape) > 1 and has_one_axis:
        return _lay_out_keys_along_axis(settings, shape, labels[0])
    return _lay_out_axes(settings, broadcast([shape, labels]))


def lay_out(
    spec: Spec, settings: Settings, arrays: Sequence[tuple[str, Shape]], device: str = "cpu"
) -> tuple[Program, Layout]:
    """Each array is given by its type and its shape."""
    inputs = arrays[:-1] if settings.labels else arrays
    program = program_for(spec, tuple(type for type, _ in inputs), device)
    if not arrays and not settings.shape:
        raise TypeError("the call needs an array, or a shape")
    if any(extent < 0 for extent in settings.shape):
        raise ValueError(f"the shape {settings.shape} has a negative length")
    pairs = zip(program.inputs.fields, inputs, strict=True)
    shape = broadcast([settings.shape, *(without_components(f, *array) for f, array in pairs)])
    layout = _lay_out_fold(settings, shape, arrays[-1][1] if settings.labels else ())
    if settings.scans:
        layout = layout._replace(result_shape=layout.shape, result_order=layout.order)
    return program, layout
