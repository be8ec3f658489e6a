"""The conditional logit: which members of each matched set are its cases, given how many are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.compute.sums import Memory, Source
from glmlogit.data.columns import Columns, Label
from glmlogit.data.labels import Naming
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block, join
from glmlogit.design.recipe import Recipe
from glmlogit.design.sets import as_sets, case_control_pairs, within_sets
from glmlogit.errors import GlmError, counted
from glmlogit.families.base import Family
from glmlogit.families.binomial import Binomial
from glmlogit.families.conditional import given_totals
from glmlogit.frame.groups import number_groups
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.likelihoods.separable import SeparableLikelihood


@dataclass(frozen=True)
class SetCounts:
    """How many matched sets there are, and how many of them carry no information, by cause."""

    total: int = 0
    without_case: int = 0
    without_control: int = 0
    concordant: int = 0  # whose members all have the same predictors

    @property
    def informative(self) -> int:
        return self.total - self.without_case - self.without_control - self.concordant

    def description(self, strata: Sequence[str]) -> str:
        by = "" if "(strata)" in strata else f" ({', '.join(strata)})"
        text = f"Conditional on {counted(self.total, 'matched set')}{by}"
        causes = {
            "no case": self.without_case,
            "no control": self.without_control,
            "the same predictors in every member": self.concordant,
        }
        if not (idle := self.total - self.informative):
            return f"{text}."
        reasons = ", ".join(f"{n:,} with {cause}" for cause, n in causes.items() if n)
        verb = "carry" if idle > 1 else "carries"
        return f"{text}, of which {idle:,} {verb} no information: {reasons}."


@dataclass(frozen=True)
class ConditionalLikelihood(SeparableLikelihood):
    """η = Xθ + offset, on `SetBlock`s whose sets each have a case and a control."""

    strata: tuple[str, ...] = ()
    counts: SetCounts = SetCounts()

    sums_over_rows = False
    remedies: ClassVar = {"convergence": "try a simpler model"}

    @classmethod
    def for_model(
        cls,
        family: Family,
        recipe: Recipe,
        basis: WorkingBasis,
        rows: int,
        reference: Label | None,
    ) -> "ConditionalLikelihood":
        spec = recipe.spec
        if not spec.roles.strata:
            raise GlmError("A conditional fit needs the columns of its matched sets.")
        return cls(family, basis, recipe.outcome.totals, bool(spec.offsets), spec.roles.strata)

    def start(self) -> Array:
        return np.zeros(self.size)

    def sums(self, block: Block, theta: Array, curvature: bool) -> tuple[float, Array, Any]:
        eta = self.eta(block.X, block.offset, theta)
        outcome = given_totals(as_sets(block).sets, eta, block.response.y)
        parts = outcome.variance(block.X.dense) if curvature else None
        return outcome.loss, block.X.tdot(outcome.residuals), parts

    def information(self, parts: Any) -> Array:
        return self.basis.working(self.basis.working(parts).T)

    def notes(self, outcome: str, classes: Sequence[str], named: Naming) -> list[str]:
        return [self.counts.description(list(map(named, self.strata)))]

    def observations(self, rows: int) -> float:
        return rows

    def sample_size(self, rows: int) -> float:
        """The number of cases, as for R's `clogit`."""
        return self.totals[1]

    @property
    def conditioned_on(self) -> int:
        return self.counts.total

    def arranged(
        self, blocks: Source[tuple[Block, ...]], tables: Source[Columns]
    ) -> Source[tuple[Block, ...]]:
        numbers = number_groups(tables, self.strata)[0]
        designs = zip(*blocks.gathered(), strict=True)
        return Memory([tuple(within_sets(join(x), numbers).informative() for x in designs)])

    @property
    def has_contrasts(self) -> bool:
        return True

    def margins(self, block: Block, direction: Array) -> Array:
        """Return a case's lead over its set's highest control, and a control's lag to any case."""
        sets = as_sets(block).sets
        y = block.response.y
        eta = block.X.dot(direction)
        lowest_case = sets.by_row(sets.min(np.where(y, eta, np.inf)))
        highest_control = sets.by_row(sets.max(np.where(y, -np.inf, eta)))
        margins = np.where(y, eta - highest_control, lowest_case - eta)
        # Both rows of a tie must be judged by the same tolerance.
        tolerance = sets.by_row(sets.max(self.tolerance(block.X, direction)))
        return np.where(abs(margins) > tolerance, margins, 0)[None]

    def linear_margins(self, blocks: Source[Block]) -> tuple[SeparableLikelihood, Source[Block]]:
        """The same directions separate a logistic regression of cases less their controls."""
        pairs = GlmLikelihood(Binomial("logit"), self.basis, self.totals)
        return pairs, case_control_pairs(blocks)

    def without_separated(self, block: Block, certain: Array) -> Block:
        """In the limit, a set is those of its members that tie on the separating direction."""
        return as_sets(block)[~certain[0]].informative()

    def with_infinite_margins(self, block: Block, certain: Array) -> Block:
        return self.without_separated(block, certain)

    def margin_gram(self, blocks: Source[Block]) -> Array:
        def of_block(block: Block) -> Any:
            X = replace(block.X, dense=as_sets(block).sets.less_first(block.X.dense))
            return X.gram(np.ones(len(X)))

        return blocks.total(of_block).matrix()
