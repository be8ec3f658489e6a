"""The section "results": what was computed from the rows, and can't be again without them.

Reading it fills the model's memory, where the functions that would need rows find their answers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from glmlogit.compute.progress import tracked
from glmlogit.effects.comparisons.sections import shown_profiles
from glmlogit.inference import anova, overdispersion, profile, separation, statistics, weights
from glmlogit.inference.counts import BINARY, level_counts
from glmlogit.inference.covariance import cluster_counts
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.model import Model
from glmlogit.storage.document import Field

LEVEL = 0.95  # of the profile intervals that are kept
_NUMBERS: dict[str, Callable[[Model], float]] = {
    "deviance": statistics.deviance,
    "null_deviance": statistics.null_deviance,
    "null_deviance_by_trial": statistics.ungrouped_null,
    "saturated_loglik": statistics.saturated_loglik,
    "effective_parameters": statistics.rank,
    "pearson_ratio": statistics.pearson_ratio,
}
_TEST = ("df", "statistic", "p_value")
_SEARCH = ("penalty", "log_loss", "std_error")


def _defined(model: Model) -> list[str]:
    """Return the numbers that this kind of model has."""
    absent = [] if isinstance(model.likelihood, GlmLikelihood) else ["pearson_ratio"]
    absent += ["null_deviance_by_trial"] * (model.family.is_poisson)
    return [name for name in _NUMBERS if name not in absent]


def write_results(model: Model) -> dict[str, Any]:
    test, (rows, df) = anova.against_null(model), statistics.limiting_size(model)
    found = model.estimate.limit and separation.diagnosis(model)
    return {
        **dict.fromkeys(_NUMBERS),
        **{name: _NUMBERS[name](model) for name in _defined(model)},
        "unseparated_rows": rows,
        "unseparated_df": df,
        "null_test": test and dict(zip(_TEST, test, strict=True)),
        "separation": found and dict(zip(("kind", "rows", "message"), found, strict=True)),
        "clusters": list(cluster_counts(model).values()),
        "overdispersion": overdispersion.ratio(model),
        "total_weight": None if model.options.weights is None else weights.total_weight(model),
        "penalty_search": model.search,
        "level_totals": level_counts(model),
        "profiles": _write_profiles(model),
    }


def _write_profiles(model: Model) -> list[dict[str, Any]]:
    """Keep the profiles that the summary shows, and any others that were already paid for."""
    shown = set(shown_profiles(model).tolist())
    paid = {j for j in range(len(model.names)) if (profile.interval, j, LEVEL) in model.known}
    return [
        {
            "coefficient": j,
            "limits": profile.interval(model, j, LEVEL),
            "p_value": profile.p_value(model, j),
            "in_summary": j in shown,
        }
        for j in tracked(sorted(shown | paid), "Profiling", bool(shown) and model.options.progress)
    ]


def read_search(stored: Field) -> dict[str, list[float]]:
    tried = len(stored["penalty"].array(None))
    return {name: stored[name].array(tried, finite=False).tolist() for name in _SEARCH}


def read_results(stored: Field, model: Model) -> None:
    for name in _defined(model):
        model.remember(stored[name].number(), _NUMBERS[name])
    size = stored["unseparated_rows"].whole(), stored["unseparated_df"].number()
    model.remember(size, statistics.limiting_size)
    test = stored["null_test"].maybe(lambda test: [test[name].number() for name in _TEST])
    model.remember(test, anova.against_null)
    if model.estimate.limit:
        found = stored["separation"]
        kind = found["kind"].choice(("complete", "quasi-complete"))
        model.remember((kind, found["rows"].whole(), found["message"].text()), separation.diagnosis)
    ratio = stored["overdispersion"].maybe(_positive)
    model.remember(ratio if overdispersion.assumes_none(model) else None, overdispersion.ratio)
    if weight := stored["total_weight"].maybe(_positive):
        model.remember(weight, weights.total_weight)
    elif model.recipe.outcome.form == "grouped":  # unknown to older formats, so nothing is said
        model.remember(np.nan, weights.total_weight)
    model.remember(_read_counts(stored["level_totals"], model), level_counts)
    _read_profiles(stored["profiles"], model)


def _positive(stored: Field) -> float:
    stored.check(0 < stored.number() < np.inf, "above 0")
    return stored.number()


def _read_counts(stored: Field, model: Model) -> dict[str, Any]:
    coding, classes, entries = model.recipe.coding, model.recipe.outcome.classes, stored.entries()
    alone = [coding.variables[term[0]] for term in coding.terms if len(term) == 1]
    return {
        x.name: stored[x.name].array(len(x.levels or BINARY), len(classes))
        for x in alone
        if x.levels or (x.name in entries and not x.width)
    }


def _read_profiles(stored: Field, model: Model) -> None:
    shown = []
    for entry in stored.each(lambda entry: entry):
        j = entry["coefficient"].whole(len(model.names))
        model.remember(entry["limits"].each(Field.number, 2), profile.interval, j, LEVEL)
        model.remember(entry["p_value"].number(), profile.p_value, j)
        shown += [j] * entry["in_summary"].flag()
    model.remember(np.array(shown, int), shown_profiles)
