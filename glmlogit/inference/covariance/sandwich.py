"""What the sandwich estimators share. Each is I⁻¹MI⁻¹, with a meat M of squared scores."""

from collections.abc import Callable, Iterable
from functools import singledispatch

import pandas as pd

from glmlogit.compute.linalg import Array, Cholesky
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.columns import Columns
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import DesignMatrix
from glmlogit.errors import listing
from glmlogit.fitting.penalties import Scorer
from glmlogit.inference.clusters import ClusteredBlock, ClusterSums, partitions
from glmlogit.inference.covariance.base import Covariance
from glmlogit.likelihoods.base import Likelihood
from glmlogit.model import Model, flat_names


def scorer(model: Model) -> Scorer:
    """Return the function that gives each row's score by η, which sums to zero at the estimate."""
    return model.penalty.scorer(model.likelihood, model.data.rows.compact, model.estimate.theta)


def clustered_blocks(
    model: Model, keys: Callable[[Columns], list[Array]]
) -> Source[ClusteredBlock]:
    """Return the rows that separation has not settled, with their clusters."""
    rows = model.data.rows

    def clustered(table: Columns, block: Block) -> ClusteredBlock:
        if model.has_settled_rows:
            table = table.take(~model.settled(block))
        return ClusteredBlock(model.remaining(block), keys(table))

    if not (rows.tables.resident and rows.blocks.resident):
        return rows.tables.view(lambda table: clustered(table, model.block(table)))
    pairs = zip(rows.tables.gathered(), rows.blocks.gathered(), strict=True)
    return Memory(list(pairs)).transform(lambda pair: clustered(*pair))


def score_sums(model: Model, parts: Source[ClusteredBlock]) -> tuple[ClusterSums, ...] | None:
    """Return the scores, summed within the clusters of each of the `partitions`."""
    likelihood = model.likelihood
    scores = scorer(model)

    def of_part(part: ClusteredBlock) -> tuple[ClusterSums, ...] | None:
        if not len(part.block):
            return None
        return summed_by(partitions(part.keys), likelihood, part.block.X, scores(part.block))

    return parts.total(of_part)


def summed_by(
    groupings: Iterable[Array], likelihood: Likelihood, X: DesignMatrix, by_eta: Array
) -> tuple[ClusterSums, ...]:
    """Return the rows' scores summed by each array of keys, given their scores by η."""
    if not likelihood.has_one_predictor:
        rows = likelihood.row_scores(X, by_eta)
        return tuple(ClusterSums.of(keys, rows) for keys in groupings)
    return tuple(
        ClusterSums([(distinct, X.tdot_by_group(by_eta, groups, len(distinct)))])
        for groups, distinct in map(pd.factorize, groupings)
    )


@singledispatch
def may_be_singular(model: Model, sandwich: Array, bread: Array) -> bool:
    """Return whether to search for directions that one row or cluster identifies (see `lone`).

    Every unit's score is 0 along such a direction, provided that the scores add up to 0. So a
    sandwich that is nowhere far below the model's covariance has none.
    """
    estimate = model.estimate
    if estimate.limit or estimate.boundary or not estimate.converged:
        return True
    # The model's covariance is the bread times a dispersion, which `scale` gives roughly.
    floor = 1e-4 * (sandwich.diagonal() / bread.diagonal()).max(initial=model.family.scale)
    return not Cholesky(sandwich - floor * bread).weakest > 0


def no_error_caution(model: Model, found: Covariance, unit: str, advice: str) -> list[str]:
    """Return a caution that names the coefficients which one row or cluster identifies."""
    marked = found.without_error(model)
    if not marked.any():
        return []
    names = listing([name for name, lone in zip(flat_names(model), marked, strict=True) if lone])
    return [
        "No robust standard error, interval or p-value exists for a coefficient that could not be "
        f"estimated without one particular {unit}.\nThat holds for {names}. {advice}"
    ]
