"""What a frame of results remembers of the call that made it, so that a table can name its numbers.

It is JSON text in the frame's `attrs`, which pandas carries through slicing and into Parquet.
"""

import functools
import inspect
import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from glmlogit.data.columns import as_label
from glmlogit.errors import GlmError
from glmlogit.model import Model

F = TypeVar("F", bound=Callable[..., Any])
KEY = "glmlogit"


@dataclass(frozen=True)
class Origin:
    """The method and its arguments, in which `data` only says whether any was given."""

    method: str
    arguments: dict[str, Any]
    fit: int  # a checksum
    estimates: list[float]

    @classmethod
    def of(cls, frame: pd.DataFrame | pd.Series, model: Model) -> "Origin | None":
        if KEY not in frame.attrs:
            return None
        origin = cls(**json.loads(frame.attrs[KEY]))
        if origin.fit != _checksum(model):
            raise GlmError(
                f"These results are another fit's {origin.method}(), so this fit's footnote would "
                "be wrong for them. Call tabulate() on the fit that gave them."
            )
        return origin

    def describes(self, frame: pd.DataFrame) -> bool:
        """Return whether the estimates are still the method's, perhaps fewer or rounded."""
        if "estimate" not in frame:
            return False
        now = frame["estimate"].dropna()
        versions = [np.array(self.estimates), *(np.round(self.estimates, d) for d in range(16))]
        return any(np.isin(now, version).all() for version in versions)


def recorded(method: F) -> F:
    """Have a fit's method leave its `Origin` in the frame that it returns."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    def run(fit: Any, *args: Any, **kwargs: Any) -> Any:
        frame = method(fit, *args, **kwargs)
        call = signature.bind(fit, *args, **kwargs)
        call.apply_defaults()
        arguments = call.arguments | {"self": None, "data": call.arguments.get("data") is not None}
        estimates = frame["estimate"].tolist() if "estimate" in frame else []
        origin = Origin(method.__name__, arguments, _checksum(fit._model), estimates)
        frame.attrs[KEY] = json.dumps(vars(origin), default=_plain)
        return frame

    return cast(F, run)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if pd.api.types.is_list_like(value) else as_label(value)


def _checksum(model: Model) -> int:
    options = model.options
    call = ascii((model.formula, options.family, options.vcov, options.cluster, options.survey))
    return zlib.crc32(call.encode() + model.estimate.theta.tobytes())
