"""Rows in clusters. Every model in a chain then has a random intercept.

It is written σu, where u ~ N(0, 1) is a column of cluster effects that is wholly missing, and σ is
an ordinary coefficient. So the models need no fitting method of their own.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from glmlogit.compute.linalg import Array
from glmlogit.imputation.posterior import choose

CANDIDATES = 5  # for each effect, with its current value among them
PROPOSAL_DF = 4  # t's heavy tails let an effect leave a poor start
STEP = 0.01  # of the finite differences


class Clusters:
    """`codes` number each row's cluster from 0, and `first` has a row of each cluster."""

    def __init__(self, codes: Array, weights: Array) -> None:
        self.codes = codes
        self.first = np.unique(codes, return_index=True)[1]
        self.totals = np.bincount(codes, weights)
        # Within a cluster, sampling weights add up to its effective number of rows.
        self.sizes = self.totals**2 / np.bincount(codes, weights**2)
        scaled = weights * (self.sizes / self.totals)[codes]
        self._members = sparse.csr_array((scaled, (np.arange(len(codes)), codes)))

    def __len__(self) -> int:
        return len(self.first)

    def sums(self, values: Array, rows: Array | None = None) -> Array:
        """Return each cluster's weighted sum along the last axis, which has all rows or these."""
        return np.asarray(values @ (self._members if rows is None else self._members[rows]))

    def means(self, values: Array, rows: Array | None = None) -> Array:
        return self.sums(values, rows) / self.sizes

    def rows_without(self, codes: Array) -> Array:
        """Return the rows of the clusters in which a column is never observed."""
        return np.flatnonzero(np.bincount(self.codes, codes >= 0)[self.codes] == 0)

    def shared_codes(self, codes: Array) -> Array | None:
        """Return each cluster's code if its observed rows all have the same, or −1 if it has none.

        Return None for a column that varies within clusters, or is never observed twice in one.
        """
        observed = codes >= 0
        shared = np.full(len(self), -1)
        shared[self.codes[observed]] = codes[observed]
        is_repeated = observed.sum() > (shared >= 0).sum()
        return shared if is_repeated and (shared[self.codes] == codes)[observed].all() else None


class Dependent(NamedTuple):
    """A model that has σu in its η. `log_likelihoods` takes η by candidate and then by row."""

    eta: Array
    sigma: Array
    log_likelihoods: Callable[[Array], Array]


class ClusterEffect:
    """One chain's u, and the `information` that each cluster's rows have about it."""

    def __init__(self, clusters: Clusters, rng: np.random.Generator) -> None:
        self.clusters = clusters
        self.values = rng.standard_normal(len(clusters))
        self.information = np.zeros(len(clusters))

    @property
    def by_row(self) -> Array:
        return self.values[self.clusters.codes]

    def start_in_order_of(self, column: Array) -> None:
        """Give the larger values to the clusters in which this column has the larger means."""
        self.values[np.argsort(self.clusters.means(column), kind="stable")] = np.sort(self.values)

    def update(self, models: Sequence[Dependent], rng: np.random.Generator) -> None:
        """Draw u from its posterior, and move each model's η with it.

        Candidates surround Newton's step towards the mode, and importance weights choose one.
        """

        def changes(u: Array) -> Array:
            return np.asarray((u - self.values).take(self.clusters.codes, axis=-1))

        def log_posterior(u: Array) -> Array:
            by_row = sum(
                log_likelihoods(eta[..., None, :] + np.multiply.outer(sigma, changes(u)))
                for eta, sigma, log_likelihoods in models
            )
            return self.clusters.sums(np.asarray(by_row)) - u**2 / 2

        below, here, above = log_posterior(self.values + STEP * np.array([[-1], [0], [1]]))
        precision = np.fmax((2 * here - below - above) / STEP**2, 1)
        newton = np.nan_to_num((above - below) / (2 * STEP) / precision).clip(-1, 1)
        t = rng.standard_t(PROPOSAL_DF, (CANDIDATES, len(here)))
        t[0] = -newton * np.sqrt(precision)  # the current value
        candidates = self.values + newton + t / np.sqrt(precision)
        log_proposal = -(PROPOSAL_DF + 1) / 2 * np.log1p(t**2 / PROPOSAL_DF)
        log_weights = np.vstack([here, log_posterior(candidates[1:])]) - log_proposal
        chosen = candidates[choose(log_weights, rng), np.arange(len(here))]
        for eta, sigma, _ in models:
            eta += np.multiply.outer(sigma, changes(chosen))
        self.values = chosen
        self.information = precision - 1

    def update_against(
        self,
        other: "ClusterEffect",
        own: Dependent,
        shared: Dependent,
        sigma: Array,
        rng: np.random.Generator,
    ) -> None:
        """Draw u while the `other` effect, with the coefficient σ, offsets it in a `shared` model.

        Large clusters fix the sum of the two effects there, so neither could move alone.
        """
        share = np.mean(other.information / (1 + other.information))
        ratio = share * np.sum(sigma * shared.sigma) / (np.sum(sigma**2) or 1)
        rows = self.clusters.sizes[self.clusters.codes]
        prior = Dependent(other.by_row, -ratio, lambda u: u**2 / (-2 * rows))
        self.update([own, shared._replace(sigma=shared.sigma - ratio * sigma), prior], rng)
        other.values = prior.eta[self.clusters.first]

    def standardise(self, columns: Array, rng: np.random.Generator) -> None:
        """Draw anew the scale of u, and its projection on the columns that describe clusters.

        The next fit undoes both by its coefficients, so the likelihood has no say in them. Without
        this step of parameter expansion, large clusters would hold those coefficients in place.
        """
        basis = linalg.orth(columns / np.fmax(abs(columns).max(axis=0), 1e-300), 1e-9)
        if df := len(basis) - basis.shape[1]:
            residuals = self.values - basis @ (self.values @ basis)
            scale = np.sqrt(rng.chisquare(df) / (residuals @ residuals))
            noise = rng.standard_normal(len(basis))
            self.values = scale * residuals + basis @ (noise @ basis)

    def offsetting(self, changes: Array, sigma: Array, rows: Array) -> Array:
        """Return, for each candidate that changes η in these rows, the u that undoes most of it.

        A cluster's rows fix the sum of its columns' effect and σu, so neither could move alone.
        """
        shifts = np.tensordot(sigma, changes, sigma.ndim) / (np.sum(sigma**2) or 1)
        share = self.information / (1 + self.information)
        return np.asarray(self.values - share * self.clusters.means(shifts, rows))
