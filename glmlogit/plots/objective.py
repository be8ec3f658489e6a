"""The objective along one coefficient, along the penalty, and along the solver's steps."""

from typing import Any

import numpy as np
from scipy import special

from glmlogit.compute.linalg import Array
from glmlogit.errors import GlmError, check_probability, listing, suggestion
from glmlogit.inference import profile as profiles
from glmlogit.inference.covariance import check_likelihood, standard_errors
from glmlogit.inference.paths import coefficient_path
from glmlogit.model import Model
from glmlogit.plots import canvas
from glmlogit.plots.canvas import Axes
from glmlogit.report import numbers
from glmlogit.report.render.text import typeset
from glmlogit.report.wording import Wording

REFITS = np.array([0.5, 1.35])  # refits on each side, as multiples of the distance to the limit
NAMED_PATHS = 8


def profile(model: Model, term: Any, level: float, wording: Wording, ax: Axes | None) -> Axes:
    from scipy.interpolate import PchipInterpolator

    check_likelihood(model, "A profile")
    check_probability("level", level)
    j = _position(model, term)
    cutoff = special.ndtri((1 + level) / 2)
    estimate = model.coefficients[j]
    limits = np.array(profiles.interval(model, j, float(level)))
    if not np.isfinite(limits).any():
        raise GlmError(f"{term!r} has no profile: the data say nothing about its value.")
    values, roots = _signed_roots(model, j, limits, cutoff)
    # The signed root is nearly straight, so a few refits give the whole curve.
    grid = np.union1d(np.linspace(values[0], values[-1], 150), values)

    x_label = f"Coefficient of {wording.coefficient(model, j)} ({model.family.scale_name})"
    ax = canvas.axes(ax, x_label, "Likelihood-ratio statistic")
    (line,) = ax.plot(grid, PchipInterpolator(values, roots)(grid) ** 2, color=canvas.BLUE, lw=1.8)
    entries = [(line, "Penalised profile" if model.penalty.prefers_profile else "Profile")]
    if np.isfinite(estimate):
        wald = ((grid - estimate) / standard_errors(model)[j]) ** 2
        entries.append((ax.plot(grid, wald, ":", color=canvas.RED)[0], "Wald approximation"))
    ax.vlines(limits[np.isfinite(limits)], 0, cutoff**2, **canvas.GUIDE)
    span = " to ".join(typeset(f"{limit:.4g}") for limit in limits)
    entries.append((ax.axhline(cutoff**2, **canvas.GUIDE), f"{numbers.ci(level)} {span}"))
    ax.set_ylim(0, 2.2 * cutoff**2)
    ax.locator_params(axis="x", nbins=6)
    canvas.legend(ax, entries)
    return ax


def _position(model: Model, term: Any) -> int:
    """Return the position of a coefficient, given by its name or by that of its term."""
    names = model.names.tolist()
    terms = model.recipe.coding.term_names
    if term in names:
        return int(names.index(term))
    if term not in terms:
        raise GlmError(f"{term!r} is not a coefficient of the model.{suggestion(term, names)}")
    first, *more = np.flatnonzero(model.term_of_coefficient == terms.index(term)).tolist()
    if more:
        choices = listing([names[j] for j in (first, *more)])
        raise GlmError(f"{term!r} has several coefficients. Name one of {choices}.")
    return int(first)


def _signed_roots(model: Model, j: int, limits: Array, cutoff: float) -> Array:
    """Return rising values of βⱼ, and the signed root of the statistic at each."""
    estimate = model.coefficients[j]
    ends = limits[np.isfinite(limits)]
    known = [(end, np.sign(end - estimate) * cutoff) for end in ends]
    if np.isfinite(estimate):
        known.append((estimate, 0))
        sides = [estimate + (end - estimate) * REFITS for end in ends]
    else:
        unit = (abs(model.combinations[j]) / model.likelihood.extent).max()
        steps = np.array([-0.8, -0.4, 0.4, 0.8, 1.4, 2, 3, 4.5, 6])
        sides = [ends[0] + np.sign(estimate) * max(unit, abs(ends[0]) / 4) * steps]
    for values in sides:
        roots = np.sign(values - estimate) * profiles.curve(model, j, values) ** 0.5
        known += zip(values, roots, strict=True)
    return np.array(sorted(item for item in dict(known).items() if np.isfinite(item[1]))).T


def path(model: Model, wording: Wording, ax: Axes | None) -> Axes:
    slopes = np.flatnonzero(model.term_of_coefficient >= 0)
    if not len(slopes):
        raise GlmError("The model has no coefficient for a penalty to shrink.")
    table = coefficient_path(model)
    penalties = table.index.to_numpy()
    paths = table.to_numpy()
    sizes = abs(model.coefficients) if model.penalty.shrinks else abs(paths).max(axis=0)
    sizes = sizes + 1e-9 * abs(paths).max(axis=0)  # orders those that the lasso set to 0
    ranked = slopes[np.argsort(-sizes[slopes], kind="stable")]
    named, rest = ranked[:NAMED_PATHS], ranked[NAMED_PATHS:]

    name = model.penalty.label.capitalize() if model.penalty.shrinks else "Ridge"
    ax = canvas.axes(ax, f"{name} penalty λ", f"Coefficient ({model.family.scale_name})", (7, 4))
    ax.set_xscale("log")
    canvas.zero_line(ax)
    entries = []
    for k, j in enumerate(named):
        (line,) = ax.plot(penalties, paths[:, j], color=canvas.colour(k))
        entries.append((line, wording.coefficient(model, j)))
    if len(rest):  # one line with gaps, which is quick to draw for thousands of coefficients
        x = np.tile(np.r_[penalties, np.nan], len(rest))
        y = np.c_[paths[:, rest].T, np.full(len(rest), np.nan)].ravel()
        (others,) = ax.plot(x, y, color="#C8C8C8", linewidth=0.6, zorder=0)
        entries.append((others, f"{len(rest):,} more"))
    if model.penalty.shrinks:
        strength = model.penalty.strength
        entries.append((ax.axvline(strength, **canvas.GUIDE), f"λ = {strength:.3g}"))
    canvas.legend(ax, entries, beside=True)
    return ax


def trace(model: Model, ax: Axes | None) -> Axes:
    objective = np.array(model.estimate.trace)
    ax = canvas.axes(ax, "Iteration", "Objective above its last value")
    gap = objective - objective[-1:]
    shape = "o-" if len(objective) <= 50 else "-"
    ax.plot(np.arange(1, len(gap) + 1), gap, shape, color=canvas.BLUE, markersize=4, clip_on=False)
    # Logarithmic down to the last visible gain, and linear from there to 0.
    scale = model.family.scale
    smallest = max(gap[gap > 0].min(initial=scale), 1e-9 * scale)
    top = 3 * gap.max(initial=smallest)
    powers = 10 ** np.arange(np.floor(np.log10(smallest)), np.log10(top))
    ax.set_yscale("symlog", linthresh=powers[0])
    ax.set_yticks([0, *powers[:: 1 + len(powers) // 8]])
    ax.set_ylim(0, top)
    ax.set_xlim(0.5, len(gap) + 0.5)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if not model.estimate.converged:
        canvas.note(ax, "The solver did not converge.")
    return ax
