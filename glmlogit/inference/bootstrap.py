"""The bootstrap: the same fit, under resampled weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from glmlogit.design.blocks import Block, join
from glmlogit.errors import GlmError, SeparationWarning, check_count, check_probability, warn
from glmlogit.families.base import Response
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.plan import Plan
from glmlogit.inference.clusters import cluster_keys
from glmlogit.inference.folds import units
from glmlogit.inference.model import Model
from glmlogit.linalg import Array
from glmlogit.progress import tracked
from glmlogit.sums import Memory

Resampler = Callable[[np.random.Generator], Response]


@dataclass(frozen=True)
class Bootstrap:
    """The coefficients of each resample, and how many resamples were `separated`.

    In a separated resample a coefficient is infinite or NaN; in one that lacks a level that it
    depends on, or a class of an ordinal outcome, NaN.
    """

    draws: pd.DataFrame
    separated: int
    unit: str

    @property
    def se(self) -> pd.Series:
        """The standard deviation of each coefficient's finite draws."""
        return self.draws.where(np.isfinite(self.draws)).std().rename("std_error")

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Return percentile intervals. Infinite draws count, so a limit can be infinite."""
        check_probability("level", level)
        tails, huge = [(1 - level) / 2, (1 + level) / 2], 1e300
        limits = self.draws.clip(-huge, huge).quantile(tails).T
        limits = limits.mask(limits > huge / 1e20, np.inf).mask(limits < -huge / 1e20, -np.inf)
        return limits.set_axis(["conf_low", "conf_high"], axis=1)

    def __repr__(self) -> str:
        title = (
            f"Bootstrap: {len(self.draws):,} resamples of {self.unit}, {self.separated:,} separated"
        )
        return f"{title}\n{pd.concat([self.se, self.confint()], axis=1)}"


def bootstrap(model: Model, n: int, seed: int) -> Bootstrap:
    check_count("n", n, 2)
    check_count("seed", seed, 0)
    if model.estimate.limit:
        raise GlmError(
            "Every resample of separated data is separated too, so the bootstrap has nothing to "
            "measure. Use the profile intervals, or fit with method='firth' or penalty=."
        )
    data, design = model.data, model.data.design
    data.rows.tables.check_room(24 * (len(design.centre) + 4) * model.census.rows, "The bootstrap")
    blocks = list(data.rows.tables.map(partial(model.recipe.block, design)))
    unit, resample = _resampler(
        model, join([replace(b, X=b.X[np.arange(0)], offset=None) for b in blocks]).response
    )
    ends = np.cumsum([0, *map(len, blocks)])
    loss = replace(data.loss, likelihood=replace(model.likelihood, design=design))
    start = model.estimate.theta if design is model.design else None
    plan, draws, separated = Plan(model.census.rows, model.options.solver, start=start), [], 0
    for rng in tracked(np.random.default_rng(seed).spawn(n), "Resampling", model.options.progress):
        response = resample(rng)
        drawn = [
            _drawn(block, response[np.arange(len(block)) + at])
            for block, at in zip(blocks, ends, strict=False)
        ]
        coefficients, is_separated = _refitted(model, replace(loss, blocks=Memory(drawn)), plan)
        draws.append(coefficients)
        separated += is_separated
    if separated:
        message = f"{separated:,} of {n:,} resamples were separated. Their infinite estimates count"
        warn(
            SeparationWarning(message + " in confint(), but se leaves them out, and is too small.")
        )
    return Bootstrap(
        pd.DataFrame(draws, pd.RangeIndex(n, name="resample"), model.names.view()), separated, unit
    )


def _refitted(model: Model, loss: Loss, plan: Plan) -> tuple[Array, bool]:
    """Return a resample's coefficients, NaN where they would mean something else than the fit's."""
    nothing, classes = np.full(len(model.names), np.nan), len(model.recipe.outcome.classes)
    ordinal = model.family.name == "ordinal"
    if ordinal and 0 in loss.blocks.total(lambda b: np.bincount(b.response.y, minlength=classes)):
        return nothing, False
    fitted, estimate = fit(loss, plan)
    design = fitted.likelihood.design
    coefficients = replace(model, likelihood=fitted.likelihood, estimate=estimate).coefficients
    if (lost := ~np.isin(design.aliased, model.design.aliased)).any():
        # Without a reference level, the other levels would be compared with one of themselves.
        assert design.null is not None
        touched = abs(design.uncentred(design.null.toarray()[:, lost])).sum(axis=1) > 0
        coefficients = np.where(
            model.likelihood.by_coefficient(touched, touched[0]), np.nan, coefficients
        )
    return coefficients if estimate.converged else nothing, bool(estimate.limit)


def _drawn(block: Block, response: Response) -> Block:
    assert response.size is not None
    return replace(block, response=response)[response.size > 0]


def _resampler(model: Model, response: Response) -> tuple[str, Resampler]:
    """Resample what the fit's standard errors take as independent."""
    clusters, rows = model.recipe.spec.roles.cluster, len(response.y)
    counts_observations = not (
        model.options.robust or model.family.quasi or model.census.fractional_weights
    )
    if counts_observations and response.size is not None:
        return "observations", partial(_observations, response)
    unit = np.arange(rows)
    if clusters:
        keys = model.data.rows.tables.map(lambda table: [cluster_keys(table[c]) for c in clusters])
        unit = units(model.recipe, list(keys))
    count = unit.max() + 1

    def resample(rng: np.random.Generator) -> Response:
        times = np.bincount(rng.integers(count, size=count), minlength=count)[unit]
        return replace(response, weight=response.weighted(1.0 * times))

    return "clusters" if clusters else "rows", resample


def _observations(response: Response, rng: np.random.Generator) -> Response:
    """Draw the observations that grouped or weighted rows stand for."""
    size = response.size
    assert size is not None
    drawn = 1.0 * rng.multinomial(round(size.sum()), size / size.sum())
    if response.trials is None:
        return replace(response, weight=drawn)
    return Response(1.0 * rng.binomial(drawn.astype(np.int64), response.y / response.trials), drawn)
