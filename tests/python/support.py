"""The recursive definition, comparisons of bits, and random views."""

import os
import subprocess
import sys

import jitfold
import numpy
from hypothesis import strategies
from hypothesis.extra import numpy as shapes

EMA = jitfold.Reducer(
    acc="f32 gain, f32 level",
    map="{1 - rate, rate * x}",
    params="f32 rate",
    combine="{a.gain * b.gain, a.level * b.gain + b.level}",
    finish="a.level",
    out="f32",
)


def pairwise_sum(values):
    """Along the last axis."""
    count = values.shape[-1]
    if count == 1:
        return values[..., 0]
    half = 1 << (count - 1).bit_length() - 1
    return pairwise_sum(values[..., :half]) + pairwise_sum(values[..., half:])


def noise(*shape, seed=1, dtype="f4"):
    return numpy.random.default_rng(seed).standard_normal(shape).astype(dtype)


def assert_same_bits(got, wanted):
    if isinstance(wanted, tuple):
        for pair in zip(got, wanted, strict=True):
            assert_same_bits(*pair)
        return
    got, wanted = numpy.asarray(got), numpy.asarray(wanted)
    numpy.testing.assert_array_equal(got, wanted, strict=True)
    assert got.tobytes() == wanted.tobytes() or numpy.isnan(wanted).any()


@strategies.composite
def views(draw, dtype, least_ndim=0):
    """Small whole numbers or quarters, in any order of axes, with steps of either sign or none."""
    shape = draw(shapes.array_shapes(min_dims=least_ndim, max_dims=4, max_side=7))
    dice = numpy.random.default_rng(draw(strategies.integers(0, 1000)))
    kind = numpy.dtype(dtype).kind
    values = dice.integers(0 if kind in "ub" else -3, 2 if kind == "b" else 4, shape)
    if kind in "fc":
        values = values / 4 + (0 if kind == "f" else 0.5j * dice.integers(-2, 3, shape))
    array = numpy.asarray(values).astype(dtype)
    array = array.transpose(draw(strategies.permutations(range(len(shape)))))
    steps = [draw(strategies.sampled_from([1, 1, 2, -1, -2])) for _ in shape]
    array = array[(*(slice(None, None, step) for step in steps), ...)]
    return numpy.broadcast_to(array, (3, *array.shape)) if draw(strategies.booleans()) else array


def axes_of(array):
    one = strategies.integers(-array.ndim, array.ndim - 1) if array.ndim else strategies.nothing()
    return strategies.none() | one | shapes.valid_tuple_axes(array.ndim)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True
    )
