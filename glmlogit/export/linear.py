"""Linear predictors as arrays of coefficients, with an axis for each variable of a term."""

from dataclasses import dataclass

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.formula.coding import Coding
from glmlogit.model import Model


@dataclass(frozen=True)
class Term:
    """A product of variables. A factor's axis has every level, whatever its contrasts.

    Plain numbers come first, then factors, and bases last. The intercept has no variable.
    """

    variables: tuple[int, ...]
    coefficients: Array


def terms_of(coding: Coding, beta: Array) -> list[Term]:
    """Return the terms of Xβ, for one coefficient for each of the model's columns."""
    terms = []
    start = 0
    for _, product in coding.products:
        size = coding.size(product)
        shape = [coding.variables[v].size(reduced) for v, reduced in product]
        values = beta[start : start + size].reshape(shape, order="F")
        start += size
        for axis, (v, reduced) in enumerate(product):
            variable = coding.variables[v]
            if reduced and (reference := variable.reference) is not None:
                values = np.insert(values, variable.places[reference], 0.0, axis)
            elif reduced:
                by_level = np.tensordot(variable.contrast_matrix(), values, (1, axis))
                values = np.moveaxis(by_level, 0, axis)
        variables = [coding.variables[v] for v, _ in product]
        ranks = [(bool(x.width), bool(x.levels)) for x in variables]
        order = sorted(range(len(product)), key=ranks.__getitem__)
        terms.append(Term(tuple(product[i][0] for i in order), values.transpose(order)))
    return terms


def by_predictor(model: Model, theta: Array) -> tuple[Array, Array]:
    """Return β with a line for each linear predictor, and any cutpoints. An aliased β is 0."""
    beta = model.likelihood.coefficients(theta)
    if cuts := model.likelihood.cutpoints:  # which take the place of the intercept
        return np.r_[0.0, beta[:-cuts]][None], beta[-cuts:]
    return beta.reshape(model.likelihood.equations, -1 if beta.size else 0), np.zeros(0)
