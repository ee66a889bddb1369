"""Times a fit and its standard errors from Python: python tests/python/benchmark.py"""

import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas
import polars
import statsmodels.api as sm
import statsmodels.formula.api as smf

import linreg
from linreg._c import ffi, lib


def race(
    job: str, ours: Callable[[], Any], peer: Callable[[], Any], name: str, number: int
) -> None:
    """The best of seven turns each."""
    np.testing.assert_allclose(np.asarray(ours()), peer(), rtol=1e-8)
    turns = [[timeit.timeit(f, number=number) for f in (ours, peer)] for _ in range(7)]
    own, other = 1e3 * np.min(turns, axis=0) / number
    print(f"{job:34} {own:8.3f} ms   {name:8} {other:8.3f} ms   speed {other / own:.2f}")


def bare_call(x: Any, y: Any, skip: bool) -> Any:
    """linreg_fit() on a column-major array, with nothing around it."""
    model, errors = ffi.new("linreg_model **"), np.empty(1 + x.shape[1])
    options = ffi.new("linreg_options **")
    lib.linreg_options_new(options)
    lib.linreg_options_set_skip_missing(options[0], skip)
    columns = lib.linreg_col_major(ffi.from_buffer("double[]", x.T), *x.shape)
    lib.linreg_fit(
        columns, lib.linreg_vector(ffi.from_buffer("double[]", y), len(y)), options[0], model
    )
    out = ffi.from_buffer("double[]", errors)
    lib.linreg_model_term_stats(model[0], 0, lib.LINREG_TERM_STD_ERROR, out, len(errors))
    lib.linreg_model_free(model[0])
    lib.linreg_options_free(options[0])
    return errors


def problem(rows: int, columns: int) -> tuple[Any, Any, dict[str, Any]]:
    random = np.random.default_rng(1)
    x = random.normal(size=(columns, rows)).T
    y = x.sum(axis=1) + random.normal(size=rows)
    return x, y, {f"x{j}": x[:, j] for j in range(columns)} | {"y": y}


def small(label: str, table: Any, frame: Any) -> None:
    formula = "y ~ x0 + x1 + x2"
    race(
        f"100 x 3, a formula on {label}",
        lambda: linreg.fit(formula, table).std_error,
        lambda: smf.ols(formula, frame).fit().bse,
        "smf.ols",
        30,
    )


def large(x: Any, y: Any, table: Any, skip: bool) -> None:
    race(
        "2,000,000 x 10, polars" + ", skipping" * skip,
        lambda: linreg.fit("y ~ .", table, skip_missing=skip).std_error,
        lambda: bare_call(x, y, skip),
        "C",
        3,
    )


def main() -> None:
    x, y, columns = problem(100, 3)
    design = sm.add_constant(x)
    race(
        "100 x 3, arrays",
        lambda: linreg.fit(x, y).std_error,
        lambda: sm.OLS(y, design).fit().bse,
        "OLS",
        300,
    )
    frame = pandas.DataFrame(columns)
    for label, table in {
        "pandas": frame,
        "polars": polars.DataFrame(columns),
        "a dict": columns,
    }.items():
        small(label, table, frame)
    x, y, columns = problem(2_000_000, 10)
    for skip in (True, False):
        large(x, y, polars.DataFrame(columns), skip)


if __name__ == "__main__":
    main()
