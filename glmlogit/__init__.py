"""R's glm for pandas: logistic regression and its relatives, from data to finished manuscript.

>>> import glmlogit as gl
>>> fit = gl.glm("bought ~ ads", gl.load_dataset("ads"), trials="shown")
>>> fit.coef.round(4).to_dict()
{'Intercept': -0.0081, 'ads': 0.6717}
"""

import typing as _typing

from glmlogit import habits as _habits
from glmlogit.errors import (
    BoundaryWarning,
    ConvergenceWarning,
    DataError,
    DataWarning,
    FormulaError,
    GlmError,
    SeparationWarning,
)
from glmlogit.examples import load_dataset
from glmlogit.frame.missing import Impute
from glmlogit.frame.survey import Survey
from glmlogit.matched import conditional
from glmlogit.mixed_models import mixed
from glmlogit.models import anova, glm, roc_test
from glmlogit.multiclass import multinomial, one_vs_one, one_vs_rest, ordinal
from glmlogit.outputs import load, table, table_one
from glmlogit.pooling import pool
from glmlogit.report.table import Table
from glmlogit.results.classes import EnsembleFit, MultinomialFit, OrdinalFit
from glmlogit.results.conditional import ConditionalFit
from glmlogit.results.glm import Fit
from glmlogit.results.mixed import MixedFit
from glmlogit.version import __version__

__all__ = [
    "BoundaryWarning",
    "ConditionalFit",
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "EnsembleFit",
    "Fit",
    "FormulaError",
    "GlmError",
    "Impute",
    "MixedFit",
    "MultinomialFit",
    "OrdinalFit",
    "SeparationWarning",
    "Survey",
    "Table",
    "__version__",
    "anova",
    "conditional",
    "glm",
    "load",
    "load_dataset",
    "mixed",
    "multinomial",
    "one_vs_one",
    "one_vs_rest",
    "ordinal",
    "pool",
    "roc_test",
    "table",
    "table_one",
]

if not _typing.TYPE_CHECKING:  # a type checker would take every name for an attribute

    def __getattr__(name: str) -> object:
        raise _habits.no_function(name, __all__, dir(Fit))
