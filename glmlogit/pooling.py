"""Pooling the fits to data that was imputed elsewhere."""

from collections.abc import Iterable
from typing import TypeVar

from glmlogit.compute.threads import numerical
from glmlogit.errors import GlmError
from glmlogit.imputation import pooling
from glmlogit.results.base import BaseFit

F = TypeVar("F", bound=BaseFit)


@numerical
def pool(fits: Iterable[F]) -> F:
    """Return one fit from the same model's fits to several completed data sets, by Rubin's rules.

    Its `tidy` adds Barnard and Rubin's `df` and `fmi`, the fraction of missing information. Its
    joint tests are D1. Fits whose coefficients mean different things are refused.

    >>> gaps = credit.assign(balance=credit["balance"].mask(credit.index % 10 == 0))
    >>> completed = fit.update(data=gaps, missing=gl.Impute(m=5)).imputations
    >>> pooled = gl.pool([gl.glm("default ~ student + balance", data) for data in completed])
    >>> list(pooled.tidy())[-2:]
    ['df', 'fmi']
    """
    listed = list(fits) if isinstance(fits, Iterable) else []
    if not listed or not all(isinstance(fit, BaseFit) for fit in listed):
        raise GlmError(
            "gl.pool takes a list of fits, as in gl.pool([gl.glm(formula, d) for d in completed])."
        )
    return type(listed[0])(pooling.pool([fit._model for fit in listed]))
