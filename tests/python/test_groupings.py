"""Each group gives the bits of its own elements, along any axis."""

import jitfold
import numpy
import pytest
from hypothesis import given, strategies
from support import assert_same_bits, noise, views

# Any other order of the elements gives another hash.
HASH = jitfold.Reducer(
    inputs="i32 x",
    acc="u32 hash, u32 power",
    map="{(u32)x + 5, 31}",
    combine="{a.hash * b.power + b.hash, a.power * b.power}",
    empty="{0, 1}",
    finish="a.hash",
    out="u32",
)


def hash_along(x, axis, indices):
    hashed = numpy.zeros_like(x.sum(axis), "u8")
    for index in indices:
        hashed = (hashed * 31 + (x.take(index, axis) + 5).astype("u8")) % 2**32
    return hashed.astype("u4")


@given(strategies.data())
def test_runs_segments_and_keys_cut_any_axis(data):
    x = data.draw(views("i4", least_ndim=1))
    axis = data.draw(strategies.integers(0, x.ndim - 1))
    length = x.shape[axis]
    every = data.draw(strategies.integers(1, 8))
    offsets = sorted(data.draw(strategies.lists(strategies.integers(0, length), min_size=2)))
    keys = numpy.array([data.draw(strategies.integers(-1, 2)) for _ in range(length)])
    by_key = [numpy.flatnonzero(keys == key) for key in range(3)]
    for how, groups in (
        ({"every": every}, [range(k, min(k + every, length)) for k in range(0, length, every)]),
        ({"offsets": offsets}, list(map(range, offsets, offsets[1:]))),
        ({"keys": keys, "groups": 3}, by_key),
        ({"keys": jitfold.Groups(keys, 3)}, by_key),
    ):
        wanted = numpy.stack([hash_along(x, axis, group) for group in groups], axis)
        assert_same_bits(HASH(x, axis=axis, **how), wanted)
        prefixes = HASH.scan(x, axis=axis, **how)
        for number, group in enumerate(groups):
            if len(group) > 0:
                assert_same_bits(prefixes.take(group[-1], axis), wanted.take(number, axis))


def test_keys_for_each_element():
    x, keys = numpy.array([[1, 2, 3], [4, 5, 6]]), numpy.array([[0, 0, 1], [2, 1, 1]])
    assert jitfold.sum(x, keys=keys).tolist() == [3, 14, 4]
    assert jitfold.sum(x, 1, keys=keys, keepdims=True).tolist() == [[[3, 3, 0]], [[0, 11, 4]]]
    assert jitfold.sum(x, keys=keys, groups=2, skip_keys=True).tolist() == [3, 14]
    assert jitfold.sum(x, keys=x > 4).tolist() == [10, 11]
    assert jitfold.reduce("max", x, key="x % 2", groups=2).tolist() == [6, 5]


def test_a_g_of_ones_own_is_no_index():
    x = numpy.ones((2, 2))
    assert jitfold.reduce("sum", x, x, inputs="u, g", map="u + g", keys=[0, 0]).tolist() == [[4, 4]]


def test_the_kinds_of_scan():
    x = numpy.array([1, 2, 4, 8])
    got = jitfold.scan("sum", x, offsets=[0, 1, 1, 4], exclusive=True, reverse=True)
    assert got.tolist() == [0, 12, 8, 0]
    assert jitfold.scan("sum", x.reshape(2, 2), init=10).tolist() == [[11, 13], [17, 25]]
    assert jitfold.scan("sum", x, out=x) is x and x.tolist() == [1, 3, 7, 15]


X = noise(4, 3)


@pytest.mark.parametrize(
    "kind, cause, how",
    [
        (ValueError, "either every or keys", {"every": 2, "keys": [0] * 4}),
        (ValueError, "3 keys, but axis 0", {"keys": [0] * 3}),
        (ValueError, "key", {"keys": [0, 1, 2, 3], "groups": 3}),
        (TypeError, "integers or bools", {"keys": [0.0] * 4}),
        (ValueError, "from 1 to", {"keys": [0] * 4, "groups": 0}),
        (ValueError, "no keys", {"groups": 2}),
        (ValueError, "less than", {"offsets": [2, 1]}),
        (ValueError, "one more than", {"offsets": numpy.zeros(0, int)}),
        (TypeError, "int32 or int64", {"offsets": [0.0, 1.0]}),
        (ValueError, "at least 1", {"every": 0}),
        (ValueError, "cuts one axis", {"every": 2, "axis": (0, 1)}),
        (ValueError, "keepdims", {"every": 2, "keepdims": True}),
        (ValueError, "names g", {"every": 2, "axis": 1, "map": "G", "preamble": "#define G g"}),
    ],
)
def test_bad_groupings(kind, cause, how):
    with pytest.raises(kind, match=cause):
        jitfold.reduce("sum", X, **how)


@pytest.mark.parametrize("groups", [True, 2.0])
def test_sorted_keys_need_a_whole_count(groups):
    with pytest.raises(TypeError, match="groups must be an integer"):
        jitfold.Groups([0, 0], groups)
    with pytest.raises(TypeError, match="sorted_groups must be an integer"):
        jitfold.Partial("sum", shape=(2,), sorted_groups=groups)
