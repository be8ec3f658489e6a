"""The notes under a paper's table. They speak to its reader, who has not seen the code."""

from collections.abc import Collection

from glmlogit.inference import coefficients
from glmlogit.inference.model import Model
from glmlogit.linalg import Array
from glmlogit.report import caveats, conditions, phrases
from glmlogit.report.wording import Wording

_INITIALS = {"odds_ratio": "OR", "risk_ratio": "RR", "rate_ratio": "IRR"}
_KINDS = {
    "curve": "Curve: it has no single estimate, and p is Wald's test of all its coefficients.",
    "varies": "Varies: it changes along a curve that it interacts with, so has no single estimate.",
    "aliased": "Aliased: cannot be estimated apart from the variables above it.",
    "undetermined": "Undetermined: separation leaves even the direction of the effect open.",
}


def measure(model: Model) -> tuple[str, str]:
    """Return the heading of a model's estimates, and what it stands for."""
    if not (name := coefficients.ratio_name(model)):
        return "Estimate", f"coefficient on the {model.family.link_name} scale"
    return _INITIALS[name], name.replace("_", " ")


def abbreviations(models: Collection[Model], kinds: Collection[str]) -> list[str]:
    meanings = dict.fromkeys(" = ".join(measure(model)) for model in models)
    if not all(model.penalty for model in models):
        meanings["CI = confidence interval"] = None
    words = (note for kind, note in _KINDS.items() if kind in kinds)
    return [" ".join(["; ".join(meanings) + ".", *words])]


def method(model: Model, profiled: Array, wording: Wording) -> list[str]:
    """Return the notes on one model: its rows, its method, and whatever went wrong."""
    notes = [*phrases.order(model), *phrases.dropped(model), *phrases.errors(model)]
    notes += phrases.ridge(model) or [phrases.intervals(model, profiled)]
    return notes + conditions.notes(model, wording) + troubles(model)


def troubles(model: Model) -> list[str]:
    return caveats.for_readers(model)
