"""The ROC curve, the area under it, and the test between two areas."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataError, GlmError, check_probability
from glmlogit.evaluation import labelled
from glmlogit.evaluation.ranking import Dependence, Ranking, dependence_of, judged, ranked
from glmlogit.inference.estimates import Errors
from glmlogit.inference.hypotheses import TestResult
from glmlogit.model import Model

PERFECT = 1e-14  # an area this near 0 or 1 differs from it by rounding


@dataclass(frozen=True)
class Roc:
    """The area under the ROC curve with DeLong's interval, and the `curve` itself.

    Each row of the curve is the rule "predict the event where p > threshold".
    """

    auc: float
    std_error: float
    conf_low: float
    conf_high: float
    level: float
    curve: pd.DataFrame

    def __repr__(self) -> str:
        limits = f"{self.conf_low:.4f} to {self.conf_high:.4f}"
        return f"AUC {self.auc:.4f} ({100 * self.level:g}% CI {limits})"


class AucTest(TestResult):
    """The test of two areas, whose `estimate` is the second less the first."""

    def __repr__(self) -> str:
        difference = f"{self.estimate:+.4f} (standard error {self.std_error:.4f})"
        return f"Second AUC less first {difference}: {super().__repr__()}"


def _deviations(ranking: Ranking) -> Array:
    """Return DeLong's V − AUC for a non-event, and for an event, in each row."""
    if not ranking.totals.any(axis=1).all():
        raise DataError("An ROC curve needs both events and non-events, and the data has only one.")
    return ranking.by_row(ranking.placements - ranking.auc())


def _std_error(counts: Array, deviations: Array, dependence: Dependence) -> float:
    """Return √(s₀²/n₀ + s₁²/n₁), of the deviations. Clusters are summed first, as by Obuchowski."""
    n = counts.sum(axis=1)
    if dependence.keys:
        variance = dependence.covariance_of_sums((1 / n) @ (counts * deviations))[0, 0]
    else:
        spreads = (counts * deviations**2).sum(axis=1) / (n - 1)
        variance = dependence.dispersion * (spreads / n).sum()
    return float(np.sqrt(variance))


def _least_for_perfect(ranking: Ranking, dependence: Dependence, level: float) -> float:
    """Return the least area that could well give a perfect ranking, where DeLong's variance is 0.

    All of k independent pairs of an event and a non-event are in order with probability AUCᵏ.
    """
    pairs = min(ranking.counts.sum(axis=1).min(), dependence.df + 1)
    return float(((1 - level) / 2) ** (1 / pairs))


def roc(model: Model, data: Any, level: float) -> Roc:
    check_probability("level", level)
    ranking, dependence = judged(model, data)
    se = _std_error(ranking.counts, _deviations(ranking), dependence)
    auc = ranking.auc()
    limits = Errors(np.array([se]), np.array([dependence.df])).limits(np.array([auc]), level)
    low, high = limits[0].clip(0, 1).tolist()
    if min(auc, 1 - auc) < PERFECT:
        least = _least_for_perfect(ranking, dependence, level)
        low, high = (least, 1.0) if auc > 0.5 else (0.0, 1 - least)
    others, events = (np.r_[0, n.cumsum()] for n in ranking.totals)
    curve = {
        "threshold": np.r_[-np.inf, ranking.p],
        "sensitivity": 1 - events / events[-1],
        "specificity": others / others[-1],
    }
    return Roc(auc, se, low, high, level, pd.DataFrame({k: v[::-1] for k, v in curve.items()}))


def roc_test(models: tuple[Model, Model], data: Any) -> TestResult:
    """Return DeLong's paired test of the second model's area less the first's."""
    clusters = [labelled.clusters_of(model, data) for model in models]
    rankings, dependences, labels = [], [], []
    for model, names in zip(models, clusters, strict=True):
        rows = labelled.rows_of(model, data, names)
        rankings.append(ranked(model, rows.blocks))
        dependences.append(dependence_of(model, data, rankings[-1], rows, names))
        labels.append(rows.index())
    first, second = rankings
    if not (labels[0].equals(labels[1]) and np.allclose(first.counts, second.counts)):
        raise DataError(
            "The two fits must be judged on the same rows, with the same event and weights. Drop "
            "the rows with missing values first."
        )
    if models[0].options.survey != models[1].options.survey:
        raise GlmError("The two fits have different survey=. Give them the same.")
    if all(clusters) and set(clusters[0]) != set(clusters[1]):
        raise GlmError("The two fits have different cluster=. Give them the same.")
    # The fit whose errors allow for more dependence decides.
    _, dependence = max(
        zip(clusters, dependences, strict=True),
        key=lambda fit: (len(fit[0]), len(fit[1].keys), fit[1].dispersion),
    )
    se = _std_error(second.counts, _deviations(second) - _deviations(first), dependence)
    difference = second.auc() - first.auc()
    test = AucTest.wald(np.divide(difference, se) ** 2 if difference else 0, 1, dependence.df)
    return replace(test, estimate=difference, std_error=se)
