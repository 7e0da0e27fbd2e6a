"""Derives the constants and the polynomials of templates/math, and prints coefficients.h.

usage: python3 tools/math/coefficients.py >templates/math/coefficients.h

Each polynomial stands for the tail of a power series, and is found by the exchange algorithm of
Remez. It has the least greatest error once that is weighted as the function's result feels it. The
coefficients are rounded one by one, and those that remain are fitted again to make up for it.
"""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal, getcontext
from fractions import Fraction
from typing import NamedTuple

getcontext().prec = 60
Curve = Callable[[Decimal], Decimal]
PRECISIONS = {"f32": 24, "f64": 53}
GRID_POINTS = 600
PIECE_BITS, PIECES = 48, 25
LN2, LN10 = Decimal(2).ln(), Decimal(10).ln()


def arctangent_of_inverse(n: int) -> Fraction:
    unit = 1 << 1400
    return Fraction(
        sum((-1) ** k * (unit // n ** (2 * k + 1) // (2 * k + 1)) for k in range(400)), unit
    )


PI = 16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239)


def rounded(value: Fraction | Decimal, bits: int) -> float:
    exponent = math.frexp(value)[1] - bits
    return math.ldexp(round(Fraction(value) / Fraction(2) ** exponent), exponent)


def literal(value: float, width: str) -> str:
    digits, exponent = value.hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'f' if width == 'f32' else ''}"


def evaluate(coefficients: Sequence[Decimal], t: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * t + coefficient
    return total


def series(term: Callable[[int], Decimal]) -> Curve:
    terms = [term(k) for k in range(40)]
    return lambda t: evaluate(terms, t)


def tanh_tail(z: Decimal) -> Decimal:
    x = z.sqrt()
    return (1 - 2 / ((2 * x).exp() + 1) - x) / (x * z)


class Fit(NamedTuple):
    name: str
    meaning: str
    curve: Curve
    weight: Curve
    low: float
    high: float
    lengths: tuple[int, int]


EXP_TAIL = series(lambda k: 1 / Decimal(math.factorial(k + 2)))
HALF_LN2, LOG_REACH = 0.3468, 0.02945
FITS = (
    Fit(
        "exp",
        "(e^t - 1 - t) / t^2",
        EXP_TAIL,
        lambda t: t * t / t.exp(),
        -HALF_LN2,
        HALF_LN2,
        (5, 10),
    ),
    Fit("expm1", "the same, more closely", EXP_TAIL, abs, -HALF_LN2, HALF_LN2, (6, 11)),
    Fit(
        "exp2",
        "(2^t - 1) / t",
        series(lambda k: LN2 ** (k + 1) / math.factorial(k + 1)),
        lambda t: abs(t) / (t * LN2).exp(),
        -0.5,
        0.5,
        (6, 11),
    ),
    Fit("tanh", "(tanh x - x) / x^3, where t = x^2", tanh_tail, abs, 0, 0.6875**2, (6, 13)),
    Fit(
        "log",
        "(2 atanh s - 2 s - 2 s^3 / 3) / s^5, where t = s^2",
        series(lambda k: 2 / Decimal(2 * k + 5)),
        lambda t: t * t,
        0,
        LOG_REACH,
        (3, 7),
    ),
    Fit(
        "sin",
        "(sin x - x) / x^3, where t = x^2",
        series(lambda k: Decimal((-1) ** (k + 1)) / math.factorial(2 * k + 3)),
        abs,
        0,
        0.64,
        (4, 6),
    ),
    Fit(
        "cos",
        "(cos x - 1 + x^2 / 2) / x^4, where t = x^2",
        series(lambda k: Decimal((-1) ** k) / math.factorial(2 * k + 4)),
        lambda t: t * t,
        0,
        0.64,
        (3, 6),
    ),
)


def solve(rows: list[list[Decimal]]) -> list[Decimal]:
    """By Gauss and Jordan. Each row ends with its right side."""
    for k in range(len(rows)):
        rows[k:] = sorted(rows[k:], key=lambda row: -abs(row[k]))
        pivot = [value / rows[k][k] for value in rows[k]]
        rows = [[a - row[k] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return [row[-1] for row in rows]


def alternating_peaks(errors: Sequence[Decimal], count: int) -> list[int]:
    """The worst point of each stretch of one sign, less the mildest where there are too many."""
    peaks: list[int] = []
    for k, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(k)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = k
    while len(peaks) > count:
        sizes = [abs(errors[peak]) for peak in peaks]
        least = sizes.index(min(sizes))
        if len(peaks) == count + 1 or least in (0, len(peaks) - 1):
            peaks.pop(0 if sizes[0] < sizes[-1] else -1)
        else:
            first = least - (sizes[least - 1] < sizes[least + 1])
            del peaks[first : first + 2]
    return peaks


class Point(NamedTuple):
    t: Decimal
    value: Decimal
    weight: Decimal


def errors_of(coefficients: Sequence[Decimal], points: Sequence[Point]) -> list[Decimal]:
    return [(evaluate(coefficients, t) - value) * weight for t, value, weight in points]


def exchange(points: Sequence[Point], length: int) -> list[Decimal]:
    peaks = [(3 * k + 1) * len(points) // (3 * length + 3) for k in range(length + 1)]
    for _ in range(25):
        chosen = [points[peak] for peak in peaks]
        rows = [
            [t**power for power in range(length)] + [(-1) ** k / weight, value]
            for k, (t, value, weight) in enumerate(chosen)
        ]
        coefficients = solve(rows)[:-1]
        found = alternating_peaks(errors_of(coefficients, points), length + 1)
        peaks = found if len(found) == length + 1 else peaks
    return coefficients


def sample(fit: Fit) -> list[Point]:
    """Closer together at the ends, where the error swings fastest."""
    steps = (Fraction(2 * k + 1, 2 * GRID_POINTS) for k in range(GRID_POINTS))
    places = (Fraction(fit.low) + Fraction(fit.high - fit.low) * u * u * (3 - 2 * u) for u in steps)
    grid = (Decimal(place.numerator) / place.denominator for place in places)
    return [Point(t, fit.curve(t), fit.weight(t)) for t in grid]


def find_polynomial(fit: Fit, length: int, bits: int) -> tuple[list[float], Decimal]:
    whole = points = sample(fit)
    coefficients: list[float] = []
    for left in range(length, 0, -1):
        coefficients.append(rounded(exchange(points, left)[0], bits))
        kept = Decimal(coefficients[-1])
        points = [Point(t, (value - kept) / t, weight * abs(t)) for t, value, weight in points]
    return coefficients, max(map(abs, errors_of([Decimal(c) for c in coefficients], whole)))


def print_polynomial(fit: Fit, width: str, length: int) -> None:
    coefficients, error = find_polynomial(fit, length, PRECISIONS[width])
    fma = "JF_LIBM(fmaf)" if width == "f32" else "JF_LIBM(fma)"
    print(f"\n/* {fit.meaning}; weighted error 2^{math.log2(error):.1f} */")
    print(f"JF_INLINE {width} jf_{fit.name}_series_{width}({width} t) {{")
    print(f"    {width} sum = {literal(coefficients.pop(), width)};")
    for coefficient in reversed(coefficients):
        print(f"    sum = {fma}(sum, t, {literal(coefficient, width)});")
    print("    return sum;\n}")


def print_constants(width: str) -> None:
    """A constant's LOW part is what its HIGH part lacks, and so on."""
    constants: dict[str, Fraction | Decimal] = {
        "LN2": LN2,
        "LOG2_E": 1 / LN2,
        "LOG10_2": LN2 / LN10,
        "LOG10_E": 1 / LN10,
        "TWO_THIRDS": Fraction(2, 3),
        "HALF_PI": PI / 2,
        "TWO_OVER_PI": 2 / PI,
        "SQRT_HALF": Decimal("0.5").sqrt(),
    }
    counts = {"HALF_PI": 3, "TWO_OVER_PI": 1, "SQRT_HALF": 1}
    print()
    for name, value in constants.items():
        rest = Fraction(value)
        for part in ("HIGH", "LOW", "LOWEST")[: counts.get(name, 2)]:
            taken = rounded(rest, PRECISIONS[width])
            print(f"#define JF_{name}_{part}_{width} ({literal(taken, width)})")
            rest -= Fraction(taken)


def print_pieces() -> None:
    digits = int(2 / PI * 2 ** (PIECE_BITS * PIECES))
    pieces = [digits >> PIECE_BITS * k & (1 << PIECE_BITS) - 1 for k in reversed(range(PIECES))]
    print(f"\n/* The bits of 2 / pi after the point, {PIECE_BITS} at a time. */")
    print("#define JF_TWO_OVER_PI_PIECES \\")
    rows = (
        ", ".join(f"0x{piece:012x}p0" for piece in pieces[k : k + 5]) for k in range(0, PIECES, 5)
    )
    print("    " + ", \\\n    ".join(rows))


def main() -> None:
    print("/* Written by tools/math/coefficients.py. Change that, and not this. */")
    print("/* clang-format off */")
    for column, width in enumerate(PRECISIONS):
        print_constants(width)
        for fit in FITS:
            print_polynomial(fit, width, fit.lengths[column])
    print_pieces()


if __name__ == "__main__":
    main()
