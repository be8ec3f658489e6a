"""Whether weights count observations, and so which standard errors a fit gets by default.

Weights that are no counts, such as a survey's or inverse propensities, are called sampling weights
here. Only their ratios mean anything, so they are scaled to a mean of 1 and need robust errors.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.design.prepare import FitData
from glmlogit.frame.clusters import keys_of
from glmlogit.frame.outcome import Outcome
from glmlogit.inference import statistics
from glmlogit.inference.patterns import PatternSums
from glmlogit.model import Model, remembered
from glmlogit.options import Options

LARGE_WEIGHT = 10  # whole weights with a mean up to this are taken for counts without a test
MIN_DF = 20  # with fewer patterns to spare, a poor model and sampling weights look alike
MIN_PEARSON_RATIO = 10
MAX_REPEATS = 10  # of the same predictors and outcome, on average
SMALL_COUNT = 3
MIN_EMPTY_CELLS = 5  # for each small count, and one more
MAX_SMALL_SHARE = 0.05
BY_DEFAULT = "The weights are taken as sampling weights, so the standard errors are robust (HC1)."


def with_default_errors(
    estimate: Callable[[FitData, Options], Model], data: FitData, options: Options
) -> Model:
    """Return the model, with robust errors if the weights turn out not to be counts."""
    options = options.as_given()
    if data.recipe.outcome.sampled:  # a survey's
        return estimate(rescaled(data), options.settled(True))
    if not may_be_sampling_weights(options, data.recipe.outcome):
        return estimate(data, options.settled(None))
    if not (data.row_counts.fractional_weights or options.sampling_weights):
        model = estimate(data, options.settled(False))
        if options.sampling_weights is False or not contradict_counts(model):
            return model
    return estimate(rescaled(data), options.settled(True))


def may_be_sampling_weights(options: Options, outcome: Outcome) -> bool:
    """Return whether the fit leaves open what its weights are.

    Trials and exposures are what they are. A shrunk fit has no errors, and its λ is on the
    weights' own scale. `vcov="model"` asks for R's answer.
    """
    if options.weights is None or options.penalty or outcome.weights_are_sizes:
        return False
    return options.robust or options.vcov is None


def are_large(model: Model) -> bool:
    """Return whether the weights average so much that taking them for counts needs a check."""
    return total_weight(model) > LARGE_WEIGHT * model.row_counts.rows


@remembered
def total_weight(model: Model) -> float:
    outcome = model.recipe.outcome
    if outcome.has_trials and not outcome.weights_are_trials:  # its totals count trials
        return float(model.data.rows.blocks.total(_weight))
    return outcome.size


def _weight(block: Block) -> float:
    return block.response.weighted(np.ones(len(block))).sum()


def contradict_counts(model: Model) -> bool:
    """Return whether the outcomes are far too lumpy for the weights to count observations.

    Residuals are pooled over the rows with the same predictors. In a frequency table, those of a
    pattern's events and non-events cancel, and Pearson's statistic is near its df. Under sampling
    weights they add up like independent numbers, and it is about the mean weight times its df.
    """
    if not are_large(model) or model.row_counts.rows * len(model.likelihood.totals) < MIN_DF:
        return False
    sums = _pattern_sums(model)
    by_pattern = np.add.reduceat(sums.sums, sums.starts, axis=1)
    patterns = by_pattern.shape[1]
    classes = (len(by_pattern) - 3) // 2
    rows, _, squares = by_pattern[:3].sum(axis=1)
    are_repeated = rows > MAX_REPEATS * len(sums.keys)
    if are_repeated and model.options.robust and not model.options.cluster:
        return True  # the user has said that each row is one unit
    if sums.is_table:
        return False
    cells = patterns * max(classes - 1, 1)
    if (df := cells - model.likelihood.size) < MIN_DF:
        return _lacks_small_counts(sums)
    residuals, expected = by_pattern[3:].reshape(2, classes, patterns)
    pearson = np.sum(residuals**2 / expected, where=expected > 0)
    add_up = np.sum(residuals**2) * cells / df > squares / 2
    return bool(pearson > MIN_PEARSON_RATIO * df and add_up)


def _lacks_small_counts(sums: PatternSums) -> bool:
    """Return whether the rows can't be a table of more variables that omits its empty cells.

    In such a table, an outcome that has fewer rows than another of its pattern is absent from some
    cells. It then has counts of 1 or 2 in others.
    """
    rows, small = sums.sums[:2]
    most = np.maximum.reduceat(rows, sums.starts).repeat(np.diff(sums.starts, append=len(rows)))
    fewer = rows < most
    empty_cells = (most - rows).sum()
    are_rare = small[fewer].sum() < MAX_SMALL_SHARE * rows[fewer].sum()
    return bool(are_rare and empty_cells >= MIN_EMPTY_CELLS * (small.sum() + 1))


def _pattern_sums(model: Model) -> PatternSums:
    light = model.without_rows
    names = model.recipe.spec.roles.cluster

    def of_table(table: Columns) -> PatternSums | None:
        if not len(table):
            return None
        clusters = [keys_of(table, name) for name in names]
        return PatternSums.of(light.block(table), clusters, partial(_summands, light))

    sums: PatternSums = model.data.rows.tables.total(of_table)
    return sums


def _summands(model: Model, block: Block) -> Array:
    """Return each row's terms of the sums that `contradict_counts` needs.

    They are 1, whether its weight is small, its squared residuals, and then each class's residual
    and expected count.
    """
    response = block.response
    expected = response.size * model.family.mean(model.linear_predictor(block.X, block.offset))
    observed: Array = response.weighted(response.y)
    if statistics.models_classes(model):
        observed = response.class_counts(len(model.recipe.outcome.classes))
        expected = (
            np.stack([response.size - expected, expected]) if expected.ndim == 1 else expected
        )
    residuals = np.atleast_2d(observed - expected)
    squares = (residuals**2).sum(axis=0)
    ones = np.ones(len(block))
    return np.vstack([ones, response.weighted(ones) <= SMALL_COUNT, squares, residuals, expected])


def _divide_weights(unit: float, block: Block) -> Block:
    return block.reweighted(np.full(len(block), 1 / unit))


def rescaled(prepared: FitData) -> FitData:
    """Return the data with weights that average 1, and with the outcome's totals without them."""
    outcome = prepared.recipe.outcome
    rows = prepared.rows

    def sums(block: Block) -> tuple[float, Array]:
        return _weight(block), outcome.tally(block.response)

    weight, counts = rows.blocks.total(sums)
    unit = float(weight) / prepared.row_counts.rows
    outcome = replace(
        outcome,
        totals=tuple(total / unit for total in outcome.totals),
        weighting="sampling",
        weight_unit=unit,
        unweighted_totals=tuple(counts.tolist()),
    )

    scaled = partial(_divide_weights, unit)
    compact = rows.compact.transform(scaled)
    blocks = compact if rows.blocks is rows.compact else rows.blocks.view(scaled)
    return replace(
        prepared,
        recipe=replace(prepared.recipe, outcome=outcome),
        rows=replace(rows, blocks=blocks, compact=compact),
    )
