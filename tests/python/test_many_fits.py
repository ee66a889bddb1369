"""Batches, paths, validation and streams, against NumPy, statsmodels and scikit-learn."""

import datetime
import pickle
from pathlib import Path

import numpy as np
import pandas
import polars
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn import linear_model, model_selection
from wages import WAGES, X, Y

import linreg


def test_groups() -> None:
    fits = linreg.fit_groups("wage ~ educ", WAGES, by="region")
    peer = smf.ols("wage ~ educ", WAGES[WAGES.region == "west"]).fit()
    assert fits.groups == ["east", "north", "west"]
    table = polars.DataFrame(fits.table()).filter(fit="west")
    assert_allclose(table["std_error"], peer.bse)
    assert_allclose(fits.stat("r2")[2], peer.rsquared)
    assert_allclose(
        fits.predict({"educ": [0, 0]}, ["west", "south"]), [peer.params.iloc[0], np.nan]
    )
    assert_allclose(fits.residuals(WAGES, by="region")[WAGES.region == "west"], peer.resid)


def test_rolling_fits_and_windows() -> None:
    fits = linreg.fit_rolling("wage ~ educ", WAGES, span=5, unit="firm", time="year", min_rows=5)
    rows = WAGES.assign(slope=fits.coef["educ"], forecast=fits.forecast(WAGES))
    firm = rows[rows.firm == "f03"].sort_values("year")
    slopes = firm.wage.rolling(5).cov(firm.educ) / firm.educ.rolling(5).var()
    assert_allclose(firm.slope, slopes)
    line = np.polyfit(firm.educ[6:11], firm.wage[6:11], 1)
    assert_allclose(firm.forecast.iloc[11], np.polyval(line, firm.educ.iloc[11]))
    dated = firm.assign(day=pandas.date_range("2020-01-01", periods=12))
    week = linreg.fit_rolling("wage ~ educ", dated, span=datetime.timedelta(5), time="day")
    assert_allclose(week.coef["educ"][4:], slopes[4:])
    span, half_life = np.timedelta64(5 * 86400 * 10**9, "ns"), datetime.timedelta(1)
    faded = linreg.fit_rolling("wage ~ educ", dated, span=span, half_life=half_life, time="day")
    line = np.polyfit(firm.educ[-5:], firm.wage[-5:], 1, w=np.sqrt([1, 2, 4, 8, 16]))
    assert_allclose(faded.coef["educ"][-1], line[0])
    windows = linreg.fit_windows("wage ~ educ", firm, starts=[0, 2], ends=[5, 7])
    assert_allclose(windows.coef["educ"], slopes.iloc[[4, 6]])


def test_paths() -> None:
    path = linreg.fit_path(X, Y, penalty=0.7, alphas=[100, 2, 0.1])
    peer = linear_model.ElasticNet(0.1, l1_ratio=0.7, tol=1e-12).fit(X, Y)
    assert_allclose(path.model(-1).predict(X), peer.predict(X), rtol=1e-4)
    assert list(path.nonzero()[[0, 2]]) == [0, np.count_nonzero(peer.coef_)]
    assert list(path.table()["fit"][::3]) == [100, 2, 0.1]
    free = linreg.fit_path("wage ~ educ + exper", WAGES, alphas=5, penalty_factors={"educ": 0})
    assert_allclose(free.coef["educ"][0], np.polyfit(X[:, 0], Y, 1)[0], rtol=1e-4)
    assert len(linreg.fit_path(X, Y, alphas=np.int64(5))) == 5
    with pytest.raises(TypeError, match="takes `penalty`"):
        linreg.fit_path(X, Y, ridge=1)


def test_validation() -> None:
    result = linreg.cross_validate(
        "wage ~ educ + exper", WAGES, folds="firm", metric="mse", penalty="ridge", alphas=[1e6, 30]
    )
    scores = -model_selection.cross_val_score(
        linear_model.Ridge(30),
        X,
        Y,
        groups=WAGES.firm,
        cv=model_selection.LeaveOneGroupOut(),
        scoring="neg_mean_squared_error",
    )
    assert_allclose(result.fold_scores[:, 1], scores)
    assert_allclose(
        [result.scores[1], result.errors[1]], [scores.mean(), pandas.Series(scores).sem()]
    )
    assert result.best == result.simplest == 1
    press = smf.ols("wage ~ educ + exper", WAGES).fit().get_influence().ess_press
    assert_allclose(linreg.leave_one_out(X, Y, metric="mse"), press / len(Y))
    assert_allclose(linreg.cross_validate(X, Y, folds=len(Y), metric="mse").scores, press / len(Y))


def test_streams(tmp_path: Path) -> None:
    rows, formula = WAGES.sort_values("region"), "wage ~ region + educ"
    chunks = [polars.from_pandas(rows[k : k + 60]) for k in range(0, 240, 60)]
    stream = linreg.Stream(formula, chunks[0], columns=chunks)
    stream.add(chunks[1])
    stream.save(tmp_path / "stream")
    other = linreg.Stream(formula, chunks[2], columns=chunks)
    stream = linreg.Stream.load(tmp_path / "stream")
    stream.merge(pickle.loads(pickle.dumps(other)))
    stream.add(chunks[3])
    assert stream.rows == stream.offered == 240
    assert stream.refine(chunks)
    assert_allclose(np.asarray(stream.fit().std_error), smf.ols(formula, rows).fit().bse)


def test_a_stream_forgets() -> None:
    stream = linreg.Stream(X[:100, 0], Y[:100])
    stream.decay(0.25)
    stream.add(X[100:, 0], Y[100:])
    slope = np.polyfit(X[:, 0], Y, 1, w=np.where(np.arange(240) < 100, 0.5, 1))[0]
    assert_allclose(stream.fit().coef["x0"], slope)


def test_several_targets_on_the_left_side() -> None:
    formula = "cbind(wage, exper) ~ educ"
    expected = linreg.fit(formula, WAGES).predict(WAGES)
    one = np.zeros(len(WAGES))
    assert_allclose(linreg.fit_groups(formula, WAGES, by=one).predict(WAGES, one), expected)
    assert_allclose(linreg.Stream(formula, WAGES).fit().predict(WAGES), expected)
