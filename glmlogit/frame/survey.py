"""How a survey's sample was drawn, as the user describes it."""

from dataclasses import dataclass, fields
from typing import Literal

from glmlogit.errors import GlmError, check_choice


@dataclass(frozen=True, repr=False)
class Survey:
    """A survey's design, by the names of its columns.

    Args:
        weights: The sampling weights, on any scale.
        cluster: The clusters of the first stage. Their labels are read within strata. Without
            clusters, each row was sampled by itself.
        strata: The strata, or "a:b" for each combination of two columns.
        fpc: The number of clusters (without clusters, of rows) in the stratum's population. If
            no value is above 1, they are the fractions that were sampled.
        lonely: What to do with a stratum of one cluster: refuse it, or "centre" it at the mean
            of all clusters, which errs towards wide intervals.

    >>> gl.Survey(weights="weight", cluster="school", strata="region")
    gl.Survey(weights='weight', cluster='school', strata='region')
    """

    weights: str | None = None
    cluster: str | None = None
    strata: str | None = None
    fpc: str | None = None
    lonely: Literal["error", "centre", "center"] = "error"

    def __post_init__(self) -> None:
        check_choice("lonely", self.lonely, ("error", "centre", "center"))
        if isinstance(self.cluster, list | tuple):
            raise GlmError(
                "A survey's cluster= names one column: the clusters of the first stage, whose "
                "spread includes that of the later stages."
            )
        for role in "weights", "cluster", "strata", "fpc":
            value = getattr(self, role)
            if value is not None and not (isinstance(value, str) and value):
                raise GlmError(
                    f"A survey's {role}= is the name of a column, as text. Add the values to the "
                    "data first."
                )
        if not (self.weights or self.cluster or self.strata or self.fpc):
            raise GlmError("gl.Survey needs at least one of weights=, cluster=, strata= and fpc=.")
        if self.strata and self.fpc and not self.weights:
            raise GlmError(
                "Strata with fpc= need weights= too: the size of the stratum's population over "
                "that of its sample."
            )

    @property
    def unit(self) -> str:
        """What is sampled within a stratum."""
        return "cluster" if self.cluster else "row"

    @property
    def cells(self) -> str:
        """The clusters within strata, as "a:b". Without clusters, the strata; empty for neither."""
        return ":".join(filter(None, (self.strata, self.cluster)))

    @property
    def clusters(self) -> tuple[str, ...]:
        """The clusters as `cluster=` would have them."""
        return (self.cells,) if self.cluster else ()

    @property
    def stratification(self) -> tuple[str, ...]:
        """The columns that describe the strata."""
        return tuple(filter(None, (self.strata, self.fpc)))

    def __repr__(self) -> str:
        given = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        return f"gl.Survey({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"
