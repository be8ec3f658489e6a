"""The key "outcome": its form, classes, totals and kind of weights."""

from typing import Any

from glmlogit.families.base import Support
from glmlogit.frame.outcome import (
    WEIGHTINGS,
    Amounts,
    Counts,
    GroupedCounts,
    Outcome,
    Proportions,
    SeveralLabels,
    TwoLabels,
)
from glmlogit.storage.document import Field

FORMS: dict[str, dict[str, type[Outcome]]] = {  # by the family's support
    "events": {"labels": TwoLabels, "successes": GroupedCounts, "proportions": Proportions},
    "counts": {"labels": TwoLabels, "counts": Counts},
    "amounts": {"amounts": Amounts},
    "classes": {"labels": SeveralLabels},
    "ranks": {"labels": SeveralLabels},
}
_FORM_NAMES = {form: name for forms in FORMS.values() for name, form in forms.items()}


def write_outcome(outcome: Outcome) -> dict[str, Any]:
    return {
        "form": _FORM_NAMES[type(outcome)],
        "classes": outcome.classes,
        "totals": outcome.totals,
        "values": list(outcome.codes),
        "class_of_value": list(outcome.codes.values()),
        "weighting": outcome.weighting,
        "weight_unit": outcome.weight_unit,
        "unweighted_totals": outcome.unweighted_totals,
    }


def read_outcome(stored: Field, support: Support) -> Outcome:
    forms = FORMS[support.kind]
    form = forms[stored["form"].choice(forms)]
    weighting = stored["weighting"].choice(WEIGHTINGS)
    weight_unit = stored["weight_unit"].positive()
    unweighted_totals = stored["unweighted_totals"]
    if form is Amounts:
        return Amounts(
            _read_moments(stored["totals"]),
            weighting=weighting,
            weight_unit=weight_unit,
            unweighted_totals=unweighted_totals.each(Field.number),
            support=support,
        )
    classes = stored["classes"].labels()
    stored["classes"].check(len(classes) == 2 or form.several_classes, "a list of 2")
    values = stored["values"].each(Field.label)
    codes = stored["class_of_value"].each(lambda code: code.whole(len(classes)), len(values))
    return form(
        stored["totals"].each(Field.positive, len(classes)),
        classes,
        dict(zip(values, codes, strict=True)),
        weighting,
        weight_unit,
        unweighted_totals.each(Field.positive, len(classes) if weighting == "sampling" else 0),
    )


def _read_moments(stored: Field) -> tuple[float, float, float]:
    weight, total, squares = stored.array(3).tolist()
    stored.check(weight > 0 and squares > 0, "a weight, a sum and a sum of squares")
    return weight, total, squares
