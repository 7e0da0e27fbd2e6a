"""Dask's arrays. A call builds a graph, whose results have the bits of the arrays held whole.

Where every group lies within one chunk, each chunk gets an ordinary call. Otherwise each becomes
the bytes of a partial, and Dask's tree reduction merges those along the folded axes. In a scan they
are merged from chunk to chunk, and each chunk is scanned after those before it.

Chunks that differ along the kept axes never meet. So each partial's shape has the whole length of
the folded axes, and a chunk's own along the others.
"""

import contextlib
import copy
import dataclasses
import functools
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import dask.array
import numpy
from dask.layers import ArraySliceDep
from dask.sizeof import sizeof

from ._groups import Groups
from ._jobs import check_labels, check_numbering, choose_device, common_device, read_params
from ._layout import EVERY, OFFSETS, Layout, lay_out, without_components
from ._library import Library, library_of, wait
from ._numpy import as_numpy
from ._options import Changes, Extras, Settings
from ._partial import Partial
from ._records import pack_init
from ._reducer import Reducer
from ._specs import EXACT, SEES_G, SEES_I, Program, Spec, as_result
from ._types import HOST, TYPES, Array, Shape, View, type_of

Place = tuple[slice, ...]  # of a chunk in the whole

# Dask's names for the axes that the whole lacks. It sorts names, so all must be numbers.
GROUPS, COMPONENTS = -1, -2
MERGED_AT_ONCE = 8


class Cell(numpy.ndarray[Any, Any]):
    """Dask handles any object as a chunk of one element. It must know the size, to spill it."""


sizeof.register(Cell, lambda cell: sum(map(sizeof, cell.flat)))
_gpu_lock = threading.RLock()


def _turn_on(chunk: Array) -> AbstractContextManager[Any]:
    """Dask's threads share a stream, where one call could take the fault of another."""
    return contextlib.nullcontext() if _device_of(chunk) == HOST else _gpu_lock


def _in_cell(value: object, ndim: int) -> Array:
    cell = Cell((1,) * ndim, object)
    cell[(0,) * ndim] = value
    return cell


def _cells_in(nested: Any) -> list[Any]:
    return (
        [cell for each in nested for cell in _cells_in(each)]
        if isinstance(nested, list)
        else [nested.item()]
    )


@dataclasses.dataclass(frozen=True)
class Work:
    """What the tasks of one call do. It travels to the workers, and so holds nothing but data."""

    spec: Spec
    types: tuple[str, ...]
    settings: Settings
    layout: Layout
    extras: Extras
    offsets: Any
    like: Array  # an empty chunk
    sorts_keys: bool = False

    @property
    def reducer(self) -> Reducer:
        reducer = Reducer()
        reducer._spec = self.spec
        return reducer

    def options(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in names}

    def call(self, place: Place, *chunks: Array, after: Partial | None = None) -> Array:
        options = {**self.options("every", "groups", "skip_keys", "device"), **self.extras}
        options.update(axis=self.layout.folded, offsets=self.offsets)
        if self.settings.labels == "keys":
            chunks, options["keys"] = chunks[:-1], chunks[-1]
        if self.settings.scans:
            options.update(self.options("exclusive", "reverse"), after=after)
        with _turn_on(chunks[0]):
            result = (self.reducer.scan if self.settings.scans else self.reducer)(
                *chunks, **options
            )
            wait(result)
        return _in_cell(result, len(place))

    def start(self, place: Place) -> Partial:
        folded, whole = self.layout.folded, self.layout.shape
        return Partial(
            self.reducer,
            self.types,
            shape=[
                whole[k] if k in folded else own.stop - own.start for k, own in enumerate(place)
            ],
            axis=folded,
            every=self.settings.every,
            offsets=self.offsets,
            groups=None if self.sorts_keys else self.settings.groups,
            sorted_groups=self.settings.groups if self.sorts_keys else None,
            params=self.extras.get("params"),
            device=choose_device(_device_of(self.like), self.settings.device),
        )

    def feed(self, place: Place, *chunks: Array) -> Array:
        keying: dict[str, Any] = {}
        if self.sorts_keys:
            how = self.options("groups", "skip_keys", "device")
            keys = chunks[-2][
                tuple(slice(None) if k in self.layout.folded else 0 for k in range(len(place)))
            ]
            with _turn_on(keys):
                keying = {"keys": Groups(keys, **how), "earlier": chunks[-1].reshape(-1)}
        elif self.settings.groups is not None:
            keying = {
                "keys": chunks[-1] if self.settings.labels else None,
                **self.options("skip_keys"),
            }
        origin = [each.start if k in self.layout.folded else 0 for k, each in enumerate(place)]
        with _turn_on(self.like):
            fed = self.start(place).feed(*chunks[: len(self.types)], origin=origin, **keying)
            return _in_cell((place, bytes(fed)), len(place))

    def merged(self, cells: Any) -> tuple[Place, Partial]:
        held = [cell for cell in _cells_in(cells) if cell is not None]
        partial = self.start(held[0][0])
        for _, exported in held:
            partial.merge(exported)
        return held[0][0], partial

    def merge(self, *cells: Any, **_: Any) -> Array:
        with _turn_on(self.like):
            place, partial = self.merged(list(cells))
            return _in_cell((place, bytes(partial)), len(place))

    def finish(self, cells: Any, **_: Any) -> Array:
        with _turn_on(self.like):
            place, partial = self.merged(cells)
            result = partial.finish(init=self.extras.get("init"), like=self.like)
            wait(result)
        return _in_cell(result, len(place))

    def scan(self, place: Place, before: Array, *chunks: Array) -> Array:
        with _turn_on(self.like):
            return self.call(place, *chunks, after=before.item() and self.merged(before)[1])


def _count_keys(keys: Array, groups: int, skips: bool) -> Array:
    """On the host, where a partial wants them."""
    with _turn_on(keys):
        counts = Reducer("count")(keys, keys=keys, groups=groups, skip_keys=skips)
        wait(counts)
    return _on_host(counts)[None]


def _take_field(cell: Array, number: int) -> Array:
    result = cell.item()
    field = result[number] if isinstance(result, tuple) else result
    return numpy.asarray(field) if isinstance(field, numpy.generic) else field


class Graph:
    """The arrays of one call, each with all the axes of the whole and then its components."""

    def __init__(self, work: Work, program: Program, arrays: Sequence[Array]) -> None:
        self.work, self.program = work, program
        self.ndim = len(work.layout.shape)
        self.axes = tuple(range(self.ndim))
        self.arrays = list(arrays)
        self.rechunk({})

    def indices(self, number: int) -> Shape:
        """Dask's names for an array's axes."""
        return (
            *self.axes,
            *(100 * (number + 1) + k for k in range(self.arrays[number].ndim - self.ndim)),
        )

    def rechunk(self, wanted: dict[int, int]) -> None:
        """Also gives all the arrays the same chunks, with their components whole."""
        pairs: list[Any] = []
        for number, array in enumerate(self.arrays):
            whole = {axis: -1 for axis in range(self.ndim, array.ndim)}
            pairs += [
                array.rechunk({**wanted, **whole}) if wanted or whole else array,
                self.indices(number),
            ]
        chunks, self.arrays = dask.array.core.unify_chunks(*pairs, warn=False)
        self.chunks = tuple(chunks[axis] for axis in self.axes)

    def make_whole(self, axes: Sequence[int]) -> None:
        self.rechunk({axis: -1 for axis in axes if len(self.chunks[axis]) > 1})

    def over_chunks(self, function: Any, *more: Any, before: Sequence[Any] = ()) -> Array:
        """Calls function(place, *before, *chunks, *more) for each chunk, which gives a cell."""
        pairs = [each for k, array in enumerate(self.arrays) for each in (array, self.indices(k))]
        return dask.array.blockwise(
            function, self.axes, ArraySliceDep(self.chunks), self.axes, *before, *pairs, *more,
            align_arrays=False, concatenate=True, adjust_chunks=dict.fromkeys(self.axes, 1),
            meta=numpy.empty((0,) * self.ndim, object),
        )  # fmt: skip

    def fold(self) -> Array:
        work, more = self.work, []
        if work.sorts_keys:
            axis, groups = work.layout.folded[0], work.settings.groups
            keys = self.arrays[-1][tuple(slice(None) if k == axis else 0 for k in self.axes)]
            counts = keys.map_blocks(
                _count_keys, groups, work.settings.skip_keys, chunks=(1, groups), new_axis=1,
                meta=numpy.empty((0, 0), "int64"),
            )  # fmt: skip
            more = [counts.cumsum(0) - counts, (axis, GROUPS)]
        cells = self.over_chunks(work.feed, *more)
        # Innermost first: neighbours along it join into one range, so the partials shrink at once.
        first, *inner = work.layout.folded
        for axis in (*(axis for axis in inner[::-1] if cells.shape[axis] > 1), first):
            cells = dask.array.reduction(
                cells, _unchanged, work.finish if axis == first else work.merge, axis,
                keepdims=True, dtype=object, combine=work.merge, concatenate=False,
                split_every=MERGED_AT_ONCE, name="jitfold", meta=cells._meta,
            )  # fmt: skip
        return cells

    def scan(self) -> Array:
        work, axis = self.work, self.work.layout.folded[0]
        cells = self.over_chunks(work.feed)
        so_far = dask.array.reductions.cumreduction(
            _unchanged, work.merge, None, cells, axis, dtype=object
        )
        shape = [1 if k == axis else count for k, count in enumerate(cells.shape)]
        nothing = dask.array.from_array(numpy.full(shape, None), chunks=1)
        before = dask.array.concatenate(
            [nothing, so_far[(slice(None),) * axis + (slice(-1),)]], axis
        )
        return self.over_chunks(work.scan, before=(before, self.axes))

    def fields_of(self, cells: Array) -> list[Array]:
        """With the shapes that a call on one chunk gives."""
        settings, layout = self.work.settings, self.work.layout
        chunks: dict[int, Any] = dict(enumerate(self.chunks))
        if not settings.scans and (layout.grouping in (EVERY, OFFSETS) or self.work.sorts_keys):
            axis = layout.folded[0]
            runs = tuple(-(-length // (settings.every or 1)) for length in chunks[axis])
            chunks[axis] = runs if cells.shape[axis] > 1 else (layout.result_shape[axis],)
        elif not settings.scans:
            chunks = {axis: own for axis, own in chunks.items() if axis not in layout.folded}
            chunks.update({GROUPS: (settings.groups,)} if settings.groups else {})
        fields = []
        for number, field in enumerate(self.program.result.fields):
            own = {**chunks, **({COMPONENTS: (field.length,)} if field.length else {})}
            meta = numpy.empty_like(self.work.like, TYPES[field.type].dtype, shape=(0,) * len(own))
            fields.append(dask.array.blockwise(
                _take_field, tuple(own), cells, self.axes, number, None, concatenate=True,
                new_axes={name: own[name] for name in own if name < 0},
                adjust_chunks={axis: own[axis] for axis in own if axis >= 0},
                meta=meta,
            ))  # fmt: skip
        return fields

    def build(self) -> list[Array]:
        work, traits = self.work, self.program.traits
        settings, folded = work.settings, work.layout.folded
        kept = [axis for axis in self.axes if axis not in folded]
        if traits & SEES_G:
            self.make_whole(kept)
        has_groups = settings.groups is not None
        if settings.scans:
            is_plain = not (
                has_groups or settings.reverse or work.layout.grouping in (EVERY, OFFSETS)
            )
            self.make_whole(folded[1:] if is_plain else folded)
        elif has_groups and not traits & EXACT and not work.sorts_keys:
            self.make_whole(folded)
        elif (
            settings.every
            and settings.every <= max(self.chunks[folded[0]])
            and not traits & (SEES_I | SEES_G)
        ):
            longest = max(self.chunks[folded[0]])
            self.rechunk({folded[0]: longest - longest % settings.every})
            return self.fields_of(self.over_chunks(work.call))
        if not work.sorts_keys and all(len(self.chunks[axis]) == 1 for axis in folded):
            return self.fields_of(self.over_chunks(work.call))
        return self.fields_of(self.scan() if settings.scans else self.fold())


def _unchanged(cell: Array, *_: Any, **__: Any) -> Array:
    return cell


def _as_lazy(array: Array, like: Array) -> Array:
    if not isinstance(array, dask.array.Array):
        is_own = type(array) is type(like) and not isinstance(array, numpy.ndarray)
        given = array if is_own else library_of((like,)).copy(as_numpy(array), _device_of(like))
        return dask.array.from_array(given, asarray=False)
    if numpy.isnan(array.size):
        raise ValueError(
            "the chunks' sizes are unknown, and so their places: call .compute_chunk_sizes()"
        )
    if library_of((array._meta,)) is not library_of((like,)):
        raise TypeError("the chunks of Dask's arrays must all be of one library")
    library_of((like,)).view(array._meta)
    return _without_empty_chunks(array)


def _without_empty_chunks(array: Array) -> Array:
    """Dask's own flip and broadcast_to go wrong beside them."""
    for axis, lengths in enumerate(array.chunks):
        if 0 in lengths and len(lengths) > 1:
            kept = [k for k, length in enumerate(lengths) if length] or [0]
            array = array.blocks[(slice(None),) * axis + (kept,)]
    return array


def _on_host(array: Array) -> Array:
    there = array.compute() if isinstance(array, dask.array.Array) else array
    return as_numpy(there.get() if hasattr(there, "get") else there)


def _device_of(chunk: Array) -> int:
    return common_device([library_of((chunk,)).view(chunk).form.device])


def _spread(program: Program, layout: Layout, arrays: Sequence[Array]) -> list[Array]:
    """Gives each array all the axes of the whole. Keys come last, and have no components."""
    spread = []
    for number, array in enumerate(arrays):
        if number < len(program.inputs.fields):
            own = without_components(
                program.inputs.fields[number], type_of(array.dtype), array.shape
            )
        else:
            array = array[(..., *[None] * layout.key_padding)]
            own = array.shape
        spread.append(dask.array.broadcast_to(array, layout.shape + array.shape[len(own) :]))
    return spread


def _check_extras(program: Program, extras: Extras) -> None:
    """Now, and not once a worker gets there."""
    if extras.keys() - {"params", "init"}:
        raise TypeError("a call on Dask's arrays takes no out, after or Groups")
    if not any(field.is_pointer for field in program.params.fields):
        read_params(library_of(()), program, HOST, extras.get("params", {}), [])
    if "init" in extras:
        pack_init(program.init, extras["init"])


def _place_axes(field: Array, work: Work, has_row_keys: bool) -> Array:
    """From the axes that a chunk's call gives to those of the whole one's."""
    settings, folded = work.settings, work.layout.folded
    if has_row_keys and not work.sorts_keys and not settings.scans:
        return dask.array.moveaxis(field, len(work.layout.shape) - 1, folded[0])
    return dask.array.expand_dims(field, folded) if settings.keepdims else field


class Dask(Library):
    name = "Dask"
    rank = 2

    def call(self, spec: Spec, arrays: Sequence[Array], changes: Changes, extras: Extras) -> Any:
        settings = Settings(**dict(changes))
        like = next(x._meta for x in arrays if isinstance(x, dask.array.Array))
        offsets = _on_host(arrays[-1]) if settings.labels == "offsets" else None
        lazy = [_as_lazy(array, like) for array in arrays[: len(arrays) - (offsets is not None)]]
        given = lazy if offsets is None else [*lazy, offsets]
        described = [(type_of(x.dtype), x.shape) for x in given]
        program, layout = lay_out(spec, settings, described)
        check_labels(settings.labels, described[-1][0])
        check_numbering(program, layout)
        _check_extras(program, extras)
        types = tuple(type for type, _ in described[: len(program.inputs.fields)])
        work = Work(
            spec,
            types,
            settings,
            layout,
            copy.deepcopy(extras),  # the caller may change them before anything is computed
            None if offsets is None else offsets.tolist(),
            like,
        )
        has_row_keys = (
            settings.labels == "keys"
            and lazy[-1].ndim == 1 == len(layout.folded)
            and not settings.keepdims
        )
        fields = _fields(work, program, _spread(program, layout, lazy), has_row_keys)
        return as_result(program.result.names, fields)

    def fetch(self, results: Sequence[Array]) -> Sequence[Array]:
        return list(dask.compute(*results))

    def view(self, array: Array) -> View:
        raise TypeError("this takes an array that is there, and not one of Dask's: call .compute()")


def _fields(
    work: Work, program: Program, arrays: Sequence[Array], has_row_keys: bool
) -> list[Array]:
    settings, layout = work.settings, work.layout
    is_plain = settings.groups is None and layout.grouping not in (EVERY, OFFSETS)
    if settings.reverse and is_plain and not program.traits & SEES_I:
        flip = functools.partial(dask.array.flip, axis=layout.folded)
        forwards = dataclasses.replace(work, settings=settings._replace(reverse=False))
        return [
            flip(field) for field in _fields(forwards, program, [flip(x) for x in arrays], False)
        ]
    is_unordered = settings.scans or program.traits & EXACT or 0 in layout.shape
    needs_order = settings.labels == "keys" and not is_unordered
    ndim = len(layout.shape)
    if needs_order and not has_row_keys and len(layout.folded) == ndim > 0:
        arrays = [x.reshape(-1, *x.shape[ndim:]) for x in arrays]
        _, flat = lay_out(
            work.spec,
            settings._replace(axis=None, keepdims=False, shape=()),
            [(type_of(x.dtype), x.shape) for x in arrays],
        )
        fields = Graph(
            dataclasses.replace(work, layout=flat, sorts_keys=True), program, arrays
        ).build()
    else:
        work = dataclasses.replace(work, sorts_keys=needs_order and has_row_keys)
        fields = Graph(work, program, arrays).build()
    return [_place_axes(field, work, has_row_keys and ndim > 1) for field in fields]


LIBRARY = Dask()
