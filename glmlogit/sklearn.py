"""Estimators for scikit-learn's pipelines and searches. They need the `sklearn` extra."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from glmlogit.compute.linalg import Array
from glmlogit.errors import DataError, FormulaError, GlmError, counted, listing
from glmlogit.families import family_class, our_spelling
from glmlogit.models import glm
from glmlogit.multiclass import multinomial
from glmlogit.options import FamilyName, LinkName, Missing, Penalty, Solver, Vcov

__all__ = ["GlmClassifier", "GlmRegressor"]

# The arguments that `multinomial` lacks, with the values at which they ask for nothing else.
TWO_CLASSES_ONLY = {
    "family": ("binomial",),
    "link": (None, "logit"),
    "offset": (None,),
    "method": ("ml",),
    "correlation": (None,),
}
# scikit-learn's Poisson regression takes rates too. The quasi family has the same estimates.
FOR_FRACTIONS = {"poisson": "quasipoisson"}


@dataclass(repr=False, eq=False)
class _GlmEstimator(BaseEstimator):
    """The arguments of both estimators. X becomes a table, and y one more column of it."""

    formula: str | None = None
    _: KW_ONLY
    link: LinkName | None = None
    offset: str | None = None
    penalty: Penalty = None
    l1_ratio: float = 0.0
    standardize: bool | None = None
    solver: Solver = "auto"
    vcov: Vcov | None = None
    cluster: str | Sequence[str] | None = None
    correlation: str | None = None
    missing: Missing = "raise"
    progress: bool | None = False

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """Return X with names for its columns. A frame keeps its text and its categories."""
        if reset and hasattr(self, "fit_"):  # a fit that fails must not leave the last one behind
            del self.fit_
        if hasattr(X, "to_pandas"):
            X = X.to_pandas()
        if not isinstance(X, pd.DataFrame):
            X = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan", dtype=float)
            return pd.DataFrame(X, columns=self._names())
        validate_data(self, X, reset=reset, skip_check_array=True)
        return X.set_axis(self._names(), axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def _names(self) -> list[str]:
        numbered = (f"x{j}" for j in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _outcome(self, y: Any, dtype: Any) -> Array:
        if y is None:
            raise GlmError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y", estimator=self)
        return column_or_1d(y, warn=True)

    def _arguments(self, table: pd.DataFrame, y: Any, sample_weight: Any) -> dict[str, Any]:
        """Return the arguments of the fit."""
        if self.formula is not None and (not isinstance(self.formula, str) or "~" in self.formula):
            raise FormulaError("formula= is only the right-hand side, such as 'x + ns(age, 3)'.")
        check_consistent_length(table, y)
        if len(table) == 1:
            raise DataError("A model can't be fitted to 1 sample.")
        name = "y"  # unless X has it, or the formula would then read the outcome
        while name in table or name in re.findall(r"\w+", self.formula or ""):
            name = f"target_{name}"
        return self.get_params() | {
            "formula": f"{name} ~ {self.formula or '.'}",
            "data": table.assign(**{name: y}),
            "weights": None if sample_weight is None else np.asarray(sample_weight),
        }

    def _fitted(self, function: Any, arguments: dict[str, Any]) -> Self:
        try:
            self.fit_ = function(**arguments)
        except DataError as error:
            if arguments["missing"] == "raise" and arguments["data"].isna().any(axis=None):
                raise DataError(f"{error} (X contains NaN.)") from None
            raise
        return self

    def _predicted(self, X: Any) -> Array:
        check_is_fitted(self)
        values = self.fit_.predict(self._table(X, reset=False)).to_numpy(copy=True)
        lost = np.flatnonzero(pd.DataFrame(values).isna().any(axis=1))
        if len(lost):
            raise DataError(
                f"X has NaN, or gives no prediction, in {counted(len(lost), 'row')}"
                f", at {listing(lost.tolist())}. Impute it, or use fit_.predict, which gives NaN."
            )
        return values


@dataclass(repr=False, eq=False, kw_only=True)
class GlmClassifier(ClassifierMixin, _GlmEstimator):
    """`gl.glm` for two classes, and `gl.multinomial` for more. The fit is kept as `fit_`.

    `formula` is a right-hand side, by default of all columns. An array's are x0, x1 and so on.
    The other arguments are `glm`'s. `offset` and `cluster` name columns of X.

    >>> from glmlogit.sklearn import GlmClassifier
    >>> model = GlmClassifier().fit(credit[["student", "balance"]], credit.default)
    >>> model.predict_proba(credit[["student", "balance"]][:1]).round(3)
    array([[0.999, 0.001]])
    """

    family: FamilyName = "binomial"
    method: str = "ml"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` is `glm`'s `weights`."""
        table = self._table(X, reset=True)
        y = self._outcome(y, dtype=None)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        labels = pd.Categorical.from_codes(codes, self.classes_)
        arguments = self._arguments(table, labels, sample_weight)
        weights = arguments["weights"]
        has_weight = np.ones(len(y), bool) if np.shape(weights) != y.shape else weights != 0
        if len(np.unique(codes[has_weight])) == 1:
            raise DataError("y has only one class, so there is nothing to tell apart.")
        if family_class(our_spelling(self.family)).support.kind != "events":
            raise GlmError(f"family={self.family!r} is not for classes. Use GlmRegressor.")
        if len(self.classes_) == 2:
            return self._fitted(glm, arguments | {"event": self.classes_.tolist()[1]})
        for name, allowed in TWO_CLASSES_ONLY.items():
            if (value := arguments.pop(name)) not in allowed:
                raise GlmError(
                    f"{name}={value!r} is for two classes, and y has {len(self.classes_)}."
                )
        return self._fitted(multinomial, arguments)

    def predict_proba(self, X: Any) -> Array:
        """Return a column of probabilities for each of `classes_`."""
        found = self._predicted(X)
        if len(self.classes_) == 2:
            return np.c_[1 - found, found]
        # A class whose rows all had a weight of 0 is not in the fit.
        table = pd.DataFrame(found, columns=self.fit_.classes)
        return table.reindex(columns=self.classes_, fill_value=0.0).to_numpy(copy=True)

    def predict(self, X: Any) -> Array:
        """Return the likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


@dataclass(repr=False, eq=False, kw_only=True)
class GlmRegressor(RegressorMixin, _GlmEstimator):
    """`gl.glm` for amounts, counts and proportions, by default Gaussian. The fit is kept as `fit_`.

    `formula` is a right-hand side, by default of all columns. An array's are x0, x1 and so on.
    The other arguments are `glm`'s. `offset`, `exposure` and `cluster` name columns of X.

    >>> from glmlogit.sklearn import GlmRegressor
    >>> GlmRegressor().fit([[0], [1], [2]], [1, 2, 6]).predict([[3]]).round(1)
    array([8.])
    """

    family: FamilyName = "gaussian"
    theta: float | None = None
    power: float | None = None
    exposure: str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `sample_weight` is `glm`'s `weights`."""
        table = self._table(X, reset=True)
        y = self._outcome(y, float)
        arguments = self._arguments(table, y, sample_weight)
        if (y % 1).any():
            arguments["family"] = FOR_FRACTIONS.get(self.family, self.family)
        return self._fitted(glm, arguments)

    def predict(self, X: Any) -> Array:
        """Return the expected outcome."""
        return self._predicted(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        family = family_class(our_spelling(self.family))
        tags.target_tags.positive_only = not family.support.negative
        return tags
