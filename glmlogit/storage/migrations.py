"""Bringing a file of an earlier version up to date, so that it keeps the numbers that it had."""

import numpy as np

from glmlogit.formula.inputs import are_mixed
from glmlogit.inference.checks import overdispersion
from glmlogit.storage.document import Field


def migrate(file: Field, version: int) -> None:
    """Version 2 only added an option, and a missing option takes its default."""
    if version < 3:
        _add_weighting(file)
        _add_input_flags(file["predictors"])
        file["predictors"].update(earlier_functions=True)
        file.update(family={}, table={"exposure": None, "contrasts": []})
        # Robust errors were referred to the normal distribution, and every coefficient had one.
        file.update(robust={"df": np.inf, "lone_directions": None, "effective_clusters": None})


def _add_weighting(file: Field) -> None:
    """Before format 3, all weights were counts, and Pearson's statistic alone judged dispersion."""
    file["call"].update(vcov_by_default=file["call"]["vcov"].text() == "model")
    file["outcome"].update(weighting="counts", weight_unit=1.0, unweighted_totals=[])
    results = file["results"]
    ratio = results["pearson_ratio"].maybe(Field.number)
    df = results["unseparated_df"].number()
    notable = ratio is not None and overdispersion.is_notable(ratio, df)
    results.update(overdispersion=ratio if notable else None, total_weight=None)


def _add_input_flags(predictors: Field) -> None:
    """Before format 3, text was fitted as it was typed. Only the levels show which was mixed."""
    variables = predictors["variables"].each(
        lambda x: (x["expression"].text(), x["levels"].maybe(Field.labels) or ())
    )
    for name, known in predictors["inputs"].entries().items():
        levels = [level for text, levels in variables if name in text for level in levels]
        has_labels = known["kind"].text() == "labels"
        mixed = has_labels and are_mixed(level for level in levels if isinstance(level, str))
        known.update(mixed=mixed, verbatim=has_labels)
