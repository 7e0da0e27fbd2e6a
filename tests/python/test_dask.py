"""Dask's arrays give the bits of the array held whole, for any chunks."""

import os
import signal
import time

import jitfold
import numpy
import pytest
from conftest import need_gpu
from hypothesis import given, settings, strategies
from support import EMA, assert_same_bits, noise

dask = pytest.importorskip("dask")
pytest.importorskip("dask.array")

CALLS = {
    "whole": lambda x, k, a: jitfold.reduce("sum, argmin", x),
    "axes": lambda x, k, a: jitfold.reduce("sum, argmin", x, axis=(a, a - 1), keepdims=a == 1),
    "axis": lambda x, k, a: jitfold.sum(x, a, initial=1),
    "g": lambda x, k, a: jitfold.reduce("sum", x, k, map="x * g + y * j", axis=a),
    "runs": lambda x, k, a: jitfold.sum(x, a, every=2),
    "runs with indices": lambda x, k, a: jitfold.reduce("sum, argmin", x, axis=a, every=3),
    "offsets": lambda x, k, a: jitfold.sum(x, a, offsets=[0, 0, 1, x.shape[a]]),
    "exact keys": lambda x, k, a: jitfold.reduce("count, argmax", x, keys=k, groups=3, axis=a),
    "exact row keys": lambda x, k, a: jitfold.max(
        x, a, keys=numpy.moveaxis(k, a, 0)[:, 0, 0], groups=3
    ),
    "row keys": lambda x, k, a: jitfold.reduce(
        "sum, argmin", x, keys=numpy.arange(x.shape[a]) % 3 - 1, axis=a, groups=2
    ),
    "element keys": lambda x, k, a: jitfold.sum(x, keys=k, groups=3, keepdims=a == 0),
    "keys of each row": lambda x, k, a: jitfold.sum(x, a, keys=k, groups=3),
    "histogram": lambda x, k, a: jitfold.histogram(x, 5, (-1, 1), weights=x[0], axis=a or None),
    "top": lambda x, k, a: jitfold.top(x, 3, a or None),
    "scan": lambda x, k, a: EMA.scan(x, axis=a, params={"rate": 0.1}),
    "whole scan": lambda x, k, a: jitfold.scan("sum", x, exclusive=True, reverse=a > 0, init=2),
    "scan of indices": lambda x, k, a: jitfold.scan("sum, argmin", x, axis=a, reverse=a == 1),
    "scan by keys": lambda x, k, a: jitfold.scan("sum", x, keys=k, groups=3),
    "components": lambda x, k, a: jitfold.reduce("sum", x, inputs=f"x[{x.shape[2]}]", axis=a % 2),
}


@strategies.composite
def chunkings(draw, shape):
    """Uneven, and some are empty."""
    cuts = [draw(strategies.lists(strategies.integers(0, extent), max_size=2)) for extent in shape]
    return tuple(
        tuple(numpy.diff([0, *sorted(own), extent]).tolist())
        for own, extent in zip(cuts, shape, strict=True)
    )


@pytest.mark.parametrize("library", ["numpy", "cupy"])
@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=8)
@given(strategies.data())
def test_any_chunks(name, library, data):
    if library == "cupy":
        need_gpu()
    module = pytest.importorskip(library)
    shape = data.draw(strategies.permutations([3, 7, 21]))
    x, keys = noise(*shape).round(1), (noise(*shape, seed=2) * 9).astype(int) % 4 - 1
    lazy = [
        dask.array.from_array(module.asarray(each), data.draw(chunkings(shape)), asarray=False)
        for each in (x, keys)
    ]
    axis = data.draw(strategies.integers(0, 2))
    result, wanted = CALLS[name](*lazy, axis), CALLS[name](x, keys, axis)
    fields, wanted = (each if isinstance(each, tuple) else (each,) for each in (result, wanted))
    assert [(each.shape, each.dtype) for each in fields] == [(w.shape, w.dtype) for w in wanted]
    computed = dask.compute(*fields)
    assert_same_bits(
        [each.get() if library == "cupy" else each for each in computed], tuple(wanted)
    )


def test_the_order_is_not_the_chunks():
    x = numpy.array([16777216, 1, 1, 1, 1, 1, 1, 1], "f4")
    for chunks in (1, 3, 4):
        assert jitfold.sum(dask.array.from_array(x, chunks)).compute() == 16777222
    assert jitfold.max(dask.array.from_array(numpy.array([-7, -3]), ((1, 0, 1),))).compute() == -3


@pytest.mark.parametrize("shape", [(0, 4), (4, 0)])
def test_no_elements(shape):
    x, keys = numpy.zeros(shape, "f4"), numpy.arange(shape[0]) % 2
    for call in (
        jitfold.sum,
        lambda x: jitfold.sum(x, 0),
        lambda x: jitfold.sum(x, 0, keys=keys, groups=2),
        lambda x: jitfold.sum(x, 0, every=3),
        lambda x: jitfold.cumsum(x, 0),
    ):
        assert_same_bits(call(dask.array.from_array(x, 2)).compute(), call(x))


def test_empty_chunks_beside_a_flip_or_a_broadcast():
    x = numpy.arange(1, 5, dtype="f4")
    lazy = dask.array.from_array(x, ((3, 0, 1),))
    assert jitfold.scan("sum", lazy, reverse=True).compute().tolist() == [10, 9, 7, 4]
    one, none = (lazy[lazy == value].compute_chunk_sizes() for value in (4, 5))
    assert jitfold.reduce("sum", lazy, one, map="x * y").compute() == 40
    assert jitfold.sum(none, keys=none.astype(int), groups=2).compute().tolist() == [0, 0]
    kept = jitfold.sum(lazy, keys=numpy.array([0, 1, 0, 1]), groups=3, keepdims=True)
    assert kept.compute().tolist() == [[4, 6, 0]]


def test_params_are_those_at_the_call():
    x = dask.array.ones(4, chunks=2)
    scaled = jitfold.Reducer("sum", params="f32 scale", map="x * scale")
    params = {"scale": 1}
    lazy = scaled(x, params=params)
    params["scale"] = 2
    assert lazy.compute() == 4


@pytest.mark.parametrize("library", ["numpy", "cupy"])
def test_a_fault_reaches_its_own_call(library):
    if library == "cupy":
        need_gpu()
    module = pytest.importorskip(library)
    x = dask.array.from_array(module.asarray(numpy.ones(4, "f4")), 2, asarray=False)
    for call in (jitfold.sum, jitfold.max):
        with pytest.raises(ValueError, match="key"):
            call(x, keys=module.asarray([0, 1, 0, 7]), groups=2).compute(scheduler="sync")
        assert float(jitfold.sum(x).compute()) == 4


def test_unaligned_chunks():
    def unalign(chunk):
        moved = numpy.zeros(chunk.nbytes + 1, "u1")[1:].view(chunk.dtype)
        moved[...] = chunk
        return moved

    x = noise(100)
    assert_same_bits(
        jitfold.sum(dask.array.from_array(x, 30).map_blocks(unalign)).compute(), jitfold.sum(x)
    )


def test_mistakes_raise_before_anything_is_computed():
    def never(chunk):
        raise AssertionError

    x = dask.array.ones(10, chunks=3).map_blocks(never, meta=numpy.empty(0))
    assert jitfold.cumsum(x).shape == (10,)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        jitfold.sum(x[x > 0])
    with pytest.raises(TypeError, match="mask"):
        jitfold.sum(dask.array.ma.masked_equal(x, 1))
    with pytest.raises(TypeError, match="params are rate"):
        EMA(x)
    with pytest.raises(TypeError, match="no out"):
        jitfold.sum(x, out=numpy.zeros(()))


def test_a_cluster_with_too_little_memory_that_loses_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    x = dask.array.random.default_rng(1).random((40_000, 5000), "float32", chunks=(1001, 2003))
    results = jitfold.sum(x), jitfold.mean(x, 0), jitfold.cumsum(x, 0)[-1]
    whole = x.compute()
    wanted = jitfold.sum(whole), jitfold.mean(whole, 0), jitfold.sum(whole, 0)
    del whole
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    # Dask imports CuPy wherever it is installed, which would take half of a worker's memory.
    options["preload"] = ["import sys\nsys.modules['cupy'] = None\n"]
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit="350MB", **options
        ) as cluster,
        cluster.get_client() as client,
    ):
        victim = min(client.run(os.getpid).values())
        futures = client.compute(list(results))
        while not any(client.has_what().values()):
            time.sleep(0.01)
        assert not all(future.done() for future in futures)
        os.kill(victim, signal.SIGKILL)
        distributed.wait(futures, timeout=600)
        assert_same_bits(client.gather(futures), wanted)
