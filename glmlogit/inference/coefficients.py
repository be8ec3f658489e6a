"""The table of coefficients: tests, intervals, and ratios."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.progress import tracked
from glmlogit.errors import GlmError, check_choice, suggestion, with_article
from glmlogit.inference import profile
from glmlogit.inference.covariance import check_likelihood, kind_of
from glmlogit.inference.covariance.boundary import pinned_coefficients
from glmlogit.inference.estimates import estimates_of
from glmlogit.model import Model

MAX_PROFILED = 20  # infinite estimates in a summary, and pinned ones
PROFILE_SECONDS = 0.05  # for one pass over the rows for each of them


def profiled(model: Model, method: str | None) -> Array:
    """Return the positions of the coefficients whose intervals and tests use the likelihood."""
    check_choice("method", method, (None, "wald", "profile"))
    if method == "profile":
        check_likelihood(model, "A profile interval")
    if not kind_of(model).trusts_likelihood or model.penalty.shrinks:
        return np.zeros(0, int)
    everywhere = method == "profile" or (method is None and model.penalty.prefers_profile)
    is_at_edge = ~np.isfinite(model.coefficients) | pinned_coefficients(model)
    return np.flatnonzero(~model.aliased & (everywhere | is_at_edge))


def are_all_profiled(model: Model, positions: Array) -> bool:
    """Return whether these positions include every finite estimate, and there is one."""
    is_finite = np.isfinite(model.coefficients)
    return bool(0 < is_finite[positions].sum() == is_finite.sum())


def intervals(model: Model, level: float, positions: Array) -> Array:
    """Return Wald limits, with profile limits at these positions."""
    limits = estimates_of(model).coefficient_errors.limits(model.coefficients, level)
    profile.prepare(model, positions, float(level), tests=False)
    progress = len(positions) > 0 and model.options.progress
    for j in tracked(positions.tolist(), "Profiling", progress):
        limits[j] = profile.interval(model, j, float(level))
    return limits


def confint(model: Model, level: float, method: str | None) -> pd.DataFrame:
    limits = intervals(model, level, profiled(model, method))
    return pd.DataFrame(limits, model.names.view(), ["conf_low", "conf_high"])


def tidy(model: Model, level: float, positions: Array) -> pd.DataFrame:
    """Return Wald inference, with likelihood inference at these positions."""
    table = estimates_of(model).tidy(level)
    if len(positions):
        profile.prepare(model, positions, float(level), tests=True)
        table[["conf_low", "conf_high"]] = intervals(model, level, positions)
        tested = tracked(positions.tolist(), "Testing", model.options.progress)
        table.loc[table.index[positions], "p_value"] = [profile.p_value(model, j) for j in tested]
    return table


def affordable(model: Model) -> Array:
    """Return the coefficients that a summary profiles: all of a Firth fit's, and 20 pinned ones.

    Of infinite estimates it takes at most 20, and fewer where a pass over the rows is costly.
    """
    wanted = profiled(model, None)
    if model.penalty.prefers_profile:
        return wanted
    rows = model.row_counts.rows
    dense = len(model.basis.centre)
    size = model.likelihood.size
    equations = model.likelihood.equations**2
    a_pass = 2e-4 + rows * equations * (2e-8 + 1e-9 * dense + 2e-11 * dense**2) + 1e-11 * size**3
    infinite = wanted[np.isinf(model.coefficients[wanted])]
    pinned = wanted[np.isfinite(model.coefficients[wanted])]
    count = min(MAX_PROFILED, int(PROFILE_SECONDS / a_pass))
    return np.setdiff1d(wanted, np.r_[infinite[count:], pinned[MAX_PROFILED:]])


def ratio_names(model: Model) -> tuple[str, ...]:
    """Return what exp(β) may be called in this model, the best name first."""
    return model.family.ratios(model.recipe.outcome.has_labels, model.likelihood.has_offset)


def ratio_name(model: Model) -> str | None:
    """Return what exp(β) is called in this model, if it has a name."""
    return next(iter(ratio_names(model)), None)


def units(model: Model, per: Mapping[str, float] | None) -> Array:
    """Return the multiple of each coefficient that `per` asks for, in its interactions too."""
    if not isinstance(per, Mapping | None):
        raise GlmError("per= maps numeric terms to their units, as in per={'age': 10}.")
    coding = model.recipe.coding
    numeric = {x.name: v for v, x in enumerate(coding.variables) if not (x.levels or x.width)}
    scale = np.ones(len(coding.terms) + 1)
    for name, unit in (per or {}).items():
        if name not in numeric:
            if name in model.recipe.predictor_columns:
                raise GlmError(
                    f"{name!r} has no coefficient of its own for per= to rescale. Compare two "
                    f"values, as in fit.contrast({{{name!r}: [a, b]}})."
                )
            raise GlmError(
                f"per= names {name!r}, which is not a numeric term.{suggestion(name, numeric)}"
            )
        if not isinstance(unit, Real) or not 0 < abs(unit) < np.inf:
            raise GlmError(f"per= needs a number other than 0 for {name!r}, not {unit!r}.")
        scale[:-1][[numeric[name] in term for term in coding.terms]] *= unit
    return scale[model.term_of_coefficient]


def ratios(
    model: Model, name: str, level: float, method: str | None, per: Mapping[str, float] | None
) -> pd.DataFrame:
    if name not in ratio_names(model):
        own = ratio_name(model)
        instead = f"{own}s()" if own else "tidy() or marginal_effects()"
        raise GlmError(
            f"{with_article(model.family.label, 'A')} model with the {model.family.link_name} link "
            f"has no {name.replace('_', ' ')}s. Use fit.{instead}."
        )
    scale = units(model, per)
    table = tidy(model, level, profiled(model, method))
    limits = np.sort(table[["conf_low", "conf_high"]].to_numpy() * scale[:, None])
    values = np.c_[np.exp(np.c_[model.coefficients * scale, limits]), table["p_value"]]
    return pd.DataFrame(values, model.names.view(), [name, "conf_low", "conf_high", "p_value"])
