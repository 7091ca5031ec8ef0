"""Derive every constant and polynomial of the math library, and write coefficients.cl.

Run it from the repository's root: python -m tools.math_coefficients
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mpmath import mp, mpf

from tools.remez import Function, minimax

OUTPUT = Path(__file__).parents[1] / "clpy_runtime/compiler/language/library/math/coefficients.cl"
WORKING_BITS = 256
LONGEST_CHAIN = 9  # terms


class Format(NamedTuple):
    ending: str
    type: str
    suffix: str
    bits: int

    def round(self, value: mpf) -> mpf:
        with mp.workprec(self.bits):
            return +value

    def truncate(self, value: mpf) -> mpf:
        return mp.fadd(value, 0, prec=self.bits, rounding="d")

    def literal(self, value: mpf) -> str:
        digits, exponent = float(self.round(value)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FLOAT = Format("f32", "float", "f", 24)
DOUBLE = Format("f64", "double", "", 53)


class Fit(NamedTuple):
    """A polynomial P. `weight` turns an error in P into the relative error of what it serves."""

    name: str
    meaning: str
    function: Function
    weight: Function
    interval: tuple[mpf, mpf]
    terms: dict[Format, int]


def terms(for_float: int, for_double: int) -> dict[Format, int]:
    return {FLOAT: for_float, DOUBLE: for_double}


def odd_series(
    name: str,
    meaning: str,
    function: Function,
    known: list[mpf],
    end: mpf,
    sizes: dict[Format, int],
) -> Fit:
    """Fit the part of an odd function that follows its `known` terms, as a polynomial in x²."""

    def rest(z: mpf) -> mpf:
        head = sum(coefficient * z**power for power, coefficient in enumerate(known))
        return (function(mp.sqrt(z)) / mp.sqrt(z) - head) / z ** len(known)

    def weight(z: mpf) -> mpf:
        return z ** len(known) * mp.sqrt(z) / function(mp.sqrt(z))

    return Fit(name, meaning, rest, weight, (mpf(0), mpf(end) ** 2), sizes)


def exponential_fits() -> Iterator[Fit]:
    reach = mpf("0.5001")  # the nearest integer is found from a rounded product
    yield Fit(
        "exp",
        "exp(x) = 1 + x + x^2 P(x)",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        (-reach * mp.ln2, reach * mp.ln2),
        terms(5, 10),
    )
    yield Fit(
        "exp2",
        "2^x = 1 + x P(x)",
        lambda x: (2**x - 1) / x,
        lambda x: x / 2**x,
        (-reach, reach),
        terms(6, 11),
    )
    yield odd_series("sinh", "sinh(x) = x + x^3 P(x^2)", mp.sinh, [1], 1, terms(3, 7))


def logarithm_fits() -> Iterator[Fit]:
    low, high = mp.sqrt(0.5) - 1, mp.sqrt(2) - 1
    reach = high / (2 + high)
    slope = 2 / mp.ln2

    def log_ratio(x: mpf) -> mpf:
        return 2 * mp.atanh(x)

    def log2_ratio(x: mpf) -> mpf:
        return slope * mp.atanh(x)

    yield Fit(
        "log",
        "log(1 + x) = x + x^2 P(x)",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        (low, high),
        {FLOAT: 8},
    )
    meaning = "log((1 + x) / (1 - x)) = 2x + x^3 P(x^2)"
    yield odd_series("log", meaning, log_ratio, [2], reach, {DOUBLE: 7})
    meaning = "log2((1 + x) / (1 - x)) = 2x / ln 2 + x^3 P(x^2)"
    yield odd_series("log2", meaning, log2_ratio, [slope], reach, {FLOAT: 3})
    meaning = "log2((1 + x) / (1 - x)) = (2x + 2x^3 / 3) / ln 2 + x^5 P(x^2)"
    yield odd_series("log2", meaning, log2_ratio, [slope, slope / 3], reach, {DOUBLE: 7})
    yield Fit(
        "cbrt",
        "cbrt(1 + x) = P(x), to half the precision",
        lambda x: mp.cbrt(1 + x),
        lambda x: 1 / mp.cbrt(1 + x),
        (low, high),
        terms(4, 10),
    )


def trigonometric_fits() -> Iterator[Fit]:
    slack = mpf("0.012")  # how far `fold_angle` can overshoot, near its limit
    yield odd_series("sin", "sin(x) = x + x^3 P(x^2)", mp.sin, [1], mp.pi / 2 + slack, terms(4, 8))
    yield odd_series("tan", "tan(x) = x + x^3 P(x^2)", mp.tan, [1], mp.pi / 4, terms(6, 14))
    yield odd_series("asin", "asin(x) = x + x^3 P(x^2)", mp.asin, [1], 0.5, terms(5, 12))
    flat = mpf(16) / 29  # 1 / DIAGONAL_SLOPE
    yield odd_series("atan", "atan(x) = x + x^3 P(x^2)", mp.atan, [1], flat, terms(6, 13))


def special_fits() -> Iterator[Fit]:
    for format, end, size in ((FLOAT, 4, 8), (DOUBLE, 6, 21)):
        # Where erf is all but 1, a floor under the weight keeps the polynomial from straying.
        floor = mpf(2) ** (6 - format.bits)
        yield Fit(
            "erf",
            "erfc(x) = exp(x P(x))",
            lambda x: mp.log(mp.erfc(x)) / x,
            lambda x, floor=floor: x * (mp.erfc(x) + floor) / mp.erf(x),  # type: ignore[misc]
            (mpf(0), mpf(end)),
            {format: size},
        )

    def scaled_erfc(t: mpf) -> mpf:
        x = 3 * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x) * (x + 3)

    for format, end, size in ((FLOAT, 11, 9), (DOUBLE, 28, 22)):
        yield Fit(
            "erfc",
            "erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)",
            scaled_erfc,
            lambda t: 1 / scaled_erfc(t),
            (mpf(-1), mpf(end - 3) / (end + 3)),
            {format: size},
        )
    yield Fit(
        "gamma",
        "1 / gamma(1 + x) = 1 + x P(x)",
        lambda x: (mp.rgamma(1 + x) - 1) / x,
        lambda x: mpf(1),
        (mpf(-0.5), mpf(0.5)),
        terms(8, 15),
    )
    yield Fit(
        "stirling",
        "gamma(x) = x^(x - 1/2) exp(-x) P(1 / x)",
        lambda t: mp.exp(mp.loggamma(1 / t) + (1 / t - 0.5) * mp.log(t) + 1 / t),
        lambda t: 1 / mp.sqrt(2 * mp.pi),
        (mpf(0), 1 / mpf(12)),
        terms(4, 8),
    )


def evaluation(coefficients: list[mpf], format: Format) -> Iterator[str]:
    """Horner's rule. Each step waits for the last, so a long polynomial runs as two chains."""

    def chain(name: str, literals: list[str], x: str) -> Iterator[str]:
        *others, next_highest, highest = literals
        yield f"{format.type} {name} = fma({highest}, {x}, {next_highest});"
        yield from (f"{name} = fma({name}, {x}, {each});" for each in reversed(others))

    constant, *literals = map(format.literal, coefficients)
    if len(coefficients) <= LONGEST_CHAIN:
        yield from chain("p", literals, "x")
        yield f"return fma(p, x, {constant});"
    else:
        yield f"{format.type} square = x * x;"
        yield from chain("odd", literals[::2], "square")
        yield from chain("even", literals[1::2], "square")
        yield f"return fma(fma(even, x, odd), x, {constant});"


def polynomial(fit: Fit, format: Format) -> Iterator[str]:
    coefficients, error = minimax(fit.function, fit.weight, *fit.interval, fit.terms[format])
    yield ""
    yield f"// {fit.meaning}. Error 2^{float(mp.log(error, 2)):.1f}."
    yield f"{format.type} {fit.name}_polynomial_{format.ending}({format.type} x) {{"
    yield from (f"    {line}" for line in evaluation(coefficients, format))
    yield "}"


def constants(format: Format) -> Iterator[str]:
    values = {
        "SQRT_HALF": mp.sqrt(0.5),
        "INVERSE_PI": 1 / mp.pi,
        "LOG10_E": 1 / mp.ln10,
        "CBRT2_ODD": (mp.cbrt(2) - 1 / mp.cbrt(2)) / 2,
        "CBRT2_EVEN": (mp.cbrt(2) + 1 / mp.cbrt(2)) / 2 - 1,
    }
    with_tails = {
        "PI": +mp.pi,
        "LN2": +mp.ln2,
        "LOG2_E": 1 / mp.ln2,
        "LOG2_10": mp.ln10 / mp.ln2,
        "LOG2_CUBIC": 2 / (3 * mp.ln2),
    }
    for name, value in with_tails.items():
        values |= {name: value, f"{name}_TAIL": value - format.round(value)}
    # All parts are positive: subtracting 0 of each keeps -0, and infinite multiples don't cancel.
    for name, rest, parts in (("PI", +mp.pi, 3), ("LOG10_2", mp.ln2 / mp.ln10, 2)):
        for part in range(1, parts + 1):
            values[f"{name}_PART{part}"] = format.truncate(rest)
            rest -= format.truncate(rest)
    yield ""
    for name, value in values.items():
        yield f"#define {name}_{format.ending} {format.literal(value)}"


def inverse_pi_digits(bits: int, count: int) -> list[int]:
    """The digits of 1/π in base 2^bits."""
    with mp.workprec(bits * count + WORKING_BITS):
        whole = int(mp.ldexp(1 / mp.pi, bits * count))
    return [(whole >> (bits * place)) % 2**bits for place in reversed(range(count))]


def table(declaration: str, items: list[str]) -> Iterator[str]:
    yield f"constant {declaration}[{len(items)}] = {{"
    for start in range(0, len(items), 4):
        yield f"    {', '.join(items[start : start + 4])},"
    yield "};"


def inverse_pi_tables() -> Iterator[str]:
    bits = DOUBLE.bits - FLOAT.bits
    digits = enumerate(inverse_pi_digits(bits, 7), start=1)
    yield ""
    yield f"// Pieces whose sum is 1/pi. With {bits} bits, each times a float is exact."
    pieces = [DOUBLE.literal(mp.ldexp(digit, -bits * place)) for place, digit in digits]
    yield from table("double inverse_pi_pieces", pieces)
    yield ""
    yield "// The bits of 1/pi. The binary point follows the first word."
    words = [f"{word:#018x}UL" for word in (0, *inverse_pi_digits(64, 19))]
    yield from table("ulong inverse_pi_words", words)


def lines() -> Iterator[str]:
    yield "// Written by tools/math_coefficients.py: change that, not this."
    yield "// NAME_TAIL is what NAME lost in rounding. NAME_PART1, NAME_PART2... add up to NAME."
    for format in (FLOAT, DOUBLE):
        yield from constants(format)
    yield from inverse_pi_tables()
    for fits in (exponential_fits, logarithm_fits, trigonometric_fits, special_fits):
        for fit in fits():
            for format in fit.terms:
                yield from polynomial(fit, format)


def generate() -> str:
    with mp.workprec(WORKING_BITS):
        return "\n".join(lines()) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(generate(), "utf-8")
