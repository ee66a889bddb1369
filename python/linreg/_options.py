"""From keywords to linreg_options."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from ._c import ffi, lib
from ._calls import Error, Floats, Progress, call, decode, new
from ._views import NOTHING, View, names, views

# A number for all features, one for each, or some by their names.
PerFeature = float | Sequence[float] | Floats | Mapping[str, float]


class Options(TypedDict, total=False):
    """The keywords of every fit. One with no comment is the argument of linreg_options_set_NAME().

    An enum is given by its own words, as in covariance="hc3". None leaves the default.
    """

    formula: str | None
    columns: Sequence[Any] | None  # names for an array's columns, or tables that have more levels
    intercept: bool
    degree: int
    skip_missing: bool  # True by default for a formula with a left side
    comment: str | None
    covariance: str | None  # cluster and lags imply theirs
    cluster: str | Sequence[str] | None
    lags: int | None
    unit: str | None  # of the panel
    time: str | None  # of the panel
    panel: tuple[str | None, str | None] | None
    loss: str | tuple[str, float] | None  # with its parameter: ("quantile", 0.9)
    ridge: float | None
    lasso: float | None  # the elastic net with a ratio of 1
    elastic_net: tuple[float, float] | None
    standardize: bool
    penalty_factors: PerFeature | None
    lower: PerFeature | None  # bounds
    upper: PerFeature | None
    equalities: Sequence[tuple[PerFeature, float]] | None  # factors, and their value
    half_life: Any  # a number or a duration, as the span is
    min_rows: int | None
    solver: str | None
    refinement: bool
    rank_tolerance: float | None
    learning_rate: float | None
    batch_size: int | None
    max_iterations: int | None
    tolerance: float | None
    start: Any  # a Model
    seed: int | None
    threads: int | None
    progress: bool | Callable[[Progress], object] | None  # True shows it on stderr


_WATCH = ffi.addressof(lib, "watch")


def _show(progress: Progress) -> None:
    line = "" if progress.fraction >= 1 else f"{progress.stage} {progress.fraction:.0%}"
    print(f"\r{line:16}\r", end="", file=sys.stderr, flush=True)


def duration(length: Any) -> Any:
    """A duration in seconds, which is what dates count. A number stays as it is."""
    if isinstance(length, np.timedelta64):
        return length / np.timedelta64(1, "s")
    return length.total_seconds() if hasattr(length, "total_seconds") else length


class Problem:
    """The arguments of a fit: (formula, table) or (x, y), the weights and the options."""

    def __init__(self, x: Any, y: Any, weights: Any, options: Mapping[str, Any]) -> None:
        given = {key: value for key, value in options.items() if value is not None}
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"there is no option {min(unknown)!r}")
        if isinstance(x, str):
            given = {"formula": x, "skip_missing": True} | given
            x, y = y, None
        self.table, self.data = x, (NOTHING,) * 3 if x is None else views(x, y, weights)
        self.options = new("options_new")
        self.listener = ffi.NULL
        self.described = False
        self.is_penalised = bool(given.keys() & _PENALTIES)
        self.targets = names(y)
        for target in self.targets:
            self.add("target", target)
        if given:
            self._apply(given)
        lib.linreg_options_set_progress(self.options, _WATCH, self.listener)

    def count_targets(self) -> int:
        """It is 0 if they are those of the formula's left side."""
        y = self.data[1]
        return len(self.targets) or (0 if y is NOTHING else y.shape[1])

    def add(self, name: str, *values: Any) -> None:
        call("options_add_" + name, self.options, *values)

    def set(self, name: str, *values: Any) -> None:
        call("options_set_" + name, self.options, *values)

    def _apply(self, given: dict[str, Any]) -> None:
        if len(given.keys() & _PENALTIES) > 1:
            raise TypeError("a fit has one penalty")
        if progress := given.pop("progress", None):
            self.listener = ffi.new_handle(_show if progress is True else progress)
        for source in given.pop("columns", ()):
            self.describe(source)
        if "cluster" in given or "lags" in given:
            given.setdefault("covariance", "cluster" if "cluster" in given else "newey_west")
        if "cluster" in given and not names(given["cluster"]):
            raise TypeError("cluster takes the names of columns")
        for name in names(given.pop("cluster", None)):
            self.add("cluster", name)
        if "unit" in given or "time" in given:
            given["panel"] = given.pop("unit", None), given.pop("time", None)
        if "lasso" in given:
            given["elastic_net"] = given.pop("lasso"), 1
        if isinstance(given.get("loss"), str):
            given["loss"] = given["loss"], 0
        if "half_life" in given:
            given["half_life"] = duration(given["half_life"])
        if "start" in given:
            given["start"] = given["start"]._handle
        late = {key: given.pop(key) for key in _BY_FEATURE & given.keys()}
        for name, value in given.items():
            self.set(name, *(value if isinstance(value, tuple | list) else [value]))
        if late:
            self._constrain(late)

    def describe(self, source: Any) -> None:
        if isinstance(source, str):
            self.add("numeric", source, 0)
        else:
            self.add("columns", source if isinstance(source, View) else View(source))
        self.described = True

    def _features(self) -> list[str]:
        x = self.data[0]
        if x.is_table:
            self.describe(x)
        for j in range(0 if self.described else x.shape[1]):
            self.describe(f"x{j}")
        count, texts = ffi.new("size_t *"), ffi.new("char ***")
        try:
            call("options_features", self.options, count, texts)
        except Error as error:
            if error.status != "unsupported" or x is NOTHING:
                raise
            return self._fitted_features()
        return [decode(texts[0][j]) for j in range(count[0])]

    def _fitted_features(self) -> list[str]:
        """Only a fit finds the levels of factor(year), or the breaks of cut(age, 3)."""
        options = new("options_copy", self.options)
        call("options_set_half_life", options, 0)
        lib.linreg_options_set_progress(options, _WATCH, ffi.NULL)
        model = new("fit_weighted", *self.data, options)
        features = range(lib.linreg_model_features(model))
        return [decode(lib.linreg_model_term_name(model, 1 + j)) for j in features]

    def _constrain(self, given: dict[str, Any]) -> None:
        features = self._features()

        def each(value: PerFeature, default: float) -> Floats:
            if isinstance(value, Mapping):
                if unknown := value.keys() - set(features):
                    raise ValueError(f"there is no feature {min(unknown)!r}")
                value = [value.get(name, default) for name in features]
            return np.array(np.broadcast_to(value, len(features)), float)

        if "lower" in given or "upper" in given:
            lower, upper = given.get("lower", {}), given.get("upper", {})
            self.set("bounds", each(lower, -np.inf), each(upper, np.inf), len(features))
        if "penalty_factors" in given:
            self.set("penalty_factors", each(given["penalty_factors"], 1), len(features))
        for factors, value in given.get("equalities", ()):
            self.add("equality", each(factors, 0), len(features), value)


_PENALTIES = {"ridge", "lasso", "elastic_net"}
_BY_FEATURE = {"lower", "upper", "penalty_factors", "equalities"}
