"""Arrays of every library, and of every odd kind."""

import ctypes

import jitfold
import numpy
import pytest
from support import EMA, assert_same_bits, noise

CALLS = {
    "sum": lambda x, k: jitfold.sum(x),
    "transposed": lambda x, k: jitfold.reduce("mean, var, argmax", x.T[1:], axis=1, keepdims=True),
    "keys": lambda x, k: jitfold.reduce("sum, max", x, keys=k, groups=7),
    "sorted keys": lambda x, k: jitfold.sum(x, keys=jitfold.Groups(k)),
    "offsets": lambda x, k: jitfold.logsumexp(x, 1, offsets=[0, 3, 3, 200]),
    "scan": lambda x, k: EMA.scan(x, axis=0, params={"rate": 0.1}, reverse=True),
    "histogram": lambda x, k: jitfold.histogram(x, [-1, 0.1, 0.2, 2], weights=x * x),
    "top": lambda x, k: jitfold.top(x, 5, axis=-1),
    "mask": lambda x, k: jitfold.sum(x, 0, where=x > 0, dtype="float64", initial=1),
    "pairs": lambda x, k: jitfold.reduce(
        "min",
        x[:, None, :2],
        x[None, :, 2:4],
        axis=1,
        inputs="x[2], y[2]",
        map="hypot(x[0] - y[0], x[1] - y[1])",
    ),
    "table": lambda x, k: jitfold.reduce(
        "sum", k, 2, map="table[x] * y", params={"table": x[:, 0]}
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_library_gives_the_same_bits(place, name):
    x, keys = noise(300, 201), numpy.arange(300) * 5 % 7
    assert_same_bits(place.get(CALLS[name](place.put(x), place.put(keys))), CALLS[name](x, keys))


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "i4", "i8", "f2", "f8", "c8", "c16"])
def test_every_library_keeps_its_types(place, dtype):
    x = numpy.arange(12).reshape(3, 4).astype(dtype)
    assert_same_bits(place.get(jitfold.last(place.put(x), 0)), jitfold.last(x, 0))


def test_no_elements_and_no_dimensions(place):
    assert place.get(jitfold.sum(place.put(numpy.zeros((0, 2), "f4")), 0)).tolist() == [0, 0]
    assert place.get(jitfold.sum(place.put(numpy.zeros((0, 2), "f4")), 1)).shape == (0,)
    assert place.get(jitfold.sum(place.put(numpy.float32(3)))) == 3


def test_a_partial_takes_any_array(place):
    x = noise(1000)
    partial = jitfold.Partial("sum", device=place.device)
    partial.feed(place.put(x[333:]), origin=333).feed(x[:333], origin=0)
    assert_same_bits(partial.finish(1000), jitfold.sum(x))


def test_host_arrays_stream_through_a_gpu(gpu):
    x = noise(3000, 3001)
    keys = jitfold.Groups(numpy.arange(3000) % 3, device="cuda")
    assert_same_bits(jitfold.sum(x, 0, device="cuda"), jitfold.sum(x, 0))
    assert_same_bits(jitfold.sum(x, keys=keys, device="cuda:0")[1], jitfold.sum(x[1::3], 0))
    assert_same_bits(
        jitfold.histogram(x, [0, 1, 4], device="auto"), jitfold.histogram(x, [0, 1, 4])
    )


def test_numpys_odd_arrays():
    x = numpy.arange(12.0).reshape(3, 4)
    unaligned = numpy.zeros(97, "u1")[1:].view("f8").reshape(3, 4)
    unaligned[...] = x
    records = numpy.zeros((3, 4), "i1, f8")
    records["f1"] = x
    for odd in (unaligned, x.astype(">f8"), records["f1"], x.view(numpy.recarray), x.tolist()):
        assert_same_bits(jitfold.sum(odd, 0), x.sum(0))
    assert jitfold.sum(numpy.float32(2)) == 2


def test_narrow_floats_in_numpy():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    for dtype in (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2):
        x = noise(100).astype(dtype)[::-2]
        assert_same_bits(jitfold.sum(x), jitfold.sum(x.astype("f4")))
    ones = numpy.ones(3, ml_dtypes.bfloat16)
    assert jitfold.sum(ones.astype(ones.dtype.newbyteorder())) == 3


@pytest.mark.parametrize(
    "x, cause",
    [
        (numpy.ma.array([1, 2], mask=[0, 1]), "mask"),
        ([[numpy.ma.array([1, 2], mask=[0, 1])]], "mask"),
        (numpy.ones(2, numpy.longdouble), "no dtype float128"),
        (numpy.ones(2, "M8[s]"), "no dtype datetime"),
        ([2**70], "no dtype object"),
        (None, "no dtype object"),
    ],
)
def test_what_would_lose_something_is_refused(x, cause):
    with pytest.raises(TypeError, match=cause):
        jitfold.sum(x)


class Foreign:
    """An old producer, whose tensor has a byte_offset and no strides."""

    def __init__(self, array, skipped):
        self.array, self.skipped = array, skipped

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, stream=None):
        capsule = self.array[self.skipped :].__dlpack__()
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        words = (ctypes.c_uint64 * 6).from_address(pointer_of(capsule, b"dltensor"))
        words[0], words[4] = self.array.ctypes.data, 0
        words[5] = self.skipped * self.array.strides[0]
        return capsule


def test_an_array_of_an_unknown_library():
    x = noise(5, 4)
    assert_same_bits(jitfold.sum(Foreign(x, 2), 0), jitfold.sum(x[2:], 0))
