"""The test that a fitted curve is a straight line."""

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.inference import anova
from glmlogit.model import Model

NEGLIGIBLE = 1e-9  # of the largest singular value


def test(model: Model, x: Array, gradients: Array) -> list[float] | None:
    """Return df, statistic and p-value of Wald's test, given the curve's gradient by θ at each x.

    The curve is straight if nothing of it is left after a regression on x. There is no test if the
    model can only draw a line, or can't draw one, as with log(x).
    """
    extent = model.likelihood.extent
    gradients = gradients[:, : len(extent)]  # any absorbed effects follow θ, and don't bend it
    shapes = (gradients - gradients.mean(axis=0)) / extent
    line = (x - x.mean()) / np.linalg.norm(x - x.mean())
    sizes = np.linalg.svd(shapes, compute_uv=False)
    residuals = shapes - np.outer(line, line @ shapes)
    _, bends, directions = np.linalg.svd(residuals, full_matrices=False)
    rows = directions[bends > NEGLIGIBLE * sizes[0]] * extent
    if not 0 < len(rows) < np.count_nonzero(sizes > NEGLIGIBLE * sizes[0]):
        return None
    return anova.compare(anova.Submodel.zero(model, rows), anova.Submodel.without(model), "wald")
