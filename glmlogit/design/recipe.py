"""Everything that was learnt about turning rows into a block, for fitting and prediction alike."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.threads import keep_freed_memory
from glmlogit.data.columns import Columns, Dates, Factor, as_factor
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.blocks import Block
from glmlogit.design.crossed import cells_of
from glmlogit.design.layout import Monomial
from glmlogit.design.matrix import DesignMatrix
from glmlogit.errors import DataError, listing, suggestion
from glmlogit.formula.arithmetic import numbers
from glmlogit.formula.coding import Coding, Variable
from glmlogit.formula.evaluate import union
from glmlogit.formula.names import columns_of
from glmlogit.formula.syntax import Node
from glmlogit.frame.outcome import Outcome
from glmlogit.frame.specification import LARGEST, Specification

LARGE_BLOCK = 2**15  # numbers; a smaller fit spends no time on page faults


@dataclass(frozen=True)
class Recipe:
    spec: Specification
    outcome: Outcome
    coding: Coding

    @cached_property
    def predictor_columns(self) -> list[str]:
        return columns_of(*self.spec.predictors)

    def incomplete(self, table: Columns) -> Array | None:
        """Mark the rows that lack an input of the prediction."""
        return union(self.spec.evaluator.missing(node, table) for node in self.spec.predictors)

    def scorable(self, table: Columns) -> Array:
        """Mark the complete rows in which every term has a fitted level or a finite value."""
        evaluator = self.spec.evaluator
        usable = np.ones(len(table), bool)
        for name, known in evaluator.inputs.items():
            if known.order is not None and name in table.columns:
                usable &= known.is_ranked(name, table[name])
        rows = np.flatnonzero(usable)
        table = table.take(usable)
        places = [variable.places for variable in self.coding.variables]
        for node, levels in zip_longest(self.spec.predictors, places):  # offsets come last
            value = evaluator.value(node, table)
            if levels:
                usable[rows] &= as_factor(value).look_up(levels, np.int16) >= 0
            elif not isinstance(value, Dates):  # which `predictors` refuses
                usable[rows] &= np.atleast_2d(abs(numbers(value)) < LARGEST).all(axis=0)
        return usable

    def block(self, basis: WorkingBasis, table: Columns) -> Block:
        """Return the block of rows that the scan of the data has checked."""
        if len(table) * basis.layout.size > LARGE_BLOCK:
            keep_freed_memory()
        X = self._matrix(basis, table, self._values(table))
        return Block(X, self.outcome.response(self.spec, table), self.spec.offset(table))

    def predictors(
        self, basis: WorkingBasis, table: Columns, unmoved: Columns | None = None
    ) -> tuple[DesignMatrix, Array | None]:
        """Return the design and the offset of any complete rows."""
        values = self._values(table, unmoved)
        X = self._matrix(basis, table, values)
        if not np.isfinite(X.dense.sum() + X.multipliers.sum()):
            for node, value in zip(self.spec.formula.variables, values, strict=True):
                self.spec.check_finite(node, table, value)
        return X, self.spec.offset(table, unmoved)

    def _values(self, table: Columns, unmoved: Columns | None = None) -> list[Array]:
        pairs = zip(self.spec.formula.variables, self.coding.variables, strict=True)
        return [
            self._codes(node, variable, table, unmoved)
            if variable.levels
            else self.spec.numbers(node, table, unmoved)
            for node, variable in pairs
        ]

    def _codes(
        self, node: Node, variable: Variable, table: Columns, unmoved: Columns | None
    ) -> Array:
        value = self.spec.value(node, table, unmoved)
        factor = value if isinstance(value, Factor) else as_factor(value)
        compact = np.int8 if len(variable.places) < 128 else np.int16
        if factor.levels == variable.levels:
            return factor.codes.astype(compact, copy=False)
        codes = factor.look_up(variable.places, compact)
        if codes.min(initial=0) < 0:
            unseen = pd.unique(factor.labels()[codes < 0])
            raise DataError(
                f"{variable.name!r} has values that the model was not fitted on: "
                f"{listing(unseen)}. Its levels are {listing(variable.places, 8)}."
                + suggestion(unseen[0], variable.places)
            )
        return codes

    def _matrix(self, basis: WorkingBasis, table: Columns, values: list[Array]) -> DesignMatrix:
        layout = basis.layout
        variables = self.coding.variables

        def stored(monomials: list[Monomial], centres: list[float]) -> Array:
            columns = np.empty((len(monomials), len(table)))
            for column, monomial, centre in zip(columns, monomials, centres, strict=True):
                rows = [values[v][row] if variables[v].width else values[v] for v, row in monomial]
                product = rows[0] if rows else 1.0
                for factor in rows[1:]:
                    product = product * factor
                np.subtract(product, centre, out=column)
            return columns

        codes = dict(enumerate(values))
        cells = tuple(cells_of(grouping, codes, layout.levels) for grouping in layout.groupings)
        dense = stored(layout.dense, basis.centre.tolist())
        multipliers = stored(layout.multipliers, [0.0] * len(layout.multipliers))
        return DesignMatrix(basis, dense, cells, multipliers).with_basis(basis)
