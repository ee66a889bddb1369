"""Estimators for scikit-learn's pipelines and searches. `model_` is the linreg.Model."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from . import FitWarning, Options, fit
from ._calls import Floats

__all__ = ["ElasticNet", "Lasso", "LinearRegression", "Ridge"]


@dataclass(repr=False, eq=False, kw_only=True)
class _Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    fit_intercept: bool = True
    positive: bool = False

    def _options(self) -> Options:
        return {}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", multi_output=True, y_numeric=True)
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight, float)
            sample_weight = sample_weight if sample_weight.ndim else np.full(len(y), sample_weight)
        options = self._options()
        options.update({"intercept": self.fit_intercept, "lower": 0 if self.positive else None})
        with warnings.catch_warnings():  # dependent columns are usual in a pipeline
            warnings.simplefilter("ignore", FitWarning)
            self.model_ = model = fit(X, y, sample_weight, **options)
        if not model.info["converged"]:
            warnings.warn("The fit has not converged.", ConvergenceWarning, stacklevel=2)
        each = [model[k] for k in range(len(model.targets))]
        terms = np.array([np.asarray(one.coef) for one in each]).reshape(*y.shape[1:], -1)
        self.intercept_, self.coef_ = terms[..., 0][()], terms[..., 1:]
        self.n_iter_ = max(1, int(max(one.stat("iterations") for one in each)))
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        return self.model_.predict(X).reshape(-1, *self.coef_.shape[:-1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegression(_Regressor):
    """Least squares."""


@dataclass(repr=False, eq=False)
class Ridge(_Regressor):
    """Minimises |r|^2 + alpha |w|^2."""

    alpha: float = 1.0

    def _options(self) -> Options:
        return {"ridge": self.alpha}


@dataclass(repr=False, eq=False)
class Lasso(_Regressor):
    """Minimises |r|^2 / 2n + alpha |w|_1: without `max_iter` and `tol`, to 1e-8 of its least."""

    alpha: float = 1.0
    _: KW_ONLY
    max_iter: int | None = None
    tol: float | None = None

    def _options(self) -> Options:
        penalty = self.alpha, getattr(self, "l1_ratio", 1)
        return {"elastic_net": penalty, "max_iterations": self.max_iter, "tolerance": self.tol}


@dataclass(repr=False, eq=False, kw_only=True)
class ElasticNet(Lasso):
    """Minimises |r|^2 / 2n + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)."""

    l1_ratio: float = 0.5
