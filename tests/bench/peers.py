"""Fits the benchmark's data with scikit-learn and oneDAL, at their default settings.

python.c starts this, and keeps the clock. The first line out names the peers that are installed.
Then each line in is a request:

    load ROWS COLS CELLS LAYOUT RIDGE LASSO   y and x follow as raw arrays; the reply is one double
    scikit-learn | gram | LARS | oneDAL       the reply is the intercept and the coefficients
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

if not find_spec("sklearn"):
    sys.exit()

numpy = import_module("numpy")
sparse = import_module("scipy.sparse")
sklearn = import_module("sklearn.linear_model")
onedal = import_module("sklearnex.linear_model") if find_spec("sklearnex") else None


class Problem(NamedTuple):
    x: Any
    y: Any
    ridge: float
    lasso: float


def receive(count: int, kind: str) -> Any:
    size = count * numpy.dtype(kind).itemsize
    return numpy.frombuffer(sys.stdin.buffer.read(size), kind).copy()


def reply(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def load(words: list[str]) -> Problem:
    rows, cols, cells = map(int, words[:3])
    layout = words[3]
    ridge, lasso = map(float.fromhex, words[4:])
    y, values = receive(rows, "float64"), receive(cells, "float64")
    if layout != "S":
        return Problem(values.reshape((rows, cols), order=layout), y, ridge, lasso)
    x = sparse.csr_matrix((values, receive(cells, "int32"), receive(rows + 1, "int32")), (rows, cols))
    # The lasso wants columns, and is given them before the clock starts.
    return Problem(x.tocsc() if lasso else x, y, ridge, lasso)


def fit(peer: str, problem: Problem) -> Any:
    if peer == "oneDAL" and onedal:
        model = onedal.LinearRegression().fit(problem.x, problem.y)
        if not hasattr(model, "_onedal_estimator"):
            sys.exit("oneDAL fell back on scikit-learn")
        return model
    if peer == "LARS":  # its usual 500 steps would stop short of a small alpha
        return sklearn.LassoLars(problem.lasso, max_iter=10**6).fit(problem.x, problem.y)
    if problem.lasso:
        return sklearn.Lasso(problem.lasso, precompute=peer == "gram").fit(problem.x, problem.y)
    model = sklearn.Ridge(problem.ridge) if problem.ridge else sklearn.LinearRegression()
    return model.fit(problem.x, problem.y)


def main() -> None:
    reply(b"scikit-learn oneDAL\n" if onedal else b"scikit-learn\n")
    for line in sys.stdin.buffer:
        request, *words = line.decode().split()
        if request == "load":
            problem = load(words)
            reply(bytes(8))
        else:
            model = fit(request, problem)
            reply(numpy.append(model.intercept_, model.coef_).tobytes())


main()
