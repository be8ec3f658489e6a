"""Saved and pickled fits."""

import copy
import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glmlogit as gl
from glmlogit.report import numbers
from tests.helpers import study
from tests.saved.write import KINDS, SAVED

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def reloaded(fit, folder):
    fit.save(folder / "fit.json", groups=True)
    return gl.load(folder / "fit.json")


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_comes_back_exactly(kind, tmp_path):
    data = study()
    fit = KINDS[kind](data)
    for again in reloaded(fit, tmp_path), pickle.loads(pickle.dumps(fit)):
        assert type(again) is type(fit)
        assert str(again.summary()) == str(fit.summary())
        assert str(again.table()) == str(fit.table())
        assert again.tidy().equals(fit.tidy())
        assert again.glance().equals(fit.glance())
        assert again.predict(data).equals(fit.predict(data))
        # The limits of a group's own mean need the fitted rows.
        if isinstance(fit, gl.Fit) and kind != "absorbed":
            options = {"groups": "average"} if isinstance(fit, gl.MixedFit) else {}
            limits = fit.predict_interval(data, **options)
            assert again.predict_interval(data, **options).equals(limits)
    first = (tmp_path / "fit.json").read_text()
    json.loads(first, parse_constant=pytest.fail)
    gl.load(tmp_path / "fit.json").save(tmp_path / "fit.json", groups=True)
    assert (tmp_path / "fit.json").read_text() == first


@pytest.mark.parametrize("name", sorted(path.name for path in SAVED.glob("*.v*.json")))
def test_every_kept_file_still_predicts(name):
    fit, rows = gl.load(SAVED / name), pd.read_csv(SAVED / "new_rows.csv")
    expected = json.loads((SAVED / "expected.json").read_text())[name]
    assert_allclose(fit.predict(rows), expected["response"], rtol=1e-8)
    if "std_error" in expected:
        errors = fit.predict_interval(rows)["std_error"]
        assert_allclose(errors, np.array(expected["std_error"], float), rtol=1e-7)
    is_amount = fit._model.family.measures_amount  # whose deviance has four digits
    shown = (
        f" {numbers.amount(expected['deviance'])} on"
        if is_amount
        else f"Deviance {expected['deviance']:.2f}"
    )
    assert shown in str(fit.summary())


@pytest.mark.parametrize("kind", ["clustered", "sandwich", "nested"])
def test_an_earlier_robust_fit_keeps_its_errors_and_limits(kind, tmp_path):
    fit, rows = gl.load(SAVED / f"{kind}.v2.json"), pd.read_csv(SAVED / "new_rows.csv")
    expected = json.loads((SAVED / "expected.json").read_text())[f"{kind}.v2.json"]
    for again in fit, reloaded(fit, tmp_path):
        assert_allclose(again.tidy(), expected["tidy"], rtol=1e-8)
        limits = again.predict_interval(rows)[["conf_low", "conf_high"]]
        assert_allclose(limits, expected["prediction_limits"], rtol=1e-8)
        assert all(line in str(again.summary()) for line in expected["null_test"])


@pytest.mark.parametrize("name, standardize", [("ridge.v1", False), ("standardised.v2", True)])
def test_an_earlier_file_refits_as_it_was_called(name, standardize):
    fit = gl.load(SAVED / f"{name}.json")
    assert ("standardised" in str(fit.summary())) == standardize
    assert_allclose(fit.update(data=study()).coef, fit.coef, rtol=1e-6)


@pytest.mark.parametrize("make", [gl.one_vs_rest, gl.one_vs_one])
def test_ensembles_pickle(make):
    fit = make("g ~ x", study())
    again = pickle.loads(pickle.dumps(fit))
    assert again.predict(study(), "link").equals(fit.predict(study(), "link"))


def test_the_file_has_no_row_or_cluster_labels_and_does_not_grow(tmp_path):
    data = study(20_000).rename(index="patient-{}".format)
    fit = gl.glm("y ~ age + rare", data.assign(site="clinic-" + data["g"]), cluster="site")
    fit.augment()
    fit.save(tmp_path / "fit.json")
    text = (tmp_path / "fit.json").read_text()
    assert "patient-" not in text and "clinic-" not in text
    assert len(text) < 5_000


def test_what_needs_the_rows_says_so_and_new_data_brings_it_back(tmp_path):
    fit = gl.glm("y ~ x + g", study())
    again = reloaded(fit, tmp_path)
    for method in again.residuals, again.anova, again.predict, lambda: again.table(crude=True):
        with pytest.raises(gl.GlmError, match="a saved fit doesn't hold them"):
            method()
    assert again.update(data=study()).anova().equals(fit.anova())
    assert again.metrics(study()).equals(fit.metrics(study()))


def test_profiles_that_were_computed_are_kept(tmp_path):
    fit = gl.glm("y ~ x", study())
    limits = fit.confint(method="profile")
    assert reloaded(fit, tmp_path).confint(method="profile").equals(limits)


@pytest.mark.parametrize("term", ["double(x)", "np.arctan(x)", "x.clip(0, 1)"])
def test_save_refuses_what_load_would(term, tmp_path):
    def double(x):
        return 2 * x

    with pytest.raises(gl.GlmError, match=r"can't be saved.*outside the vocabulary"):
        gl.glm(f"y ~ {term}", study()).save(tmp_path / "fit.json")
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "fit.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*fit\.json"):
        gl.glm("y ~ x", study()).save(tmp_path / "fit.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda text: text[:900], "cut short or damaged"),
        (lambda text: "x,y\n1,2", "not a fit that glmlogit saved"),
        (lambda text: "[1, 2]", "not a fit that glmlogit saved"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "Upgrade glmlogit"),
        (lambda text: text.replace("~ x", "~ np.save('ran', x) + x"), "not a known function"),
        (lambda text: text.replace("~ x", "~ x.to_csv('ran') + x"), "outside the vocabulary"),
        (lambda text: text.replace("x * g", "x + g"), "terms should be the terms of the formula"),
        (lambda text: text.replace('"a", "b", "c"', '"a", "b"'), "design.extents should be"),
        (lambda text: text.replace('"centres": [0.0', '"centres": [1.0'), "estimates should be"),
        (lambda text: text.replace('"ends"', '"end"'), r"should be what ns\(\) learns"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(edit, message, tmp_path):
    (tmp_path / "bad.json").write_text(edit((SAVED / "logistic.v1.json").read_text()))
    with pytest.raises(gl.GlmError, match=message):
        gl.load(tmp_path / "bad.json")


def places(value, path=()):
    """Yield the way to every key, and to the first item of every list."""
    keys = value if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


@pytest.mark.parametrize("kind", ["separated", "clustered", "multinomial"])
def test_a_value_of_the_wrong_type_fails_at_load_or_does_no_harm(kind, tmp_path):
    whole, rows = json.loads((SAVED / f"{kind}.v1.json").read_text()), study(20)
    for *parents, key in places(whole):
        for wrong in None, [], "text":
            owner = edited = copy.deepcopy(whole)
            for step in parents:
                owner = owner[step]
            owner[key] = wrong
            (tmp_path / "bad.json").write_text(json.dumps(edited))
            try:
                fit = gl.load(tmp_path / "bad.json")
            except gl.GlmError:
                continue
            assert str(fit.summary()) and len(fit.predict(rows)) == 20, (*parents, key, wrong)


def test_a_loaded_fit_knows_its_columns_kinds_and_orders(tmp_path):
    data = study()
    ranked = data.assign(g=pd.Categorical(data.g, list("cba"), ordered=True))
    fit = gl.glm("y ~ I(g > 'b') + factor(age > 50, labels = c('young', 'old'))", ranked)
    again = reloaded(fit, tmp_path)
    assert_allclose(again.predict(data), fit.predict(ranked))
    with pytest.raises(gl.DataError, match="held labels"):
        again.predict(data.assign(g=1))


@pytest.mark.parametrize(
    "term, key, value",
    [("poly(x, 2)", "alpha", []), ("poly(x, 2)", "centre", [[1]]), ("scale(x)", "unit", [[1]])],
)
def test_learnt_values_of_the_wrong_shape_are_refused_on_loading(term, key, value, tmp_path):
    path = tmp_path / "fit.json"
    gl.glm(f"y ~ {term}", study()).save(path)
    stored = json.loads(path.read_text())
    stored["predictors"]["learnt"][term][key] = value
    path.write_text(json.dumps(stored))
    with pytest.raises(gl.GlmError, match=r"predictors\.learnt"):
        gl.load(path)
