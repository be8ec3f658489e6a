"""The report's tables of tests and diagnostics."""

from collections.abc import Iterator

from glmlogit.errors import DataError
from glmlogit.inference import anova, classification, diagnostics, labelled, ranking, statistics
from glmlogit.inference.model import Model
from glmlogit.report import numbers
from glmlogit.report.layout import Layout, Row
from glmlogit.report.wording import Wording, variables_of

MAX_TERMS = 30  # each test is a refit


def has_term_tests(model: Model) -> bool:
    return 0 < len(model.recipe.coding.terms) <= MAX_TERMS and not model.penalty


def term_tests(model: Model, wording: Wording) -> Layout:
    tests = anova.anova(model, 2, None)
    is_f = model.family.quasi and not model.options.robust
    columns = {
        "df": map(numbers.count, tests["df"]),
        "F" if is_f else "Chi-square": map(numbers.statistic, tests["statistic"]),
        "p": map(numbers.p_value, tests["p_value"]),
    }
    name = "Wald" if model.options.robust else "F" if is_f else "Likelihood-ratio"
    notes = [f"{name} tests of each term, after all the others that do not contain it."]
    if len(tests) > 1 and model.family.name != "multinomial":
        columns["GVIF"] = map(numbers.statistic, diagnostics.vif(model)["gvif"])
        notes.append("GVIF = generalised variance inflation factor; 1 means no collinearity.")
    titles = [wording.variable(*pair) for pair in variables_of(model)]
    names = (" × ".join(titles[v] for v in term) for term in model.recipe.coding.terms)
    rows = [Row(name, cells) for name, *cells in zip(names, *columns.values(), strict=True)]
    return Layout([], ["Term", *columns], rows, notes)


def goodness(model: Model) -> Layout:
    glance = statistics.glance(model)
    rows = [
        Row("AIC", [numbers.statistic(glance["aic"])]),
        Row("BIC", [numbers.statistic(glance["bic"])]),
        Row("McFadden's pseudo-R²", [numbers.fixed(glance["r2_mcfadden"], 3)]),
        Row("Nagelkerke's pseudo-R²", [numbers.fixed(glance["r2_nagelkerke"], 3)]),
    ]
    if model.recipe.outcome.form != "classes":
        rows.append(
            Row("Pearson's chi-square / df", [numbers.statistic(statistics.pearson_ratio(model))])
        )
    rows += _predictions(model)
    note = "These describe the fitted rows. On new data, a model usually does worse."
    return Layout([], ["Measure", "Value"], [row for row in rows if any(row.cells)], [note])


def _predictions(model: Model) -> Iterator[Row]:
    if model.family.is_poisson:
        return
    try:
        metrics = classification.metrics(model, labelled.blocks_of(model, None), 0.5)
        names = {"auc": "Area under the ROC curve", "brier": "Brier score", "accuracy": "Accuracy"}
        for key in filter(metrics.__contains__, names):
            yield Row(names[key], [numbers.fixed(metrics[key], 3)])
        if model.family.is_binomial:
            test = ranking.hosmer_lemeshow(model, 10)
            yield Row(f"Hosmer-Lemeshow test on {test.df} df, p", [numbers.p_value(test.p_value)])
    except DataError:  # too many rows to rank, or too few distinct predictions to group
        return
