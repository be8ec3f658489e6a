"""The column of counts beside the ratios, in a paper's table and in a forest plot."""

import math
from dataclasses import dataclass

from glmlogit.inference import coefficients
from glmlogit.inference.counts import exposure, level_counts
from glmlogit.model import Model
from glmlogit.report import numbers
from glmlogit.report.findings import Finding


@dataclass(frozen=True)
class Tally:
    """`is_share` says that the events are some of the observations, and so have a percentage."""

    header: str
    is_share: bool = False

    def cell(self, finding: Finding) -> str:
        events, size = finding.counts
        size = size if math.isnan(finding.exposure) else finding.exposure
        text = "/".join(numbers.count(n) for n in (events, size) if not math.isnan(n))
        return f"{text} ({_percent(events / size)})" if self.is_share and size > 0 else text


def tally_of(model: Model) -> Tally | None:
    """Return the column, or None if no variable has levels to count."""
    if not level_counts(model):
        return None
    if model.family.name == "ordinal":
        return Tally("N")
    if exposure(model) or model.recipe.outcome.rate:
        return Tally("Events/exposure")
    if model.recipe.outcome.form == "count" and coefficients.ratio_name(model) != "risk_ratio":
        return Tally("Events/rows")
    return Tally("Events/N", is_share=True)


def _percent(share: float) -> str:
    """Return a percentage that reads 0.0 or 100.0 only if it is exactly that."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
