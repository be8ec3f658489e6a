"""The key "results": statistics that were computed from the rows.

Reading it gives each to `model.remember`, so that the functions that compute them need no rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmlogit.compute.progress import tracked
from glmlogit.effects.comparisons.sections import shown_profiles
from glmlogit.inference import anova, profile, statistics, weights
from glmlogit.inference.checks import overdispersion, separation
from glmlogit.inference.counts import BINARY, level_counts
from glmlogit.inference.covariance import Covariance, cluster_counts, estimated, kind_of, model_df
from glmlogit.inference.covariance.boundary import pinned_coefficients
from glmlogit.model import Model
from glmlogit.storage.document import Field
from glmlogit.storage.sections.base import Section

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
_SEPARATION = ("kind", "rows", "message")


def _defined(model: Model) -> list[str]:
    """Return the numbers that this kind of model has."""
    one_predictor = model.likelihood.has_one_predictor
    has = {
        "pearson_ratio": one_predictor,
        "null_deviance_by_trial": model.family.predicts_probability or not one_predictor,
    }
    return [name for name in _NUMBERS if has.get(name, True)]


def write(model: Model) -> dict[str, Any]:
    rows, df = statistics.limiting_size(model)
    diagnosis = separation.diagnosis(model) if model.estimate.limit else None
    return {
        **dict.fromkeys(_NUMBERS),
        **{name: _NUMBERS[name](model) for name in _defined(model)},
        "unseparated_rows": rows,
        "unseparated_df": df,
        "null_test": _named(_TEST, anova.against_null(model)),
        "separation": _named(_SEPARATION, diagnosis),
        "clusters": list(cluster_counts(model).values()),
        "overdispersion": overdispersion.ratio(model),
        "total_weight": None if model.options.weights is None else weights.total_weight(model),
        "penalty_search": model.search,
        "level_totals": level_counts(model),
        "profiles": _write_profiles(model),
    }


def _named(names: Sequence[str], values: Sequence[Any] | None) -> dict[str, Any] | None:
    return None if values is None else dict(zip(names, values, strict=True))


def _write_profiles(model: Model) -> list[dict[str, Any]]:
    """Keep the profiles that the summary shows, and any others that were already computed."""
    shown = set(shown_profiles(model).tolist())
    known = {j for j in range(len(model.names)) if (profile.interval, j, LEVEL) in model.known}
    return [
        {
            "coefficient": j,
            "limits": profile.interval(model, j, LEVEL),
            "p_value": profile.p_value(model, j),
            "in_summary": j in shown,
        }
        for j in tracked(sorted(shown | known), "Profiling", bool(shown) and model.options.progress)
    ]


def read(file: Field, model: Model) -> Model:
    stored = file["results"]
    _read_statistics(stored, model)
    _read_covariance(file["estimate"], stored["clusters"], model)
    if model.estimate.limit:
        model.remember(_read_diagnosis(stored["separation"]), separation.diagnosis)
    model.remember(_read_counts(stored["level_totals"], model), level_counts)
    _read_profiles(stored["profiles"], model)
    if isinstance(model.options.penalty, str):
        return replace(model, search=_read_search(stored["penalty_search"]))
    return model


def _read_statistics(stored: Field, model: Model) -> None:
    for name in _defined(model):
        model.remember(stored[name].number(), _NUMBERS[name])
    size = stored["unseparated_rows"].whole(), stored["unseparated_df"].number()
    model.remember(size, statistics.limiting_size)
    test = stored["null_test"].maybe(lambda test: [test[name].number() for name in _TEST])
    model.remember(test, anova.against_null)
    ratio = stored["overdispersion"].maybe(Field.positive)
    model.remember(ratio if overdispersion.assumes_none(model) else None, overdispersion.ratio)
    if weight := stored["total_weight"].maybe(Field.positive):
        model.remember(weight, weights.total_weight)
    elif model.recipe.outcome.has_trials:  # unknown to older formats, so nothing is said of it
        model.remember(np.nan, weights.total_weight)


def _read_covariance(estimate: Field, clusters: Field, model: Model) -> None:
    """Its degrees of freedom are the model's own, unless a later section has others."""
    if model.penalty.shrinks:
        return
    size = model.likelihood.size
    matrix = estimate["covariance"].array(size, size, finite=False)
    names = kind_of(model).clusters
    counts = dict(zip(names, clusters.each(Field.whole, len(names)), strict=True))
    model.remember(Covariance.of(matrix, model_df(model), counts), estimated)


def _read_diagnosis(stored: Field) -> tuple[str, int, str]:
    kind = stored["kind"].choice(("complete", "quasi-complete"))
    return kind, stored["rows"].whole(), stored["message"].text()


def _read_search(stored: Field) -> dict[str, list[float]]:
    tried = len(stored["penalty"].array(None))
    return {name: x.array(tried, finite=False).tolist() for name, x in stored.entries().items()}


def _read_counts(stored: Field, model: Model) -> dict[str, Any]:
    coding = model.recipe.coding
    classes = model.recipe.outcome.classes
    entries = stored.entries()
    alone = [coding.variables[term[0]] for term in coding.terms if len(term) == 1]
    return {
        x.name: stored[x.name].array(len(x.levels or BINARY), len(classes))
        for x in alone
        if x.levels or (x.name in entries and not x.width)
    }


def _read_profiles(stored: Field, model: Model) -> None:
    shown = []
    for entry in stored.items():
        j = entry["coefficient"].whole(len(model.names))
        model.remember(entry["limits"].each(Field.number, 2), profile.interval, j, LEVEL)
        model.remember(entry["p_value"].number(), profile.p_value, j)
        if entry["in_summary"].flag():
            shown.append(j)
    model.remember(np.array(shown, int), shown_profiles)
    if model.estimate.boundary:
        is_shown = np.isin(np.arange(len(model.names)), shown)
        model.remember(is_shown & np.isfinite(model.coefficients), pinned_coefficients)


SECTION = Section("results", write, read)
