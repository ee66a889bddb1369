"""Times scikit-learn for paths.c, which describes the file.

The arguments are that file, and "path" or "folds". It prints the least seconds, and each alpha's
objective or MSE.
"""

import sys
import time
import warnings
from importlib import import_module
from typing import Any

numpy = import_module("numpy")
sparse = import_module("scipy.sparse")
sklearn = import_module("sklearn.linear_model")


def fit_path(x: Any, y: Any, alphas: Any) -> Any:
    """lasso_path has no intercept, so the data is centred first, as Lasso would do it."""
    means = numpy.asarray(x.mean(axis=0)).ravel()
    if not sparse.issparse(x):
        return sklearn.lasso_path(x - means, y - y.mean(), alphas=alphas)[1]
    ones = numpy.ones_like(means)
    return sklearn.lasso_path(x, y - y.mean(), alphas=alphas, X_offset=means, X_scale=ones)[1]


def main() -> None:
    warnings.simplefilter("ignore")
    cells = numpy.fromfile(sys.argv[1])
    rows, cols, layout, entries = map(int, cells[:4])
    sizes = numpy.cumsum([100, rows, rows, entries, entries])
    alphas, folds, y, values, columns, starts = numpy.split(cells[4:], sizes)
    if layout == 2:
        x = sparse.csr_matrix((values, columns, starts), (rows, cols)).tocsc()
    else:
        x = values.reshape((rows, cols), order="CF"[layout])
    splits = [(numpy.flatnonzero(folds != k), numpy.flatnonzero(folds == k)) for k in range(10)]

    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        if sys.argv[2] == "path":
            fit = fit_path(x, y, alphas)
        else:
            fit = sklearn.LassoCV(alphas=alphas, cv=splits).fit(x, y)
        times.append(time.perf_counter() - start)
    if sys.argv[2] == "path":
        found = (y[:, None] - x @ fit).var(axis=0) / 2 + alphas * abs(fit).sum(axis=0)
    else:
        found = fit.mse_path_.mean(axis=1)
    print(min(times), *found)


main()
