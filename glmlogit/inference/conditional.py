"""A conditional logistic model, whose independent units are the matched sets."""

import numpy as np

from glmlogit.errors import GlmError, counted
from glmlogit.inference import statistics
from glmlogit.inference.checks import separation
from glmlogit.inference.matched import remaining_sets, settled_rows
from glmlogit.model import Method, Model


class ConditionalModel(Model):
    aliased_if = "constant within every matched set, or a combination of the columns before it"
    has_plain_loss = False

    @property
    def refusals(self) -> dict[Method, GlmError]:
        return {"path": GlmError(f"A {self.family.label} fit takes no penalty, so it has no path.")}


@statistics.null_deviance.register
def _null_deviance(model: ConditionalModel) -> float:
    return 2 * model.loss.value(model.likelihood.start())


@statistics.limiting_size.register
def _limiting_size(model: ConditionalModel) -> tuple[int, float]:
    """Return the number of sets, and that less the number of finite estimates."""
    sets = sum(len(block.sets.starts) for block in remaining_sets(model))
    limit = model.estimate.limit
    df = sets - model.likelihood.size + (limit.span.shape[1] if limit else 0)
    return sets, df if df > 0 else np.nan


@separation.diagnosis.register
def _diagnosis(model: ConditionalModel) -> tuple[str, int, str]:
    settled = len(settled_rows(model))
    left = sum(map(len, remaining_sets(model)))
    kind = "quasi-complete" if left else "complete"
    subject, s = separation.diverging_terms(model)
    message = (
        f"{kind.capitalize()} separation: within the matched sets, {subject} predict{s} "
        f"{model.outcome_name} perfectly in {counted(settled, 'row')}, so "
        f"{separation.estimates_clause(model)}.\n"
    )
    if left and np.isfinite(model.coefficients).any():
        message += f"The other estimates come from the remaining {counted(left, 'row')}. "
    return kind, settled, f"{message}Report the profile limits, or merge sparse levels."
