"""The first working basis: the model's columns, centred, with bounds on their sizes."""

import numpy as np

from glmlogit.design.basis import WorkingBasis
from glmlogit.design.layout import ColumnLayout, Monomial
from glmlogit.errors import DataError
from glmlogit.formula.coding import Coding
from glmlogit.frame.specification import LARGEST
from glmlogit.frame.variables import Scan, Span, pooled_span


def centred_basis(coding: Coding, layout: ColumnLayout, scans: tuple[Scan, ...]) -> WorkingBasis:
    spans = [_product_span(coding, scans, monomial) for monomial in layout.dense]
    extent = np.ones(layout.size + 1)  # the spare last place takes the reference cells
    extent[layout.dense_raw] = [_centred_extent(span) for span in spans]
    for piece in layout.pieces:
        if piece.multiplier is not None:
            low, high, _ = _product_span(coding, scans, layout.multipliers[piece.multiplier])
            extent[piece.columns] = max(abs(low), abs(high)) or 1
    centres = np.array([span.centre for span in spans])
    return WorkingBasis(layout, centres, extent[:-1], layout.contrasts)


def _product_span(coding: Coding, scans: tuple[Scan, ...], monomial: Monomial) -> Span:
    """Bound a product of columns by interval arithmetic. Only an intercept allows centring."""
    low = high = centre = 1.0
    for v, column in monomial:
        span = pooled_span(scans[v], coding.variables[v], column)
        corners = [a * b for a in (low, high) for b in (span.low, span.high)]
        low, high = min(corners), max(corners)
        centre *= span.centre
    if not (low == high == 0 or 1 / LARGEST < max(-low, high) < LARGEST):
        name = ":".join(coding.variables[v].name for v, _ in monomial)
        raise DataError(f"The values of {name!r} are too large or too small. Change its unit.")
    return Span(low, high, centre if monomial and coding.intercept else 0.0)


def _centred_extent(span: Span) -> float:
    """A spread far below the column's size may be only rounding, and is not magnified."""
    low, high, centre = span
    return max(high - centre, centre - low, 1e-7 * abs(centre)) or 1
