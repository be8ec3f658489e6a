"""Where the search for a mixed model's maximum begins."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.families.glm import GlmFamily
from glmlogit.fitting.mixed.parts import Part
from glmlogit.likelihoods.mixed import Parameters

SCALES = 0.25, 1.5  # the range of first guesses, outside which moments are too rough a guide
FIRST_OVERDISPERSION = 0.5


def starting_values(
    parts: list[Part], family: GlmFamily, parameters: Parameters, beta: Array
) -> Array:
    """Return θ with this β, and standard deviations by the method of moments.

    A level's score q = Zᵀs has the variance m + σ²m², where m is the level's information.
    """
    excess, total = np.zeros((2, len(parameters.blocks)))
    for part in parts:
        _, score, w = family.terms(part.X @ beta + part.offset, part.response)
        for j, (columns, z) in enumerate(zip(part.design.columns, part.Z, strict=True)):
            q = np.bincount(columns, z * score)
            m = np.bincount(columns, z * z * w)
            excess[j] += (q[m > 0] ** 2 / m[m > 0] - 1).sum()
            total[j] += m.sum()
    scales = np.sqrt(np.nan_to_num(excess / total).clip(*np.square(SCALES)))
    theta = np.full(parameters.size, FIRST_OVERDISPERSION)
    theta[: parameters.fixed] = beta
    return parameters.with_root(theta, np.diag(scales))
