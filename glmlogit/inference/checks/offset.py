"""An exposure that was given as the offset, without its log."""

from functools import partial

from glmlogit.data.columns import Columns, bounds
from glmlogit.errors import DataWarning
from glmlogit.formula.syntax import Node
from glmlogit.frame.specification import Specification
from glmlogit.model import Model

LARGEST_LOG = 40  # e⁴⁰ is 2·10¹⁷, which is more than any exposure


def check(model: Model) -> list[Warning]:
    spec = model.recipe.spec
    if not (spec.offsets and model.family.takes_exposure):
        return []
    unlogged = [x for x in spec.offsets if not any(node.calls("log") for node in x.walk())]
    for node in unlogged:
        ranges = model.data.rows.tables.total(partial(_range, spec, node))
        lows, highs = zip(*ranges, strict=True)
        if min(lows) >= 0 and max(highs) > LARGEST_LOG:
            message = (
                f"The offset reaches {max(highs):.3g}, which is too large to be the log of an "
                "exposure, so the estimates are probably wrong.\nAn offset is on the log scale: "
                "for time at risk or a population, use exposure= or offset(log(...))."
            )
            return [DataWarning(message)]
    return []


def _range(spec: Specification, node: Node, table: Columns) -> list[tuple[float, float]]:
    return [bounds(spec.numbers(node, table))] if len(table) else []
