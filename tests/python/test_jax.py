"""What is particular to JAX, on its default device and without 64 bits."""

import jitfold
import numpy
import pytest
from support import EMA, assert_same_bits, noise

jax = pytest.importorskip("jax")
X = noise(300, 40)


def test_under_jit_and_vmap():
    def calls(x):
        extremes = jitfold.reduce("min, max", x * 2, keys=numpy.arange(300) % 5, groups=5)
        return extremes.min, EMA.scan(x, axis=0, params={"rate": 0.1}), jitfold.sum(x.T, 1)

    assert_same_bits(jax.jit(calls)(X), calls(X))
    assert_same_bits(jax.vmap(jitfold.sum)(X[:4]), jitfold.sum(X[:4], 1))


def test_indices_and_counts_are_int32_as_jaxs_own():
    x = jax.numpy.asarray(X)
    assert_same_bits(jitfold.argmax(x, 0), x.argmax(0))
    assert_same_bits(jitfold.top(x[:2, :2], 3, 1).at, jitfold.top(X[:2, :2], 3, 1).at.astype("i4"))
    edges = [-1, 0.1, 0.7]
    assert_same_bits(jitfold.histogram(x, edges), jitfold.histogram(X, edges).astype("i4"))


def test_no_upper_half_is_dropped():
    large = jax.numpy.full(1024, 2**30 + 5)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        jitfold.sum(large)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        jitfold.reduce("max", large, numpy.int64(2**40 + 5), map="y", out="f32")
    with pytest.raises(TypeError, match="jax_enable_x64"):
        jitfold.nancount(large, initial=2**32)
    with pytest.raises(TypeError, match="mask"):
        jitfold.reduce("sum", large, acc="f32", params={"t": numpy.ma.array([1.0], mask=[1])})
    assert jitfold.sum(large, dtype="float32") == 2.0**40


def test_a_scan_takes_a_partial_as_it_is_at_the_call():
    slow, partial, sums = jax.numpy.ones((1000, 1000)), jitfold.Partial("sum"), []
    for first in (0, 2, 4):
        sums.append(jitfold.cumsum((slow @ slow)[0, :2] / 1000, after=partial))
        partial.feed(numpy.ones(2, "f4"), origin=first)
    assert numpy.concatenate(sums).tolist() == [1, 2, 3, 4, 5, 6]


def test_mistakes_raise_before_xla_runs():
    x = jax.numpy.asarray(X)
    with pytest.raises(ValueError, match="'foo' is not declared"):
        jax.jit(lambda x: jitfold.reduce("sum", x, map="foo(x)"))(x)
    with pytest.raises(TypeError, match="as an input"):
        jax.jit(lambda rate: EMA(x, params={"rate": rate}))(0.1)
    with pytest.raises(TypeError, match="no out"):
        jitfold.cumsum(x, out=x)
    with pytest.raises(ValueError, match="JVP"):
        jax.grad(jitfold.sum)(x)
