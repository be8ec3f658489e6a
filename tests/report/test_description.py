"""Summaries are laid out from a description, to which each model adds its notes."""

import numpy as np
import pytest

import glmlogit as gl
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.report import numbers
from tests.helpers import words

DATA = {"y": [0, 1, 0, 1, 1, 0, 1, 1], "x": [1, 2, 3, 4, 5, 6, 7, 8]}


def test_a_likelihoods_notes_reach_the_summary_and_the_footnotes(monkeypatch):
    monkeypatch.setattr(GlmLikelihood, "notes", lambda *_: ["Groups vary."])
    fit = gl.glm("y ~ x", DATA)
    for output in fit.summary(), fit.table(), gl.table(fit, fit):
        assert words(output).count("Groups vary.") == 1


@pytest.mark.parametrize(
    ("value", "text"),
    [(1.5, "1.500"), (999.96, "1000"), (52345.6, "52346"), (2e-9, "2.000e-09"), (np.nan, "")],
)
def test_an_amount_keeps_four_digits_in_any_unit(value, text):
    assert numbers.amount(value) == text


def test_readers_are_told_of_sampling_weights_once_also_by_a_saved_fit(d, tmp_path):
    with pytest.warns(gl.DataWarning, match="taken as sampling weights"):
        fit = gl.glm("y ~ x", d, weights=d.k / 3)
    fit.save(tmp_path / "fit.json")
    for each in fit, gl.load(tmp_path / "fit.json"):
        assert words(each.table()).count("sampling weights") == 1
        assert "taken as sampling weights" in words(each.summary())
