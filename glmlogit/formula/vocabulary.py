"""The names that a formula knows: constants, and the functions that work row by row."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from formulaic.transforms.contrasts import ContrastsRegistry
from scipy import special

from glmlogit.errors import FormulaError
from glmlogit.formula import arithmetic, factors, logic
from glmlogit.formula.arithmetic import combine, elementwise, is_column, numbers

_CODINGS = ("treatment", "sum", "helmert", "poly", "diff", "SAS")
# Each has R's spelling, as in contr.sum, and patsy's, as in Sum.
CONTRASTS = {f"contr.{name}": getattr(ContrastsRegistry, name) for name in _CODINGS}
CONTRASTS |= {name.title(): getattr(ContrastsRegistry, name) for name in _CODINGS}

CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(["TRUE", "True", "T"], True),
    **dict.fromkeys(["FALSE", "False", "F"], False),
    **dict.fromkeys(["NA", "np.nan"], np.nan),
    **dict.fromkeys(["Inf", "np.inf"], np.inf),
    **dict.fromkeys(["pi", "np.pi"], np.pi),
    **dict.fromkeys(["NULL", "None"], None),
    **CONTRASTS,
}

_UNARY = "log1p log2 log10 exp exp2 expm1 sqrt abs sign floor ceil trunc sin cos tan tanh square"
_OPERATORS = {"<": "lt", ">": "gt", "<=": "le", ">=": "ge", "==": "eq", "!=": "ne"}

COMPARISONS = {
    symbol: logic.comparison(getattr(operator, name)) for symbol, name in _OPERATORS.items()
}


def _cbind(*values: Any) -> Any:
    if not any(map(is_column, values)):
        raise FormulaError("it needs a column")
    arithmetic.check_shapes(*values)
    factors.check_one_column(*values)
    return np.stack(np.broadcast_arrays(*map(numbers, values)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["I", "(", "{", "offset"], lambda x: x),
    **{name: elementwise(getattr(np, name), 1) for name in _UNARY.split()},
    **COMPARISONS,
    **{name: factors.with_size(contrast) for name, contrast in CONTRASTS.items()},
    "+": elementwise(lambda *values: functools.reduce(np.add, values)),
    "-": elementwise(lambda a, b=None: -a if b is None else a - b),
    "*": elementwise(np.multiply, 2),
    "/": elementwise(np.divide, 2),
    "^": elementwise(arithmetic.power, 2),
    "%%": elementwise(np.mod, 2),
    "%/%": elementwise(arithmetic.quotient, 2),
    "&": logic.connective(False),
    "|": logic.connective(True),
    "!": logic.negation,
    "%in%": logic.contains,
    ":": arithmetic.colon,
    "seq": arithmetic.sequence,
    "c": combine,
    "cbind": _cbind,
    "log": arithmetic.log,
    **{f"a{name}": elementwise(getattr(np, f"arc{name}"), 1) for name in ("sin", "cos", "tan")},
    "exp10": elementwise(lambda x: 10**x, 1),
    "plogis": elementwise(special.expit, 1),
    "qlogis": elementwise(special.logit, 1),
    "round": arithmetic.rounded,
    "np.round": arithmetic.numpy_round,
    "pmin": arithmetic.extreme(np.minimum, np.fmin),
    "pmax": arithmetic.extreme(np.maximum, np.fmax),
    "clip": elementwise(np.clip, 3),
    "ifelse": logic.ifelse,
    "is.na": logic.is_na,
    "fillna": lambda x, value: logic.ifelse(logic.is_na(x), value, x),
    "notna": lambda x: logic.negation(logic.is_na(x)),
    "as.logical": logic.as_logical,
    "factor": factors.factor,
    "as.character": factors.as_text,
    "relevel": factors.relevel,
    "interaction": factors.interaction,
    "C": factors.coded,
    "contr.treatment": factors.contr_treatment,
    "Treatment": factors.treatment,
}

# Other spellings of the same functions: R's, numpy's, and the methods of a pandas Series.
SYNONYMS = {"as.factor": "factor", "ceiling": "ceil", "%": "%%", "//": "%/%"}
SYNONYMS |= dict.fromkeys(["ordered", "as.ordered", "droplevels"], "factor")
SYNONYMS |= {f"np.{name}": name for name in [*_UNARY.split(), "log", "clip"]}
SYNONYMS |= {f"np.{name}": name for name in ["mean", "median", "min", "max", "quantile"]}
SYNONYMS |= {"np.where": "ifelse", "np.isnan": "is.na", "pd.isna": "is.na", "np.power": "^"}
SYNONYMS |= {"np.minimum": "pmin", "np.maximum": "pmax", "as.double": "as.numeric"}
METHODS = {name: name for name in ["mean", "median", "min", "max", "quantile", "fillna", "notna"]}
METHODS |= {"std": "sd", "isna": "is.na", "isnull": "is.na", "notnull": "notna", "isin": "%in%"}

# What to do instead of a function that people bring from R.
ADVICE = {
    **dict.fromkeys(["s", "te", "lo", "pspline"], "For a smooth curve, use ns(x, df=4)."),
    **dict.fromkeys(["paste", "paste0"], "To combine factors, use interaction(a, b)."),
    "cluster": "For clustered standard errors, pass the column's name as cluster=.",
    "strata": (
        "For matched sets, use gl.conditional with this formula. Do not fit them with factor() "
        "instead: with few rows in each set, its odds ratios are biased away from 1."
    ),
    "addNA": "To make the missing values a level, use ifelse(is.na(g), 'missing', g).",
    "rep": "Put such values in the data as a column.",
}
