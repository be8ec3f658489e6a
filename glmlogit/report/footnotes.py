"""The notes under a paper's table. They speak to its reader, who has not seen the code."""

from collections.abc import Collection

from glmlogit.compute.linalg import Array
from glmlogit.inference import coefficients
from glmlogit.model import Model
from glmlogit.report import caveats, conditions, phrases
from glmlogit.report.wording import Wording

_INITIALS = {"odds_ratio": "OR", "risk_ratio": "RR", "rate_ratio": "IRR"}
_KINDS = {
    "curve": "Curve: it has no single estimate.",
    "varies": "Varies: it changes along a curve that it interacts with, so has no single estimate.",
    "aliased": "Not estimable: the data can't tell this comparison from others (it is aliased).",
    "undetermined": "Undetermined: separation leaves even the direction of the effect open.",
}


def measure(model: Model) -> tuple[str, str]:
    """Return the heading of a model's estimates, and what it stands for."""
    if not (name := coefficients.ratio_name(model)):
        return "Estimate", f"coefficient on the {model.family.link_name} scale"
    return _INITIALS[name], name.replace("_", " ")


def abbreviations(models: Collection[Model], kinds: Collection[str]) -> list[str]:
    meanings = dict.fromkeys(" = ".join(measure(model)) for model in models)
    notes = dict(_KINDS)
    if not all(model.penalty for model in models):
        meanings["CI = confidence interval"] = None
        notes["curve"] += " Its p is Wald's test of all its coefficients."
    words = (note for kind, note in notes.items() if kind in kinds)
    return [" ".join(["; ".join(meanings) + ".", *words])]


def method(model: Model, profiled: Array, wording: Wording) -> list[str]:
    """Return the notes on one model: its rows, its method, and whatever went wrong."""
    notes = [*phrases.order(model), *phrases.dropped(model), *phrases.errors(model)]
    notes += phrases.ridge(model) or [phrases.intervals(model, profiled)]
    return notes + conditions.notes(model, wording) + caveats.for_readers(model)
