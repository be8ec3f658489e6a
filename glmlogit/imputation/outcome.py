"""The model of the outcome, whose likelihood weighs each candidate for a missing value."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory
from glmlogit.data.columns import Column, Columns
from glmlogit.design.blocks import Block
from glmlogit.families.base import Family
from glmlogit.families.glm import GlmFamily
from glmlogit.families.response import Response
from glmlogit.fitting import shape
from glmlogit.fitting.objectives import Loss
from glmlogit.formula.names import columns_of
from glmlogit.imputation.posterior import NormalPrior, mode_and_deviation
from glmlogit.imputation.predictors import Predictor
from glmlogit.model import Model

PRIOR_ROWS = 0.1  # the prior has the information of this share of one row


@dataclass(frozen=True)
class Draw:
    """One draw of the outcome's parameters."""

    theta: Array
    family: Family
    dispersion: float


class OutcomeModel:
    """`pilot` is a fit to rows that were filled in at random. It supplies the columns and a start.

    With `free_dispersion`, φ is estimated although the family has none.
    """

    def __init__(self, pilot: Model, table: Columns, free_dispersion: bool) -> None:
        self.recipe = pilot.recipe
        self.likelihood = pilot.likelihood
        self.response = pilot.recipe.outcome.response(pilot.recipe.spec, table)
        self.has_dispersion = pilot.family.estimates_dispersion or free_dispersion
        self.mode = pilot.estimate.theta
        information = pilot.likelihood.expected_information(
            pilot.loss.blocks, pilot.loss.null_start()
        )
        self.prior = NormalPrior(centre=self.mode, precision=information * PRIOR_ROWS / len(table))

    def draw(self, table: Columns, rng: np.random.Generator) -> Draw:
        """Return parameters from their posterior, given these completed rows."""
        X, offset = self.recipe.predictors(self.likelihood.basis, table)
        block = Block(X, self.response, offset)
        loss = Loss(self.likelihood, Memory([block]), self.prior)
        self.mode, deviation = mode_and_deviation(loss, self.mode, rng)
        dispersion = self._dispersion(block, rng) if self.has_dispersion else 1.0
        family = self._family(loss, rng)
        return Draw(self.mode + np.sqrt(dispersion) * deviation, family, dispersion)

    def _dispersion(self, block: Block, rng: np.random.Generator) -> float:
        eta = self.likelihood.eta(block.X, block.offset, self.mode)
        family = cast(GlmFamily, self.likelihood.family)
        residuals = family.residuals(eta, block.response, "pearson")
        return float(residuals @ residuals / rng.chisquare(max(len(block) - len(self.mode), 1)))

    def _family(self, loss: Loss, rng: np.random.Generator) -> Family:
        """Return the family, with a draw of its shape if it estimates one."""
        if best := shape.better_shape(loss, self.mode, tolerance=0):
            self.likelihood = replace(self.likelihood, family=best)
        if best is None or np.isinf(best.shape):
            return self.likelihood.family
        precision = best.shape**2 * shape.shape_terms(loss, self.mode, best.shape)[1]  # of log θ
        return best.with_shape(best.shape * np.exp(rng.normal() / np.sqrt(max(precision, 1))))

    def log_likelihoods(
        self, draw: Draw, table: Columns, x: Predictor, rows: Array, candidates: Array
    ) -> Array:
        """Return each candidate's log-likelihood, up to a constant for each of the rows."""
        repeated = np.tile(rows, len(candidates))
        if not x.is_categorical and self._is_straight(x.name):
            eta = self._along_line(draw, table, x, rows, candidates)
        else:
            eta = self._eta(draw, table.take(repeated), x.name, x.values[candidates.ravel()])
        losses = self._losses(draw.family, eta, self.response[repeated]) / draw.dispersion
        return -losses.reshape(candidates.shape)

    def _is_straight(self, name: str) -> bool:
        """Return whether the column enters only as itself, so that η is linear in it."""
        nodes = self.recipe.spec.predictors
        return all(node.kind == "column" for node in nodes if name in columns_of(node))

    def _along_line(
        self, draw: Draw, table: Columns, x: Predictor, rows: Array, candidates: Array
    ) -> Array:
        """Return η from its values at the column's two ends, which is far less work."""
        ends = x.values[np.repeat([0, -1], len(rows))]
        both = self._eta(draw, table.take(np.tile(rows, 2)), x.name, ends)
        low, high = np.split(both[..., None, :], 2, axis=-1)
        slope = (high - low) / (x.numbers[-1] - x.numbers[0])
        eta = low + slope * (x.numbers[candidates] - x.numbers[0])
        return eta.reshape(*both.shape[:-1], -1)

    def _eta(self, draw: Draw, table: Columns, name: str, values: Column) -> Array:
        X, offset = self.recipe.predictors(self.likelihood.basis, table.assign({name: values}))
        return self.likelihood.eta(X, offset, draw.theta)

    def _losses(self, family: Family, eta: Array, response: Response) -> Array:
        if self.likelihood.has_one_predictor:
            return cast(GlmFamily, family).terms(eta, response)[0]
        return -response.weighted(np.log(family.mean(eta).take(response.positions)))
