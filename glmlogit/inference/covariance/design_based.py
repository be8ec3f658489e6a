"""The linearised covariance of a survey: the design's variance of the scores, in a sandwich.

t and F have as many degrees of freedom as there are units with fitted rows, less their strata.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.compute.products import crossproduct
from glmlogit.compute.sums import Source
from glmlogit.data.labels import Naming
from glmlogit.errors import GlmError, counted
from glmlogit.frame.survey import Survey
from glmlogit.inference.clusters import ClusteredBlock, ClusterSums
from glmlogit.inference.covariance import lone, sandwich
from glmlogit.inference.covariance.base import Covariance, CovarianceKind, Replicates
from glmlogit.inference.sample_design import SampleDesign, cell_keys
from glmlogit.model import Model, remembered
from glmlogit.options import Options


class DesignBased(CovarianceKind):
    arguments = "survey="
    has_own_df = True

    @staticmethod
    def is_asked_for(options: Options) -> bool:
        return options.survey is not None

    @property
    def survey(self) -> Survey:
        assert self.options.survey
        return self.options.survey

    @property
    def clusters(self) -> tuple[str, ...]:
        return self.survey.clusters

    @property
    def key(self) -> tuple[object, ...]:
        return (self.survey,)

    def estimate(self, model: Model, bread: Array) -> Covariance:
        if model.recipe.spec.counts_classes:
            raise GlmError("With survey=, give each respondent a row, rather than counts by class.")
        design = design_of(model)
        parts = sandwich.clustered_blocks(model, lambda table: [cell_keys(design.survey, table)])
        of_units = _of_clusters if self.survey.cluster else _of_rows
        meat, cells = of_units(model, design, parts)
        if model.estimate.limit:  # the rows that separation has settled were fitted too
            cells = _fitted_cells(model, self.survey)
        units = len(cells) if self.survey.cluster else model.row_counts.rows
        df = units - len(np.unique(design.strata_of(cells)))
        matrix = bread @ meat @ bread
        found = Covariance.of(matrix, df, dict.fromkeys(self.clusters, units))
        if not (np.isfinite(meat).all() and sandwich.may_be_singular(model, matrix, bread)):
            return found
        directions = lone.of_clusters(model, parts) if self.survey.cluster else lone.of_rows(model)
        return replace(found, lone=directions)

    def resampling(self, model: Model) -> tuple[str, Replicates]:
        rows = design_of(model).place(model.data.rows.tables)
        within = " within strata" if self.survey.strata else ""
        return f"{self.survey.unit}s{within}", rows.replicate_weights

    def description(self, model: Model, found: Covariance, named: Naming) -> list[str]:
        survey = self.survey
        units = sum(found.clusters.values()) or model.row_counts.rows
        sample = counted(units, survey.unit)
        if survey.cluster:
            sample += f" ({named(survey.cluster)})"
        if survey.strata:
            strata = round(units - found.df)
            sample += f" in {counted(strata, 'stratum', 'strata')} ({named(survey.strata)})"
        if survey.fpc:
            sample += ", with a finite population correction"
        notes = [f"Standard errors are linearised for the survey's design: {sample}."]
        if survey.lonely != "error":
            notes.append(f"Any stratum with one {survey.unit} is centred at the overall mean.")
        return notes

    def cautions(self, model: Model, found: Covariance) -> list[str]:
        unit = self.survey.unit
        advice = f"Merge a level that lies in one {unit} with another."
        cautions = sandwich.no_error_caution(model, found, unit, advice)
        if not found.df > 0:
            cautions.append(
                f"No stratum has fitted rows in more than one {unit}, so the design leaves no "
                "degrees of freedom for intervals and p-values."
            )
        return cautions


@remembered
def design_of(model: Model) -> SampleDesign:
    """Return the design of all the data, whichever rows were fitted."""
    return SampleDesign.of(model.data.dataset.whole, DesignBased(model.options).survey)


def _of_clusters(
    model: Model, design: SampleDesign, parts: Source[ClusteredBlock]
) -> tuple[Array, Array]:
    """Return the covariance of the total score, and the keys of the cells that have rows."""
    totals = sandwich.score_sums(model, parts)
    if totals is None:
        return _unknown(model)
    cells, scores = totals[0].merged()
    return design.covariance(design.strata_of(cells), scores), cells


def _of_rows(
    model: Model, design: SampleDesign, parts: Source[ClusteredBlock]
) -> tuple[Array, Array]:
    """Return the same for a sample of rows, whose squares are summed part by part."""
    likelihood = model.likelihood
    scorer = sandwich.scorer(model)

    def of_part(part: ClusteredBlock) -> tuple[Any, ClusterSums] | None:
        if not len(part.block):
            return None
        X = part.block.X
        by_eta = scorer(part.block)
        factor = design.factor[design.strata_of(part.keys[0])]
        if likelihood.has_one_predictor:
            (totals,) = sandwich.summed_by(part.keys, likelihood, X, by_eta)
            return X.gram(factor * by_eta**2), totals
        scores = likelihood.row_scores(X, by_eta)
        return crossproduct(scores, factor), ClusterSums.of(part.keys[0], scores)

    if (sums := parts.total(of_part)) is None:
        return _unknown(model)
    squares = sums[0].matrix() if likelihood.has_one_predictor else sums[0]
    cells, totals = sums[1].merged()
    return squares - design.centring(design.strata_of(cells), totals), cells


def _unknown(model: Model) -> tuple[Array, Array]:
    """Separation has settled every row."""
    return np.full((model.likelihood.size,) * 2, np.nan), np.zeros(0, np.uint64)


def _fitted_cells(model: Model, survey: Survey) -> Array:
    keys = model.data.rows.tables.view(partial(cell_keys, survey)).map(pd.unique)
    return pd.unique(np.concatenate(list(keys)))
