"""Whether counts vary more than the standard errors of their model assume."""

from functools import partial

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.errors import DataWarning
from glmlogit.frame import cells
from glmlogit.inference import statistics
from glmlogit.inference.covariance import kind_of
from glmlogit.model import Model, remembered

NOTABLE = 1.25  # times the model's variance, for a note in the summary
STRONG = 2.0  # and for a warning
SCREENED_ROWS = 10_000  # a larger fit in memory is first checked on about so many


def trusts_variance(model: Model) -> bool:
    """Return whether the fit has standard errors that take V(μ) as the outcome's variance."""
    if model.family.estimates_dispersion or model.penalty.shrinks:
        return False
    return kind_of(model).trusts_likelihood


def assumes_none(model: Model) -> bool:
    """Return whether the outcome could be overdispersed without the errors allowing for it."""
    if model.recipe.spec.counts_classes:
        return model.options.weights is None and trusts_variance(model)
    if model.recipe.outcome.has_labels or model.family.estimates_shape:
        return False
    return trusts_variance(model)


def is_notable(ratio: float, df: float) -> bool:
    return bool(ratio > NOTABLE and special.chdtrc(df, ratio * df) < 0.01)


@remembered
def ratio(model: Model) -> float | None:
    """Return Pearson's statistic over its df, if it is clearly above 1."""
    if not assumes_none(model):
        return None
    if model.recipe.spec.counts_classes:
        return _ratio_of_class_counts(model)
    if _damped_ratio(model) <= NOTABLE:
        return None
    weight = _sums(model)[2]
    observations, df = _observations_and_df(model)
    chi_square = statistics.pearson_ratio(model) * statistics.limiting_size(model)[1]
    pearson = np.divide(chi_square * observations, weight * df)
    return float(pearson) if is_notable(pearson, df) else None


def _observations_and_df(model: Model) -> tuple[float, float]:
    """A row of a frequency table has the degrees of freedom of all its observations."""
    rows, df = statistics.limiting_size(model)
    observations = max(rows, _sums(model)[2])
    return observations, df + observations - rows


def check(model: Model) -> list[Warning]:
    """Return a warning of strong overdispersion. The cheapest tests that rule it out come first."""
    if not model.recipe.spec.counts_classes and (
        not assumes_none(model) or _passes_screen(model) or not _damped_ratio(model) > STRONG
    ):
        return []
    found = ratio(model)
    return [DataWarning(message(model, found))] if found and found > STRONG else []


def _remedy(model: Model) -> str:
    if model.recipe.spec.counts_classes:
        return "cluster=, naming a column that tells the rows apart"
    families = " or ".join(map(repr, model.single("Overdispersion").family.overdispersed))
    remedy = f"family={families}, or robust errors" if families else "robust errors"
    return model.likelihood.remedies.get("overdispersion", f"{remedy} with vcov='HC1' or cluster=")


def message(model: Model, ratio: float) -> str:
    shown = f"{ratio:,.2f}" if ratio < 1e9 else f"{ratio:.2e}"
    return (
        f"The outcome is overdispersed: Pearson's statistic is {shown} times its df, so the "
        "intervals are too narrow and the p-values too small.\n"
        f"Use {_remedy(model)}."
    )


def _passes_screen(model: Model) -> bool:
    """Return whether an even sample of a large fit's rows shows nothing notable."""
    tables = model.data.rows.tables
    step = model.row_counts.rows // SCREENED_ROWS
    if step < 2 or not tables.resident:
        return False

    def sample(table: Columns) -> Block:
        return model.remaining(model.block(table.take(np.arange(0, len(table), step))))

    squares, variances = tables.view(sample).total(partial(_block_sums, model))[:2]
    return bool(squares < NOTABLE * variances)


def _damped_ratio(model: Model) -> float:
    """Return the dispersion Σu(y − μ)²/ΣuV, where u = 1/(V + 1) in place of Pearson's 1/V.

    One event where 0.001 were expected adds 1,000 to Pearson's statistic, and next to nothing to
    the variance of the estimates. An outcome that is all 0 and 1 has no dispersion to estimate.
    """
    squares, variances, _, above_one = _sums(model)
    if not (above_one and statistics.limiting_size(model)[1] > 0):
        return 0.0
    observations, df = _observations_and_df(model)
    return float(squares / variances * observations / df)


@remembered
def _sums(model: Model) -> Array:
    compact = model.data.rows.compact  # quicker to read, but of no use if it has pooled rows
    is_whole = compact.resident and compact.total(len) == model.row_counts.rows
    blocks = compact.view(model.remaining) if is_whole else model.remaining_blocks
    return np.asarray(blocks.total(partial(_block_sums, model)))


def _block_sums(model: Model, block: Block) -> Array:
    """Sum (y − μ)²/(V + 1), V/(V + 1) and the weights, and count the outcomes above 1."""
    response = block.response
    mean = model.family.mean(model.eta(block))
    trials = 1 if response.trials is None else response.trials
    expected = trials * mean
    variance = trials * model.single("Overdispersion").family.variance(mean)
    weight = response.weighted(np.ones(len(block)))
    damped = weight / (variance + 1)
    above_one = np.count_nonzero(response.y > 1.001)  # a rate times its exposure has rounding
    squares = (response.y - expected) ** 2
    return np.array([damped @ squares, damped @ variance, weight.sum(), above_one])


def _ratio_of_class_counts(model: Model) -> float | None:
    """Return `ratio` for an outcome such as cbind(a, b, c), by the same two conditions."""
    tables = model.data.rows.tables
    pearson, squares, variances, free = tables.total(partial(_class_sums, model.without_rows))
    df = free - model.likelihood.size
    if df <= 0 or squares * free <= NOTABLE * variances * df:
        return None
    return float(pearson / df) if is_notable(pearson / df, df) else None


def _class_sums(model: Model, table: Columns) -> Array:
    """Sum Pearson's terms, (y − μ)²/(V + 1), V/(V + 1) and the df, over rows of two or more."""
    if not len(table):
        return np.zeros(4)
    firsts = cells.firsts(table)
    block = model.block(table)
    p = model.family.mean(model.linear_predictor(block.X, block.offset))[:, firsts]
    by_cell = block.response.class_counts(len(p))
    observed = np.add.reduceat(by_cell, np.flatnonzero(firsts), axis=1)
    size = observed.sum(axis=0)
    expected = size * p
    used = (size > 1) & (expected > 0)
    squares = (observed - expected)[used] ** 2
    variance = (expected * (1 - p))[used]
    free = used.sum() - used.any(axis=0).sum()
    terms = squares / expected[used], squares / (variance + 1), variance / (variance + 1)
    return np.array([*map(np.sum, terms), free])
