"""The ways to fit. Each takes (formula, table) or (x, y), and the keywords of Options."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from ._c import ffi, lib
from ._calls import Error, Floats, array, call, decode, get, new, written
from ._model import TERM_COLUMNS, Model, Table, outputs
from ._options import Options, Problem, duration
from ._views import View, column, views

Alphas = int | np.integer | Sequence[float] | Floats  # how many to suggest, or which
Indices = NDArray[np.uintp]


def fit(x: Any, y: Any, weights: Any = None, **options: Unpack[Options]) -> Model:
    """Fits a model: fit("y ~ a + b", table), fit(table, "y") or fit(x, y).

    A table is a dict of columns or has __arrow_c_stream__. x may also be an array, dense or
    sparse. y and the weights are arrays, or the names of the table's columns.
    """
    problem = Problem(x, y, weights, options)
    return Model(new("fit_weighted", *problem.data, problem.options))._warn()


def from_coefficients(coef: Any, intercept: Any = None, /, **options: Unpack[Options]) -> Model:
    """A model that was trained elsewhere. `coef` has a row for each feature."""
    intercepts = View(None if intercept is None else np.atleast_1d(intercept))
    problem = Problem(None, None, None, options)
    return Model(new("model_from_coefficients", View(coef), intercepts, problem.options))


class Batch:
    """Many fits that share their terms. A figure that a fit's rows don't determine is NaN."""

    def __init__(self, problem: Problem, name: str, *arguments: Any, alphas: Any = None) -> None:
        self._handle = handle = new(name, *problem.data, *arguments)
        self._targets: int = lib.linreg_batch_targets(handle)
        self.alphas: Floats | None = alphas
        count = lib.linreg_batch_terms(handle)
        self.terms = [decode(lib.linreg_batch_term_name(handle, k)) for k in range(count)]

    def __len__(self) -> int:
        return int(lib.linreg_batch_count(self._handle))

    @property
    def groups(self) -> list[str] | None:
        """Each fit's id as text, if the fits are of groups."""
        name, fits = lib.linreg_batch_group_name, range(len(self))
        return [decode(name(self._handle, k)) for k in fits] if name(self._handle, 0) else None

    def stat(self, stat: str, target: int = 0) -> Floats:
        return array("batch_stats", (len(self),), self._handle, target, stat)

    def term_stats(self, stat: str, target: int = 0) -> dict[str, Floats]:
        """For each term, its figure in every fit."""
        shape = len(self), len(self.terms)
        figures = array("batch_term_stats", shape, self._handle, target, stat)
        return dict(zip(self.terms, figures.T, strict=True))

    @property
    def coef(self) -> dict[str, Floats]:
        """The estimates of the only target."""
        if self._targets > 1:
            raise ValueError('the fits have several targets: use term_stats("estimate", target)')
        return self.term_stats("estimate")

    def table(self, target: int = 0) -> Table:
        """A row for each term of each fit."""
        fits = self.groups or (np.arange(len(self)) if self.alphas is None else self.alphas)
        table: Table = {"fit": np.repeat(fits, len(self.terms)), "term": self.terms * len(self)}
        shape = (len(table["term"]),)
        table["estimate"] = array("batch_term_stats", shape, self._handle, target, "estimate")
        with suppress(Error):
            for stat in TERM_COLUMNS[1:]:
                table[stat] = array("batch_term_stats", shape, self._handle, target, stat)
        return table

    def predict(self, x: Any, by: Any = None) -> Floats:
        """Each row from the fit of its id or number in `by`; in rolling fits, from its own."""
        view = View(x)
        return array(
            "batch_predict", outputs(view, self._targets), self._handle, view, column(x, by)
        )

    def residuals(self, x: Any, y: Any = None, by: Any = None) -> Floats:
        data = views(x, y, by)
        return array("batch_residuals", outputs(data[0], self._targets), self._handle, *data)

    def forecast(self, x: Any) -> Floats:
        """Each row of rolling fits from the window before its own."""
        view = View(x)
        return array("batch_forecast", outputs(view, self._targets), self._handle, view)

    def model(self, fit: int) -> Model:
        """One fit of a path."""
        return Model(new("batch_model", self._handle, range(len(self))[fit]))._warn()

    def nonzero(self, target: int = 0) -> Indices:
        """The coefficients that are not 0 in each fit of a path."""
        counts = np.empty(len(self), np.uintp)
        call("batch_nonzero", self._handle, target, counts, len(self))
        return counts


def fit_groups(
    x: Any, y: Any, weights: Any = None, *, by: Any, **options: Unpack[Options]
) -> Batch:
    """One fit for each id in `by`, which is a column or its name."""
    problem = Problem(x, y, weights, options)
    return Batch(problem, "fit_groups", column(problem.table, by), 0, problem.options)


def fit_rolling(
    x: Any, y: Any, weights: Any = None, *, span: Any, **options: Unpack[Options]
) -> Batch:
    """One fit for each row, on its unit's last `span` of rows or of time. Dates count seconds."""
    problem = Problem(x, y, weights, options)
    return Batch(problem, "fit_rolling", duration(span), problem.options)


def fit_windows(
    x: Any, y: Any, weights: Any = None, *, starts: Any, ends: Any, **options: Unpack[Options]
) -> Batch:
    """One fit for the rows from each start up to but not including its end."""
    problem, bounds = Problem(x, y, weights, options), np.array([starts, ends], np.uintp)
    return Batch(problem, "fit_windows", *bounds, bounds[0].size, problem.options)


def _alphas(problem: Problem, penalty: str | float, alphas: Alphas) -> Floats:
    if problem.is_penalised:
        raise TypeError("a path takes `penalty` and `alphas`, not ridge, lasso or elastic_net")
    if penalty == "ridge":
        problem.set("ridge", 1)
    else:
        problem.set("elastic_net", 1, 1 if penalty == "lasso" else float(penalty))
    if isinstance(alphas, int | np.integer):
        return array("suggest_alphas", (int(alphas),), *problem.data, problem.options)
    return np.array(alphas, float).ravel()


def fit_path(
    x: Any,
    y: Any,
    weights: Any = None,
    *,
    penalty: str | float = "lasso",
    alphas: Alphas = 100,
    **options: Unpack[Options],
) -> Batch:
    """One fit for each alpha. The penalty is "lasso", "ridge", or the elastic net's L1 ratio."""
    problem = Problem(x, y, weights, options)
    path = _alphas(problem, penalty, alphas)
    return Batch(problem, "fit_path", problem.options, path, len(path), alphas=path)


class Validation(NamedTuple):
    """A score and its standard error for each alpha, or for the one fit that has no alphas."""

    alphas: Floats
    scores: Floats
    errors: Floats
    fold_scores: Floats  # folds x alphas
    best: int
    simplest: int  # the largest alpha within one standard error of the best


def cross_validate(
    x: Any,
    y: Any,
    weights: Any = None,
    *,
    folds: int | str = 10,
    metric: str = "rmse",
    penalty: str | float | None = None,
    alphas: Alphas = 100,
    **options: Unpack[Options],
) -> Validation:
    """Validates the options, or with a penalty each of its alphas. `folds` may name a column."""
    problem = Problem(x, y, weights, options)
    if isinstance(folds, str):
        problem.set("folds", folds)
        folds = 0
    path = np.empty(0) if penalty is None else _alphas(problem, penalty, alphas)
    listed = path if len(path) else ffi.NULL
    made = new("validate", metric, folds, *problem.data, problem.options, listed, len(path))
    count, dealt = max(len(path), 1), lib.linreg_validation_folds(made)
    return Validation(
        path,
        np.array(ffi.unpack(lib.linreg_validation_scores(made), count)),
        np.array(ffi.unpack(lib.linreg_validation_errors(made), count)),
        np.reshape(ffi.unpack(lib.linreg_validation_fold_scores(made), dealt * count), (-1, count)),
        lib.linreg_validation_best(made),
        lib.linreg_validation_simplest(made),
    )


def leave_one_out(
    x: Any, y: Any, weights: Any = None, *, metric: str = "rmse", **options: Unpack[Options]
) -> float:
    """Cross-validation with one row a fold, from one fit."""
    problem = Problem(x, y, weights, options)
    return float(get("leave_one_out", metric, *problem.data, problem.options))


def score(truth: Any, predicted: Any, weights: Any = None, *, metric: str = "r2") -> float:
    return float(get("score", metric, View(truth), View(predicted), View(weights)))


def split(train: int, test: int, seed: int = 0) -> tuple[Indices, Indices]:
    """Two lists of so many rows at random, as linreg_split() gives them."""
    first, second = np.empty(train, np.uintp), np.empty(test, np.uintp)
    call("split", seed, first, train, second, test)
    return first, second


class Stream:
    """A summary of rows that come in chunks. It starts with the first, given as to fit().

    Its levels are those of that chunk and of the tables in `columns`. Threads take turns at it.
    """

    def __init__(self, x: Any, y: Any, weights: Any = None, **options: Unpack[Options]) -> None:
        problem = Problem(x, y, weights, options)
        table = problem.data[0]
        if table.is_table:
            problem.describe(table)
        self._open(problem, "stream_new", table.shape[1], problem.count_targets())
        call("stream_add", self._handle, *problem.data)

    def _open(self, problem: Problem, name: str, *arguments: Any) -> None:
        self._handle = new(name, *arguments, problem.options)
        self._listener, self._lock = problem.listener, threading.Lock()

    def _do(self, how: Callable[..., Any], name: str, *arguments: Any) -> Any:
        with self._lock:
            return how("stream_" + name, self._handle, *arguments)

    def add(self, x: Any, y: Any = None, weights: Any = None) -> None:
        """Adds a chunk. With a formula, x is the table."""
        self._do(call, "add", *views(x, y, weights))

    def merge(self, other: "Stream") -> None:
        saved = other.__getstate__()  # a copy, so that only one lock is held at a time
        self._do(call, "merge", new("stream_from_bytes", saved, len(saved), ffi.NULL))

    def decay(self, factor: float) -> None:
        self._do(call, "decay", factor)

    def refine(self, chunks: Iterable[Any]) -> bool:
        """Reads all the chunks again, each a table or a tuple for add(). True if that's enough."""
        for chunk in chunks:
            self._do(call, "revisit", *views(*(chunk if isinstance(chunk, tuple) else [chunk])))
        return bool(self._do(get, "refine"))

    def fit(self) -> Model:
        return Model(self._do(new, "fit"))._warn()

    @property
    def rows(self) -> int:
        """Those that count in the fit."""
        return int(lib.linreg_stream_rows(self._handle))

    @property
    def offered(self) -> int:
        """All that were added, and so where the input was."""
        return int(lib.linreg_stream_offered(self._handle))

    def save(self, path: str | os.PathLike[str]) -> None:
        self._do(call, "save", path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Unpack[Options]) -> "Stream":
        stream = cls.__new__(cls)
        stream._open(Problem(None, None, None, options), "stream_load", path)
        return stream

    def __getstate__(self) -> bytes:
        return bytes(self._do(written, "to_bytes"))

    def __setstate__(self, saved: bytes) -> None:
        self._open(Problem(None, None, None, {}), "stream_from_bytes", saved, len(saved))
