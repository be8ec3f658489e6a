"""What a reader must know before trusting a fit. Summaries, tables, plots and reports share it.

A `DataWarning` states its fact on the first line, and any advice to the analyst below that.
"""

from dataclasses import dataclass, replace

from glmlogit.errors import (
    BoundaryWarning,
    ConvergenceWarning,
    DataWarning,
    SeparationWarning,
    counted,
)
from glmlogit.inference import covariance, weights
from glmlogit.inference.checks import overdispersion, separation
from glmlogit.model import Model

NOT_CONVERGED = "The fit did not converge, so its estimates can't be trusted."
ON_BOUNDARY = "Some fitted values lie on the edge of their range, so Wald limits are approximate."


@dataclass(frozen=True)
class Note:
    """A statement about a fit, in the words for each audience. An empty text is left out."""

    for_analyst: str  # in the summary and the report
    for_reader: str = ""  # under a paper's table or a plot, where the code is not seen
    is_alarm: bool = False
    is_in_title: bool = False  # whether the summary already says it above its table

    @classmethod
    def for_both(cls, text: str) -> "Note":
        return cls(text, text)


def of(model: Model) -> list[Note]:
    """Return the fit's warnings, and what was too mild for one."""
    found = [_from_warning(model, warning) for warning in model.notes]
    if ratio := overdispersion.ratio(model):
        found.append(_from_message(overdispersion.message(model, ratio)))
    if model.selection:
        found.append(Note.for_both(model.selection.caveat))
    return [*dict.fromkeys(found), *_on_weights(model)]


def for_readers(model: Model) -> list[str]:
    return list(dict.fromkeys(note.for_reader for note in of(model) if note.for_reader))


def _from_message(text: str, is_alarm: bool = True) -> Note:
    return Note(text.replace(".\n", ". "), text.partition("\n")[0], is_alarm)


def _from_warning(model: Model, warning: Warning) -> Note:
    note = _from_message(str(warning))
    if isinstance(warning, SeparationWarning):
        return replace(note, for_reader=_separation(model))
    if isinstance(warning, BoundaryWarning) and model.estimate.boundary:
        return replace(note, for_reader=ON_BOUNDARY)
    if isinstance(warning, ConvergenceWarning) and not model.estimate.converged:
        return replace(note, for_reader=NOT_CONVERGED, is_in_title=True)
    if isinstance(warning, DataWarning) and warning.is_on_weights:  # `_on_weights` tells readers
        return replace(note, for_reader="")
    return note


def _separation(model: Model) -> str:
    kind, rows, _ = separation.diagnosis(model)
    if model.family.can_vanish:
        cause = f"the outcome has no positive mean in {counted(rows, 'row')}"
    elif rows:
        cause = f"the outcome is predicted perfectly in {counted(rows, 'row')}"
    else:
        cause = "some classes are ruled out in some rows"
    return f"{kind.capitalize()} separation: {cause}, so some estimates are unbounded."


def _on_weights(model: Model) -> list[Note]:
    outcome = model.recipe.outcome
    if outcome.sampled:
        shown = "rows and events" if outcome.has_events else "rows"
        text = f"Estimates use sampling weights; the numbers of {shown} are unweighted."
        return [Note.for_both(text)]
    if model.options.weights is None or outcome.weights_are_sizes or model.penalty.shrinks:
        return []
    if not weights.are_large(model):
        return []
    text = (
        f"The weights are taken as counts: {counted(model.row_counts.rows, 'row')} for "
        f"{counted(weights.total_weight(model), 'observation')}."
    )
    if covariance.kind_of(model).trusts_likelihood:
        text += "\nIf they are sampling weights, use vcov='HC1'."
    return [_from_message(text, is_alarm=False)]
