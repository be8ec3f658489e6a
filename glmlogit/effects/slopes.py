"""The slope of the prediction in one column, by central differences with a step for each row."""

import math
from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.columns import Columns
from glmlogit.design.matrix import DesignMatrix
from glmlogit.effects import prediction
from glmlogit.effects.focal import FocalVariable
from glmlogit.effects.predictor import Predictor
from glmlogit.errors import DataError, GlmError
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node
from glmlogit.model import Model

STEP = 1e-4  # of a column's standard deviation: the step that each row tries first
SHRINK = 8  # the factor between one step and the next
TOLERANCE = 1e-6  # between the slopes from two steps, relative
ROUNDING = 1e-15  # of a float, relative


@dataclass(frozen=True)
class _Rate:
    """r = ∂η/∂x in some rows, from differences of η, which bends far less than the mean does."""

    model: Model
    x: FocalVariable
    above: DesignMatrix
    below: DesignMatrix
    width: Array
    values: Array

    @classmethod
    def of(cls, model: Model, x: FocalVariable, table: Columns) -> "_Rate":
        values = table[x.name]
        if not isinstance(values, np.ndarray):
            raise GlmError(f"at= needs numbers for {x.name!r}.")
        step = _steps(model, x, table)
        up, down = values + step, values - step
        width = np.nan_to_num(up - down, nan=1)
        above, below = (
            model.recipe.predictors(model.basis, table.assign({x.name: moved}), table)
            for moved in (up, down)
        )
        higher = model.likelihood.eta(*above, model.estimate.theta)
        lower = model.likelihood.eta(*below, model.estimate.theta)
        return cls(model, x, above[0], below[0], width, (higher - lower) / width)

    def line(self, by_eta: Array, through_eta: Array) -> Array:
        """Return Σμ′r and its gradient, given μ′ and the part of the gradient that is in μ″."""
        rise = self.model.likelihood.score_from_eta(self.above, by_eta / self.width)
        fall = self.model.likelihood.score_from_eta(self.below, by_eta / self.width)
        return np.r_[(by_eta * self.values).sum(), rise - fall + through_eta]

    def is_unknown(self, predictor: Predictor) -> bool:
        """An infinite r is a slope of η itself, but a curved mean then has none."""
        sides = self.above, self.below
        if needs_aliased(*sides, self.width / (self.x.spread or 1)):
            return True
        return not predictor.is_linear and _is_infinite(self.model, *sides)


def slope(predictor: Predictor, x: FocalVariable, table: Columns, weight: Array) -> Array:
    """Return, for each outcome, the weighted sum of the rows' slopes and its gradient by θ.

    A row's slope is μ′r, and its gradient is μ′·∂r/∂θ + μ″r·∂η/∂θ.
    """
    model = predictor.model
    rate = _Rate.of(model, x, table)
    X, offset = model.recipe.predictors(model.basis, table)
    eta = predictor.eta(X, offset)
    lines = [
        rate.line(
            predictor.derivative(eta, k) * weight,
            _through_eta(predictor, X, eta, rate.values, k, weight),
        )
        for k in _outcomes(predictor, eta)
    ]
    is_unknown = rate.is_unknown(predictor) or _lacks_mean(predictor, X)
    return np.array(lines) * (np.nan if is_unknown else 1)


def plain_columns(model: Model, focals: list[FocalVariable]) -> list[FocalVariable]:
    """Return the columns whose r is the same in every row, if sharing their sums saves work."""
    if type(model) is not Model:  # random slopes and absorbed effects are not among the terms
        return []
    variables = model.recipe.spec.formula.variables
    in_products = [variables[v] for term in model.recipe.coding.terms if term[1:] for v in term]
    in_calls = [node for node in variables if node.kind != "column"]
    others = set(columns_of(*in_products, *in_calls, *model.recipe.spec.offsets))
    plain = [x for x in focals if x.has_slope and x.name not in others]
    etas = len(np.atleast_2d(model.likelihood.slopes(model.estimate.theta)))
    return plain if len(plain) > etas else []


def plain_slopes(
    predictor: Predictor, focals: list[FocalVariable], table: Columns, weight: Array
) -> Array:
    """Return `slope` of each of the `plain_columns`. It is linear in r, so they share the sums."""
    model = predictor.model
    X, offset = model.recipe.predictors(model.basis, table)
    eta = predictor.eta(X, offset)
    shape = *eta.shape[:-1], 1
    units = np.eye(math.prod(shape)).reshape(-1, *shape)
    sums = [
        (
            (predictor.derivative(eta, k) @ weight).reshape(shape),
            np.array([_through_eta(predictor, X, eta, unit, k, weight) for unit in units]),
        )
        for k in _outcomes(predictor, eta)
    ]
    first_row = table.take(np.arange(1)).assign({})
    slopes = []
    for x in focals:
        rate = _Rate.of(model, x, first_row)
        lines = [rate.line(by_eta, rate.values.ravel() @ by_unit) for by_eta, by_unit in sums]
        slopes.append(np.array(lines) * (np.nan if rate.is_unknown(predictor) else 1))
    return np.array(slopes) * (np.nan if _lacks_mean(predictor, X) else 1)


def _outcomes(predictor: Predictor, eta: Array) -> range:
    return range(len(np.atleast_2d(predictor.mean_at(eta[..., :1]))))


def _through_eta(
    predictor: Predictor, X: DesignMatrix, eta: Array, rate: Array, outcome: int, weight: Array
) -> Array:
    """Return Σwμ″r·∂η/∂θ, where μ″r is the central difference of μ′ over η ± hr."""
    model = predictor.model
    h = STEP * model.family.unit / np.maximum(abs(np.atleast_2d(rate)).max(axis=0), 1e-150)
    ahead = predictor.derivative(eta + h * rate, outcome)
    behind = predictor.derivative(eta - h * rate, outcome)
    return model.likelihood.score_from_eta(X, (ahead - behind) * (weight / (2 * h)))


def _lacks_mean(predictor: Predictor, X: DesignMatrix) -> bool:
    """Return whether the slope depends on a prediction that needs an aliased coefficient."""
    return not predictor.is_linear and bool(prediction.unidentified(predictor.model, X).any())


def needs_aliased(first: DesignMatrix, second: DesignMatrix, distance: Array | float = 1) -> bool:
    """Return whether some row's change in η depends on an aliased coefficient.

    The change can be estimable where η itself is not. `distance` is the size of the move, in
    standard deviations.
    """
    if not len(first.basis.aliased):
        return False
    probe = first.basis.null_probe
    change = first.raw_dot(probe) - second.raw_dot(probe)
    rounding = 1e-11 * (first.magnitude(probe) + second.magnitude(probe))
    return bool((abs(change) > 1e-6 * distance + rounding).any())


def _is_infinite(model: Model, above: DesignMatrix, below: DesignMatrix) -> bool:
    """Return whether η changes between the two sides by a multiple of a diverging coefficient."""
    if not (limit := model.estimate.limit):
        return False
    likelihood = model.likelihood
    probe = likelihood.blend(limit.span)
    higher, lower = (likelihood.eta(X, None, probe) for X in (above, below))
    return bool((abs(higher - lower) > likelihood.tolerance(above, probe)).any())


def _steps(model: Model, x: FocalVariable, table: Columns) -> Array:
    """Return, for each row, a step over which every term is as good as straight.

    No one step suits a skewed column: log(x + 1) bends within 1 of zero, whatever the spread of x.
    """
    step = np.full(len(table), STEP * (x.spread or 1))
    if x.straight:
        return step
    spec = model.recipe.spec
    pairs = zip(spec.formula.variables, model.recipe.coding.variables, strict=True)
    for node in [node for node, variable in pairs if not variable.levels] + spec.offsets:
        if node.kind != "column" and x.name in columns_of(node):
            step = _refined(model, x, node, table, step)
    return step


def _refined(model: Model, x: FocalVariable, node: Node, table: Columns, step: Array) -> Array:
    """Shrink each row's step until a smaller one gives the same slope of this term."""
    values = np.asarray(table[x.name], float)
    step = step.copy()

    def term(rows: Array, moved: Array) -> Array:
        some = table.take(rows)
        return np.atleast_2d(model.recipe.spec.numbers(node, some.assign({x.name: moved}), some))

    def quotient(rows: Array, h: Array) -> Array:
        up, down = values[rows] + h, values[rows] - h
        return (term(rows, up) - term(rows, down)) / (up - down)

    rows = np.flatnonzero(~np.isnan(values))
    if not len(rows):
        return step
    # Where the slope is 0, the tolerance is relative to the secant to the far end of the data.
    far = np.where(values[rows] > np.mean(x.range), *x.range)
    here = term(rows, values[rows])
    secant = abs((term(rows, far) - here) / (far - values[rows])).max(axis=0)
    secant = np.where(np.isfinite(secant), secant, 0)
    height = abs(here).max(axis=0)
    coarse = quotient(rows, step[rows])
    while len(rows):
        h = step[rows] / SHRINK
        size = abs(values[rows])
        fine = quotient(rows, h)
        steepness = abs(fine).max(axis=0)
        rounding = ROUNDING * (height + size * steepness) / h
        agree = abs(fine - coarse).max(axis=0) <= TOLERANCE * (steepness + secant) + rounding
        again = ~(agree & np.isfinite(steepness))
        smallest = 100 * ROUNDING * np.where(size > 0, size, min(x.spread, 1) or 1)
        if (stuck := again & (h < smallest)).any():
            raise _no_slope(x.name, is_jump=np.isfinite(steepness[stuck]).all())
        rows, height, secant = rows[again], height[again], secant[again]
        coarse = fine[:, again]
        step[rows] = h[again]
    return step


def _no_slope(name: str, is_jump: bool) -> GlmError:
    advice = f"Compare two values instead, as in marginal_effects({{{name!r}: [a, b]}})."
    if is_jump:
        return GlmError(
            f"A term jumps at some values of {name!r}, so it has no average slope. {advice}"
        )
    return DataError(
        f"{name!r} has no average slope: some rows lie where a term ends, as sqrt() does at 0. "
        + advice
    )
