"""Every pair of a factor's levels, as a paper's table."""

from dataclasses import replace
from itertools import combinations

from glmlogit.effects.contrasts import interacts
from glmlogit.effects.focal import focal_variable
from glmlogit.effects.pairwise import pairwise
from glmlogit.errors import GlmError, listing
from glmlogit.formula.names import columns_of
from glmlogit.model import Model
from glmlogit.report import gather, notes
from glmlogit.report.tables.content import Finding, Findings, Place
from glmlogit.report.tables.paper import Results
from glmlogit.report.tables.style import Style
from glmlogit.report.wording import Wording

ADJUSTED = {
    "tukey": "They allow for the number of pairs, by Tukey's method.",
    "holm": "For the number of pairs, p-values have Holm's adjustment and intervals Bonferroni's.",
    "bonferroni": "They allow for the number of pairs, by Bonferroni's method.",
    "none": "They do not allow for the number of pairs.",
}


def results(model: Model, variable: str, adjust: str, wording: Wording, style: Style) -> Results:
    """Return the model's results, with the pairs in place of its terms."""
    if not isinstance(variable, str):
        raise GlmError("pairwise_table takes the name of one factor.")
    table = pairwise(model, variable, adjust, None, None, style.level)
    levels = [wording.value(variable, k) for k in focal_variable(model, variable).settings or ()]
    if_missing = "unbounded" if model.estimate.limit else "aliased"
    findings: Findings = {}
    for pair, figures in zip(combinations(levels, 2), table.to_numpy().tolist(), strict=True):
        blank = Finding(wording.column(variable), f"{pair[1]} vs {pair[0]}", "estimate")
        place = Place("", frozenset(), frozenset([len(findings)]))
        findings[place] = blank.with_figures([*figures, blank.std_error], if_missing)
    methods = notes.for_readers(model, notes.CONTRASTS, wording)
    if not model.penalty.shrinks:
        methods.append(ADJUSTED[adjust])
    others = [c for c in columns_of(*model.recipe.spec.formula.variables) if c != variable]
    if others:
        methods.append(f"Adjusted for {listing(list(map(wording.column, others)), 30, False)}.")
    if any(interacts(model, variable, other) for other in others):
        methods.append("Estimates are averaged, on the link scale, over the model's interactions.")
    (whole,) = gather.results([model], wording, style)
    return replace(whole, panel=replace(whole.panel, findings=findings), methods=methods)
