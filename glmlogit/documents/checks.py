"""The report's tables of tests and diagnostics."""

from contextlib import suppress
from typing import Any

from glmlogit.errors import DataError, counted, sentence_case
from glmlogit.evaluation import calibration, labelled, roc
from glmlogit.evaluation.validation import metrics as metrics_of
from glmlogit.inference import anova, covariance, diagnostics
from glmlogit.model import Model
from glmlogit.report import goodness, numbers
from glmlogit.report.render.layout import Row, TableLayout
from glmlogit.report.wording import Wording

MAX_TERMS = 30  # each test is a refit
SHARES = {
    "auc": "Area under the ROC curve",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "gini": "Normalised Gini index",
    "actual_to_expected": "Actual / expected",
}
AMOUNTS = {
    "actual": "Actual total",
    "expected": "Expected total",
    "deviance": "Deviance",
    "mean_deviance": "Mean deviance",
    "rmse": "Root mean squared error",
}


def has_term_tests(model: Model) -> bool:
    return 0 < len(model.recipe.coding.terms) <= MAX_TERMS and not model.penalty.shrinks


def term_tests(model: Model, wording: Wording) -> TableLayout:
    tests = anova.anova(model, 2, None)
    is_f = model.family.estimates_dispersion or not covariance.kind_of(model).trusts_likelihood
    columns = {
        "df": map(numbers.count, tests["df"]),
        "F" if is_f else "Chi-square": map(numbers.statistic, tests["statistic"]),
        "p": map(numbers.p_value, tests["p_value"]),
    }
    name = sentence_case(goodness.test_name(model))
    notes = [f"{name} tests of each term, after all the others that do not contain it."]
    if len(tests) > 1 and not model.likelihood.compared_classes:
        columns["GVIF"] = map(numbers.statistic, diagnostics.vif(model)["gvif"])
        notes.append("GVIF = generalised variance inflation factor; 1 means no collinearity.")
    names = (" × ".join(wording.variable(model, v) for v in t) for t in model.recipe.coding.terms)
    rows = [Row(name, cells) for name, *cells in zip(names, *columns.values(), strict=True)]
    return TableLayout([], ["Term", *columns], rows, notes)


def measures_of_fit(model: Model) -> TableLayout:
    rows = [Row(name, [value]) for name, value in goodness.for_report(model).items()]
    if model.family.predicts_probability or model.recipe.outcome.several_classes:
        with suppress(DataError):  # too many rows to rank
            rows += _predictions(model, None)
    notes = ["These describe the fitted rows. On new data, a model usually does worse."]
    notes += model.caption("fitted values")
    return TableLayout([], ["Measure", "Value"], [row for row in rows if any(row.cells)], notes)


def validation(model: Model, data: Any, level: float) -> TableLayout:
    rows = _predictions(model, data)
    size = labelled.rows_of(model, data).tables.total(len)
    notes = [f"These describe {counted(size, 'complete row')} of the validation data."]
    if model.family.predicts_probability:
        if not model.recipe.outcome.sampled:  # or the total would be of weights
            events = calibration.calibration(model, data, 1)["events"].sum()
            notes[0] += f" They have {counted(events, 'event')}."
        notes.append("Accuracy takes a probability over 0.5 to predict an event.")
        with suppress(DataError):  # one class only, or a prediction of 0 or 1
            area = roc.roc(model, data, level)
            rows[0] = _with_limits(rows[0].label, area.auc, area.conf_low, area.conf_high)
            line = calibration.calibration_line(model, data, level).drop(columns="std_error")
            rows += [_with_limits(f"Calibration {name}", *row) for name, *row in line.itertuples()]
            notes.append("True probabilities have a calibration intercept of 0 and a slope of 1.")
    headers = ["Measure", "Value", numbers.ci(level)]
    return TableLayout([], headers[: 1 + max(len(row.cells) for row in rows)], rows, notes)


def _with_limits(name: str, value: float, low: float, high: float) -> Row:
    return Row(name, numbers.with_limits(value, low, high, 3, is_ratio=False))


def _predictions(model: Model, data: Any) -> list[Row]:
    metrics = metrics_of(model, data, 0.5)
    rows = [Row(SHARES[key], [numbers.fixed(metrics[key], 3)]) for key in SHARES if key in metrics]
    rows += [Row(AMOUNTS[key], [numbers.amount(metrics[key])]) for key in AMOUNTS if key in metrics]
    if model.family.predicts_probability:
        with suppress(DataError):  # too few distinct predictions to group
            test = calibration.hosmer_lemeshow(model, 10, data)
            name = f"Hosmer-Lemeshow test on {test.df} df, p"
            rows.append(Row(name, [numbers.p_value(test.p_value)]))
    return rows
