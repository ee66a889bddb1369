"""One model's figures, against statsmodels."""

import os
import pickle
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import polars
import pytest
import scipy.optimize
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.sandbox.regression.gmm import IV2SLS
from statsmodels.stats.diagnostic import acorr_breusch_godfrey, het_breuschpagan
from wages import WAGES, W, X, Y

import linreg

PLAIN = "wage ~ educ + exper"
OLS = smf.ols(PLAIN, WAGES).fit()


def test_figures_have_names() -> None:
    model, peer = linreg.fit(PLAIN, WAGES, "hours"), smf.wls(PLAIN, WAGES, weights=W).fit()
    assert list(model.coef) == ["(Intercept)", "educ", "exper"]
    assert model.inputs == ["exper", "educ"]
    assert_allclose(model.coef["educ"], peer.params["educ"])
    assert_allclose(model.stats["r2"], peer.rsquared)
    assert_allclose(model.covariance(), peer.cov_params())
    assert_allclose(model.score(WAGES, weights="hours"), peer.rsquared)
    expected = np.column_stack(
        [peer.params, peer.bse, peer.tvalues, peer.pvalues, peer.conf_int(0.1)]
    )
    assert_allclose(pandas.DataFrame(model.table(0.9)).set_index("term"), expected)
    assert_allclose(polars.DataFrame(model.table(0.9)).drop("term"), expected)
    assert "educ" in model.summary()
    assert model.info["states"]["educ"] == "independent"


def test_three_ways_to_give_the_data() -> None:
    table = WAGES[["educ", "wage", "exper"]]
    for model in [linreg.fit(X, Y, columns=["educ", "exper"]), linreg.fit(table, "wage")]:
        assert_allclose(list(model.coef.values()), OLS.params)
        assert_allclose(model.predict(WAGES[["exper", "educ"]]), OLS.fittedvalues)


@pytest.mark.parametrize(
    ("options", "kind", "settings"),
    [
        ({"covariance": "HC3"}, "HC3", {}),
        ({"lags": 3}, "HAC", {"maxlags": 3}),
        ({"cluster": "firm"}, "cluster", {"groups": pandas.factorize(WAGES.firm)[0]}),
    ],
)
def test_covariances(options: Any, kind: str, settings: Any) -> None:
    peer = smf.ols(PLAIN, WAGES).fit(cov_type=kind, cov_kwds=settings)
    assert_allclose(np.asarray(linreg.fit(PLAIN, WAGES, **options).std_error), peer.bse)


def test_a_panel_in_any_order() -> None:
    model = linreg.fit(PLAIN, WAGES, unit="firm", time="year", covariance="driscoll-kraay", lags=2)
    settings = {"time": WAGES.year.to_numpy() - 2001, "maxlags": 2}
    peer = smf.ols(PLAIN, WAGES).fit(cov_type="hac-groupsum", cov_kwds=settings)
    assert_allclose(np.asarray(model.std_error), peer.bse)


def test_absorbed_effects() -> None:
    model = linreg.fit("wage ~ educ | firm", WAGES)
    peer = smf.ols("wage ~ 0 + firm + educ", WAGES).fit()
    assert_allclose(model.std_error["educ"], peer.bse["educ"])
    assert_allclose(model.fixed_effects("firm")["f07"], peer.params["firm[f07]"])
    slopes = linreg.fit("wage ~ educ | firm[exper]", WAGES).fixed_effects("firm[[exper]]")
    peer = smf.ols("wage ~ 0 + firm + firm:exper + educ", WAGES).fit()
    assert_allclose(slopes["f07"], peer.params["firm[f07]:exper"])


def test_instruments() -> None:
    model = linreg.fit("wage ~ exper | educ ~ near + far", WAGES)
    features, instruments = WAGES[["exper", "educ"]], WAGES[["exper", "near", "far"]]
    peer = IV2SLS(Y, sm.add_constant(features), sm.add_constant(instruments)).fit()
    assert_allclose(np.asarray(model.std_error), peer.bse)
    first = smf.ols("educ ~ exper + near + far", WAGES).fit().f_test("near = 0, far = 0")
    assert_allclose(model.instrument_test("weak", "educ").f, first.fvalue)
    assert model.instrument_test("sargan").df1 == 1


def test_hypotheses() -> None:
    model, peer = linreg.fit(PLAIN, WAGES), OLS.f_test("educ = 2 * exper")
    expected = peer.fvalue, 1, OLS.df_resid, peer.pvalue
    assert_allclose(model.test("educ = 2 * exper"), expected)
    assert_allclose(model.test([0, 1, -2], [0]), expected)
    assert_allclose(model.contrasts([0, 1, -2])["std_error"], OLS.t_test([0, 1, -2]).sd[0])
    assert_allclose(linreg.fit("wage ~ educ", WAGES).compare(model).f, OLS.tvalues["exper"] ** 2)


@pytest.mark.parametrize(("kind", "number"), [("sequential", 1), ("marginal", 2), ("partial", 3)])
def test_anova(kind: str, number: int) -> None:
    peer = sm.stats.anova_lm(smf.ols("wage ~ C(region, Sum) * educ", WAGES).fit(), typ=number)
    table = linreg.fit("wage ~ region * educ", WAGES).anova(kind)
    assert table["part"] == ["region", "educ", "region:educ"]
    assert_allclose(table["sum_of_squares"], peer.sum_sq.iloc[-4:-1])


@pytest.mark.filterwarnings("ignore:acorr_breusch_godfrey")
def test_rows() -> None:
    model = linreg.fit(PLAIN, WAGES)
    assert_allclose(model.row_stats("cooks_distance", WAGES), OLS.get_influence().cooks_distance[0])
    ends = OLS.get_prediction(WAGES).conf_int(obs=True)
    assert_allclose(np.transpose(model.intervals(WAGES)), ends)
    pagan = het_breuschpagan(OLS.resid, OLS.model.exog)[1]
    assert_allclose(model.residual_test("breusch-pagan", WAGES).p, pagan)
    godfrey = acorr_breusch_godfrey(OLS, 2)[1]
    assert_allclose(model.residual_test("breusch-godfrey", WAGES, order=2).p, godfrey)


def test_losses() -> None:
    median = smf.quantreg(PLAIN, WAGES).fit(0.8, p_tol=1e-10, max_iter=5000).params
    assert_allclose(np.asarray(linreg.fit(X, Y, loss=("quantile", 0.8)).coef), median, rtol=1e-4)
    model, peer = linreg.fit(X, Y, loss="huber"), smf.rlm(PLAIN, WAGES).fit(tol=1e-12)
    assert_allclose(model.loss_weights(X, Y), peer.weights, rtol=1e-3)


def test_constraints() -> None:
    design = sm.add_constant(X)
    bounded = scipy.optimize.lsq_linear(design, Y, (-np.inf, [np.inf, 0.1, np.inf]), "bvls").x
    assert_allclose(np.asarray(linreg.fit(PLAIN, WAGES, upper={"educ": 0.1}).coef), bounded)
    assert_allclose(np.asarray(linreg.fit(X, Y, lower=0, upper=[0.1, 9]).coef), bounded)
    tied = linreg.fit(PLAIN, WAGES, equalities=[({"educ": 1, "exper": -1}, 0)])
    assert_allclose(tied.coef["educ"], np.polyfit(X.sum(axis=1), Y, 1)[0])
    held = linreg.fit("wage ~ factor(year) + educ", WAGES, upper={"educ": 0})
    assert_allclose(held.predict(WAGES), WAGES.groupby("year").wage.transform("mean"))


def test_several_targets() -> None:
    model = linreg.fit(WAGES[["wage", "educ", "exper", "near"]], ["near", "wage"])
    assert_allclose(model.predict(WAGES[["educ", "exper"]])[:, 1], OLS.fittedvalues)
    assert_allclose(np.asarray(pickle.loads(pickle.dumps(model["wage"])).coef), OLS.params)
    assert repr(model).count("(Intercept)") == 2
    with pytest.raises(ValueError, match="several targets"):
        model.summary()


def test_known_coefficients_and_scores() -> None:
    model = linreg.from_coefficients([2, 3], 1, columns=["a", "b"])
    assert model.predict({"b": [10], "a": [1]}) == [33]
    assert list(model.table()) == ["term", "estimate"]
    assert linreg.score([1, 2], [2, 5], metric="mae") == 2
    assert sorted(np.concatenate(linreg.split(7, 3, seed=1))) == list(range(10))


def test_a_notebook_gets_names_as_text() -> None:
    page = linreg.fit({"<script>": X[:, 0], "<b>": Y}, "<b>")._repr_html_()
    assert "<td>&lt;script&gt;</td>" in page
    assert "<b>" not in page


def test_c_serves_a_saved_model(tmp_path: Path) -> None:
    model = linreg.fit("log(wage) ~ ns(exper, 4) + region * educ | year", WAGES, cluster="firm")
    model.save(tmp_path / "wages.linreg")
    new = {"year": [2003, 2012], "region": ["west", "east"], "exper": [7.5, 55], "educ": [9, 16]}
    for again in [linreg.load(tmp_path / "wages.linreg"), pickle.loads(pickle.dumps(model))]:
        assert_array_equal(again.predict(new), model.predict(new))
    columns: Any = new
    for row, expected in enumerate(model.predict(new)):
        cells = [str(columns[name][row]) for name in model.inputs]
        command = [os.environ["LINREG_PREDICT"], str(tmp_path / "wages.linreg"), *cells]
        assert_allclose(float(subprocess.check_output(command)), expected, rtol=1e-11)
