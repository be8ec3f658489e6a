"""A fitted mixed model. Its recipe predicts for a typical group, and its rows for their own."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NoReturn

import numpy as np
from scipy import sparse

from glmlogit.compute.groupings import Grouping
from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns
from glmlogit.data.labels import Naming
from glmlogit.design.blocks import Block, join
from glmlogit.design.random import RandomDesign
from glmlogit.errors import DataError, GlmError, check_choice, counted
from glmlogit.fitting.mixed.marginal import Marginal
from glmlogit.fitting.mixed.parts import MixedRows
from glmlogit.fitting.mixed.refit import MixedRefitter
from glmlogit.fitting.separation.recession import RecessionDirection
from glmlogit.formula.names import columns_of
from glmlogit.inference import shape, statistics
from glmlogit.inference.mixed import variances
from glmlogit.inference.mixed.recipe import GroupEffects, GroupRecipe
from glmlogit.likelihoods.mixed import MixedLikelihood
from glmlogit.model import Method, Model

DENSE_SHARE = 0.25  # of X's entries: with fewer, a sparse matrix is the quicker


@dataclass(frozen=True, kw_only=True)
class MixedModel(Model):
    """`effects` are None in a fit that was saved without its groups.

    `deviance` is that of the marginal likelihood, and `identified` tells whether the data can
    tell the variances apart.
    """

    likelihood: MixedLikelihood
    random: RandomDesign
    points: int
    effects: tuple[GroupEffects, ...] | None
    deviance: float = np.nan
    identified: bool = True

    has_plain_loss = False

    @property
    def refusals(self) -> dict[Method, GlmError]:
        return {
            "hosmer_lemeshow": DataError(
                "The Hosmer-Lemeshow test is not valid on the fitted rows of a mixed model, whose "
                "groups' effects were fitted to those same outcomes. Pass new data."
            ),
            "path": GlmError("A mixed model takes no penalty, so it has no path."),
            "validate": GlmError(
                "validate() is not offered for mixed models, because its bootstrap would take "
                "copies of a group for new groups. Use cross_validate()."
            ),
        }

    @property
    def group_columns(self) -> list[str]:
        return columns_of(*self.recipe.spec.random_groups)

    @property
    def group_effects(self) -> tuple[GroupEffects, ...]:
        if self.effects is None:
            raise GlmError(
                "The fit was saved without its groups, so it doesn't know their own effects. "
                "Predict with groups='average' or 'typical', or save it with groups=True."
            )
        return self.effects

    def for_groups(self, groups: str) -> "MixedModel":
        check_choice("groups", groups, ("own", "typical", "average"))
        recipe = GroupRecipe(
            self.recipe.spec,
            self.recipe.outcome,
            self.recipe.coding,
            groups,
            self.random,
            self.likelihood,
            self.estimate.theta,
            self.group_effects if groups == "own" else (),
        )
        training = self.training
        if training:
            blocks = training.rows.tables.view(partial(recipe.block, self.basis))
            training = replace(training, rows=replace(training.rows, blocks=blocks, compact=blocks))
        return replace(self, recipe=recipe, training=training)

    def block(self, table: Columns) -> Block:
        return self.for_groups("own").recipe.block(self.basis, table)

    def caption(
        self, subject: Literal["estimates", "fitted values"], named: Naming = str
    ) -> list[str]:
        if subject == "estimates":
            groups = [
                f"{counted(f.count, 'group')} of {named(f.name)}" for f in self.random.factors
            ]
            return [variances.within_groups(self), f"There are {' and '.join(groups)}."]
        return [
            "Fitted values use each group's effect, which is shrunk towards 0 and was fitted to "
            "these outcomes. That flatters them, and leaves a rising trend in the residuals."
        ]

    def statements(self, named: Naming) -> list[tuple[str, str]]:
        return variances.statements(self, named)

    def rows(self, limiting: bool) -> MixedRows:
        """Return the fitted rows as arrays: if `limiting`, those that separation leaves."""
        tables = self.data.rows.tables
        pairs = zip(self.random.factors, self.group_effects, strict=True)
        codes = [
            tables.concatenated(partial(effects.find, columns=factor.columns))
            for factor, effects in pairs
        ]
        return gather(
            tables.view(partial(self.recipe.block, self.basis)),
            tables.concatenated(self.random.Z),
            self.random.groupings(codes),
            self.likelihood,
            self.estimate.limit if limiting else None,
        )

    def _marginal(self, limiting: bool) -> Marginal:
        return Marginal.of(self.likelihood, self.rows(limiting), self.points)

    @cached_property
    def refit(self) -> Any:
        return MixedRefitter(self._marginal, self.estimate)


@statistics.deviance.register
def _deviance(model: MixedModel) -> float:
    return model.deviance


@statistics.rank.register
def _rank(model: MixedModel) -> float:
    return model.likelihood.parameters.random.stop  # the family counts its own shape


@shape.standard_error.register
def _error_of_shape(model: MixedModel) -> float:
    """The last parameter is a = 1/√θ, so by the delta method se(θ) = 2·se(a)/|a|³."""
    inverse = model.estimate.inverse
    if np.isinf(shape.estimate(model)) or not model.likelihood.parameters.overdispersed:
        return np.nan
    assert inverse is not None
    return float(2 * np.sqrt(inverse[-1, -1]) / abs(model.estimate.theta[-1]) ** 3)


@statistics.df_null.register
def _df_null(model: MixedModel) -> float:
    variances = len(model.likelihood.parameters.entries[0])
    return model.row_counts.rows - model.basis.layout.intercept - variances


@statistics.leverages.register
def _no_leverages(model: MixedModel, inverse: Array | None = None) -> NoReturn:
    raise GlmError(
        "A mixed model has no leverages, since its rows are not independent. To see which groups "
        "stand out, use plot.random_effects()."
    )


def gather(
    blocks: Source[Block],
    Z: Array,
    groupings: list[Grouping],
    likelihood: MixedLikelihood,
    limit: RecessionDirection | None,
) -> MixedRows:
    """Return all rows in memory, less those that a limit predicts perfectly."""
    block = join(blocks.gathered())
    stored = len(block.X.dense) + len(block.X.basis.layout.pieces)
    size = likelihood.parameters.fixed
    X: Array | sparse.csr_array
    if stored >= DENSE_SHARE * size:
        X = block.X.dot(np.eye(size)).T.copy()
    else:
        X = sparse.csr_array(block.X.sparse())
    rows = MixedRows(X, block.offset, block.response, Z, groupings)
    if limit is None:
        return rows
    settled = likelihood.family.settled(limit.certain(likelihood, block), block.response)
    return rows[np.flatnonzero(~settled)]
