"""Net benefit, gains, thresholds and the measures of ranking, against their definitions."""

import numpy as np
import pytest
from scipy import stats

import glmlogit as gl
from tests.helpers import close, quietly


@pytest.fixture(params=["y ~ x + age", "y ~ g + h"])
def fit(request, d):
    return gl.glm(request.param, d)


def test_net_benefit_follows_from_the_confusion_table(fit, d):
    for t, row in fit.net_benefit(d[:200], [0, 0.2, 0.45, 0.99]).iterrows():
        false, true = fit.confusion(d[:200], t)[1]
        risk = d.y[:200].mean()
        close(
            row, [(true - false * t / (1 - t)) / 200, risk - (1 - risk) * t / (1 - t)], atol=1e-12
        )


@pytest.mark.parametrize("cost_fn", [1e-3, 1, 3, 1e3])
def test_no_threshold_costs_less(fit, d, cost_fn):
    p = fit.fitted.round(12)

    def cost(t):
        return ((p > t) & (d.y == 0)).sum() + cost_fn * ((p <= t) & (d.y == 1)).sum()

    close(cost(fit.best_threshold(cost_fn=cost_fn)), min(map(cost, [0, *p.unique()])))


def test_the_further_metrics(fit, d):
    p = fit.fitted.round(12)
    (tn, fp), (fn, tp) = fit.confusion(threshold=0.4).to_numpy()
    precision = np.mean([d.y[p >= own].mean() for own in p[d.y == 1]])
    ks = stats.ks_2samp(p[d.y == 0], p[d.y == 1]).statistic
    got = fit.metrics(threshold=0.4)[["npv", "f1", "ks", "average_precision"]]
    close(got, [tn / (tn + fn), 2 * tp / (2 * tp + fp + fn), ks, precision])


def test_gains_count_events_from_the_top(d):
    fit = gl.glm("y ~ x + age", d)
    events = d.y[fit.fitted.sort_values(ascending=False).index].to_numpy().reshape(5, -1).sum(1)
    table = fit.gains(bins=5)
    close(table.cumulative_gain, events.cumsum() / d.y.sum())
    close(table.lift, events / 60 / d.y.mean())
    assert len(gl.glm("y ~ h", d).gains()) == 2  # ties stay together


def test_weights_count_as_rows(d):
    weighted, copied = gl.glm("y ~ x", d, weights="k"), gl.glm("y ~ x", d.loc[d.index.repeat(d.k)])
    for method in "net_benefit", "gains", "best_threshold", "metrics":
        close(getattr(weighted, method)(), getattr(copied, method)(), atol=1e-9)


def test_a_separated_fit_has_a_threshold_between_its_classes(d):
    assert quietly(gl.glm, "I(x > 0) ~ x", d).best_threshold() == 0.5


@pytest.mark.parametrize(
    "method, options",
    [
        *(("net_benefit", {"thresholds": x}) for x in ([], [20], 1, "a", [None])),
        *(("best_threshold", {"cost_fp": x}) for x in (0, np.nan, "1")),
        ("gains", {"bins": 0}),
        ("validate", {"n": 0}),
    ],
)
def test_bad_arguments_are_named(d, method, options):
    with pytest.raises(gl.GlmError, match=next(iter(options))):
        getattr(gl.glm("y ~ x", d), method)(**options)
