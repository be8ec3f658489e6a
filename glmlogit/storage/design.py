"""The key "design": the working basis, so that a loaded fit predicts to the last digit."""

from typing import Any

import numpy as np

from glmlogit.design.basis import WorkingBasis
from glmlogit.design.layout import lay_out
from glmlogit.formula.coding import Coding
from glmlogit.storage.document import Field, compressed


def write_design(basis: WorkingBasis) -> dict[str, Any]:
    return {
        "centres": basis.centre,
        "extents": basis.raw_extent,
        "mixes": basis.mixes,
        "working_to_stored": compressed(basis.to_raw),
        "working_to_model": compressed(basis.to_model),
        "aliased": basis.aliased,
        "dependencies": compressed(basis.null),
        "tie_tolerance": basis.rounding,
    }


def read_design(stored: Field, coding: Coding) -> WorkingBasis:
    layout = lay_out(coding)
    columns = len(coding.names)
    raw = layout.size
    mixes = []
    for mix in stored["mixes"].items():
        mixes.append(mix.array(None, raw))
        raw += len(mixes[-1])
    aliased = stored["aliased"].each(lambda column: column.whole(columns))
    size = columns - len(aliased)

    def matrix(key: str, height: int, width: int, needed: bool) -> Any:
        return stored[key].sparse(height, width) if needed or stored[key].value else None

    return WorkingBasis(
        layout,
        centre=stored["centres"].array(len(layout.dense)),
        raw_extent=stored["extents"].array(raw),
        to_raw=matrix("working_to_stored", raw, size, raw != size or bool(mixes)),
        to_model=matrix("working_to_model", columns, size, bool(aliased or mixes)),
        mixes=tuple(mixes),
        aliased=np.array(aliased, int),
        null=matrix("dependencies", columns, len(aliased), bool(aliased)),
        rounding=stored["tie_tolerance"].number(),
    )
