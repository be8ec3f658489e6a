"""Brant's test that an ordinal model's slopes are the same at every cut."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from glmlogit.compute.linalg import Array, Cholesky, orthonormal_rows
from glmlogit.design.blocks import Block
from glmlogit.design.matrix import Gram
from glmlogit.errors import DataWarning, GlmError, warn
from glmlogit.families.binomial import Binomial
from glmlogit.families.response import Response
from glmlogit.fitting.control import FitControl
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.objectives import Loss
from glmlogit.inference.anova import COLUMNS
from glmlogit.inference.covariance import kind_of
from glmlogit.inference.hypotheses import TestResult, without_terms
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.model import Model

MIN_ROWS_A_COLUMN = 5  # in the smallest class


def brant_test(model: Model) -> pd.DataFrame:
    """Fit each cut as a binary model, and test by Wald's method that their slopes agree."""
    model.check_unpenalised("Brant's test")
    if not kind_of(model).trusts_likelihood:
        raise GlmError("Brant's test would ignore this fit's robust errors. Fit without them.")
    cuts = model.likelihood.cutpoints
    coding = model.recipe.coding
    design = model.basis
    if cuts < 2 or design.size < 2:
        raise GlmError("Brant's test needs three or more classes, and a term.")
    thetas = np.concatenate([_binary_fit(model, cut) for cut in range(cuts)])
    covariance = _covariance(model)
    if min(model.likelihood.totals) < MIN_ROWS_A_COLUMN * design.size:
        message = (
            "The smallest class has few rows for this many coefficients, so Brant's test rejects "
            "too often.\nMerge sparse classes, or test a model with fewer terms."
        )
        warn(DataWarning(message))

    def test(slopes: Array) -> list[float]:
        if not len(slopes):
            return [0, np.nan, np.nan]
        basis = orthonormal_rows(slopes, design.extent)[0]
        rows = np.kron(np.diff(np.eye(cuts), axis=0), basis)
        statistic = rows @ thetas @ Cholesky(rows @ covariance @ rows.T).solve(rows @ thetas)
        return TestResult.chi_square(statistic, len(rows)).row

    by_term = [without_terms(model, [t])[:, : design.size] for t in range(len(coding.terms))]
    tests = [test(slopes) for slopes in (np.eye(design.size)[1:], *by_term)]
    names = pd.Index(["(all terms)", *coding.term_names], name="term")
    return pd.DataFrame(tests, names, COLUMNS).astype({"df": int})


def _family(model: Model) -> Binomial:
    return Binomial(model.family.link_name)


def _at_or_below(cut: int, block: Block) -> Block:
    response = Response(block.response.y <= cut, weight=block.response.weight)
    return Block(block.X, response, None if block.offset is None else -block.offset)


def _binary_fit(model: Model, cut: int) -> Array:
    """Return the θ of P(y ≤ cut)."""
    totals = model.likelihood.totals
    has_offset = model.likelihood.has_offset
    sides = sum(totals[cut + 1 :]), sum(totals[: cut + 1])
    blocks = model.data.rows.compact.transform(partial(_at_or_below, cut))
    loss = Loss(GlmLikelihood(_family(model), model.basis, sides, has_offset), blocks)
    fitted, estimate = fit(loss, FitControl(blocks.total(len)))
    if estimate.limit or not estimate.converged or fitted.likelihood.basis is not model.basis:
        name = model.names[cut + 1 - len(totals)]
        raise GlmError(
            f"Brant's test fits each cut alone, and at {name} an estimate is infinite, or nearly "
            "so. Merge sparse classes or levels."
        )
    return estimate.theta


def _covariance(model: Model) -> Array:
    """Return the covariance of all cuts' θ, if the ordinal model is right.

    For j ≤ k, the indicators' covariance is F[j]·(1 − F[k]). The binary fits' own F may cross,
    and would then give a matrix that is no covariance.
    """
    link = _family(model).link
    cuts = range(model.likelihood.cutpoints)
    pairs = list(itertools.combinations_with_replacement(cuts, 2))

    def of_block(block: Block) -> tuple[Gram, ...]:
        eta = model.eta(block)
        over_below = link.minus_log_mean(eta)[1]  # f/F
        over_above = -link.minus_log_complement(eta)[1]  # f/(1 − F)
        weights = (block.response.weighted(over_above[j] * over_below[k]) for j, k in pairs)
        return tuple(map(block.X.gram, weights))

    grams = dict(zip(pairs, map(Gram.matrix, model.data.rows.compact.total(of_block)), strict=True))
    bread = block_diag(*(Cholesky(grams[k, k]).inverse() for k in cuts))
    return bread @ np.block([[grams[min(j, k), max(j, k)] for k in cuts] for j in cuts]) @ bread
