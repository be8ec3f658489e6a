"""Comparing fits of which one or both absorb effects, and refitting a bootstrap's resamples."""

from dataclasses import replace

import numpy as np

from glmlogit.compute.elimination import Elimination
from glmlogit.compute.linalg import Array, Cholesky, generic_weights
from glmlogit.compute.sums import Memory
from glmlogit.design.blocks import Block
from glmlogit.design.within import WithinMatrix, joined
from glmlogit.errors import DataError, GlmError
from glmlogit.fitting.absorbed.estimate import fit
from glmlogit.fitting.absorbed.joint import regress
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.optimum import Optimum
from glmlogit.inference import anova, bootstrap, nested, statistics
from glmlogit.inference.absorbed.model import AbsorbedModel, within
from glmlogit.model import Model


@nested.compare_pair.register
def _compare(
    _: AbsorbedModel, small: Model, large: Model, test: str, largest: Model
) -> list[float]:
    pairs = nested.shared_rows(small, large).gathered()
    a, b = (joined(blocks) for blocks in zip(*pairs, strict=True))
    if isinstance(b.X, WithinMatrix):
        a, b = a[b.X.drift == 0], b[b.X.drift == 0]
    _check_nested(small, large, a, b)
    df = statistics.rank(large) - statistics.rank(small)
    if not df:
        return [0, np.nan, np.nan]
    if test == "lr":
        return anova.tested(largest, df, max(nested.twice_gain(small, large), 0))
    if df != large.likelihood.size - small.likelihood.size or type(small) is not type(large):
        raise GlmError(
            "Fixed effects have no Wald or score test. Give both models the same ones, or use "
            "test='lr' on fits without robust errors."
        )
    swept: Memory[tuple[Block, ...]] = Memory([(_without_effects(b, a), _without_effects(b, b))])
    reduced = nested.as_submodel(small, large, swept)
    return anova.compare(reduced, anova.Submodel.zero(large, reduced.rows[:0]), test, largest)


def _residuals(of: Block, columns: Array) -> Array:
    """Return the columns less their regression on a block's Z, if it has one."""
    if not isinstance(of.X, WithinMatrix):
        return columns
    return regress(Elimination(of.X.indicators(), np.ones(len(of))), columns, 1e-12)[1]


def _without_effects(of: Block, block: Block) -> Block:
    assert block.offset is not None
    columns = _residuals(of, np.vstack([block.X.dense, block.offset]))
    return Block(replace(block.X, dense=columns[:-1]), block.response, columns[-1])


def _check_nested(small: Model, large: Model, a: Block, b: Block) -> None:
    """A blend of all that the smaller model can fit must lie within the larger one."""
    blend = a.X.dot(generic_weights(small.basis.size) / small.basis.extent)
    if isinstance(a.X, WithinMatrix):
        blend += generic_weights(sum(a.X.sizes))[a.X.levels].sum(axis=0)
    for sign, block in (1, a), (-1, b):
        blend += 0 if block.offset is None else sign * block.offset / large.family.unit
    rest = _residuals(b, blend[None])[0]
    X = _without_effects(b, b).X if isinstance(b.X, WithinMatrix) else b.X
    rest -= X.dot(Cholesky(X.gram(np.ones(len(b))).matrix()).solve(X.tdot(rest)))
    if abs(rest).max() > 1e-5:
        raise DataError(
            f"The models are not nested: {large.formula!r} doesn't contain {small.formula!r}."
        )


@bootstrap.fit_resample.register
def _fit_resample(model: AbsorbedModel, loss: Loss, control: FitControl) -> tuple[Loss, Optimum]:
    block = joined(loss.blocks.gathered())
    X = within(block.X)
    gamma = model.recipe.fitted_effects.gamma
    columns = X.dense + sum(gamma.take(levels, 1) for levels in X.levels)  # as they were given
    block = replace(block, X=replace(X, dense=columns))
    given = replace(model.likelihood, basis=loss.likelihood.basis)
    likelihood, optimum, _ = fit(given, block, X.indicators(), control)
    return replace(loss, likelihood=likelihood), optimum
