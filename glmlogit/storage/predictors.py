"""The key "predictors": how rows become the columns of the design."""

from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
from formulaic.transforms.contrasts import ContrastsRegistry
from formulaic.utils.sentinels import UNSET

from glmlogit.design.recipe import Recipe
from glmlogit.formula import terms
from glmlogit.formula.coding import Variable
from glmlogit.formula.inputs import KINDS, Input
from glmlogit.formula.learnt import LEARNERS
from glmlogit.formula.syntax import Node
from glmlogit.frame.outcome_scan import reader_for
from glmlogit.frame.resolve import specify
from glmlogit.frame.specification import Specification
from glmlogit.frame.variables import check_size
from glmlogit.options import Options
from glmlogit.storage.document import Field
from glmlogit.storage.outcome import read_outcome

CONTRASTS = {
    name: getattr(ContrastsRegistry, name)
    for name in ("treatment", "SAS", "sum", "helmert", "poly", "diff")
}


def write_variables(recipe: Recipe) -> list[dict[str, Any]]:
    spec = recipe.spec
    return [
        {
            "expression": node.text,
            "levels": variable.levels,
            "contrast": _write_contrast(variable.contrast),
            "width": variable.width,
        }
        for node, variable in zip(spec.formula.variables, recipe.coding.variables, strict=True)
    ]


def write_predictors(recipe: Recipe) -> dict[str, Any]:
    spec = recipe.spec
    learnt = {node.text: spec.evaluator.learnt[node.text] for node in _learners(spec)}
    inputs = {name: asdict(known) for name, known in spec.evaluator.inputs.items()}
    return {
        "inputs": inputs,
        "variables": write_variables(recipe),
        "terms": recipe.coding.terms,
        "learnt": learnt,
        "earlier_functions": spec.evaluator.earlier,
    }


def _learners(spec: Specification) -> Iterator[Node]:
    return (node for root in spec.nodes for node in root.walk() if node.calls(*LEARNERS))


def _write_contrast(contrast: Any) -> dict[str, Any] | None:
    if contrast is None:
        return None
    name = next(name for name, kind in CONTRASTS.items() if type(contrast) is kind)
    return {"name": name} | {key: v for key, v in vars(contrast).items() if v is not UNSET}


def _read_contrast(contrast: Field) -> Any:
    kind = CONTRASTS[contrast["name"].choice(CONTRASTS)]
    given = {field.name for field in fields(kind)} & contrast.entries().keys()
    return kind(**{key: contrast[key].constant() for key in given})


def read_recipe(file: Field, options: Options) -> Recipe:
    predictors = file["predictors"]
    earlier = predictors["earlier_functions"].flag()
    spec = _in_saved_order(_resolved(file["call"], options, earlier), predictors)
    for name, known in predictors["inputs"].entries().items():
        order = known["order"].maybe(Field.labels)
        spec.evaluator.inputs[name] = Input(
            known["kind"].choice(KINDS), order, known["mixed"].flag(), known["verbatim"].flag()
        )
    for node in _learners(spec):
        spec.evaluator.learnt[node.text] = _read_learnt(node, predictors["learnt"][node.text])
    stored = zip(spec.formula.variables, predictors["variables"].items(), strict=True)
    variables = tuple(read_variable(spec, node, variable) for node, variable in stored)
    coding = spec.coding(variables)
    family = options.model_family()
    outcome = read_outcome(file["outcome"], family.support)
    check_size(coding, reader_for(family).equations(outcome), None)
    return Recipe(spec, outcome, coding)


def _resolved(call: Field, options: Options, earlier: bool) -> Specification:
    """Resolve the formula without running code. `update` reuses its text, so all is checked."""
    text = call["formula"].text()
    constants = {name: value.constant() for name, value in call["constants"].entries().items()}
    removed = (node for root in terms.parse(text).removed for node in root.walk())
    # A column that is only taken out, as in `. - id`, must exist but is no part of the dot.
    columns = {n.value: False for n in removed if n.kind == "name" and n.value not in constants}
    columns |= dict.fromkeys(call["columns"].each(Field.text), True)
    return specify(text, columns, options.roles, constants, trusted=False, earlier=earlier)[0]


def _in_saved_order(spec: Specification, predictors: Field) -> Specification:
    """Put the terms in the file's order: those of a dot were in the order of the data."""
    formula = spec.formula
    nodes = {node.text: node for node in spec.formula.variables}
    texts = predictors["variables"].each(lambda x: x["expression"].choice(nodes), len(nodes))
    order = predictors["terms"].each(lambda term: term.each(lambda v: v.whole(len(texts))))
    saved = sorted(sorted(texts[v] for v in term) for term in order)
    spelt = sorted(sorted(formula.variables[v].text for v in term) for term in formula.terms)
    predictors["terms"].check(saved == spelt, "the terms of the formula")
    variables = tuple(nodes[text] for text in texts)
    return replace(spec, formula=replace(formula, variables=variables, terms=order))


def _trial(node: Node, state: Any) -> Any:
    apply = LEARNERS[node.value].apply
    assert apply
    return apply(np.zeros(1), state)


def _read_learnt(node: Node, learnt: Field) -> Any:
    """Return what a call learnt, having tried it, so that a fault doesn't wait for `predict`."""
    if node.calls("levels"):
        return learnt.each(Field.label)
    if LEARNERS[node.value].apply is None:
        is_list = isinstance(learnt.value, list)
        return learnt.each(Field.number) if is_list else learnt.number()
    if node.calls("as.numeric", "as.integer"):
        return learnt.maybe(lambda levels: list(levels.each(Field.label)))
    try:
        _trial(node, learnt.value)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        learnt.check(False, f"what {node.value}() learns")
    # numpy would stretch a list of the wrong shape over the one row of the trial.
    for key in learnt.value.keys() & {"centre", "unit"}:
        learnt[key].number()
    if node.calls("poly") and "degree" not in learnt.value:
        learnt["norms"].array(len(learnt["alpha"].array(None)) + 1)
    if node.calls("cut") and (labels := learnt["labels"].maybe(lambda x: x.each(Field.label))):
        learnt["breaks"].array(len(labels) + 1, finite=False)
        learnt["right"].flag()
    return learnt.value


def read_variable(spec: Specification, node: Node, stored: Field) -> Variable:
    levels = stored["levels"].maybe(Field.labels)
    width = stored["width"].maybe(Field.whole)
    stored["width"].check(width is None or (width and not levels), "null, or the width of a basis")
    if width and node.calls(*LEARNERS) and LEARNERS[node.value].apply:
        made = len(_trial(node, spec.evaluator.learnt[node.text]))
        stored["width"].check(width == made, f"{made}, by what was learnt")
    if levels and node.calls("cut"):
        labels = spec.evaluator.learnt[node.text]["labels"] or ()
        stored["levels"].check(set(levels) <= set(labels), "among the labels that were learnt")
    return Variable(terms.label(node), levels, stored["contrast"].maybe(_read_contrast), width)
