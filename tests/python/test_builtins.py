"""The built-in functions against NumPy's."""

import jitfold
import numpy
import pytest
from hypothesis import given, settings, strategies
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_bits, axes_of, noise, pairwise_sum, views

DTYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
NUMPYS = {
    "absmax": lambda x, **how: numpy.max(abs(x), **how),
    "norm1": lambda x, **how: numpy.sum(abs(x), **how),
    "norm2": lambda x, **how: numpy.sqrt(numpy.sum(abs(x) ** 2, **how)),
    "logsumexp": lambda x, **how: numpy.log(numpy.sum(numpy.exp(x), **how)),
    "exact_sum": numpy.sum,
    "compensated_sum": numpy.sum,
    "count": lambda x, **how: numpy.sum(numpy.ones(x.shape, int), **how),
    "nancount": lambda x, **how: numpy.sum(~numpy.isnan(x), **how),
    "sample_var": lambda x, **how: numpy.var(x, ddof=1, **how),
    "sample_std": lambda x, **how: numpy.std(x, ddof=1, **how),
    "bit_and": numpy.bitwise_and.reduce,
    "bit_or": numpy.bitwise_or.reduce,
    "bit_xor": numpy.bitwise_xor.reduce,
}
NAMESAKES = "prod min max any all mean var std nansum nanprod nanmin nanmax nanmean nanvar nanstd"


@pytest.mark.parametrize("dtype", DTYPES)
@given(strategies.data())
def test_every_type_sums_as_in_numpy(dtype, data):
    x = data.draw(views(dtype))
    how = {"axis": data.draw(axes_of(x)), "keepdims": data.draw(strategies.booleans())}
    got = jitfold.sum(x, **how)
    wanted = numpy.sum(x, dtype="f4" if dtype == "f2" else None, **how)
    assert_array_equal(got, wanted, strict=True)
    assert type(got) is type(wanted)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [*NAMESAKES.split(), *NUMPYS])
@settings(max_examples=30)
@given(strategies.data())
def test_every_operator_gives_numpys_values(name, data):
    x = data.draw(views("i2" if name.startswith("bit") else "f8"))
    if name.startswith("nan") and x.ndim > 0:
        x = numpy.where(x == 0.5, numpy.nan, x)
    axis = data.draw(axes_of(x))
    wanted = (NUMPYS.get(name) or getattr(numpy, name))(x, axis=axis)
    assert_allclose(getattr(jitfold, name)(x, axis), wanted, 1e-13, 1e-14, strict=True)


@given(strategies.data())
def test_indices_and_selections(data):
    x = data.draw(views("f4", least_ndim=1))
    axis = data.draw(strategies.integers(-x.ndim, x.ndim - 1))
    for name in ("argmin", "argmax", "nanargmin", "nanargmax"):
        assert_same_bits(getattr(jitfold, name)(x), getattr(numpy, name)(x))
        assert_same_bits(getattr(jitfold, name)(x, axis), getattr(numpy, name)(x, axis))
    assert_same_bits(jitfold.first(x, axis), x.take(0, axis))
    assert_same_bits(jitfold.last(x, axis), x.take(-1, axis))
    rows = numpy.moveaxis(x, axis, -1)
    for select, sign in ((jitfold.top, -1), (jitfold.bottom, 1)):
        order = numpy.argsort(sign * rows, kind="stable")[..., :2]
        best = select(x, 2, axis)
        assert_array_equal(best.at[..., : order.shape[-1]], order)
        assert_array_equal(
            best.value[..., : order.shape[-1]], numpy.take_along_axis(rows, order, -1)
        )


@given(strategies.data())
def test_running_sums_and_products(data):
    x = data.draw(views("i4"))
    axis = data.draw(strategies.sampled_from([None, *range(-x.ndim, x.ndim)]))
    assert_same_bits(jitfold.cumsum(x, axis), numpy.cumsum(x, axis))
    assert_same_bits(jitfold.cumprod(x, axis), numpy.cumprod(x, axis))


def test_a_sum_has_the_definitions_bits():
    x = noise(37, 1001)
    assert_same_bits(jitfold.sum(x), pairwise_sum(x.ravel()))
    assert_same_bits(jitfold.sum(x, 0), pairwise_sum(x.T))
    assert jitfold.sum(x) != x.sum(dtype="f4") or jitfold.sum(x, 0).tobytes() != x.sum(0).tobytes()


def test_numpys_keywords():
    x = noise(5, 6, dtype="f8") * 10
    mask = x[0] > 0
    assert_same_bits(jitfold.sum(x, dtype=numpy.int16), numpy.sum(x, dtype=numpy.int16))
    assert_same_bits(jitfold.sum([1, 2], dtype="c8"), numpy.complex64(3))
    assert jitfold.mean(x.astype("f4"), dtype=float).dtype == numpy.float64
    assert_allclose(jitfold.sum(x, 1, where=mask, initial=2), x.sum(1, where=mask, initial=2))
    assert_same_bits(jitfold.max(x, 0, where=mask, initial=1), x.max(0, where=mask, initial=1))
    assert_same_bits(jitfold.sum(x, where="x > 0"), jitfold.sum(x, where=x > 0))
    assert_allclose(jitfold.var(x, 0, ddof=1), x.var(0, ddof=1))
    assert_allclose(jitfold.std(x, 1, correction=2.5), x.std(1, ddof=2.5))
    holes = numpy.where(mask, x, numpy.nan)
    assert_allclose(jitfold.nanvar(holes, ddof=1), numpy.nanvar(holes, ddof=1))
    assert numpy.isnan(jitfold.var(x, 0, ddof=5)).all()
    out = numpy.zeros(6)
    assert jitfold.std(x, 0, ddof=2, out=out) is out
    assert_allclose(out, x.std(0, ddof=2))


def test_histograms_of_large_integers():
    x = numpy.arange(3) + 2**60
    assert jitfold.histogram(x, x).tolist() == [1, 2]
    assert jitfold.histogram([0, 1], range(3), weights=[1, 2**53 + 1]).tolist() == [1, 2**53 + 1]


def test_no_elements():
    assert jitfold.first([1.0, 2], keys=[2, 0], empty=-numpy.inf).tolist() == [2, -numpy.inf, 1]
    x = numpy.zeros((0, 3), "f4")
    assert_same_bits(jitfold.sum(x, 0), x.sum(0))
    assert_same_bits(jitfold.max(x, 1), x.max(1))
    assert jitfold.max(x, initial=2) == 2
    for refuser in (jitfold.max, jitfold.argmin):
        with pytest.raises(ValueError, match="needs an element"):
            refuser(x, 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("bound", [None, float, numpy.float32, numpy.float64, numpy.int64])
def test_the_edges_of_a_histogram_follow_the_types_of_its_bounds(dtype, bound):
    ends = numpy.array([-1.3, 2.7], dtype)
    limits = bound and tuple(map(bound, ends))
    edges = numpy.histogram_bin_edges(ends, 300, limits).astype(dtype)
    x = numpy.concatenate([edges, *(numpy.nextafter(edges[1:-1], end) for end in ends)])
    assert_same_bits(jitfold.histogram(x, 300, limits), numpy.histogram(x, 300, limits)[0])


def test_a_histogram_of_halves_and_one_between_long_doubles():
    x = numpy.float16([-132, 99.625, 794.5])
    assert_same_bits(jitfold.histogram(x, 100), numpy.histogram(x.astype("f4"), 100)[0])
    assert jitfold.histogram(x, 2, numpy.longdouble([0, 800])).tolist() == [1, 1]


@pytest.mark.parametrize("bins", [7, [-1, 0, 0, 0.25, 3], numpy.linspace(-2, 2, 50)])
def test_histograms(bins):
    x, weights = noise(4, 999).round(1), noise(999, seed=2, dtype="f8")
    for limits in (None, (-1, 1.5), (0, 0)):
        assert_same_bits(jitfold.histogram(x, bins, limits), numpy.histogram(x, bins, limits)[0])
    rows = [numpy.histogram(row, bins, (-1, 1), weights=weights)[0] for row in x]
    assert_allclose(jitfold.histogram(x, bins, (-1, 1), weights=weights, axis=1), rows, atol=1e-12)
    large = numpy.full(999, 2**53 + 1)
    counted = jitfold.histogram(x[0], bins, (-1, 1))
    assert_same_bits(jitfold.histogram(x[0], bins, (-1, 1), weights=large), counted * (2**53 + 1))


X = numpy.ones((2, 3), "f4")


@pytest.mark.parametrize(
    "kind, cause, call",
    [
        (IndexError, "no axis 2", lambda: jitfold.sum(X, 2)),
        (ValueError, "twice", lambda: jitfold.sum(X, (1, -1))),
        (TypeError, "axis must be an integer", lambda: jitfold.sum(X, 1.0)),
        (TypeError, "no keyword 'dim'", lambda: jitfold.sum(X, dim=1)),
        (TypeError, "no keyword 'reverse'", lambda: jitfold.sum(X, reverse=True)),
        (TypeError, "jitfold.reduce takes", lambda: jitfold.sum(X, map="x", dtype=float)),
        (TypeError, "for integers", lambda: jitfold.bit_or(X)),
        (TypeError, "for real numbers", lambda: jitfold.max(X * 1j)),
        (TypeError, "only inputs", lambda: jitfold.sum(X, dtype="float16")),
        (TypeError, "mask of bools", lambda: jitfold.sum(X, where=X)),
        (TypeError, "only one", lambda: jitfold.sum(X, init=1, initial=2)),
        (TypeError, "gives a float", lambda: jitfold.mean(X, dtype=int)),
        (TypeError, "imaginary", lambda: jitfold.sum(X * 1j, dtype=float)),
        (TypeError, "is i64, but was given 0.5", lambda: jitfold.sum([1], initial=0.5)),
        (OverflowError, "can't hold", lambda: jitfold.sum([1], initial=2**63)),
        (ValueError, "takes no init", lambda: jitfold.mean(X, initial=1)),
        (ValueError, "1024", lambda: jitfold.top(X, 2000)),
        (ValueError, "not finite", lambda: jitfold.histogram([1, numpy.nan])),
        (ValueError, "must not decrease", lambda: jitfold.histogram(X, [1, 0])),
        (ValueError, "one axis", lambda: jitfold.histogram(X, [[0, 1], [2, 3]])),
        (ValueError, "one axis", lambda: jitfold.histogram(X, numpy.eye(2).cumsum(0))),
        (ValueError, "two numbers", lambda: jitfold.histogram(X, 2, (0, 1, 2))),
        (ValueError, "two numbers", lambda: jitfold.histogram(X, 2, 5)),
        (TypeError, "bins must be an integer", lambda: jitfold.histogram(X, 2.5)),
        (TypeError, "bins must be an integer", lambda: jitfold.histogram(X, True)),
        (TypeError, "real numbers, not", lambda: jitfold.histogram(X * 1j)),
        (ValueError, "too large to widen", lambda: jitfold.histogram([1e17, 1e17])),
        (TypeError, "k must be an integer", lambda: jitfold.top(X, 2.0)),
        (ValueError, "greatest key is", lambda: jitfold.sum(X, keys=[0, 2**40])),
        (TypeError, "write axis", lambda: jitfold.sum(X, dim=0)),
        (TypeError, "before the arrays", lambda: jitfold.reduce(X, "sum")),
        (ValueError, "at least one bin", lambda: jitfold.histogram(X, 0)),
        (ValueError, "limit of 8", lambda: jitfold.sum(numpy.ones((1,) * 9))),
    ],
)
def test_bad_arguments(kind, cause, call):
    with pytest.raises(kind, match=cause):
        call()
