"""linreg.sklearn, by scikit-learn's own checks and beside its own estimators."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator
from wages import W, X, Y

import linreg.sklearn as ours

CHECKS = [
    pair for name in ours.__all__ for pair in estimator_checks_generator(getattr(ours, name)())
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_check_estimator(estimator: Any, check: Any) -> None:
    check(estimator)


@pytest.mark.parametrize("name", ours.__all__)
@pytest.mark.parametrize("settings", [{}, {"positive": True}, {"fit_intercept": False}])
def test_the_same_fit(name: str, settings: Any) -> None:
    x, y = X * [1, -1], np.column_stack([Y, 3 * X[:, 0] + W])
    tight = {} if name == "LinearRegression" else {"tol": 1e-12, "max_iter": 100_000}
    peer = getattr(linear_model, name)(**settings, **tight).fit(x, y, W)
    model = getattr(ours, name)(**settings).fit(x, y, W)
    assert_allclose(model.coef_, peer.coef_, atol=1e-4)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-3)


def test_a_search_over_a_pipeline() -> None:
    def search(ridge: Any) -> Any:
        grid = GridSearchCV(
            make_pipeline(StandardScaler(), ridge), {"ridge__alpha": [0.1, 10, 1e3]}
        )
        return grid.fit(X, Y).cv_results_["mean_test_score"]

    assert_allclose(search(ours.Ridge()), search(linear_model.Ridge()))
