"""Fitting a conditional logistic regression to matched sets."""

from collections.abc import Sequence
from typing import Any, Literal

from glmlogit.compute.threads import numerical
from glmlogit.options import Missing, Options
from glmlogit.pipeline import fit_model
from glmlogit.results.conditional import ConditionalFit, with_strata


@numerical
def conditional(
    formula: str,
    data: Any,
    strata: Any = None,
    *,
    subset: Any = None,
    offset: Any = None,
    event: Any = None,
    vcov: Literal["model", "HC0", "HC1"] | None = None,
    cluster: str | Sequence[str] | None = None,
    missing: Missing = "drop",
    progress: bool | None = None,
) -> ConditionalFit:
    """Return the exact conditional logistic regression of matched sets of any sizes.

    It has no intercept, and a column that is constant within every set is aliased.

    Args:
        formula: The model, which may name the sets, as in `"case ~ x + strata(set)"`.
        data: As in `glm`, with a row for each case and each control. The rows must fit in memory.
        strata: The column of the sets, a list of columns to combine, or one value for each row.
        subset: The rows to fit, as in `glm`.
        offset: Added to the linear predictor.
        event: The outcome value that marks a case.
        vcov: `"HC0"` and `"HC1"` are robust errors with the sets as units.
        cluster: The columns whose values mark rows that are not independent.
        missing: Whether to leave out rows with a missing value, or to refuse them.
        progress: Whether to show a bar on long work.

    >>> pairs = {"pair": [1, 1, 2, 2, 3, 3], "case": [1, 0] * 3, "exposed": [1, 0, 1, 0, 0, 1]}
    >>> gl.conditional("case ~ exposed", pairs, strata="pair").coef.round(4).to_dict()
    {'exposed': 0.6931}
    """
    formula, strata = with_strata(formula, strata)
    options = Options(
        family="conditional",
        strata=strata,
        subset=subset,
        offset=offset,
        event=event,
        vcov=vcov,
        cluster=cluster,
        missing=missing,
        progress=progress,
    )
    return ConditionalFit(fit_model(formula, data, options))
