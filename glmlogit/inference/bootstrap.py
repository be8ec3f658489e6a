"""The bootstrap: the same fit, under resampled weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, singledispatch

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.compute.sums import Memory
from glmlogit.design.blocks import Block, join
from glmlogit.errors import (
    DataWarning,
    GlmError,
    SeparationWarning,
    check_count,
    check_probability,
    listing,
    warn,
)
from glmlogit.families.response import Response
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.folds import units
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import Optimum
from glmlogit.frame.clusters import keys_of
from glmlogit.inference.checks.separation import remedy
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.covariance.boundary import is_pinned
from glmlogit.inference.covariance.separated import held_coefficients
from glmlogit.likelihoods.ordinal import OrdinalLikelihood
from glmlogit.model import Model

Resampler = Callable[[np.random.Generator], Response]
MAX_LOST = 0.05  # of the resamples; beyond it, those that are left misstate the spread


@dataclass(frozen=True)
class Bootstrap:
    """The coefficients of each resample, and how many resamples were `separated`.

    In a separated resample a coefficient is infinite or NaN; in one that lacks a level or a class
    that it depends on, NaN. `lost` counts both kinds, for each coefficient that the fit has.
    `stuck` marks those that rest on rows whose outcome no resample can vary.
    """

    draws: pd.DataFrame
    separated: int
    unit: str
    lost: pd.Series
    stuck: pd.Series

    @property
    def se(self) -> pd.Series:
        """The standard deviation of each coefficient's finite draws: NaN if over 5% are not."""
        finite = np.isfinite(self.draws)
        se = self.draws.where(finite).std()
        return se.mask(self.stuck | ((~finite).mean() > MAX_LOST)).rename("std_error")

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Return percentile intervals: NaN if over 5% of the draws are. Infinite draws count."""
        check_probability("level", level)
        tails = [(1 - level) / 2, (1 + level) / 2]
        huge = 1e300  # stands in for infinity, which quantile() can't interpolate
        limits = self.draws.clip(-huge, huge).quantile(tails).T
        limits = limits.mask(limits > huge / 1e20, np.inf).mask(limits < -huge / 1e20, -np.inf)
        limits.loc[self.stuck | (self.draws.isna().mean() > MAX_LOST)] = np.nan
        return limits.set_axis(["conf_low", "conf_high"], axis=1)

    def __repr__(self) -> str:
        resamples = f"{len(self.draws):,} resamples of {self.unit}"
        title = f"Bootstrap: {resamples}, {self.separated:,} separated"
        table = pd.concat([self.se, self.confint()], axis=1)
        if not self.lost.any():
            return f"{title}\n{table}"
        return (
            f"{title}\n{table.assign(lost=self.lost)}\n"
            "lost: resamples with no finite estimate of the coefficient."
        )


def bootstrap(model: Model, n: int, seed: int) -> Bootstrap:
    check_count("n", n, 2)
    check_count("seed", seed, 0)
    if model.estimate.limit:
        raise GlmError(
            "Every resample of separated data is separated too, so the bootstrap has nothing to "
            f"measure. Use the profile intervals or, for finite estimates, {remedy(model)}."
        )
    data = model.data
    size = 24 * (len(data.basis.centre) + 4) * model.row_counts.rows
    data.rows.tables.check_room(size, "The bootstrap")
    blocks = list(data.rows.tables.map(partial(model.recipe.block, data.basis)))
    observed = join([replace(b, X=b.X[np.arange(0)], offset=None) for b in blocks]).response
    unit, resample = resampler(model, observed)
    rows = np.split(np.arange(len(observed.y)), np.cumsum(list(map(len, blocks)))[:-1])
    loss, control = refitting(model, model.row_counts.rows)
    draws = []
    separated = 0
    for rng in tracked(np.random.default_rng(seed).spawn(n), "Resampling", model.options.progress):
        response = resample(rng)
        drawn = [drawn_rows(b, response[own]) for b, own in zip(blocks, rows, strict=True)]
        coefficients, is_separated = _refitted(model, replace(loss, blocks=Memory(drawn)), control)
        draws.append(coefficients)
        separated += is_separated
    frame = pd.DataFrame(draws, pd.RangeIndex(n, name="resample"), model.names.view())
    lost = (~np.isfinite(frame) & ~model.aliased).sum().rename("lost")
    _warn_of_losses((frame.isna() & ~model.aliased).sum(), separated, n)
    return Bootstrap(frame, separated, unit, lost, _stuck(model))


def _stuck(model: Model) -> pd.Series:
    """Mark the coefficients whose spread the resamples would understate, and warn of them."""
    stuck = held_coefficients(model) | is_pinned(model, model.combinations)
    if stuck.any():
        warn(
            DataWarning(
                f"The bootstrap gives no error or limits for {listing(model.names[stuck])}: each "
                "rests on rows whose outcome is the same in every resample. Use fit.confint()."
            )
        )
    return pd.Series(stuck, model.names.view())


def refitting(model: Model, rows: int) -> tuple[Loss, FitControl]:
    """Return how to fit a resample: on all the columns, and from the estimate where that serves."""
    basis = model.data.basis
    loss = replace(model.loss, likelihood=replace(model.likelihood, basis=basis))
    start = model.estimate.theta if basis is model.basis and not model.estimate.limit else None
    return loss, FitControl(rows, model.options.solver, start=start)


def _warn_of_losses(missing: pd.Series, separated: int, n: int) -> None:
    if separated:
        warn(
            SeparationWarning(
                f"{separated:,} of {n:,} resamples were separated. Their infinite estimates count "
                f"in confint(). se leaves them out, and is NaN if they are over {MAX_LOST:.0%}."
            )
        )
    if missing.any():
        worst = missing[missing > 0].sort_values(ascending=False, kind="stable")
        counts = [f"{name!r} in {count:,}" for name, count in worst.items()]
        warn(
            DataWarning(
                f"Some of the {n:,} resamples could not estimate a coefficient, as when they lack "
                f"a rare level: {listing(counts, quote=False)}. One that is lost in over "
                f"{MAX_LOST:.0%} of them has NaN for its error and limits."
            )
        )


@singledispatch
def fit_resample(model: Model, loss: Loss, control: FitControl) -> tuple[Loss, Optimum]:
    return fit(loss, control)


def _refitted(model: Model, loss: Loss, control: FitControl) -> tuple[Array, bool]:
    """Return a resample's coefficients, NaN where they would mean something else than the fit's."""
    likelihood = loss.likelihood
    if likelihood.cutpoints:
        assert isinstance(likelihood, OrdinalLikelihood)
        count = partial(np.bincount, minlength=likelihood.family.classes)
        present = loss.blocks.total(lambda block: count(block.response.y)) > 0
        if not present.all():
            return _refitted_on_classes(model, likelihood, loss, control, present)
    fitted, estimate = fit_resample(model, loss, control)
    basis = fitted.likelihood.basis
    coefficients = replace(model, likelihood=fitted.likelihood, estimate=estimate).coefficients
    if (lost := ~np.isin(basis.aliased, model.basis.aliased)).any():
        # Without a reference level, the other levels would be compared with one of themselves.
        assert basis.null is not None
        null = basis.null.toarray()[:, lost]
        rounding = 1e-8 * abs(null)  # the intercept's share cancels, for a column of zeros
        touched = (abs(basis.uncentred(null)) > rounding).any(axis=1)
        unknown = fitted.likelihood.by_coefficient(touched, touched[0])
        coefficients = np.where(unknown, np.nan, coefficients)
    return coefficients * (1 if estimate.converged else np.nan), bool(estimate.limit)


def _refitted_on_classes(
    model: Model, likelihood: OrdinalLikelihood, loss: Loss, control: FitControl, present: Array
) -> tuple[Array, bool]:
    """Fit an ordinal resample on the classes that it has. The cutpoints of the others are NaN."""
    coefficients = np.full(len(model.names), np.nan)
    if present.sum() < 2:
        return coefficients, False
    number = np.cumsum(present) - 1
    fewer = replace(
        likelihood,
        family=replace(likelihood.family, classes=int(present.sum())),
        totals=tuple(np.compress(present, likelihood.totals)),
    )
    blocks = loss.blocks.transform(
        lambda block: replace(block, response=replace(block.response, y=number[block.response.y]))
    )
    loss = replace(loss, likelihood=fewer, blocks=blocks)
    found, separated = _refitted(model, loss, replace(control, start=None))
    slopes = len(coefficients) - len(present) + 1
    cuts = np.flatnonzero(present[:-1] & present[1:])
    coefficients[:slopes] = found[:slopes]
    coefficients[slopes + cuts] = found[slopes + number[cuts]]
    return coefficients, separated


def drawn_rows(block: Block, response: Response) -> Block:
    """Return the rows that a resample has, with its outcomes and weights."""
    assert response.size is not None
    return replace(block, response=response)[response.size > 0]


def resampler(model: Model, response: Response) -> tuple[str, Resampler]:
    """Return the name of the independent unit, and the function that draws a resample of them.

    A resample is the same rows with new weights: each row's times its unit's number of draws.
    """
    kind = kind_of(model)
    if own := kind.resampling(model):
        name, draw = own
        return name, lambda rng: replace(response, weight=response.weighted(draw(rng)))
    clusters = kind.clusters
    counts_observations = kind.trusts_likelihood and not (
        model.family.estimates_dispersion
        or model.recipe.outcome.rate
        or model.row_counts.fractional_weights
    )
    if counts_observations and response.size is not None:
        return "observations", partial(_observations, response)
    unit = np.arange(len(response.y))
    if clusters:
        keys = model.data.rows.tables.map(lambda table: [keys_of(table, c) for c in clusters])
        unit = units(model.recipe, list(keys))
    count = unit.max() + 1

    def resample(rng: np.random.Generator) -> Response:
        times = np.bincount(rng.integers(count, size=count), minlength=count)[unit]
        return replace(response, weight=response.weighted(1.0 * times))

    return "clusters" if clusters else "rows", resample


def _observations(response: Response, rng: np.random.Generator) -> Response:
    """Draw the observations of grouped rows: their sizes multinomially, then their events."""
    size = response.size
    assert size is not None
    drawn = 1.0 * rng.multinomial(round(size.sum()), size / size.sum())
    if response.trials is None:
        return replace(response, weight=drawn)
    return Response(1.0 * rng.binomial(drawn.astype(np.int64), response.y / response.trials), drawn)
