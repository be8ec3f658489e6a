"""What `fit.plot` offers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NoReturn

from glmlogit.compute.threads import numerical
from glmlogit.ensembles import Ensemble
from glmlogit.errors import GlmError, check_choice
from glmlogit.model import Model
from glmlogit.plots import (
    curve,
    decision,
    diagnostics,
    forest,
    imputations,
    objective,
    performance,
    ratio_curve,
    weights,
)
from glmlogit.plots.canvas import Axes
from glmlogit.report import gather, subgroups
from glmlogit.report.tables.style import MAX_ROWS, Show, Style
from glmlogit.report.wording import Labels, Wording


class Menu:
    """A set of plots that lists itself, also to a user who calls it as R's `plot(fit)`."""

    __slots__ = ("_model",)

    def __init__(self, model: Model) -> None:
        self._model = model

    def _wording(self, labels: Labels | None, per: Mapping[str, float] | None = None) -> Wording:
        return Wording.of([self._model], labels, per)

    def __repr__(self) -> str:
        return "Plots: " + ", ".join(f"{name}()" for name in vars(type(self)) if name[0] != "_")

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise GlmError(f"Name the plot to draw, as fit.plot.<name>(). {self}.")


class Plots(Menu):
    """The plots of a fit. Each draws on `ax`, or on a new pyplot figure, and returns the Axes.

    Each takes the `labels` of `fit.table`, even if it names no variable.

    >>> ax = fit.plot.curve("balance")
    >>> ax.figure.savefig("curve.png")  # doctest: +SKIP
    """

    __slots__ = ()

    @numerical
    def curve(
        self,
        variable: str,
        *,
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        scale: Literal["response", "ratio"] = "response",
        reference: Any = None,
        bins: int | None = None,
        level: float = 0.95,
        rate: float = False,
        labels: Labels | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the fitted mean along a column, with its band, over the observed means.

        Other columns are averaged over the fitted rows, unless `at` sets them. `by` gives a curve
        for each level, set in every row, so the gap between curves is adjusted. A column of many
        values is observed in `bins` of equal width. A logged column gets a log axis. A model with
        an exposure is drawn as rates, and `rate=1000` gives them per 1,000.

        `scale="ratio"` draws the odds, risk or rate ratio against the value `reference` instead,
        by default the median, with the test of non-linearity.

        >>> fit.plot.curve("balance", by="student").get_ylabel()
        'Probability of default = Yes'
        """
        check_choice("scale", scale, ("response", "ratio"))
        wording = self._wording(labels)
        if scale == "ratio":
            if rate:
                raise GlmError("A ratio is the same for any exposure. Leave out rate=.")
            return ratio_curve.draw(self._model, variable, by, at, reference, level, wording, ax)
        if reference is not None:
            raise GlmError("reference= is the value that ratios are against. Add scale='ratio'.")
        return curve.draw(self._model, variable, by, at, bins, level, rate, wording, ax)

    @numerical
    def forest(
        self,
        terms: str | Sequence[str] | None = None,
        *,
        labels: Labels | None = None,
        per: Mapping[str, float] | None = None,
        level: float = 0.95,
        method: Literal["wald", "profile"] | None = None,
        max_rows: int | None = MAX_ROWS,
        show: Show = None,
        digits: int | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the ratios of `fit.table()`, for all terms or the named ones, on a log axis.

        The other arguments are the table's. A link that has no ratios shows its coefficients.

        >>> ax = fit.plot.forest(per={"balance": 100}, labels={"student": "Student"})
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['Student', 'No', 'Yes', 'balance, per 100']
        """
        style = Style(level, method, max_rows, show, terms=terms, digits=digits)
        wording = self._wording(labels, per)
        (results,) = gather.results([self._model], wording, style, for_table=False)
        return forest.of_results(results, ax)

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
        ax: Axes | None = None,
    ) -> Axes:
        """Draw `fit.subgroups` as a forest plot, with its counts and tests of interaction.

        >>> ax = fit.plot.subgroups("student", by=["income > 20000"])
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['Overall', 'income > 20000', 'False', 'True']
        """
        style = Style(level, digits=digits)
        analysis = subgroups.gather(self._model, variable, by, self._wording(labels, per), style)
        return forest.of_subgroups(analysis, ax)

    @numerical
    def imputations(
        self, column: str | None = None, *, labels: Labels | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw a column's imputed values against its observed ones.

        By default the column is the one with most missing values.

        >>> gaps = credit.assign(balance=credit["balance"].mask(credit.index % 10 == 0))
        >>> fit.update(data=gaps, missing=gl.Impute(m=3)).plot.imputations().get_xlabel()
        'balance'
        """
        return imputations.draw(self._model, column, self._wording(labels), ax)

    @numerical
    def roc(
        self,
        data: Any = None,
        *,
        level: float = 0.95,
        label: str | None = None,
        labels: Labels | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the ROC curve of the fitted rows or of new ones, with its area in the legend.

        Curves on one `ax` each get a colour, and `label` names this one.

        >>> fit.plot.roc().get_legend().get_texts()[0].get_text()
        'AUC 0.950 (95% CI 0.940 to 0.959)'
        """
        return performance.roc(self._model, data, level, label, self._wording(labels), ax)

    @numerical
    def calibration(
        self,
        data: Any = None,
        *,
        bins: int = 10,
        smooth: bool = True,
        label: str | None = None,
        labels: Labels | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw observed against predicted rates, in bins of about equal size.

        Risks also get a `smooth` curve, and a histogram of their spread. Fits on one `ax` each get
        a colour, and `label` names this one.

        >>> fit.plot.calibration(bins=20).get_xlabel()
        'Predicted probability of default = Yes'
        """
        wording = self._wording(labels)
        return performance.calibration(self._model, data, bins, bool(smooth), label, wording, ax)

    @numerical
    def net_benefit(
        self,
        data: Any = None,
        thresholds: Sequence[float] | None = None,
        *,
        label: str | None = None,
        labels: Labels | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the decision curve: the net benefit of the model, of treating all, and of none.

        Fits on one `ax` each get a colour, and `label` names this one.

        >>> fit.plot.net_benefit().get_ylabel()
        'Net benefit'
        """
        wording = self._wording(labels)
        return performance.net_benefit(self._model, data, thresholds, label, wording, ax)

    @numerical
    def gains(
        self,
        data: Any = None,
        bins: int = 10,
        *,
        label: str | None = None,
        labels: Labels | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the share of the outcome that is found among the highest predictions.

        Fits on one `ax` each get a colour, and `label` names this one.

        >>> fit.plot.gains().get_ylabel()
        'Share of all with default = Yes'
        """
        return performance.gains(self._model, data, bins, label, self._wording(labels), ax)

    @numerical
    def residuals(
        self, *, bins: int | None = None, labels: Labels | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw residuals against the linear predictor.

        Up to 2,000 rows of numbers show their deviance residuals. Yes-or-no outcomes and larger
        data are summed in `bins`, each shown in units of its own standard error.

        >>> fit.plot.residuals().get_ylabel()
        'Binned residual (standard errors)'
        """
        return diagnostics.residuals(self._model, bins, self._wording(labels), ax)

    @numerical
    def qq(self, *, labels: Labels | None = None, ax: Axes | None = None) -> Axes:
        """Draw a measured outcome's standardised residuals against normal quantiles.

        >>> gl.glm("income ~ student", credit, "gaussian").plot.qq().get_xlabel()
        'Normal quantile'
        """
        self._wording(labels)  # checked as in every plot, though this one names no variable
        return diagnostics.qq(self._model, ax)

    @numerical
    def influence(
        self, *, label: int = 3, labels: Labels | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw standardised residuals against leverage, with areas that follow Cook's distance.

        The `label` rows of largest Cook's distance are named by their index labels.

        >>> fit.plot.influence(label=0).get_xlabel()
        'Leverage (hat value)'
        """
        return diagnostics.influence(self._model, label, ax)

    @numerical
    def profile(
        self,
        term: Any,
        *,
        level: float = 0.95,
        labels: Labels | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw a coefficient's likelihood-ratio statistic, with its interval and Wald's parabola.

        `term` names a coefficient, as in `fit.coef`, or a term that has only one.

        >>> fit.plot.profile("student").get_xlabel()
        'Coefficient of student: Yes (log-odds)'
        """
        return objective.profile(self._model, term, level, self._wording(labels), ax)

    @numerical
    def decision(
        self,
        x: str,
        y: str,
        *,
        threshold: float | Sequence[float] = 0.5,
        at: Mapping[str, Any] | None = None,
        labels: Labels | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the rows over two numeric columns, with the boundary or the regions of the classes.

        Two classes get a line for each `threshold`. Other columns are held at their median or
        their commonest level, unless `at` sets them.

        >>> two = gl.glm("default ~ balance + income", credit)
        >>> two.plot.decision("balance", "income", threshold=[0.5, 0.1]).get_ylabel()
        'income'
        """
        return decision.of_model(self._model, x, y, threshold, at, self._wording(labels), ax)

    @numerical
    def path(self, *, labels: Labels | None = None, ax: Axes | None = None) -> Axes:
        """Draw the coefficients along the penalty (by default a ridge), with the fit's λ marked.

        >>> fit.plot.path().get_xscale()
        'log'
        """
        return objective.path(self._model, self._wording(labels), ax)

    @numerical
    def trace(self, *, labels: Labels | None = None, ax: Axes | None = None) -> Axes:
        """Draw how far the objective was above its last value at each iteration.

        >>> len(fit.plot.trace().lines[0].get_xdata()) == fit.iterations
        True
        """
        return objective.trace(self._model, ax)

    @numerical
    def weights(
        self, shape: Sequence[int], *, labels: Labels | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw the slopes as a picture of `shape`, row by row: one for each class, if multinomial.

        >>> digits = gl.multinomial("label ~ .", gl.load_dataset("digits"), penalty=100)
        >>> len(digits.plot.weights((8, 8)).images)
        10
        """
        return weights.of_model(self._model, shape, self._wording(labels), ax)


class EnsemblePlots(Menu):
    """The plots of a one-vs-rest or one-vs-one fit. Each of its `.models` has the others.

    >>> gl.one_vs_rest("species ~ .", gl.load_dataset("iris"), penalty=1).plot
    Plots: decision(), weights()
    """

    __slots__ = ("_ensemble",)

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(next(iter(ensemble.models.values())))
        self._ensemble = ensemble

    @numerical
    def decision(
        self,
        x: str,
        y: str,
        *,
        at: Mapping[str, Any] | None = None,
        labels: Labels | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the rows over two numeric columns, with the region that each class wins.

        >>> judges = gl.one_vs_one("species ~ .", gl.load_dataset("iris"), penalty=1)
        >>> judges.plot.decision("petal_length", "petal_width").get_xlabel()
        'petal_length'
        """
        return decision.of_ensemble(self._ensemble, x, y, at, self._wording(labels), ax)

    @numerical
    def weights(
        self, shape: Sequence[int], *, labels: Labels | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw the slopes of each binary fit as a picture of `shape`, row by row.

        >>> judges = gl.one_vs_rest("label ~ .", gl.load_dataset("digits"), penalty=100)
        >>> len(judges.plot.weights((8, 8)).images)
        10
        """
        return weights.of_ensemble(self._ensemble, shape, self._wording(labels), ax)
