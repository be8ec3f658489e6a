"""`gl.Impute`: how missing predictors are to be imputed."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import pandas as pd

from glmlogit.errors import GlmError, check_count

MAX_IMPUTATIONS = 1_000  # each keeps its own completed rows and its own fit


@dataclass(frozen=True)
class Impute:
    """Multiple imputation of the predictors, for `missing=`. `"impute"` stands for `Impute()`.

    Args:
        m: The number of imputations. Use about as many as the percentage of incomplete rows.
        seed: The same seed and data give the same imputations.
        auxiliary: Columns outside the model that predict a missing value, or its being missing.
        rounds: How often each chain draws every column. By default 20, or 50 with clusters, and
            more if most of a column is missing.

    >>> gaps = credit.assign(balance=credit["balance"].mask(credit.index % 10 == 0))
    >>> fit.update(data=gaps, missing=gl.Impute(m=5, auxiliary=["income"])).nobs
    10000
    """

    m: int = 20
    seed: int = 0
    auxiliary: str | Sequence[str] = ()
    rounds: int | None = None

    def __post_init__(self) -> None:
        check_count("m", self.m, 2)
        check_count("seed", self.seed, 0)
        if self.rounds is not None:
            check_count("rounds", self.rounds, 1)
        if self.m > MAX_IMPUTATIONS:
            raise GlmError(f"m={self.m:,} is more than the limit of {MAX_IMPUTATIONS:,}.")
        for name in "m", "seed", "rounds":  # numpy's integers are not JSON
            value = getattr(self, name)
            object.__setattr__(self, name, None if value is None else int(value))
        object.__setattr__(self, "auxiliary", _names(self.auxiliary))

    def __repr__(self) -> str:
        given = {x.name: getattr(self, x.name) for x in fields(self)}
        given["auxiliary"] = list(self.auxiliary) or None
        arguments = (f"{name}={value!r}" for name, value in given.items() if value is not None)
        return f"Impute({', '.join(arguments)})"


def _names(given: object) -> tuple[str, ...]:
    names = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple | pd.Index) or not all(isinstance(x, str) for x in names):
        raise GlmError("auxiliary= takes the name of a column of the data, or a list of names.")
    return tuple(dict.fromkeys(names))
