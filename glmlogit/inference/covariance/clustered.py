"""Cluster-robust covariances, in one or several dimensions.

With G clusters whose summed scores are S, the meat is G/(G − 1)·ΣSSᵀ, and t has G − 1 degrees of
freedom. HC1 multiplies it by (n − 1)/(n − p). A cluster that separation settles has S = 0. It
counts in G/(G − 1), as in R's sandwich, but gives no degree of freedom.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.products import crossproduct
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.data.labels import Naming
from glmlogit.errors import DataError, counted, listing
from glmlogit.frame.clusters import keys_of
from glmlogit.inference import statistics
from glmlogit.inference.clusters import FEW_CLUSTERS, ClusteredBlock, multiway, partitions
from glmlogit.inference.covariance import lone, sandwich
from glmlogit.inference.covariance.base import Covariance, CovarianceKind
from glmlogit.inference.covariance.effective_clusters import effective_clusters
from glmlogit.inference.covariance.large_clusters import ClusterInformation, are_few_and_large
from glmlogit.inference.degrees_of_freedom import FEW_EFFECTIVE
from glmlogit.model import Model, flat_names
from glmlogit.options import Options


class Clustered(CovarianceKind):
    @staticmethod
    def is_asked_for(options: Options) -> bool:
        return bool(options.cluster)

    @property
    def clusters(self) -> tuple[str, ...]:
        return tuple(self.options.cluster)

    def estimate(self, model: Model, bread: Array) -> Covariance:
        names = self.clusters
        parts = sandwich.clustered_blocks(model, lambda table: [keys_of(table, c) for c in names])
        whole = _count_clusters(model, names) if model.has_settled_rows else []
        return self.of_parts(model, parts, bread, whole)

    def of_parts(
        self, model: Model, parts: Source[ClusteredBlock], bread: Array, whole: Sequence[int] = ()
    ) -> Covariance:
        """Return the covariance. `whole` has each partition's G, if the parts lack some rows."""
        names = self.clusters
        totals = sandwich.score_sums(model, parts)
        if totals is None:  # separation has settled every row
            counts = dict(zip(names, whole, strict=False))
            return Covariance.of(bread * np.nan, np.nan, counts)
        keys, sums = zip(*(total.merged() for total in totals), strict=True)
        sizes = [len(distinct) for distinct in keys]
        counts = dict(zip(names, sizes, strict=False))
        for name, count in counts.items():
            if count == 1:
                raise DataError(f"cluster={name!r} has only one value in the fitted rows.")
        sandwiches = [bread @ crossproduct(scores) @ bread for scores in sums]
        matrix = multiway(len(names), zip(whole or sizes, sandwiches, strict=True))
        clusters = [pd.Index(distinct) for distinct in keys[: len(names)]]
        found = Covariance.of(self.adjusted(model, matrix), min(counts.values()) - 1, counts)
        one_way = sandwiches[: len(names)]
        if not are_few_and_large(model, list(counts.values())):
            effective = partial(effective_clusters, model, parts, clusters)
            return with_few_clusters(found, model, parts, one_way, effective)
        information = ClusterInformation.of(model, parts)
        if information.shares_are_below(1 / FEW_EFFECTIVE):
            return found
        doubtful = [] if information.shares_are_below(1 - 1e-6) else one_way
        effective = partial(information.effective_clusters, model.likelihood.coefficients(bread))
        return with_few_clusters(found, model, parts, doubtful, effective)

    def adjusted(self, model: Model, matrix: Array) -> Array:
        """Return the covariance with HC1's factor, if that was asked for."""
        if self.options.vcov != "HC1":
            return matrix
        rows, df = statistics.limiting_size(model)
        return matrix * np.divide(rows - 1, df)

    def description(self, model: Model, found: Covariance, named: Naming) -> list[str]:
        by = [f"{named(name)} ({counted(n, 'cluster')})" for name, n in found.clusters.items()]
        if "(cluster)" in found.clusters:  # given as values, so without a name
            by = [counted(found.clusters["(cluster)"], "group")]
        variant = "" if self.options.vcov == "model" else f" ({self.options.vcov})"
        return [f"Standard errors{variant} are clustered by {' and '.join(by)}."]

    def cautions(self, model: Model, found: Covariance) -> list[str]:
        advice = "A variable that is constant within clusters needs several at each of its values."
        cautions = sandwich.no_error_caution(model, found, "cluster", advice)
        cautions += _few_clusters(model, found)
        if len(found.clusters) > 1 and (found.of_coefficients(model).diagonal() < 0).any():
            cautions.append(
                "Multi-way clustering gave a negative variance, so a standard error is NaN.\nOne "
                "dimension probably has too few clusters: cluster on the other alone."
            )
        return cautions


def _count_clusters(model: Model, names: Sequence[str]) -> list[int]:
    """Return the number of clusters in each of the `partitions` of all the fitted rows."""

    def of_table(table: Columns) -> list[Array]:
        return [pd.unique(keys) for keys in partitions([keys_of(table, name) for name in names])]

    by_partition = zip(*model.data.rows.tables.map(of_table), strict=True)
    return [len(pd.unique(np.concatenate(keys))) for keys in by_partition]


def with_few_clusters(
    found: Covariance,
    model: Model,
    parts: Source[ClusteredBlock],
    sandwiches: list[Array],
    count_effective: Callable[[Array], Array],
) -> Covariance:
    """Add the estimates that rest on one cluster or on few, given the one-way sandwiches."""
    bread = statistics.inverse_information(model)
    if any(sandwich.may_be_singular(model, one_way, bread) for one_way in sandwiches):
        found = replace(found, lone=lone.of_clusters(model, parts))
    effective = count_effective(np.isfinite(model.coefficients) & ~found.without_error(model))
    if np.isinf(effective).all():
        return found
    return replace(found, effective=effective, model_covariance=bread)


def _few_clusters(model: Model, found: Covariance) -> list[str]:
    """Return one caution. Its first line, which a paper's table prints, names no coefficient."""
    fewest = min(found.clusters.values(), default=FEW_CLUSTERS)
    if fewest < FEW_CLUSTERS:
        fact = f"With only {fewest} clusters, standard errors tend to be too small."
    elif found.effective is not None:
        fact = "Estimates that rest on few of the clusters have wider intervals."
    else:
        return []
    return ["\n".join([fact, *_few_effective_clusters(model, found)])]


def _few_effective_clusters(model: Model, found: Covariance) -> list[str]:
    effective = found.effective
    if effective is None:
        return []
    names = flat_names(model)
    few = sorted(np.flatnonzero(np.isfinite(effective)), key=effective.item)
    named = [f"{names[j]!r} ({effective[j]:.1f})" for j in few]
    return [
        f"Fewer than {FEW_EFFECTIVE} effective clusters inform {listing(named, quote=False)}. "
        "The degrees of freedom of each are the number in brackets less one."
    ]
