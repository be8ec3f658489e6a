"""Brant's test that an ordinal model's slopes are the same at every cut."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import block_diag

from glmlogit.design.blocks import Block
from glmlogit.design.matrix import Gram
from glmlogit.errors import GlmError
from glmlogit.families.base import Response
from glmlogit.families.exponential import Exponential
from glmlogit.fitting.estimate import fit
from glmlogit.fitting.likelihoods import SingleIndex
from glmlogit.fitting.objectives import Loss
from glmlogit.fitting.plan import Plan
from glmlogit.inference.anova import COLUMNS
from glmlogit.inference.model import Model
from glmlogit.linalg import Array, Cholesky


def brant_test(model: Model) -> pd.DataFrame:
    """Fit each cut as a binary model, and test by Wald's method that their slopes agree."""
    model.check_likelihood("Brant's test")
    cuts, coding = len(model.recipe.outcome.classes) - 1, model.recipe.coding
    if cuts < 2 or model.design.size < 2:
        raise GlmError("Brant's test needs three or more classes, and a term.")
    thetas, inverses = zip(*(_binary_fit(model, cut) for cut in range(cuts)), strict=True)
    bread = block_diag(*inverses)
    covariance = bread @ _score_covariance(model, np.array(thetas)) @ bread
    to_beta = model.design.coefficients(np.eye(model.design.size))
    to_beta[model.design.aliased] = 0

    def test(slopes: Array) -> list[float]:
        if not len(slopes := slopes[slopes.any(axis=1)]):
            return [0, np.nan, np.nan]
        rows = np.kron(np.diff(np.eye(cuts), axis=0), slopes)
        gaps = rows @ np.concatenate(thetas)
        statistic = gaps @ Cholesky(rows @ covariance @ rows.T).solve(gaps)
        return [len(rows), statistic, special.chdtrc(len(rows), statistic)]

    by_term = [to_beta[coding.term_of_column == term] for term in range(len(coding.terms))]
    tests = [test(slopes) for slopes in (np.eye(model.design.size)[1:], *by_term)]
    names = pd.Index(["(all terms)", *coding.term_names], name="term")
    return pd.DataFrame(tests, names, COLUMNS).astype({"df": int})


def _family(model: Model) -> Exponential:
    return Exponential("binomial", model.family.link_name)


def _at_or_below(cut: int, block: Block) -> Block:
    response = Response(block.response.y <= cut, weight=block.response.weight)
    return Block(block.X, response, None if block.offset is None else -block.offset)


def _binary_fit(model: Model, cut: int) -> tuple[Array, Array]:
    """Return the θ of P(y ≤ cut), and its inverse information."""
    totals, has_offset = model.likelihood.totals, model.likelihood.has_offset
    sides = sum(totals[cut + 1 :]), sum(totals[: cut + 1])
    blocks = model.data.loss.blocks.transform(partial(_at_or_below, cut))
    loss = Loss(SingleIndex(_family(model), model.design, sides, has_offset), blocks)
    fitted, estimate = fit(loss, Plan(blocks.total(len)))
    if estimate.limit or not estimate.converged or fitted.likelihood.design is not model.design:
        name = model.names[cut + 1 - len(totals)]
        raise GlmError(
            f"Brant's test fits each cut alone, and at {name} an estimate is infinite, or nearly "
            "so. Merge sparse classes or levels."
        )
    assert estimate.inverse is not None
    return estimate.theta, estimate.inverse


def _score_covariance(model: Model, thetas: Array) -> Array:
    """Return the covariance of all cuts' scores. For j ≤ k, the indicators' is F[j]·(1 − F[k])."""
    family, pairs = (
        _family(model),
        list(itertools.combinations_with_replacement(range(len(thetas)), 2)),
    )

    def of_block(block: Block) -> tuple[Gram, ...]:
        eta = block.X.dot(thetas) - (0 if block.offset is None else block.offset)
        over_below, over_above = family.link.event(eta)[1], -family.link.other(eta)[1]
        weights = (over_above[j] * over_below[k] for j, k in pairs)  # f/(1 − F) and f/F
        return tuple(block.X.gram(block.response.weighted(w)) for w in weights)

    grams = dict(zip(pairs, model.data.loss.blocks.total(of_block), strict=True))
    cuts = range(len(thetas))
    return np.block([[grams[min(j, k), max(j, k)].matrix() for k in cuts] for j in cuts])
