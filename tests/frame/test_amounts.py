"""An outcome of measurements is read by the family's support alone."""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import glmlogit as gl
from glmlogit.call import read_call
from glmlogit.data import parts
from glmlogit.families.base import Support
from glmlogit.families.links import LINKS
from glmlogit.frame.outcome_scan import reader_for
from glmlogit.options import Options
from glmlogit.pipeline import prepare

ANY = Support("amounts", negative=True)
NOT_NEGATIVE = Support("amounts")
POSITIVE = Support("amounts", zero=False)


def prepared(columns, support=ANY, formula="y ~ 1", event=None):
    options = Options(weights="w" if "w" in columns else None)
    call = read_call(formula, pd.DataFrame(columns), options)
    reader = reader_for(
        SimpleNamespace(can_collapse=True, link=LINKS["identity"], support=support, label="test"),
        event,
    )
    return prepare(call, call.tables(), reader)


@pytest.mark.parametrize("several_parts", [False, True])
def test_the_totals_keep_their_digits_far_from_zero(several_parts, monkeypatch):
    if several_parts:
        monkeypatch.setattr(parts, "MIN_WORK_FOR_THREADS", 0)
        monkeypatch.setattr(parts, "BLOCK_ROWS", 8)
    rng = np.random.default_rng(0)
    y, w = 1e9 + np.sort(rng.normal(size=200)), rng.uniform(0.5, 2, 200)
    exact = [(Fraction(a), Fraction(b)) for a, b in zip(y, w, strict=True)]
    weight, total = sum(b for _, b in exact), sum(a * b for a, b in exact)
    squares = sum(b * (a - total / weight) ** 2 for a, b in exact)
    outcome = prepared({"y": y, "w": w}).recipe.outcome
    assert outcome.totals[:2] == pytest.approx([weight, total], rel=1e-14)
    assert outcome.totals[2] == pytest.approx(float(squares), rel=1e-6)
    assert outcome.weights_are_sizes


@pytest.mark.parametrize("y", [[0, 1, 1, 0], [False, True, True, False], [2.5, 3.5, 3.5, 2.5]])
def test_two_values_are_just_numbers(y):
    outcome = prepared({"y": y}).recipe.outcome
    assert outcome.totals == (4, sum(y), 1)
    assert not (outcome.has_labels or outcome.has_events)


def test_rows_with_the_same_levels_are_not_collapsed():
    data = prepared({"y": np.arange(4000.0), "g": ["a", "b"] * 2000}, formula="y ~ g")
    assert data.rows.compact.total(len) == 4000


@pytest.mark.parametrize(
    ("y", "support", "message"),
    [
        ([1, -2, 0], NOT_NEGATIVE, r"can't be negative: y = -2 in row 1\. .*'gaussian'"),
        ([1, -2, 0], POSITIVE, r"can't be negative: y = -2 in row 1\. .*'gaussian'"),
        ([1, 2, 0], POSITIVE, r"must be above 0: y = 0 in row 2\. .*'tweedie'"),
        ([1, np.inf, 2], ANY, "infinite or huge"),
        ([1, 1e200, 2], ANY, "infinite or huge"),
        ([1e-200, 2e-200, 0], ANY, "too small"),
        ([0.1, 0.1, 0.1], ANY, "only one value, 0.1"),
        (["a", "b", "c"], ANY, "Can't use 'y' here"),
    ],
)
def test_impossible_amounts_are_refused(y, support, message):
    with pytest.raises(gl.DataError, match=message):
        prepared({"y": y}, support)


def test_amounts_have_no_event_and_no_trials():
    with pytest.raises(gl.DataError, match="takes 'y' as numbers"):
        prepared({"y": [0, 1]}, event=1)
    with pytest.raises(gl.DataError, match="one number a row"):
        prepared({"y": [0, 1], "z": [1, 1]}, formula="cbind(y, z) ~ 1")
