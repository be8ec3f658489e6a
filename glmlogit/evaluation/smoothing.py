"""The observed risk as a smooth function of the predicted one."""

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.evaluation.measures import equal_bins
from glmlogit.evaluation.ranking import Ranking
from glmlogit.families.binomial import Binomial
from glmlogit.fitting.reweighted import Responses, fit_each
from glmlogit.formula import bases

GROUPS = 2_000  # more predictions than this are merged with their neighbours
TAIL = 0.005  # of the observations at each end, where the curve would rest on too few
KNOTS = (0.05, 0.35, 0.65, 0.95)  # quantiles of the predictions, as for Harrell's four knots
POINTS = 100


def smooth_calibration(ranking: Ranking) -> Array:
    """Return predicted and observed risks along a logistic spline in the predicted log-odds.

    There are no points if the predictions are too few, or the spline separates the outcomes.
    """
    inside = (ranking.p > 0) & (ranking.p < 1)
    size = ranking.totals.sum(axis=0)[inside]
    events = ranking.totals[1, inside]
    x = special.logit(ranking.p[inside])
    nothing = np.zeros((2, 0))
    if len(x) <= len(KNOTS):
        return nothing
    through = size.cumsum() / size.sum()
    low, *knots, high = x[through.searchsorted([TAIL, *KNOTS, 1 - TAIL])]
    knots = np.unique(knots).tolist()
    if len(knots) < 3:
        return nothing
    if len(x) > GROUPS:
        group = equal_bins(x, size, GROUPS)
        size, events, sums = (np.bincount(group, v) for v in (size, events, size * x))
        x = sums / size

    spline = {"knots": knots[1:-1], "ends": [knots[0], knots[-1]], "degree": 3, "intercept": True}
    responses = Responses(events[None], size[None], np.ones((1, len(x))))
    (theta,), _ = fit_each(Binomial("logit"), bases.ns(x, spline), np.zeros((1, len(x))), responses)
    grid = np.linspace(low, high, POINTS)
    return (
        nothing if np.isnan(theta).any() else special.expit([grid, theta @ bases.ns(grid, spline)])
    )
