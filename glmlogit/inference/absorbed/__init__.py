"""A model with absorbed fixed effects.

Its rows are held as a plain model's (see `design/within.py`), so most inference needs nothing new.
The modules here register its own versions of the functions to which the effects do matter.
"""

from glmlogit.inference.absorbed import averages, comparison, identification, leverage, statistics
from glmlogit.inference.absorbed.model import AbsorbedModel

__all__ = ["AbsorbedModel", "averages", "comparison", "identification", "leverage", "statistics"]
