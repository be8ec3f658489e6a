"""Fitting a generalised linear mixed model."""

from collections.abc import Sequence
from typing import Any, Literal

from glmlogit.compute.threads import numerical
from glmlogit.inference.mixed.checks import check_options
from glmlogit.options import Missing, Options, Penalty, Solver, Vcov
from glmlogit.pipeline import fit_model
from glmlogit.results.mixed import MixedFit


@numerical
def mixed(
    formula: str,
    data: Any,
    family: Literal["binomial", "poisson", "negative_binomial"] = "binomial",
    *,
    points: int | None = None,
    link: Literal["logit", "probit", "cloglog", "log"] | None = None,
    theta: float | None = None,
    trials: Any = None,
    weights: Any = None,
    offset: Any = None,
    exposure: Any = None,
    subset: Any = None,
    event: Any = None,
    method: Literal["ml"] = "ml",
    penalty: Penalty = None,
    solver: Solver = "auto",
    vcov: Vcov | None = None,
    cluster: str | Sequence[str] | None = None,
    survey: None = None,
    missing: Missing = "drop",
    progress: bool | None = None,
) -> MixedFit:
    """Return the fit of a model with random effects: by default, a mixed logistic regression.

    Args:
        formula: As for `glm`, with lme4's terms: `(1 | g)`, `(x | g)`, `(x || g)`, `(1 | a/b)` and
            `(1 | a:b)`. Several groupings may be crossed.
        points: The quadrature points for each random term. By default there are enough that more
            change nothing, if there is one grouping with one or two terms. Larger structures
            use Laplace's approximation, which is `points=1`.

    The other arguments are `glm`'s. A penalty, robust errors and a survey design are refused.

    >>> visits = gl.load_dataset("visits")
    >>> fit = gl.mixed("symptoms ~ treatment * month + (1 | patient)", visits)
    >>> fit.odds_ratios()["odds_ratio"].round(2).tolist()
    [2.96, 0.7, 0.88, 0.89]
    """
    options = Options(
        function="mixed",
        family=family,
        points=points,
        link=link,
        theta=theta,
        trials=trials,
        weights=weights,
        offset=offset,
        exposure=exposure,
        subset=subset,
        event=event,
        method=method,
        penalty=penalty,
        solver=solver,
        vcov=vcov,
        cluster=cluster,
        survey=survey,
        missing=missing,
        progress=progress,
    )
    check_options(options)
    return MixedFit(fit_model(formula, data, options))
