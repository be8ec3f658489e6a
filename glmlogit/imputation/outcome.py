"""The model of the outcome, whose likelihood weighs each candidate for a missing value."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory
from glmlogit.data.columns import Column, Columns
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.families.base import Family
from glmlogit.families.glm import GlmFamily
from glmlogit.families.negative_binomial import NegativeBinomial
from glmlogit.families.response import Response
from glmlogit.fitting import shape
from glmlogit.fitting.objectives import Loss
from glmlogit.formula.names import columns_of
from glmlogit.imputation.clusters import Dependent
from glmlogit.imputation.posterior import NormalPrior, mode_and_deviation
from glmlogit.imputation.predictors import Predictor
from glmlogit.imputation.sample import EFFECT, Sample
from glmlogit.model import Model

MAX_ODDS = 100  # the variance is then all but proportional to μ²
PRIOR_ROWS = 0.1  # the prior has the information of this share of one row


@dataclass(frozen=True)
class Draw:
    """One draw of the outcome's parameters. The chain keeps each row's `eta` up to date."""

    theta: Array
    family: Family
    dispersion: float
    eta: Array


class OutcomeModel:
    """`pilot` is a fit to rows that were filled in at random. It supplies the columns and a start.

    With `free_dispersion`, φ is estimated although the family has none.
    """

    def __init__(self, pilot: Model, table: Columns, sample: Sample, free_dispersion: bool) -> None:
        self.recipe = pilot.recipe
        self.likelihood = pilot.likelihood
        self.response = pilot.recipe.outcome.response(pilot.recipe.spec, table)
        self.has_dispersion = pilot.family.estimates_dispersion or free_dispersion
        family = pilot.family
        models_rates = family.support.kind == "counts" and family.takes_exposure
        self.learns_variance = self.has_dispersion and models_rates and family.shape is None
        self.weights = sample.weights
        additive = (x for x in sample.incomplete if self._is_additive(x.name))
        self.along = {x.name: self._along(table, x.name, x.values) for x in additive}
        self.along |= {u: self._along(table, u, np.arange(2.0)) for u in sample.outcome_effects}
        if clusters := sample.clusters:
            X = self._without_effects(table)
            self.is_shared = abs(X - X[clusters.first[clusters.codes]]).sum(axis=0) == 0
        self.mode = pilot.estimate.theta
        information = pilot.likelihood.expected_information(
            pilot.loss.blocks, pilot.loss.null_start()
        )
        self.precision = information * PRIOR_ROWS / len(table)
        self.prior = NormalPrior(centre=self.mode, precision=self.precision)

    def draw(self, table: Columns, rng: np.random.Generator) -> Draw:
        """Return parameters from their posterior, given these completed rows."""
        X, offset = self.recipe.predictors(self.likelihood.basis, table)
        block = Block(X, replace(self.response, weight=self.weights), offset)
        loss = Loss(self.likelihood, Memory([block]), self.prior)
        self.mode, deviation = mode_and_deviation(loss, self.mode, rng)
        dispersion = self._dispersion(block, rng) if self.has_dispersion else 1.0
        family = self._family(loss, rng)
        theta = self.mode + np.sqrt(dispersion) * deviation
        if self.learns_variance:
            self._learn_variance(block)
        return Draw(theta, family, dispersion, self.likelihood.eta(X, offset, theta))

    def _dispersion(self, block: Block, rng: np.random.Generator) -> float:
        eta = self.likelihood.eta(block.X, block.offset, self.mode)
        family = cast(GlmFamily, self.likelihood.family)
        residuals = family.residuals(eta, block.response, "pearson")
        size = len(block) if self.weights is None else self.weights.sum()
        return float(residuals @ residuals / rng.chisquare(max(size - len(self.mode), 1)))

    def _learn_variance(self, block: Block) -> None:
        """Fit the variance aμ + bμ² for the next round. It is a negative binomial's, times a.

        Estimates need only the right mean, but imputed values need the right variance too.
        """
        mu = np.exp(self.likelihood.eta(block.X, block.offset, self.mode))
        squares = (block.response.y - mu) ** 2 / mu
        weights = block.response.weighted(1 / (mu + mu.mean()) ** 2)
        X = np.stack([np.ones(len(mu)), mu / mu.mean()])
        a, b = np.linalg.lstsq((X * weights) @ X.T, X @ (weights * squares), rcond=None)[0]
        odds = b / max(a, b / MAX_ODDS) if b > 0 else 0.0  # μ/θ, at the mean
        family = NegativeBinomial("log", theta=np.divide(mu.mean(), odds), is_fixed=True)
        self.likelihood = replace(self.likelihood, family=family)
        self.prior = replace(self.prior, precision=self.precision / (1 + odds))

    def _family(self, loss: Loss, rng: np.random.Generator) -> Family:
        """Return the family, with a draw of its shape if it estimates one."""
        if best := shape.better_shape(loss, self.mode, tolerance=0):
            self.likelihood = replace(self.likelihood, family=best)
        if best is None or np.isinf(best.shape):
            return self.likelihood.family
        precision = best.shape**2 * shape.shape_terms(loss, self.mode, best.shape)[1]  # of log θ
        return best.with_shape(best.shape * np.exp(rng.normal() / np.sqrt(max(precision, 1))))

    def etas(self, draw: Draw, table: Columns, x: Predictor, candidates: Array) -> Array:
        """Return η of the table with each candidate in place, by candidate and then by row."""
        repeated = table.take(np.tile(np.arange(len(table)), len(candidates)))
        changed = repeated.assign({x.name: x.values[candidates.ravel()]})
        X, offset = self.recipe.predictors(self.likelihood.basis, changed)
        eta = self.likelihood.eta(X, offset, draw.theta)
        return eta.reshape(*eta.shape[:-1], *candidates.shape)

    def effects(self, theta: Array, name: str) -> Array | None:
        """Return what each value adds to η, up to a constant, if that is the same in every row."""
        if name not in self.along:
            return None
        return self.likelihood.eta(*self.along[name], theta)

    def log_likelihoods(self, draw: Draw, etas: Array, rows: Array | None = None) -> Array:
        """Return each candidate's log-likelihood, up to a constant for each of the rows."""
        rows = np.arange(etas.shape[-1]) if rows is None else rows
        response = self.response[np.tile(rows, etas.shape[-2])]
        losses = self._losses(draw.family, etas.reshape(*etas.shape[:-2], -1), response)
        return losses.reshape(etas.shape[-2:]) / -draw.dispersion

    def depending_on(self, effect: str, draw: Draw) -> list[Dependent]:
        """Return this model, if the cluster effect is one of its columns."""
        if (etas := self.effects(draw.theta, effect)) is None:
            return []
        return [Dependent(draw.eta, np.diff(etas)[..., 0], partial(self.log_likelihoods, draw))]

    def as_predictor(self) -> Predictor:
        """Return the outcome as a column by which others can be predicted."""
        trials = 1 if self.response.trials is None else self.response.trials
        return Predictor.of("y", self.response.y / trials, self.recipe.outcome.several_classes)

    def cluster_columns(self, table: Columns) -> Array:
        """Return the model's columns that are constant within clusters, for a row of each."""
        return np.c_[np.ones(len(table)), self._without_effects(table)[:, self.is_shared].toarray()]

    def _without_effects(self, table: Columns) -> sparse.csr_array:
        rows = table.assign({EFFECT: np.zeros(len(table))})
        return self.recipe.predictors(self.likelihood.basis, rows)[0].sparse()

    def _is_additive(self, name: str) -> bool:
        """Return whether no term or offset joins the column with another."""
        spec = self.recipe.spec
        terms = ([spec.formula.variables[v] for v in term] for term in spec.formula.terms)
        reads = [*(columns_of(*nodes) for nodes in terms), *map(columns_of, spec.offsets)]
        return all(columns == [name] for columns in reads if name in columns)

    def _along(
        self, table: Columns, name: str, values: Column
    ) -> tuple[DesignMatrix, Array | None]:
        """Return the design of one row, with the column at each of its values."""
        rows = table.take(np.zeros(len(values), int)).assign({name: values})
        return self.recipe.predictors(self.likelihood.basis, rows)

    def _losses(self, family: Family, eta: Array, response: Response) -> Array:
        if self.likelihood.has_one_predictor:
            return cast(GlmFamily, family).terms(eta, response)[0]
        return -response.weighted(np.log(family.mean(eta).take(response.positions)))
