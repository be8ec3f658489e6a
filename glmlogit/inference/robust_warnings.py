"""What a fit with robust errors warns of."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataWarning, listing
from glmlogit.inference.clusters import (
    FEW_CLUSTERS,
)
from glmlogit.inference.covariance import cluster_counts, support, vcov, without_error
from glmlogit.inference.effective_sample import FEW_EFFECTIVE
from glmlogit.inference.patterns import PatternSums
from glmlogit.inference.weights import ROWS_A_PATTERN_IN_A_TABLE
from glmlogit.model import Model, flat_names


def cautions(model: Model) -> list[Warning]:
    """Return the warnings about robust errors, or raise the error that computing them meets."""
    checks = _no_error, _few_clusters, _negative_variance, _frequency_table
    return [DataWarning(message) for check in checks if (message := check(model))]


def _names(model: Model) -> Array:
    return np.array(flat_names(model), object)


def _no_error(model: Model) -> str | None:
    if not (marked := without_error(model)).any():
        return None
    names = listing(_names(model)[marked].tolist())
    if model.options.cluster:
        unit = "cluster"
        advice = "A variable that is constant within clusters needs several at each of its values."
    else:
        unit = "row"
        advice = "Merge a level of one row with another. For grouped counts, use vcov='model'."
    return (
        f"No robust standard error, interval or p-value exists for {names}: each could not be "
        f"estimated without one particular {unit}.\n{advice}"
    )


def _few_clusters(model: Model) -> str | None:
    facts = [
        f"{name!r} has only {count} clusters. With fewer than {FEW_CLUSTERS}, clustered "
        "standard errors tend to be too small."
        for name, count in cluster_counts(model).items()
        if count < FEW_CLUSTERS
    ]
    if (effective := support(model).effective) is not None:
        few = sorted(np.flatnonzero(np.isfinite(effective)), key=effective.item)
        named = [
            f"{name!r} ({n:.1f})"
            for name, n in zip(_names(model)[few], effective[few], strict=True)
        ]
        facts.append(
            f"Under {FEW_EFFECTIVE} effective clusters inform {listing(named, quote=False)}, so "
            "each uses t on that number less one."
        )
    return " ".join(facts)


def _negative_variance(model: Model) -> str | None:
    if len(cluster_counts(model)) < 2 or not (vcov(model).diagonal() < 0).any():
        return None
    return (
        "Multi-way clustering gave a negative variance, so a standard error is NaN.\nOne "
        "dimension probably has too few clusters: cluster on the other alone."
    )


def _frequency_table(model: Model) -> str | None:
    """A frequency table has whole weights, and one row for each outcome of each pattern."""
    options, outcome = model.options, model.recipe.outcome
    if options.cluster or options.weights is None or outcome.weights_are_sizes:
        return None
    if model.census.fractional_weights:
        return None
    blocks = model.data.rows.blocks
    sums = blocks.total(
        lambda block: PatternSums.of(block, [], lambda rows: np.ones((1, len(rows))))
    )
    rows, patterns = sums.sums.sum(), len(sums.starts)
    if rows > len(sums.keys) or rows < ROWS_A_PATTERN_IN_A_TABLE * patterns:
        return None
    return (
        f"Robust errors take each of the {model.census.rows:,} rows as one unit, though the data "
        "look like a frequency table.\nIf the weights count observations, use vcov='model', or "
        "give each observation its own row: data.loc[data.index.repeat(counts)]."
    )
