"""Specs of one's own, partials, and precompiling."""

import gc
import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jitfold
import numpy
import pytest
from numpy.testing import assert_allclose
from support import EMA, assert_same_bits, noise, run_python

GALLERY = Path(__file__).parents[2] / "tools/examples/gallery.jf"
RATE = {"rate": 0.1}


def test_a_recurrence_along_an_axis():
    x = noise(100, 3)
    level, levels = numpy.zeros(3), []
    for row in x:
        level = 0.9 * level + 0.1 * row
        levels.append(level)
    series = EMA.scan(x, axis=0, params=RATE)
    assert_allclose(series, levels, atol=1e-6)
    assert_same_bits(EMA(x, axis=0, params=RATE), series[-1])


def test_inputs_broadcast_and_take_components_from_their_last_axis():
    x, y = noise(5, 1, 3, dtype="f8"), noise(3, 40, seed=2, dtype="f8").T
    distance = "abs(x[0] - y[0]) + abs(x[1] - y[1]) + abs(x[2] - y[2])"
    nearest = jitfold.reduce("argmin", x, y, inputs="x[3], y[3]", map=distance, axis=1)
    assert_same_bits(nearest, abs(x - y).sum(-1).argmin(1))
    assert jitfold.reduce("sum", [1, 2], 2**40, map="x * y") == 3 * 2**40
    assert jitfold.reduce("sum", shape=(4, 5), map="i", axis=1).tolist() == [10] * 4
    assert jitfold.reduce([2, 3, 4], combine="a * b") == 24


def test_several_fields_are_a_named_tuple_that_can_be_written_and_pickled():
    x = noise(4, 5)
    got = jitfold.reduce("min, max", x, axis=0, init=(0, 9))
    assert_same_bits((got.min, got.max), (x.min(0, initial=0), numpy.full(5, 9, "f4")))
    assert_same_bits(pickle.loads(pickle.dumps(got)).min, got.min)
    both = numpy.zeros((5, 2), "f4")
    jitfold.reduce("min, max", x, axis=0, out=(both[:, 0], both[::-1, 1]))
    assert_same_bits(both, numpy.stack([x.min(0), x.max(0)[::-1]], 1))


def test_params_of_every_kind():
    params = {
        "table": numpy.arange(8.0)[::2],
        "u8 step": 3,
        "weights": [1, 0.5],
        "z": 2j,
        "on": True,
    }
    code = "table[x] * step * weights[1] * z[1] * on"
    assert jitfold.reduce("sum", [1, 3], map=code, params=params) == (2 + 6) * 3


def test_a_file_is_read_once(tmp_path):
    path = tmp_path / "café.jf"
    path.write_bytes(b"\xef\xbb\xbf[a]\r\nop = sum\r\n[b]\r\ncombine = a + c\r\n")
    first, second = jitfold.Reducer.load(path, "a", map="2 * x"), jitfold.Reducer.load(path, "b")
    path.unlink()
    assert pickle.loads(pickle.dumps(first))([1, 2]) == 6
    with pytest.raises(ValueError, match=r"café.jf:4:15: .*\n +a \+ c\n +\^"):
        second([1, 2])
    with pytest.raises(FileNotFoundError):
        jitfold.Reducer.load(path)
    assert jitfold.Reducer.load(GALLERY, "max_drawdown") == jitfold.Reducer.load(
        GALLERY, "max_drawdown"
    )


def test_a_reducer_that_has_run_works_in_a_spawned_process():
    x = noise(1000)
    wanted = EMA(x, params=RATE)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_same_bits(pool.apply(EMA, (x,), {"params": RATE}), wanted)


def test_threads_share_a_reducer():
    arrays = [noise(50, 1 + seed % 7, seed=seed) for seed in range(200)]
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda x: EMA(x, axis=0, params=RATE), arrays))
    for x, got in zip(arrays, results, strict=True):
        assert_same_bits(got, EMA(x, axis=0, params=RATE))


def test_a_call_releases_the_gil():
    """The snippet says that it has started, and then spins until Python answers."""
    flags = numpy.zeros(2, "i4")
    code = """volatile i32 *seen = (volatile i32 *)flags; seen[0] = 1;
              for (i64 k = 0; k < 20000000000 && !seen[1]; k++) {} r = seen[1];"""

    def answer():
        while not flags[0]:
            pass
        flags[1] = 7

    threading.Thread(target=answer, daemon=True).start()
    assert jitfold.reduce("last", shape=1, map=code, params={"flags": flags}) == 7


def test_calls_leak_nothing():
    x, out = noise(10, 10), numpy.zeros(10, "f4")
    keys = numpy.arange(10)

    def calls():
        EMA(x, axis=0, params=RATE, out=out)
        jitfold.reduce("min, max", x, keys=keys, groups=10)
        with pytest.raises(ValueError):
            jitfold.sum(x, keys=keys, groups=5)

    def counts():
        for _ in range(300):
            calls()
        gc.collect()
        return [sys.getrefcount(each) for each in (x, out, keys)], sys.getallocatedblocks()

    before, after = counts(), counts()
    assert before[0] == after[0] and after[1] - before[1] < 200


def test_laws_source_and_plans():
    EMA.check(params=RATE)
    with pytest.raises(ValueError, match="not associative"):
        jitfold.Reducer(combine="a - b").check(numpy.float32)
    assert "a.level * b.gain" in EMA.source("f64", "sm_90")
    assert EMA.prepare(noise(5), params=RATE).kernel == "tiles"


@pytest.mark.parametrize("code", "?bBiIlLefdFD")
def test_a_dtype_is_not_taken_for_a_name_that_numpy_equates_it_with(code):
    x = numpy.arange(3).astype(code)
    assert jitfold.Partial("sum", x.dtype).feed(x, origin=0).finish() == x.sum()


X = noise(3)


@pytest.mark.parametrize(
    "kind, cause, call",
    [
        (ValueError, r"map:1:5: .*\n +x \* q\n +\^", lambda: jitfold.reduce("sum", X, map="x * q")),
        (ValueError, "did you mean 'sum'", lambda: jitfold.reduce("summ", X)),
        (ValueError, "divided by zero", lambda: jitfold.reduce("sum", [0], map="1 % x")),
        (ValueError, r"\(3,\) and \(2,\)", lambda: jitfold.reduce("sum", X, [1, 2], map="x * y")),
        (ValueError, "must end in 2", lambda: jitfold.reduce("sum", X, inputs="x[2]")),
        (TypeError, "declared f64", lambda: jitfold.reduce("sum", X, inputs="f64 x")),
        (TypeError, "nothing reads 'y'", lambda: jitfold.reduce("sum", X, X)),
        (TypeError, "none is given", lambda: jitfold.reduce("sum", inputs="f32 x")),
        (TypeError, "twice", lambda: jitfold.reduce("sum", X, op="max")),
        (TypeError, "such as 'sum'", lambda: jitfold.reduce(numpy.sum, X)),
        (TypeError, "can't hold", lambda: jitfold.reduce("sum", X, params={"const u8 *t": [256]})),
        (TypeError, "needs an array", lambda: jitfold.reduce("sum")),
        (TypeError, "no field 'mapp'", lambda: jitfold.Reducer(mapp="x")),
        (TypeError, "params are rate", lambda: EMA(X)),
        (TypeError, "gives rate, other", lambda: EMA(X, params={"rate": 1, "other": 2})),
        (TypeError, "was given '1'", lambda: EMA(X, params={"rate": "1"})),
        (TypeError, "but out is f64", lambda: jitfold.sum(X, out=numpy.zeros(()))),
        (ValueError, "has the shape", lambda: jitfold.sum(X, out=numpy.zeros(1, "f4"))),
        (ValueError, "read-only", lambda: jitfold.cumsum(X, out=numpy.zeros(3, ">f4"))),
        (ValueError, "overlaps", lambda: jitfold.cumsum(X, out=X[::-1])),
        (RuntimeError, "GPU|cuda:99", lambda: jitfold.sum(X, device="cuda:99")),
    ],
)
def test_mistakes(kind, cause, call):
    with pytest.raises(kind, match=cause):
        call()


def test_partials():
    x = numpy.array([16777216, 1, 1, 1, 1, 1, 1, 1], "f4")
    for size in (1, 3, 4):
        whole = jitfold.Partial("sum")
        for first in reversed(range(0, 8, size)):
            part = jitfold.Partial("sum").feed(x[first : first + size], origin=first)
            whole.merge(pickle.loads(pickle.dumps(part)) if first % 2 else bytes(part))
        assert whole.finish(8) == 16777222
    start = jitfold.Partial("sum").feed(x[:3], origin=0)
    assert_same_bits(jitfold.scan("sum", x[3:], after=start), jitfold.cumsum(x)[3:])
    with pytest.raises(ValueError, match="overlap"):
        start.feed(x, origin=2)
    with pytest.raises(ValueError, match="gap"):
        start.finish(8)
    with pytest.raises(TypeError, match="of f32, not f64"):
        start.feed([1.0], origin=3)


def test_partials_of_blocks():
    x, keys = noise(9, 20), numpy.arange(20) % 3
    for how in ({"axis": 0, "keepdims": True}, {"axis": 1, "every": 6}, {"offsets": [1, 1, 8]}):
        partial = jitfold.Partial("sum, argmin", shape=x.shape, **how).feed(x[:, 7:], origin=(0, 7))
        partial = pickle.loads(pickle.dumps(partial)).feed(x[:, :7], origin=(0, 0))
        assert_same_bits(partial.finish(), jitfold.reduce("sum, argmin", x, **how))
    partial = jitfold.Partial("sum", shape=x.shape, axis=1, sorted_groups=3)
    partial.feed(x[:, 7:], origin=(0, 7), keys=jitfold.Groups(keys[7:]), earlier=[3, 2, 2])
    partial.feed(x[:, :7], origin=(0, 0), keys=jitfold.Groups(keys[:7]))
    assert_same_bits(partial.finish(), jitfold.sum(x, 1, keys=keys))


def test_a_precompiled_folder_needs_no_compiler(tmp_path):
    wanted = "max", lambda: jitfold.histogram(X, 3, (0, 1))
    assert jitfold.precompile(*wanted, types=["i16"], targets=["cpu"], cache_dir=tmp_path) == 5
    assert jitfold.precompile(*wanted, types=["i16"], targets=["cpu"], cache_dir=tmp_path) == 0
    ended = run_python(
        f"import jitfold, numpy; jitfold.configure(cache_dir={str(tmp_path)!r}, compile='never')\n"
        "print(jitfold.max(numpy.eye(2, dtype='i2'), 0),"
        "jitfold.histogram(numpy.ones(4, 'f4'), 2, (0, 3)))\n"
        "jitfold.min([1])"
    )
    assert ended.stdout == "[1 1] [4 0]\n"
    assert "RuntimeError: compiling is turned off" in ended.stderr


def test_nvrtc_is_found_beside_other_packages(tmp_path):
    nvrtc = os.environ.get("JITFOLD_NVRTC")
    if not nvrtc:
        pytest.skip("JITFOLD_NVRTC names no NVRTC to put there")
    folder = tmp_path / "nvidia/cu13/lib"
    folder.mkdir(parents=True)
    for library in Path(nvrtc).parent.glob("libnvrtc[.-]*"):
        (folder / library.name).symlink_to(library)
    ended = run_python(
        f"import ctypes, sys, jitfold; sys.path.insert(0, {str(tmp_path)!r})\n"
        "jitfold.precompile('sum', targets=['sm_90'], kernels=['seams'], cache_dir=sys.path[0])",
        JITFOLD_NVRTC="",
        LD_DEBUG="files",
    )
    assert ended.returncode == 0 and f"calling init: {folder}/libnvrtc.so" in ended.stderr


def test_importing_loads_no_framework():
    ended = run_python(
        "import sys, jitfold; print({'numpy', 'torch', 'cupy', 'jax'} & set(sys.modules))"
    )
    assert ended.stdout == "set()\n"
