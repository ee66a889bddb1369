"""How a fit behaves in a Python process: failures, warnings, threads and Ctrl-C."""

import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from wages import WAGES, X, Y

import linreg
from linreg._c import lib

ENDLESS: linreg.Options = {
    "solver": "gradient_descent",
    "learning_rate": 1e-9,
    "max_iterations": 2_000_000_000,
}


def test_a_failure_has_the_librarys_message_and_place(tmp_path: Path) -> None:
    x = X.copy()
    x[41, 1] = np.inf
    with pytest.raises(linreg.Error, match="infinite") as failure:
        linreg.fit(x, Y)
    assert (failure.value.status, failure.value.row, failure.value.column) == ("not_finite", 41, 1)
    with pytest.raises(OSError, match="absent"):
        linreg.load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariance": "hc9"}, "none of classical"),
        ({"clusters": "firm"}, "no option 'clusters'"),
        ({"cluster": WAGES.firm}, "names of columns"),
        ({"ridge": 1, "lasso": 1}, "one penalty"),
        ({"lower": {"age": 0}}, "no feature 'age'"),
        ({"comment": "a\0b"}, "NUL"),
    ],
)
def test_mistakes_in_the_options(options: Any, message: str) -> None:
    with pytest.raises((TypeError, ValueError), match=message):
        linreg.fit("wage ~ educ", WAGES, **options)


def test_every_setter_has_a_keyword() -> None:
    prefix = "linreg_options_set_"
    setters = {name.removeprefix(prefix) for name in dir(lib) if name.startswith(prefix)}
    assert setters - linreg.Options.__optional_keys__ == {"bounds", "folds"}


def test_warnings_point_to_the_caller() -> None:
    with pytest.warns(linreg.FitWarning, match="dependent") as caught:
        linreg.fit(np.column_stack([X, X[:, 0]]), Y)
    assert caught[0].filename == __file__


def test_progress(capsys: pytest.CaptureFixture[str]) -> None:
    reports: list[linreg.Progress] = []
    linreg.fit(X, Y, solver="gradient_descent", progress=reports.append)
    losses = [report.loss for report in reports if report.stage == "iterate"]
    assert losses[-1] < losses[0]
    with pytest.raises(ZeroDivisionError):
        linreg.fit(X, Y, **ENDLESS | {"progress": lambda report: 1 / 0})
    linreg.fit(X, Y, solver="gradient_descent", progress=True)
    assert "iterate" in capsys.readouterr().err


def test_other_threads_run_and_ctrl_c_cancels_a_fit() -> None:
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    handler, start = signal.signal(signal.SIGINT, signal.default_int_handler), time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            linreg.fit(X, Y, **ENDLESS)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - start < 5


def test_only_numpy_is_needed() -> None:
    script = "import linreg, sys; assert not {'sklearn', 'pandas', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
