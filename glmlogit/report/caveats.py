"""What a reader must know before trusting a fit. Summaries, tables, plots and reports share it.

A `DataWarning` states its fact on the first line, and any advice to the analyst below that.
"""

from dataclasses import dataclass

from glmlogit.errors import BoundaryWarning, ConvergenceWarning, SeparationWarning, counted
from glmlogit.inference import overdispersion, separation, weights
from glmlogit.model import Model
from glmlogit.report import phrases

ON_BOUNDARY = "Some fitted values lie on the edge of their range, so Wald limits are too narrow."


@dataclass(frozen=True)
class Caveat:
    for_reader: str  # of a paper, who has not seen the code
    for_analyst: str
    is_alarm: bool = True


def of(model: Model) -> list[Caveat]:
    """Return the fit's warnings, and what was too mild for one."""
    found = [_from_warning(model, note) for note in model.notes]
    if ratio := overdispersion.ratio(model):
        found.append(_from_text(overdispersion.message(model, ratio)))
    return [*dict.fromkeys(found), *_on_weights(model)]


def for_readers(model: Model) -> list[str]:
    """Return the facts, without one that the note on sampling weights repeats."""
    facts = dict.fromkeys(caveat.for_reader for caveat in of(model))
    return [fact for fact in facts if fact != weights.BY_DEFAULT]


def _from_text(text: str, is_alarm: bool = True) -> Caveat:
    return Caveat(text.partition("\n")[0], text.replace(".\n", ". "), is_alarm)


def _from_warning(model: Model, warning: Warning) -> Caveat:
    caveat = _from_text(str(warning))
    if isinstance(warning, SeparationWarning):
        return Caveat(_separation(model), caveat.for_analyst)
    if isinstance(warning, BoundaryWarning):
        return Caveat(ON_BOUNDARY, caveat.for_analyst)
    if isinstance(warning, ConvergenceWarning) and not model.estimate.converged:
        return Caveat(phrases.NOT_CONVERGED, caveat.for_analyst)
    return caveat


def _separation(model: Model) -> str:
    kind, rows, _ = separation.diagnosis(model)
    cause = f"the outcome is predicted perfectly in {counted(rows, 'row')}"
    cause = cause if rows else "some classes are ruled out in some rows"
    return f"{kind.capitalize()} separation: {cause}, so some estimates are unbounded."


def _on_weights(model: Model) -> list[Caveat]:
    options, outcome = model.options, model.recipe.outcome
    if outcome.sampled:
        text = "Estimates use sampling weights; the numbers of rows and events are unweighted."
        return [_from_text(text, is_alarm=False)]
    if options.weights is None or outcome.weights_are_sizes or model.penalty:
        return []
    if not weights.are_large(model):
        return []
    text = (
        f"The weights are taken as counts: {counted(model.census.rows, 'row')} for "
        f"{counted(weights.total_weight(model), 'observation')}."
    )
    advice = "" if options.robust else "\nIf they are sampling weights, use vcov='HC1'."
    return [_from_text(text + advice, is_alarm=False)]
