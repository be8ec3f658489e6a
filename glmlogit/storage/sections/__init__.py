"""The sections that complete a model. A new kind of fit adds a file here, and a line below."""

from glmlogit.storage.sections import (
    absorbed,
    coefficients,
    family,
    gee,
    mixed,
    pooled,
    results,
    robust,
    selection,
    sets,
    table,
)

# In the order of reading: each may use those before it.
SECTIONS = (
    family.SECTION,
    mixed.SECTION,
    sets.SECTION,
    family.ERROR,
    gee.SECTION,
    absorbed.SECTION,
    results.SECTION,
    robust.SECTION,
    table.SHARES,
    table.SECTION,
    coefficients.SECTION,
    selection.SECTION,
    pooled.SECTION,
)
