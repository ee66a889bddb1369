"""Writes mpmath's figures for tests/unit/test_distributions.c.

    python3 tests/reference/tails.py > tests/reference/tails.txt

A line is "t df 1 t p", "f df_below df_above f p" or "q df 1 level t". The tails are integrals of
the density, by quadrature at 40 digits, which shares nothing with the library's continued fraction.
"""

import math
from typing import Any, Callable

import mpmath as mp

Real = Any  # mpmath has no types of its own
mp.mp.dps = 40

T_FREEDOMS = [1, 2, 3, 7, 30, 41, 182, 1000, 12345, 10**6, 10**9]
F_FREEDOMS = [1, 2, 5, 60, 3001, 10**6, 10**9]
LEVELS = [1e-200, 1e-6, 0.3, 0.5, 0.95, 0.999999, 1 - 2.0**-53]


def log_density(s: Real, below: int, above: int) -> Real:
    """Of log F, at s."""
    a, b = mp.mpf(below) / 2, mp.mpf(above) / 2
    return b * (s + mp.log(b / a)) - (a + b) * mp.log1p(b / a * mp.exp(s))


def beyond(f: Real, below: int, above: int) -> Real:
    """The probability on the side of f that is away from 1."""
    a, b, s = mp.mpf(below) / 2, mp.mpf(above) / 2, mp.log(f)
    slope = abs(a * b * (f - 1) / (a + b * f))
    width = (1 if f >= 1 else -1) / (slope + mp.sqrt(a * b / (a + b)))
    start = log_density(s, below, above)
    area = mp.quad(
        lambda u: mp.exp(log_density(s + u * width, below, above) - start),
        [0, 2, 8, 32, 128, 512],
        method="gauss-legendre",
    )
    return area * abs(width) * mp.exp(start) / mp.beta(a, b)


def tail(f: Real, below: int, above: int) -> Real:
    side = beyond(f, below, above)
    return side if f >= 1 else 1 - side


def bisect(is_low: Callable[[float], bool], low: float, high: float) -> float:
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if is_low(middle) else (low, middle)
    return low


def log_f_near(exponent: float, below: int, above: int, most: float) -> float:
    """Where the density has fallen by 10^exponent, which is about where the tail has."""
    peak = log_density(0, below, above)
    drop = exponent * math.log(10)
    return bisect(lambda s: bool(peak - log_density(s, below, above) < drop), 0, most)


def critical(level: float, df: int) -> Real:
    inner = level <= 0.5
    wanted = mp.mpf(level) if inner else 1 - mp.mpf(level)

    def miss(s: Real) -> Real:
        side = beyond(mp.exp(s), df, 1)
        return mp.log((side if (s < 0) == inner else 1 - side) / wanted)

    guess = 2 * math.log(level) if inner else log_f_near(-math.log10(1 - level), df, 1, 99)
    return mp.exp(mp.findroot(miss, (guess, guess + 0.01), tol=1e-40, verify=False) / 2)


def main() -> None:
    print("# mpmath", mp.__version__)
    for df in T_FREEDOMS:
        far = [math.exp(log_f_near(e, df, 1, 1400) / 2) for e in (5, 20, 100, 200, 298, 300)]
        for t in [1e-5, 0.5, 0.99, 1.0, 2.0] + [float(f"{t:.6g}") for t in far]:
            print("t", df, 1, t, mp.nstr(tail(mp.mpf(t) ** 2, df, 1), 17))
        for level in LEVELS:
            print("q", df, 1, level, mp.nstr(critical(level, df), 17))
    for below in F_FREEDOMS:
        for above in F_FREEDOMS[1:]:
            logs = [log_f_near(e, below, above, 709) for e in (0.001, 0.3, 12, 150, 300)]
            for s in [-logs[1]] + logs:
                f = float(f"{math.exp(s):.10g}")
                print("f", below, above, f, mp.nstr(tail(mp.mpf(f), below, above), 17))


if __name__ == "__main__":
    main()
