"""The covariance of the estimates: the model's own, or a sandwich of its inverse information."""

from functools import partial

import numpy as np
from scipy import sparse

from glmlogit.columns import Table
from glmlogit.design.blocks import Block
from glmlogit.errors import DataError, DataWarning
from glmlogit.fitting.likelihoods import SingleIndex
from glmlogit.fitting.objectives import Firth
from glmlogit.inference import statistics
from glmlogit.inference.clusters import (
    FEW_CLUSTERS,
    ClusterSums,
    keys_of,
    multiway,
    partitions,
)
from glmlogit.inference.model import Model, remembered
from glmlogit.linalg import Array, Cholesky


@remembered
def covariance(model: Model) -> Array:
    """Return the covariance of θ. A ridge fit has none, so it gets NaN."""
    bread = model.estimate.inverse
    if bread is None:
        return np.broadcast_to(np.nan, (model.likelihood.size,) * 2)
    if not model.options.robust:
        return bread * statistics.dispersion(model) if model.family.quasi else bread
    meat = _clustered_meat(model)[0] if model.options.cluster else _meat(model)
    if model.options.vcov == "HC1":
        rows, df = statistics.limiting_size(model)
        meat = meat * np.divide(rows - bool(model.options.cluster), df)
    return bread @ meat @ bread


def vcov(model: Model) -> Array:
    """Return the covariance of β, with NaN for a coefficient that is not finite."""
    to_beta, finite = model.likelihood.coefficients, np.isfinite(model.coefficients)
    matrix = to_beta(to_beta(covariance(model)).T)
    matrix[~finite] = matrix[:, ~finite] = np.nan
    return matrix


@remembered
def standard_errors(model: Model) -> Array:
    if model.penalty:
        return np.full(len(model.coefficients), np.nan)
    return np.sqrt(vcov(model).diagonal())


def _scorer(model: Model) -> "partial[Array]":
    """Return the function that gives each row's score by η, which sums to zero at the estimate."""
    form, loss = None, model.data.loss
    if isinstance(loss, Firth):
        information = loss.likelihood.expected_information(loss.blocks, model.estimate.theta)
        form = model.design.raw_form(Cholesky(information).inverse())
    return partial(_scores, model, form)


def _scores(model: Model, firth_form: Array | None, block: Block) -> Array:
    eta, loss = model.eta(block), model.data.loss
    score = model.family.score(eta, block.response)
    if isinstance(loss, Firth) and firth_form is not None:
        score += model.family.score(
            eta, loss.added(block, model.estimate.theta, firth_form).response
        )
    return score


def _meat(model: Model) -> Array:
    likelihood, scores, theta = model.likelihood, _scorer(model), model.estimate.theta
    if not isinstance(likelihood, SingleIndex):
        return model.remaining_blocks.total(lambda b: _cross(likelihood.row_scores(b.X, scores(b))))
    power = {"HC2": 1, "HC3": 2}.get(model.options.vcov, 0)
    form = model.design.raw_form(statistics.inverse_information(model))

    def of_block(block: Block) -> object:
        hat = likelihood.working_weights(block, theta) * block.X.quadratic(form) if power else 0
        if np.max(hat, initial=0) > 1 - 1e-9:
            raise DataError(
                f"vcov={model.options.vcov!r} divides by 1 − leverage, and a row has leverage 1: a "
                "coefficient rests on it alone. Merge its level with another, or use 'HC1'."
            )
        return block.X.gram(scores(block) ** 2 / (1 - hat) ** power)

    return model.remaining_blocks.total(of_block).matrix()


def _cross(matrix: sparse.csr_array) -> Array:
    if matrix.nnz < 0.1 * matrix.shape[0] * matrix.shape[1]:
        return (matrix.T @ matrix).toarray()
    dense = matrix.toarray()
    return dense.T @ dense


@remembered
def _clustered_meat(model: Model) -> tuple[Array, dict[str, int]]:
    """Return the meat, and each dimension's number of clusters."""
    names, scores, limit = model.recipe.spec.roles.cluster, _scorer(model), model.estimate.limit

    def of_table(table: Table) -> tuple[ClusterSums, ...] | None:
        if not len(table):
            return None
        block = model.block(table)
        if limit:
            table = table.take(
                ~model.family.settled(limit.certain(model.likelihood, block), block.response)
            )
            block = model.remaining(block)
        rows = model.likelihood.row_scores(block.X, scores(block))
        keys = partitions([keys_of(table, name) for name in names])
        return tuple(ClusterSums.of(key, rows) for key in keys)

    sums = [found.merged()[1] for found in model.data.rows.tables.total(of_table)]
    counts = {name: by_cluster.shape[0] for name, by_cluster in zip(names, sums, strict=False)}
    for name in (name for name in names if counts[name] == 1):
        raise DataError(f"cluster={name!r} has only one value in the fitted rows.")
    return multiway(len(names), ((s.shape[0], _cross(s)) for s in sums)), counts


@remembered
def cluster_counts(model: Model) -> dict[str, int]:
    return _clustered_meat(model)[1] if model.options.cluster and not model.penalty else {}


def cautions(model: Model) -> list[Warning]:
    """Return the warnings about robust errors, or raise the error that computing them meets."""
    sandwich, to_beta = covariance(model), model.likelihood.coefficients
    notes: list[Warning] = [
        DataWarning(
            f"{name!r} has only {count} clusters. With fewer than {FEW_CLUSTERS}, clustered "
            "standard errors tend to be too small."
        )
        for name, count in cluster_counts(model).items()
        if count < FEW_CLUSTERS
    ]
    if len(cluster_counts(model)) > 1 and (to_beta(to_beta(sandwich).T).diagonal() < 0).any():
        notes.append(
            DataWarning(
                "Multi-way clustering gave a negative variance, so a standard error is NaN. One "
                "dimension probably has too few clusters: cluster on the other alone."
            )
        )
    return notes
