"""Summaries are laid out from estimates and a description, to which each model adds its notes."""

from dataclasses import replace

import numpy as np
import pytest

import glmlogit as gl
from glmlogit.inference.estimates import Estimates
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.report import numbers, summary
from glmlogit.report.description import describe
from tests.helpers import words

DATA = {"y": [0, 1, 0, 1, 1, 0, 1, 1], "x": [1, 2, 3, 4, 5, 6, 7, 8]}


def test_estimates_that_no_model_made_have_a_summary():
    estimates = Estimates.of_coefficients(["a", "b"], np.log([1, 2]), np.eye(2) / 4)
    tidy = estimates.tidy().rename_axis("term")
    fit = replace(describe(gl.glm("y ~ x", DATA)._model), kind="Pooled regression")
    layout = summary.of_estimates(tidy, "z", 0.95, fit, [], None)
    assert layout.title[0] == "Pooled regression: y ~ x"
    assert layout.rows[1].cells == ("0.6931", "0.5000", "1.39", "0.166", "2.000", "0.751 to 5.329")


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
