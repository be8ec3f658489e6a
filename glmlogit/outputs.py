"""Table 1, fits side by side, and opening a saved fit."""

from collections.abc import Mapping, Sequence
from typing import Any

from glmlogit import storage
from glmlogit.compute.files import FilePath
from glmlogit.compute.threads import numerical
from glmlogit.errors import GlmError
from glmlogit.frame.survey import Survey
from glmlogit.report import baseline, gather
from glmlogit.report.table import Table
from glmlogit.report.tables import paper
from glmlogit.report.tables.style import MAX_ROWS, Names, Show, Stars, Style
from glmlogit.report.wording import Labels, Wording
from glmlogit.results.base import BaseFit
from glmlogit.results.coefficients import Method
from glmlogit.results.kinds import fit_of


@numerical
def table(
    *fits: BaseFit,
    names: Sequence[str] | None = None,
    labels: Labels | None = None,
    per: Mapping[str, float] | None = None,
    level: float = 0.95,
    method: Method = None,
    max_rows: int | None = MAX_ROWS,
    show: Show = None,
    se: bool = False,
    stars: Stars = False,
    terms: Names = None,
    overall: bool = False,
    digits: int | None = None,
) -> Table:
    """Return a paper's table of several fits side by side, each with its N, deviance, AIC and BIC.

    `names` head their columns. The other arguments are those of `fit.table`. Unless every model
    has ratios, all show their coefficients.

    >>> both = gl.table(fit.update(". ~ student"), fit, names=["Alone", "With balance"])
    >>> both.to_frame().query("level == 'Yes'")["estimate"].round(2).tolist()
    [1.5, 0.49]
    """
    if not fits or not all(isinstance(fit, BaseFit) for fit in fits):
        raise GlmError(
            "gl.table takes one or more fits, as in gl.table(small, large). For a frame of "
            "results, use fit.tabulate(frame)."
        )
    models = [fit._model for fit in fits]
    style = Style(level, method, max_rows, show, se, stars, terms, overall, digits)
    results = gather.results(models, Wording.of(models, labels, per), style)
    return Table(*paper.side_by_side(results, [gather.foot(model) for model in models], names))


@numerical
def table_one(
    data: Any,
    columns: Names = None,
    by: str | None = None,
    *,
    labels: Labels | None = None,
    subset: Any = None,
    weights: Any = None,
    survey: Survey | None = None,
    categorical: Names = None,
    median: bool | Names = None,
    p_values: bool = False,
    digits: int | None = None,
) -> Table:
    """Return a paper's Table 1: n (%), mean (SD) or median (quartiles), in all and `by` group.

    Args:
        columns: Those to describe; by default, all.
        by: The column of groups, between which standardised differences are given.
        labels: Names to print, as in `fit.table`.
        subset: The rows to describe, as in `gl.glm`. The others stay in a survey's design.
        weights: Counts of observations, or sampling weights if they can't be counts.
        survey: The design, whose weights enter the figures, and which the tests allow for.
        categorical: Numbers to show as levels. Two codes, such as 0 and 1, always are.
        median: The columns to give medians of, or True or False for all. By default, those
            with a skewness beyond ±2.
        p_values: Whether to test each column for a difference between the groups.
        digits: The decimals of means and medians: one, unless the values need more.

    >>> gl.table_one(credit, ["balance"], by="default").to_frame(formatted=True).iloc[0].tolist()
    ['835.4 (483.7)', '803.9 (456.5)', '1747.8 (341.3)', '2.34']
    """
    arguments = baseline.Arguments(columns, by, labels, categorical, median, p_values, digits)
    return baseline.of_data(data, subset, weights, survey, arguments)


@numerical
def load(path: FilePath) -> Any:
    """Return the fit that `fit.save` wrote. Nothing in the file is ever run as code.

    It prints and predicts exactly as before. A method that needs the fitted rows says so.

    >>> fit.save("default.json")
    >>> gl.load("default.json").predict({"student": "No", "balance": 2000}).round(3).item()
    0.674
    """
    return fit_of(storage.load(path))
