"""Robust errors of a conditional fit. Its units are the matched sets, or the user's clusters.

A row's score is (y − p)(x − x̄), where x̄ is a weighted mean of its set. So one person who serves
in several sets can be a cluster, as in a nested case-control study.
"""

from dataclasses import replace

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory
from glmlogit.data.labels import Naming
from glmlogit.design.blocks import Block
from glmlogit.design.sets import SetBlock
from glmlogit.errors import DataError, counted
from glmlogit.families.gaussian import Gaussian
from glmlogit.families.response import Response
from glmlogit.frame.clusters import all_keys
from glmlogit.inference import matched, statistics
from glmlogit.inference.clusters import ClusteredBlock
from glmlogit.inference.covariance.base import Covariance
from glmlogit.inference.covariance.clustered import Clustered
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.model import Model
from glmlogit.options import Options

SETS = "matched sets"
LEAST_WEIGHT = 1e-100


class MatchedSets(Clustered):
    @staticmethod
    def is_asked_for(options: Options) -> bool:
        return bool(options.strata) and options.robust

    @property
    def clusters(self) -> tuple[str, ...]:
        return tuple(self.options.cluster or (SETS,))

    def estimate(self, model: Model, bread: Array) -> Covariance:
        blocks = [block for block in matched.remaining_sets(model) if len(block)]
        if not blocks:  # separation has settled every row
            counts = dict.fromkeys(self.clusters, 0)
            return Covariance.of(bread * np.nan, np.nan, counts)
        sets = statistics.limiting_size(model)[0]
        if sets == 1:
            raise DataError("Robust errors need several matched sets, and only one is informative.")
        keys = [all_keys(model.data.rows.tables, name) for name in self.options.cluster or ()]
        parts = [
            ClusteredBlock(
                _least_squares(model, block),
                [key[block.positions] for key in keys] or [block.numbers],
            )
            for block in blocks
        ]
        linear = GlmLikelihood(Gaussian("identity"), model.basis, model.likelihood.totals)
        found = self.of_parts(replace(model, likelihood=linear), Memory(parts), bread)
        if self.options.vcov == "HC0" and not keys:  # which has no factor G/(G − 1)
            return replace(found, matrix=found.matrix * (sets - 1) / sets)
        return found

    def description(self, model: Model, found: Covariance, named: Naming) -> list[str]:
        if self.options.cluster:
            return super().description(model, found, named)
        units = counted(found.clusters[SETS], "matched set")
        return [f"Standard errors are robust ({self.options.vcov}), with {units} as the units."]


def _least_squares(model: Model, block: SetBlock) -> Block:
    """Return the regression of (y − p)/w on x − x̄, with weights w, which has the same scores.

    Its information is the same too in sets of one case, where w = p. In others, w = p(1 − p) is
    near enough for the effective number of clusters.
    """
    sets = block.sets
    residuals = matched.residuals_of(model, block)
    p = block.response.y - residuals
    w = np.maximum(np.where(sets.by_row(block.cases == 1), p, p * (1 - p)), LEAST_WEIGHT)
    differences = sets.less_first(block.X.dense)
    X = replace(block.X, dense=differences - sets.by_row(sets.sum(differences * w) / sets.sum(w)))
    return Block(X, Response(residuals / w, weight=w), offset=-X.dot(model.estimate.theta))
