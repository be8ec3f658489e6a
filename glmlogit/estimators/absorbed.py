"""Maximum likelihood with fixed effects that are absorbed: `y ~ x | firm + year`."""

from dataclasses import replace

import numpy as np

from glmlogit.call import Call
from glmlogit.compute.groupings import GroupDesign, Grouping
from glmlogit.compute.records import converted
from glmlogit.compute.sums import Memory
from glmlogit.design.blocks import Block, join
from glmlogit.design.prepare import MAX_STORED, FitData
from glmlogit.design.within import AbsorbedRecipe, as_dense, within
from glmlogit.errors import DataError, GlmError, counted
from glmlogit.families.glm import GlmFamily
from glmlogit.fitting.absorbed.estimate import fit
from glmlogit.fitting.control import FitControl
from glmlogit.frame.groups import AbsorbedFactor, name_of, number_groups
from glmlogit.inference.absorbed import AbsorbedModel
from glmlogit.inference.checks import roles
from glmlogit.likelihoods.absorbed import AbsorbedLikelihood
from glmlogit.model import Model
from glmlogit.options import Options

COPIES = 5  # of the dense design, at the fit's peak
VECTORS_A_FACTOR = 12


def applies_to(call: Call) -> bool:
    if call.spec.formula.absorbed:
        _check_options(call)
    return bool(call.spec.formula.absorbed)


def estimate(formula: str, data: FitData, options: Options) -> Model:
    recipe = data.recipe
    rows = data.row_counts.rows
    _check_room(data)
    factors, Z = _number_levels(data)
    family = options.model_family()
    likelihood = AbsorbedLikelihood.for_model(family, recipe, data.basis, rows, None)
    assert isinstance(likelihood, AbsorbedLikelihood)
    if family.predicts_probability:
        _check_bias(data, options, factors[0])

    parts = list(data.rows.blocks.map(lambda block: replace(block, X=as_dense(block.X))))
    control = FitControl(rows, progress=options.progress)
    fitted, optimum, effects = fit(likelihood, join(parts), Z, control)

    recipe = converted(recipe, AbsorbedRecipe, factors=factors, effects=effects)
    ends = np.cumsum([len(part) for part in parts])

    def swept(j: int) -> Block:
        part = parts[j]
        levels = Z.columns[:, ends[j] - len(part) : ends[j]]
        X, offset = within(part.X, part.offset, levels, recipe.sizes, effects)
        return Block(X.with_basis(fitted.basis), part.response, offset)

    blocks = Memory(list(range(len(parts)))).transform(swept)
    data = replace(data, recipe=recipe, rows=replace(data.rows, blocks=blocks, compact=blocks))
    return AbsorbedModel(
        formula=formula,
        options=options,
        recipe=recipe,
        likelihood=fitted,
        estimate=optimum,
        row_counts=data.row_counts,
        training=data,
        level_counts={name_of(factor.columns): len(factor.labels) for factor in factors},
    )


def _check_options(call: Call) -> None:
    options = call.options
    is_glm = options.function is None and isinstance(options.model_family(), GlmFamily)
    refused = {
        "this kind of model": not is_glm or options.strata,
        "penalty=": options.penalty,
        "method='firth'": options.method == "firth",
        "solver='gradient'": options.solver == "gradient",
        "survey=": options.survey,
        "correlation=": options.correlation,
    }
    for what, is_given in refused.items():
        if is_given:
            raise GlmError(
                f"Fixed effects after a | can't be absorbed with {what}. Write them as terms, as "
                "in 'y ~ x + factor(firm)'."
            )


def _check_room(data: FitData) -> None:
    rows = data.row_counts.rows
    columns = data.basis.layout.size
    numbers = rows * (COPIES * columns + VECTORS_A_FACTOR * len(data.recipe.spec.formula.absorbed))
    if numbers > MAX_STORED:
        raise DataError(
            f"With absorbed effects, {rows:,} rows of {counted(columns, 'column')} are more than "
            "the limit of 16 GB in memory. Move factors with many levels behind the |."
        )
    data.rows.blocks.check_room(8 * numbers, "A model with absorbed fixed effects")


def _number_levels(data: FitData) -> tuple[tuple[AbsorbedFactor, ...], GroupDesign]:
    """Return the factors and their indicators, from the largest factor to the smallest."""
    absorbed = data.recipe.spec.formula.absorbed
    numbered = [(columns, *number_groups(data.rows.tables, columns)) for columns in absorbed]
    numbered.sort(key=lambda factor: -len(factor[2]))
    factors = tuple(AbsorbedFactor(labels, columns) for columns, _, labels in numbered)
    return factors, GroupDesign([Grouping(codes, len(labels)) for _, codes, labels in numbered])


def _check_bias(data: FitData, options: Options, largest: AbsorbedFactor) -> None:
    """Refuse a binomial model with so few observations a level that its slopes are biased."""
    each = roles.observations(data.recipe.outcome, options) / len(largest.labels)
    least = roles.MIN_OBSERVATIONS_A_SET
    if each < least:
        name = name_of(largest.columns)
        raise GlmError(
            f"{name!r} has {counted(len(largest.labels), 'level')} with {np.floor(10 * each) / 10} "
            f"observations each on average. With under {least}, fixed effects "
            "bias a binomial model's ratios away from 1: in pairs, to their squares. Use "
            f"gl.conditional(formula, data, strata={':'.join(largest.columns)!r})."
        )
