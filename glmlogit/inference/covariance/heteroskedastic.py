"""Heteroskedasticity-consistent covariances, HC0 to HC3, which take each row as one unit.

With row scores s and leverages h, the meat is Σ ssᵀ/(1 − h)ᵏ, where k is 1 for HC2, 2 for HC3 and
otherwise 0. HC1 is HC0 times n/(n − p).
"""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.products import crossproduct
from glmlogit.data.labels import Naming
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import Gram
from glmlogit.inference import statistics, weights
from glmlogit.inference.covariance import lone, sandwich
from glmlogit.inference.covariance.base import Covariance, CovarianceKind
from glmlogit.inference.patterns import PatternSums
from glmlogit.model import Model
from glmlogit.options import Options

LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}


class Heteroskedastic(CovarianceKind):
    @staticmethod
    def is_asked_for(options: Options) -> bool:
        return options.vcov in LEVERAGE_POWERS

    def estimate(self, model: Model, bread: Array) -> Covariance:
        model.recipe.spec.check_rows_are_units("Robust errors")
        rows, df = statistics.limiting_size(model)
        matrix = bread @ meat(model, LEVERAGE_POWERS[str(self.options.vcov)]) @ bread
        correction = np.divide(rows, df) if self.options.vcov == "HC1" else 1
        if sandwich.may_be_singular(model, matrix, bread):
            return Covariance(matrix * correction, df, lone.of_rows(model))
        return Covariance.of(matrix * correction, df)

    def description(self, model: Model, found: Covariance, named: Naming) -> list[str]:
        return [f"Standard errors are robust ({self.options.vcov})."]

    def cautions(self, model: Model, found: Covariance) -> list[str]:
        advice = "Merge a level of one row with another. For grouped counts, use vcov='model'."
        cautions = sandwich.no_error_caution(model, found, "row", advice)
        if _is_frequency_table(model):
            cautions.append(
                f"Robust errors take each of the {model.row_counts.rows:,} rows as one unit, "
                "though the data look like a frequency table.\n"
                "If the weights count observations, use "
                "vcov='model', or give each observation its own row: "
                "data.loc[data.index.repeat(counts)]."
            )
        return cautions


def meat(model: Model, power: int = 0) -> Array:
    """Return Σ ssᵀ/(1 − h)ᵏ, where k is the `power`."""
    likelihood = model.likelihood
    scores = sandwich.scorer(model)
    if not likelihood.has_one_predictor:
        return model.remaining_blocks.total(
            lambda block: crossproduct(likelihood.row_scores(block.X, scores(block)))
        )
    leverages = statistics.leverages(model) if power else None

    def of_block(block: Block) -> Gram:
        hat = leverages(block) if leverages else 0
        # A row of leverage 1 has no residual, and what rests on it gets no error.
        complement = np.where(hat < lone.NEARLY_ONE, 1 - hat, np.inf)
        return block.X.gram(scores(block) ** 2 / complement**power)

    return model.remaining_blocks.total(of_block).matrix()


def _is_frequency_table(model: Model) -> bool:
    if model.options.weights is None or model.recipe.outcome.weights_are_sizes:
        return False
    if model.row_counts.fractional_weights:
        return False
    sums = model.data.rows.blocks.total(
        lambda block: PatternSums.of(block, [], lambda rows: np.ones((1, len(rows))))
    )
    # Among repeated rows, only large weights make more than chance of a table's layout.
    return bool(sums.is_table and (sums.sums.max() == 1 or weights.are_large(model)))
