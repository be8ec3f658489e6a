"""The scikit-learn estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import glmlogit as gl
from glmlogit.sklearn import GlmClassifier, GlmRegressor
from tests.helpers import sample

D = sample().dropna()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "estimator",
    [GlmClassifier(penalty=1), GlmRegressor(penalty=0.1, l1_ratio=0.5)],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


def test_a_search_over_a_pipeline():
    X = D[["x", "age"]].to_numpy()
    steps = make_pipeline(StandardScaler(), GlmClassifier(l1_ratio=1))
    grid = {"glmclassifier__penalty": [1, 1e4]}
    search = GridSearchCV(steps, grid, scoring="neg_log_loss", cv=2).fit(X, D.y)
    fit = gl.glm("y ~ x + age", D, penalty=1, l1_ratio=1)
    assert_allclose(search.predict_proba(X)[:, 1], fit.fitted, rtol=1e-6)


def test_classes_keep_their_labels_and_order():
    labels = D.grade.map({0: "z", 1: "a", 2: "m"})
    model = GlmClassifier("x + g").fit(D, labels)  # D has a column called y
    fit = gl.multinomial("label ~ x + g", D.assign(label=labels))
    assert_allclose(model.predict_proba(D), fit.fitted[model.classes_], rtol=1e-6)
    assert model.predict(D).tolist() == fit.predict(type="class").tolist()


def test_an_exposure_is_no_predictor():
    model = GlmRegressor(family="poisson", exposure="k").fit(D[["x", "k"]], D.visits)
    assert_allclose(model.fit_.coef, gl.glm("visits ~ x", D, "poisson", exposure="k").coef)
    rates = GlmRegressor(family="poisson").fit(D[["x"]], D.visits / D.k, sample_weight=D.k)
    assert_allclose(rates.fit_.coef, model.fit_.coef)


def test_refusals():
    with pytest.raises(gl.GlmError, match="right-hand side"):
        GlmClassifier("y ~ x").fit(D, D.y)
    with pytest.raises(gl.GlmError, match="for two classes"):
        GlmClassifier("x", link="probit").fit(D, D.grade)
    with pytest.raises(gl.GlmError, match="NaN"):
        GlmClassifier("x").fit(D, D.y).predict(D.assign(x=np.nan))


@pytest.mark.parametrize("formula", ["x + y", "x + log(y + 1)"])
def test_the_formula_cannot_read_the_outcome(formula):
    with pytest.raises(gl.FormulaError, match="'y'"):
        GlmRegressor(formula).fit(D[["x"]], D.visits)


def test_a_fit_that_fails_leaves_none_behind():
    model = GlmClassifier("x", link="probit").fit(D, D.y)
    assert model.predict_proba(D[:0]).shape == (0, 2)
    with pytest.raises(gl.GlmError):
        model.fit(D, D.grade)
    with pytest.raises(NotFittedError):
        model.predict(D)
