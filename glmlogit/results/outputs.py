"""The methods of a fit that print, draw, export and save."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from glmlogit import storage
from glmlogit.compute.files import FilePath
from glmlogit.compute.threads import numerical
from glmlogit.documents.document import Report
from glmlogit.errors import GlmError
from glmlogit.export import equation, sql
from glmlogit.plots import Plots
from glmlogit.report import baseline, description, frames, gather, subgroups
from glmlogit.report.table import Table
from glmlogit.report.tables import paper, summary
from glmlogit.report.tables import subgroups as subgroup_table
from glmlogit.report.tables.style import MAX_ROWS, Names, Show, Stars, Style
from glmlogit.report.wording import Labels, Wording
from glmlogit.results.attributes import ModelHolder


class OutputMethods(ModelHolder):
    __slots__ = ()

    @numerical
    def __repr__(self) -> str:
        return description.brief(self._model)

    @numerical
    def summary(self, level: float = 0.95, max_rows: int | None = 60) -> Table:
        """Return the coefficients, the fit's statistics and its notes, ready to print.

        A table longer than `max_rows` is shortened, starting with its longest terms.

        >>> print(*str(fit.summary()).splitlines()[:2], sep="\\n")
        Logistic regression: default ~ student + balance
        10,000 rows, 333 events (default = Yes)
        """
        fit = description.summary(self._model, level)
        return Table(summary.layout(fit, max_rows), fit.tidy)

    @numerical
    def table(
        self,
        crude: bool = False,
        *,
        labels: Labels | None = None,
        per: Mapping[str, float] | None = None,
        level: float = 0.95,
        method: Literal["wald", "profile"] | None = None,
        max_rows: int | None = MAX_ROWS,
        show: Show = None,
        se: bool = False,
        stars: Stars = False,
        terms: Names = None,
        overall: bool = False,
        digits: int | None = None,
        rate: float = False,
    ) -> Table:
        """Return a paper's table of ratios, with reference levels, events/N and a footnote.

        Args:
            crude: Whether to add each variable's own model, fitted on the same rows.
            labels: Names to print, as in `{"age": "Age", "sex": ("Sex", {1: "Male"})}`.
            per: The change in a numeric variable that its ratio is for.
            level: The confidence level.
            method: How intervals and p-values are made, as in `confint`.
            max_rows: A longer table is shortened.
            show: "ratio", "coef" or average marginal "effects". By default, ratios if it has any.
            se: Whether to give standard errors in place of intervals.
            stars: Whether to give stars in place of p-values; or the p-values that earn them.
            terms: The terms to show. The footnote names the others.
            overall: Whether to give each factor's own p-value, from `anova`.
            digits: The decimals of the estimates.
            rate: An exposure, such as 1000, for which to add each level's observed rate.

        >>> table = fit.table(crude=True, per={"balance": 100})
        >>> table.to_frame(formatted=True)["Crude: OR (95% CI)"].tolist()
        ['', 'Reference', '1.50 (1.20 to 1.88)', '1.73 (1.66 to 1.81)']
        """
        if isinstance(crude, pd.DataFrame | pd.Series):
            raise GlmError("For a table of a frame of results, use fit.tabulate(frame).")
        style = Style(level, method, max_rows, show, se, stars, terms, overall, digits, rate)
        wording = Wording.of([self._model], labels, per)
        (results,) = gather.results([self._model], wording, style)
        alone = gather.crude(self._model, wording, results.panel) if crude else None
        return Table(*paper.one_model(results, alone))

    @numerical
    def table_one(
        self,
        columns: Names = None,
        by: str | None = None,
        *,
        labels: Labels | None = None,
        categorical: Names = None,
        median: bool | Names = None,
        p_values: bool = False,
        digits: int | None = None,
    ) -> Table:
        """Return `gl.table_one` of the fitted rows, with the fit's weights and design.

        `columns` are the model's predictors, unless you name any of the data's.

        >>> fit.table_one(by="default").to_frame(formatted=True).index.tolist()
        ['student, n (%)', '  No', '  Yes', 'balance, mean (SD)']
        """
        arguments = baseline.Arguments(columns, by, labels, categorical, median, p_values, digits)
        return baseline.of_model(self._model, arguments)

    @numerical
    def subgroups(
        self,
        variable: str,
        by: str | Sequence[str],
        *,
        labels: Labels | None = None,
        per: Mapping[str, float] | None = None,
        level: float = 0.95,
        digits: int | None = None,
    ) -> Table:
        """Return a table of the variable's ratio in each subgroup, with the test of interaction.

        Each of `by` is a column, or an expression such as "age >= 65". For each in turn the model
        is fitted again with its interaction. The other arguments are those of `table`.

        >>> table = fit.subgroups("balance", by=["student"], per={"balance": 100})
        >>> table.to_frame()["estimate"].round(2).tolist()
        [1.78, 1.79, 1.75]
        """
        wording = Wording.of([self._model], labels, per)
        analysis = subgroups.gather(self._model, variable, by, wording, Style(level, digits=digits))
        return Table(*subgroup_table.table(analysis))

    @numerical
    def tabulate(
        self,
        frame: pd.DataFrame | pd.Series,
        *,
        title: str | None = None,
        labels: Labels | None = None,
        digits: int | None = None,
    ) -> Table:
        """Return a frame of this fit's results as a paper's table, with the fit's footnote.

        `labels` and `digits` are those of `table`, and `labels` may also name the frame's columns.

        >>> fit.tabulate(fit.marginal_effects("student")).to_frame(formatted=True).iloc[0].to_dict()
        {'Difference in probability (95% CI)': '-0.015 (-0.020 to -0.009)', 'p': '<0.001'}
        """
        return frames.table(self._model, frame, title, Wording.of([self._model], labels), digits)

    @property
    def plot(self) -> Plots:
        """The fit's plots, which need matplotlib. Each takes `ax=` and returns the Axes.

        >>> fit.plot.forest().get_xscale()
        'log'
        """
        return Plots(self._model)

    @numerical
    def report(
        self,
        path: FilePath,
        *,
        title: str | None = None,
        crude: bool = False,
        labels: Labels | None = None,
        per: Mapping[str, float] | None = None,
        level: float = 0.95,
        method: Literal["wald", "profile"] | None = None,
        plots: bool = True,
        validation: Any = None,
    ) -> None:
        """Write tables, plots, warnings and the call as .html, .docx, or .md with figures.

        The figures of `name.md` go in the folder `name_files`. The same fit gives the same bytes.
        The arguments from `crude` to `method` are those of `table`. `validation` is held-out data,
        on which a further section judges the predictions.

        >>> fit.report("default.html", per={"balance": 100})
        """
        wording = Wording.of([self._model], labels, per)
        report = Report(self._model, wording, Style(level, method), crude, plots, validation)
        report.write(path, title)

    @numerical
    def save(self, path: FilePath, *, groups: bool = False) -> None:
        """Write the fit, without its rows, as a JSON file that `gl.load` opens.

        The formula may use glmlogit's vocabulary and plain constants, but no function of yours.
        Labels of groups may identify people, so the groups' own effects are saved only on request.

        >>> fit.save("default.json")
        >>> gl.load("default.json").coef.equals(fit.coef)
        True
        """
        storage.save(self._model, path, bool(groups))

    @numerical
    def to_sql(self, type: Literal["response", "link"] = "response") -> Any:
        """Return an SQL expression for `predict`, for SQLite, DuckDB and PostgreSQL.

        It is NULL for a missing input or an unseen level. A model of several classes gives a dict,
        with an expression for each class's probability.

        >>> import sqlite3
        >>> row = "SELECT 'No' AS student, 2000 AS balance"
        >>> query = f"SELECT ROUND({fit.to_sql()}, 3) FROM ({row})"
        >>> sqlite3.connect(":memory:").execute(query).fetchone()
        (0.674,)
        """
        return sql.to_sql(self._model, type)

    @numerical
    def equation(self, digits: int = 6) -> str:
        """Return the model written out, with its knots and whatever else its terms learnt.

        >>> print(fit.equation(digits=4))
        logit(P(default = Yes)) =
            −10.75
          − 0.7149 × [student = Yes]
          + 0.005738 × balance
        <BLANKLINE>
        [condition] is 1 where the condition holds, and otherwise 0.
        """
        return equation.equation(self._model, digits)
