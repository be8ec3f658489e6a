"""Gathers from a model all that a paper's table or a forest plot says of it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from glmlogit.compute.progress import tracked
from glmlogit.effects.comparisons.sections import compound_ratios
from glmlogit.errors import GlmError, sentence_case, suggestion
from glmlogit.formula.names import columns_of
from glmlogit.inference import anova, combinations
from glmlogit.model import Model
from glmlogit.pipeline import fit_rows
from glmlogit.report import (
    caveats,
    conditions,
    description,
    effects,
    findings,
    goodness,
    notes,
    tally,
)
from glmlogit.report.tables.content import Findings
from glmlogit.report.tables.panels import Panel
from glmlogit.report.tables.paper import Foot, Results
from glmlogit.report.tables.style import Style
from glmlogit.report.wording import Wording


def results(
    models: Sequence[Model], wording: Wording, style: Style, for_table: bool = True
) -> list[Results]:
    """Return the results of each model, on a scale that they all have.

    What only a table says can cost several fits, as a mixed model's limits of variances do.
    """
    if style.show is None and not all(description.measure(model).is_ratio for model in models):
        style = replace(style, show="coef")
    names_of = effects.term_names if style.show == "effects" else findings.term_names
    known = sorted({name for model in models for name in names_of(model)}) if style.terms else []
    for name in style.terms or ():
        if name not in known:
            what = "column that has an effect" if style.show == "effects" else "term of the model"
            raise GlmError(f"{name!r} is not a {what}.{suggestion(name, known)}")
    return [_results(model, wording, style, for_table) for model in models]


def _results(model: Model, wording: Wording, style: Style, for_table: bool) -> Results:
    panel = _panel(model, wording, style)
    outcome = model.recipe.outcome
    held = [effects.note(style)]
    if style.show != "effects":
        held = conditions.notes(model, wording, panel.measure.is_ratio)
    found = Results(
        panel,
        tally.columns(model, style.rate),
        kind=description.kind(model),
        outcome=wording.outcome(model),
        event=(wording.event if outcome.has_events and outcome.codes else wording.outcome)(model),
        predicted=wording.predicted(model),
        captions=list(_captions(model, wording)),
        conditions=held,
    )
    if not for_table:
        return found
    return replace(
        found,
        sample=list(description.sample(model, wording)),
        methods=list(_methods(model, wording, panel, held)),
        caveats=list(_caveats(model, style)),
    )


def foot(model: Model) -> Foot:
    """Return what stands under models side by side. It costs several passes over the rows."""
    return Foot(
        tally.totals(model),
        goodness.for_comparison(model),
        goodness.criteria(model),
        is_conditional=not model.likelihood.sums_over_rows,
    )


def _panel(model: Model, wording: Wording, style: Style) -> Panel:
    measure = description.measure(model, style.show)
    if style.show == "effects":
        every = effects.findings(model, wording, style)
    else:
        every = findings.of_model(model, wording, style, measure.is_ratio)
    kept = {place: x for place, x in every.items() if style.keeps(x.names)}
    left_out = dict.fromkeys(x.variable for place, x in every.items() if place not in kept)
    overall = _overall(model, kept) if style.overall else {}
    return Panel(measure, style, kept, list(left_out), overall)


def _overall(model: Model, shown: Findings) -> dict[Hashable, float]:
    """Return the p-value of each term that has levels, under its outcome and its term."""
    factors = {
        (place.outcome, place.term): found.terms[0]
        for place, found in shown.items()
        if found.level is not None and len(found.terms) == 1
    }
    if not factors or model.penalty.shrinks:
        return {}
    p_values = anova.anova(model, 2, None)["p_value"].tolist()
    return {key: p_values[term] for key, term in factors.items()}


def _methods(model: Model, wording: Wording, panel: Panel, held: list[str]) -> Iterator[str]:
    method = notes.EFFECTS if panel.style.show == "effects" else panel.style.method
    yield from notes.for_readers(model, method, wording)
    yield from held
    if panel.overall:
        classes = ", in all classes" if model.likelihood.compared_classes else ""
        yield (
            f"A heading's p is the {goodness.test_name(model)} test of the whole term{classes}, "
            "after all the terms that do not contain it."
        )


def _captions(model: Model, wording: Wording) -> Iterator[str]:
    yield from model.caption("estimates", wording.grouping)
    yield from caveats.for_readers(model)
    if model.penalty.shrinks:
        label = sentence_case(model.penalty.label)
        yield f"{label} estimates (λ = {model.penalty.strength:.3g}) have no confidence intervals."
    if model.removed.any():
        yield notes.kept(model, wording)
    if model.estimate.limit:
        yield "Where the data are separated, an arrow marks a value with no bound."


def _caveats(model: Model, style: Style) -> Iterator[str]:
    yield from caveats.for_readers(model)
    needs_saved_profiles = not model.training and len(notes.profiled(model, style.method))
    if needs_saved_profiles and compound_ratios(model) and not combinations.stored(model):
        yield (
            "This saved fit holds no profile of a ratio that combines coefficients, so such a "
            "ratio has Wald's interval, or none if it is unbounded."
        )


def crude(model: Model, wording: Wording, adjusted: Panel) -> tuple[Panel, str]:
    """Return the estimates of each variable's own model, and the note on them."""
    found: Findings = {}
    overall: dict[Hashable, float] = {}
    alone_in = " with the fixed effects" if model.recipe.spec.formula.absorbed else ""
    said = [
        f"Crude: each variable alone{alone_in}, on the same rows.",
        "Adjusted: all the variables together.",
    ]
    shared = caveats.for_readers(model)
    for alone in _crude_models(model):
        panel = _panel(alone, wording, adjusted.style)
        found |= panel.findings
        overall |= panel.overall
        if first := next(iter(panel.findings.values()), None):
            own = [note for note in caveats.for_readers(alone) if note not in shared]
            said += [f"Crude model of {first.variable}: {note}" for note in own]
    return replace(adjusted, findings=found, overall=overall), " ".join(said)


def _crude_models(model: Model) -> Iterator[Model]:
    """Yield a model for each variable, on the same rows and with the same offsets and options.

    Terms of the same columns stay together, since `age` means little without its `I(age^2)`.
    """
    model.check_own_outcome("crude table")
    formula = model.recipe.spec.formula
    groups: dict[frozenset[str], list[int]] = {}
    for v in (term[0] for term in formula.terms if len(term) == 1):
        groups.setdefault(frozenset(columns_of(formula.variables[v])), []).append(v)
    for group in tracked(groups.values(), "Fitting crude models", model.options.progress):
        yield model.derived(partial(_with_only, group))


def _with_only(variables: list[int], model: Model) -> Model:
    spec = model.recipe.spec
    formula = replace(
        spec.formula,
        intercept=True,
        variables=tuple(spec.formula.variables[v] for v in variables),
        terms=tuple((v,) for v in range(len(variables))),
    )
    options = replace(model.options, penalty=model.penalty.strength or None, progress=False)
    alone = replace(spec, formula=formula)
    call = replace(model.call, formula=str(formula), spec=alone, options=options)
    return fit_rows(call, model.data.rows.tables)
