"""A fitted model, and figures that have names."""

import html
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ._c import ffi, lib
from ._calls import (
    Error,
    FitWarning,
    Floats,
    array,
    call,
    decode,
    get,
    members,
    new,
    pair,
    word,
    written,
)
from ._views import View, column, views

# Columns by their names, as pandas.DataFrame(), polars.DataFrame() and pyarrow.table() take them.
Table = dict[str, Any]
TERM_COLUMNS = "estimate", "std_error", "t_value", "p_value"


class Named(dict[str, float]):
    """Figures by name. numpy.asarray() gives them in their order."""

    def __init__(self, names: Iterable[str], values: Floats) -> None:
        super().__init__(zip(names, values.tolist(), strict=True))
        self._values = values  # two terms may have one name

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self._values.astype(dtype or float)


class Test(NamedTuple):
    """An F test. A chi-square test has f = chi-square / df1, and an infinite df2."""

    f: float
    df1: float
    df2: float
    p: float


def _test(result: Any) -> Test:
    return Test(result.f, result.df1, result.df2, result.p)


def find(name: str | int, names: list[str]) -> int:
    if name not in (names if isinstance(name, str) else range(len(names))):
        raise (KeyError if isinstance(name, str) else IndexError)(
            f"{name!r} is not among {names[:20]}"
        )
    return names.index(name) if isinstance(name, str) else name


def outputs(x: View, targets: int) -> tuple[int, ...]:
    """The shape of a figure for each row and target. One target needs no dimension."""
    return (x.shape[0], targets)[: 1 + (targets > 1)]


class Model:
    """A fit, from linreg.fit() or linreg.load(). Threads can share it.

    With several targets, predictions have them all, and model[target] gives one's figures.
    Methods that take x, y and weights take them as the fit did: with a formula, x is the table.
    """

    def __init__(self, handle: Any, target: int | None = None) -> None:
        self._handle, self._chosen = handle, target
        self._targets: int = lib.linreg_model_targets(handle)

    @property
    def _own(self) -> tuple[Any, int]:
        """The first two arguments of most calls."""
        if self._chosen is None and self._targets > 1:
            raise ValueError("the model has several targets: choose one, as in model[0]")
        return self._handle, self._chosen or 0

    def __getitem__(self, target: str | int) -> "Model":
        return Model(self._handle, find(target, self.targets))

    def _names(self, kind: str, count: int, *place: int) -> list[str]:
        name = getattr(lib, f"linreg_model_{kind}_name")
        return [decode(name(self._handle, *place, k)) for k in range(count)]

    def _warn(self) -> "Model":
        for k in range(self._targets):
            if get("model_warnings", self._handle, k, ffi.NULL, 0) > 1:
                message = written("model_warnings", self._handle, k)[:-1].decode(errors="replace")
                for one in ("\n" + message).split("\nWarning: ")[1:]:
                    warnings.warn(one.strip(), FitWarning, stacklevel=3)
        return self

    @property
    def terms(self) -> list[str]:
        """The intercept, whether or not it was fitted, and then the features."""
        return self._names("term", 1 + lib.linreg_model_features(self._handle))

    @property
    def targets(self) -> list[str]:
        return [name or f"y{k}" for k, name in enumerate(self._names("target", self._targets))]

    @property
    def columns(self) -> list[str]:
        return self._names("column", lib.linreg_model_columns(self._handle))

    @property
    def inputs(self) -> list[str]:
        """The columns that prediction reads."""
        count, columns = ffi.new("size_t *"), self.columns
        places = lib.linreg_model_inputs(self._handle, count)
        return [columns[places[k]] for k in range(count[0])]

    def levels(self, column: str) -> list[str]:
        j = find(column, self.columns)
        return self._names("level", lib.linreg_model_levels(self._handle, j), j)

    @property
    def info(self) -> dict[str, Any]:
        """The formula, the comment, and how the fit went."""
        model = self._handle
        return {
            "formula": decode(lib.linreg_model_formula(model)),
            "comment": decode(lib.linreg_model_comment(model)),
            "method": word("linreg_method", lib.linreg_model_method(model)),
            "converged": lib.linreg_model_converged(model),
            "skipped_rows": lib.linreg_model_skipped_rows(model),
            "states": {
                name: word("linreg_term_state", lib.linreg_model_term_state(model, k))
                for k, name in enumerate(self.terms)
            },
        }

    def term_stats(self, stat: str) -> Named:
        """One of linreg_term_stat for each term, such as "p_value" or "vif"."""
        terms = self.terms
        return Named(terms, array("model_term_stats", (len(terms),), *self._own, stat))

    @property
    def coef(self) -> Named:
        return self.term_stats("estimate")

    @property
    def std_error(self) -> Named:
        return self.term_stats("std_error")

    def stat(self, stat: str) -> float:
        """One of linreg_stat, such as "r2" or "aic"."""
        return float(get("model_stat", *self._own, stat))

    @property
    def stats(self) -> dict[str, float]:
        """All of those that this model has."""
        found = {}
        for name in members("linreg_stat"):
            with suppress(Error):
                found[name] = self.stat(name)
        return found

    def table(self, level: float = 0.95) -> Table:
        """Each term's estimate and, if the model has them, its error, t, p and interval."""
        table: Table = {"term": self.terms, "estimate": np.asarray(self.coef)}
        with suppress(Error):
            table |= {name: np.asarray(self.term_stats(name)) for name in TERM_COLUMNS}
        if "std_error" in table:
            ends = pair("model_term_intervals", table["estimate"].shape, *self._own, level)
            table["lower"], table["upper"] = ends
        return table

    def covariance(self) -> Floats:
        return array("model_covariance", (len(self.terms),) * 2, *self._own)

    def summary(self) -> str:
        return written("model_summary", *self._own)[:-1].decode(errors="replace")

    def predict(self, x: Any) -> Floats:
        view = View(x)
        return array("predict", outputs(view, self._targets), self._handle, view)

    def intervals(
        self, x: Any, kind: str = "prediction", level: float = 0.95, weights: Any = None
    ) -> tuple[Floats, Floats]:
        """The lower and upper ends of "prediction" or "confidence" intervals."""
        view = View(x)
        shape = outputs(view, self._targets)
        return pair("predict_intervals", shape, self._handle, kind, level, view, column(x, weights))

    def score(self, x: Any, y: Any = None, weights: Any = None, *, metric: str = "r2") -> float:
        return float(get("model_score", self._handle, metric, *views(x, y, weights)))

    def row_stats(self, stat: str, x: Any, y: Any = None, weights: Any = None) -> Floats:
        """One of linreg_row_stat for each fitted row, such as "residual" or "leverage"."""
        data = views(x, y, weights)
        return array("model_row_stats", outputs(data[0], 1), *self._own, stat, *data)

    def loss_weights(self, x: Any, y: Any = None, weights: Any = None) -> Floats:
        data = views(x, y, weights)
        return array("model_loss_weights", outputs(data[0], self._targets), self._handle, *data)

    def fixed_effects(self, term: str) -> Named:
        """By level, for an absorbed term such as "firm", "firm^year" or "firm[[t]]"."""
        model = self._handle
        terms = range(lib.linreg_model_absorbed_terms(model))
        k = find(term, [decode(lib.linreg_model_absorbed_name(model, k)) for k in terms])
        j = lib.linreg_model_absorbed_column(model, k)
        levels = self._names("level", lib.linreg_model_levels(model, j), j)
        return Named(levels, array("model_absorbed_effects", (len(levels),), *self._own, k))

    def test(self, hypotheses: Any, values: Any = None) -> Test:
        """Wald's test of a text such as "a = 2 * b, c = 0", or of contrasts and their values."""
        if isinstance(hypotheses, str):
            return _test(get("model_test_named", *self._own, hypotheses))
        return _test(get("model_test", *self._own, View(np.atleast_2d(hypotheses)), View(values)))

    def contrasts(self, contrasts: Any) -> Table:
        """The estimate, error, t and p of each row of factors for the terms."""
        rows = View(np.atleast_2d(contrasts))
        shape = outputs(rows, 1)
        return {s: array("model_contrast_stats", shape, *self._own, rows, s) for s in TERM_COLUMNS}

    def anova(self, kind: str = "marginal") -> Table:
        """Type I is "sequential", II "marginal" and III "partial"."""
        parts = self._names("part", lib.linreg_model_parts(self._handle))
        tests, squares = ffi.new("linreg_test[]", len(parts)), np.empty(len(parts))
        call("model_anova", *self._own, kind, tests, squares, len(parts))
        figures = {name: np.array([getattr(t, name) for t in tests]) for name in Test._fields}
        return {"part": parts, "sum_of_squares": squares} | figures

    def compare(self, larger: "Model") -> Test:
        return _test(get("model_compare", self._handle, larger._handle, self._own[1]))

    def instrument_test(self, kind: str, term: str | None = None) -> Test:
        """It is "weak", for an endogenous term (the last), or "wu_hausman" or "sargan"."""
        place = find(term or self.terms[-1], self.terms)
        return _test(get("model_instrument_test", *self._own, kind, place))

    def residual_test(
        self, kind: str, x: Any, y: Any = None, weights: Any = None, *, order: int = 1
    ) -> Test:
        """It is "pagan" or "godfrey", of the fitted rows. Only the second has an order."""
        kind = kind.lower().replace("-", "_").removeprefix("breusch_")
        return _test(get("model_residual_test", *self._own, kind, order, *views(x, y, weights)))

    def save(self, path: str | os.PathLike[str]) -> None:
        call("model_save", self._handle, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (written("model_to_bytes", self._handle), self._chosen)

    def _each(self) -> list["Model"]:
        return [self[k] for k in range(self._targets) if self._chosen in (None, k)]

    def __repr__(self) -> str:
        return "\n".join(model.summary() for model in self._each())

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Any) -> str:
            texts = (cell if isinstance(cell, str) else f"{cell:.6g}" for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{html.escape(t)}</{tag}>" for t in texts) + "</tr>"

        page = ""
        for model in self._each():
            table, caption = model.table(), html.escape(self.targets[model._own[1]])
            rows = "".join(row("td", cells) for cells in zip(*table.values(), strict=True))
            page += f"<table><caption>{caption}</caption>{row('th', table)}{rows}</table>"
        return page


def _from_bytes(saved: bytes, target: int | None) -> Model:
    return Model(new("model_from_bytes", saved, len(saved)), target)


def load(path: str | os.PathLike[str]) -> Model:
    """A model that Model.save() or linreg_model_save() wrote."""
    return Model(new("model_load", path))
