"""A stratified sample of clusters or rows, and the variance of a total under it.

Stratum h has n units, which are a fraction f of its population. With the units' totals S and their
sum T, the variance of the whole total is Σₕ (1 − f)·n/(n − 1)·(ΣSSᵀ − TTᵀ/n). Every unit that was
sampled counts in n, with S = 0 if none of its rows was fitted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmlogit.compute.linalg import Array
from glmlogit.compute.products import crossproduct
from glmlogit.compute.sums import Source
from glmlogit.data.columns import Columns, as_factor, missing_rows
from glmlogit.data.sources.base import Dataset
from glmlogit.errors import DataError, listing
from glmlogit.formula.arithmetic import numbers
from glmlogit.formula.evaluate import union
from glmlogit.frame.clusters import keys_of
from glmlogit.frame.specification import crossed
from glmlogit.frame.survey import Survey
from glmlogit.inference.clusters import sum_by_key


@dataclass(frozen=True)
class SampleDesign:
    """The design of the whole sample. A cell is a cluster or, without clusters, a stratum."""

    survey: Survey
    cells: pd.Index  # their keys
    stratum_of_cell: Array
    sampled: Array  # each stratum's n
    fraction: Array  # and its f

    @classmethod
    def of(cls, dataset: Dataset, survey: Survey) -> "SampleDesign":
        """Read the design from every row that has a stratum and a cluster."""
        columns = design_columns(survey, dataset) or [str(survey.weights)]
        tables = dataset.tables(columns).view(partial(_placed, survey))
        found = map(np.concatenate, zip(*tables.map(partial(_cells_in, survey)), strict=True))
        cells, strata, rows, least, most = found  # a cell recurs in each part that it has rows in
        keys, stratum = np.unique(strata, return_inverse=True)
        cells, first = np.unique(cells, return_index=True)
        sampled = np.bincount(stratum[first]) if survey.cluster else np.bincount(stratum, rows)

        def named(marked: Array) -> str:
            return _named(survey, tables, keys[marked])

        fraction = _fractions(survey, sampled, stratum, least, most, named)
        if survey.lonely == "error" and (lonely := (sampled == 1) & (fraction < 1)).any():
            raise _lonely(survey, named(lonely))
        return cls(survey, pd.Index(cells), stratum[first], sampled.astype(np.intp), fraction)

    @cached_property
    def factor(self) -> Array:
        """Each stratum's (1 − f)·n/(n − 1), or 1 − f if it has one unit."""
        return (1 - self.fraction) * self.sampled / np.maximum(self.sampled - 1, 1)

    def strata_of(self, keys: Array) -> Array:
        """Return the number of each cell's stratum."""
        return self.stratum_of_cell[self.cells.get_indexer(pd.Index(keys))]

    def covariance(self, strata: Array, totals: sparse.csr_array) -> Array:
        """Return the covariance of the sum of some units' totals, given each one's stratum."""
        squares = crossproduct(totals, self.factor[strata])
        return squares - self.centring(strata, totals)

    def centring(self, strata: Array, totals: sparse.csr_array) -> Array:
        """Return the terms in TTᵀ/n. A lonely unit is centred at the overall mean, which is 0."""
        distinct, sums = sum_by_key(strata, totals)
        weights = np.where(self.sampled > 1, self.factor / self.sampled, 0)
        return crossproduct(sums, weights[distinct])

    def place(self, tables: Source[Columns]) -> "SampledRows":
        """Return where in the design each row of a subpopulation is."""
        keys = tables.concatenated(partial(cell_keys, self.survey))
        if not self.survey.cluster:
            return SampledRows(self, np.arange(len(keys)), self.strata_of(keys))
        units, distinct = pd.factorize(keys)
        return SampledRows(self, units, self.strata_of(distinct))


@dataclass(frozen=True)
class SampledRows:
    """Some rows of a sample: the number of each one's unit, and the stratum of each unit."""

    design: SampleDesign
    units: Array
    strata: Array

    def df(self, rows: Array | slice = slice(None)) -> int:
        """Return the number of units that hold one of these rows, less the strata that do."""
        strata = self.strata[np.bincount(self.units[rows], minlength=len(self.strata)) > 0]
        return len(strata) - len(np.unique(strata))

    def covariance_of_sums(self, values: Array, groups: Array | None = None) -> Array:
        """Return the covariance of each group's sum of the rows' weighted, centred values."""
        columns = np.zeros_like(self.units) if groups is None else groups
        totals = sparse.csr_array((values, (self.units, columns)))
        return self.design.covariance(self.strata, totals)

    def replicate_weights(self, rng: np.random.Generator) -> Array:
        """Return each row's factor in one resample of Rao and Wu's rescaled bootstrap.

        It draws n − 1 of each stratum's n units, and shrinks the change by √(1 − f). The factor's
        variance then matches the design's. A lonely unit is dropped or doubled.
        """
        sampled = self.design.sampled
        starts = np.cumsum(sampled) - sampled
        stratum = np.repeat(np.arange(len(sampled)), sampled - 1)
        drawn = starts[stratum] + rng.integers(sampled[stratum])
        times = np.bincount(drawn, minlength=sampled.sum())[starts[self.strata] + self._ranks]
        n = sampled[self.strata]
        factor = np.where(n > 1, times * n / np.maximum(n - 1, 1), 2 * rng.integers(2, size=len(n)))
        return (1 + np.sqrt(1 - self.design.fraction[self.strata]) * (factor - 1))[self.units]

    @cached_property
    def _ranks(self) -> Array:
        """Each unit's number within its stratum."""
        return pd.Series(self.strata).groupby(self.strata).cumcount().to_numpy()


def design_columns(survey: Survey, dataset: Dataset) -> list[str]:
    """Return the columns of the strata, the clusters and the population sizes."""
    names = filter(None, (survey.strata, survey.cluster, survey.fpc))
    return list(dict.fromkeys(column for name in names for column in crossed(name, dataset.names)))


def cell_keys(survey: Survey, table: Columns) -> Array:
    return _keys(table, survey.cells)


def _keys(table: Columns, name: str | None) -> Array:
    return keys_of(table, name) if name else np.zeros(len(table), np.uint64)


def _placed(survey: Survey, table: Columns) -> Columns:
    """Return the rows whose stratum and cluster are known. A fit leaves the others out too."""
    names = crossed(survey.cells, table.columns) if survey.cells else []
    missing = union([missing_rows(table[name]) for name in names])
    return table if missing is None else table.take(~missing)


def _cells_in(survey: Survey, table: Columns) -> tuple[Array, ...]:
    """Return each cell's key, its stratum's key, its rows, and its least and greatest `fpc`."""
    codes, keys = pd.factorize(cell_keys(survey, table))
    example = np.empty(len(keys), np.intp)
    example[codes] = np.arange(len(codes))
    strata = _keys(table.take(example), survey.strata)
    least = most = np.full(len(keys), np.inf)
    if survey.fpc:
        sizes = _population_sizes(survey.fpc, table)
        least = -_greatest(-sizes, codes, len(keys))
        most = _greatest(sizes, codes, len(keys))
    return keys, strata, np.bincount(codes), least, most


def _greatest(values: Array, groups: Array, count: int) -> Array:
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, groups, values)
    return greatest


def _population_sizes(name: str, table: Columns) -> Array:
    try:
        sizes = numbers(table[name])
    except DataError as error:
        raise DataError(f"Can't use {name!r} as fpc=: {error}.") from None
    if (bad := ~(sizes > 0)).any():
        raise DataError(f"fpc= must be above 0 in every row: {table.cite(bad, [name])}.")
    return sizes


def _fractions(
    survey: Survey,
    sampled: Array,
    stratum: Array,
    least: Array,
    most: Array,
    named: Callable[[Array], str],
) -> Array:
    """Return the share of each stratum's population that was sampled, from the cells' `fpc`."""
    population = _greatest(most, stratum, len(sampled))
    meaning = f"fpc={survey.fpc!r} is the number of {survey.unit}s in a stratum's population"
    if (varies := -_greatest(-least, stratum, len(sampled)) < population).any():
        raise DataError(f"{meaning}, but it varies within {named(varies)}.")
    if (population <= 1).all():
        return population
    if (too_few := population < sampled).any():
        raise DataError(f"{meaning}, but {named(too_few)} sampled more than that.")
    return sampled / population


def _lonely(survey: Survey, where: str) -> DataError:
    problem = f"There is only one {survey.unit} in {where}, so its variance is unknown."
    if not survey.strata:
        return DataError(problem)
    return DataError(
        f"{problem} If the data were filtered, pass all rows and use subset=. Otherwise merge such "
        "a stratum with a similar one, or use gl.Survey(..., lonely='centre')."
    )


def _named(survey: Survey, tables: Source[Columns], keys: Array) -> str:
    """Return these strata's labels, for a message."""
    name = survey.strata
    if not name:
        return "the survey"

    def labels(table: Columns) -> list[Any]:
        rows = table.take(np.isin(keys_of(table, name), keys))
        columns = [as_factor(rows[column]).labels() for column in crossed(name, table.columns)]
        return list(dict.fromkeys(":".join(map(str, row)) for row in zip(*columns, strict=True)))

    noun = "stratum" if len(keys) == 1 else "each of the strata"
    return f"{noun} {listing(list(dict.fromkeys(tables.total(labels))))} of {name!r}"
