"""Times one of the peers of robust.c, at its default settings.

    python robust_peers.py nnls|huber FILE

FILE holds doubles: the rows, the columns, y, and x by rows. It is overwritten with the least
seconds of up to three fits, the intercept and the coefficients.
"""

import sys
import time
from importlib import import_module
from importlib.util import find_spec

if not find_spec("sklearn"):
    sys.exit(1)

numpy = import_module("numpy")
optimize = import_module("scipy.optimize")
sklearn = import_module("sklearn.linear_model")


def main(peer: str, path: str) -> None:
    values = numpy.fromfile(path)
    rows, cols = int(values[0]), int(values[1])
    y = values[2 : 2 + rows]
    x = values[2 + rows :].reshape((rows, cols))
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        if peer == "nnls":
            intercept, w = 0.0, optimize.nnls(x, y)[0]
        else:
            model = sklearn.HuberRegressor().fit(x, y)
            intercept, w = model.intercept_, model.coef_
        seconds.append(time.perf_counter() - start)
        if seconds[-1] > 3:
            break
    numpy.append([min(seconds), intercept], w).tofile(path)


main(*sys.argv[1:])
