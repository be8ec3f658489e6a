"""The rows to impute, and how they were sampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import cast

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory
from glmlogit.data.columns import Columns
from glmlogit.frame.groups import number_groups
from glmlogit.frame.specification import Specification, crossed
from glmlogit.imputation.clusters import ClusterEffect, Clusters
from glmlogit.imputation.predictors import Predictor
from glmlogit.imputation.weights import effective

EFFECT = "(cluster effect)"  # the column that holds the outcome's own
MAX_EFFECTS = 3  # of a cluster on the levels of one factor
MIN_CLUSTERS_AN_EFFECT = 10
NO_SPREAD = 1e-9  # in standard deviations


@dataclass(frozen=True)
class Sample:
    """`table` holds the fitted rows, with their gaps. `weights` are sampling weights, if any."""

    table: Columns
    predictors: Sequence[Predictor]
    weights: Array | None = None
    clusters: Clusters | None = None

    @classmethod
    def of(cls, spec: Specification, table: Columns, predictors: Sequence[Predictor]) -> "Sample":
        weights = spec.amount("weights", table)
        weights = None if weights is None else effective(weights)
        if not groupings(spec):
            return cls(table, predictors, weights)
        (names,) = groupings(spec)
        codes = number_groups(Memory([table]), sorted(names))[0]
        clusters = Clusters(codes, np.ones(len(table)) if weights is None else weights)
        means = _cluster_means(predictors, clusters)
        predictors = [*predictors, *(Predictor.of(name, means[name], False) for name in means)]
        return cls(table.assign(means), [x.among(clusters) for x in predictors], weights, clusters)

    @property
    def incomplete(self) -> list[Predictor]:
        return [x for x in self.predictors if len(x.gaps)]

    def random_start(self, rng: np.random.Generator) -> dict[str, Array]:
        """Return each column's codes, with its gaps filled from its observed values at random."""
        codes = {}
        for x in self.predictors:
            own = x.unit_codes.copy()
            own[own < 0] = rng.choice(own[own >= 0], (own < 0).sum())
            codes[x.name] = own[self.clusters.codes] if self.clusters and x.is_shared else own
        return codes

    def effects_on(self, x: Predictor) -> list[str]:
        """Return the names of the cluster effects in this column's model."""
        count = min(x.width, MAX_EFFECTS) if self.clusters and not x.is_shared else 0
        return [f"(cluster effect {k} on {x.name})" for k in range(count)]

    @cached_property
    def effects(self) -> list[str]:
        """The names of all cluster effects, with the outcome's last."""
        on_columns = [name for x in self.incomplete for name in self.effects_on(x)]
        return [*on_columns, EFFECT] if self.clusters else []

    @property
    def outcome_effects(self) -> list[str]:
        """A cluster's level of x may predict y too, as far as there are clusters to tell."""
        are_many = len(self.clusters or ()) >= MIN_CLUSTERS_AN_EFFECT * len(self.effects)
        return self.effects if are_many else self.effects[-1:]

    def random_effects(self, rng: np.random.Generator) -> dict[str, ClusterEffect]:
        return {name: ClusterEffect(cast(Clusters, self.clusters), rng) for name in self.effects}

    def filled(
        self, codes: dict[str, Array], effects: dict[str, ClusterEffect], rows: Array | None = None
    ) -> Columns:
        """Return the table, or some of its rows, with these codes and cluster effects put in."""
        at = slice(None) if rows is None else rows
        columns = {x.name: x.values[codes[x.name][at]] for x in self.incomplete}
        columns |= {name: u.values[u.clusters.codes[at]] for name, u in effects.items()}
        return (self.table if rows is None else self.table.take(rows)).assign(columns)


def _cluster_means(predictors: Sequence[Predictor], clusters: Clusters) -> dict[str, Array]:
    """Return the clusters' means of complete columns, as far as there are clusters to tell.

    With them in every model, a cluster's effect need not be independent of its rows' predictors
    (Mundlak's device). An incomplete column has its own cluster effect for that.
    """
    means = {}
    for x in predictors:
        if len(x.gaps) or x.width > MAX_EFFECTS:
            continue
        for k, column in enumerate(x.regressors(x.codes)):
            mean = clusters.means(column)[clusters.codes]
            if min(np.ptp(mean), np.ptp(column - mean)) > NO_SPREAD:
                means[f"(cluster mean {k} of {x.name})"] = mean
    return dict(islice(means.items(), len(clusters) // MIN_CLUSTERS_AN_EFFECT))


def groupings(spec: Specification) -> set[frozenset[str]]:
    """Return the columns of each way to group the rows. A survey's are its clusters, or strata."""
    roles = spec.roles
    names = [roles.survey.cells] if roles.survey else roles.cluster
    clusters = [crossed(name, spec.columns) for name in names if name]
    random = [[node.value for node in term.groups] for term in spec.formula.random]
    return set(map(frozenset, [*clusters, *random, *spec.formula.absorbed]))
