"""Fits of more than two classes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
import pandas as pd

from glmlogit import ensembles
from glmlogit.compute.threads import numerical
from glmlogit.data.columns import Label
from glmlogit.effects import prediction
from glmlogit.ensembles import Ensemble
from glmlogit.errors import counted, listing
from glmlogit.inference import brant
from glmlogit.plots import EnsemblePlots
from glmlogit.results.attributes import ExplainedAttributes
from glmlogit.results.base import BaseFit
from glmlogit.results.glm import Fit

Kind = Literal["response", "link", "class"]


class ClassFit(BaseFit):
    """One model of several classes."""

    __slots__ = ()

    @property
    def classes(self) -> list[Label]:
        """The outcome's values, in order.

        >>> gl.multinomial("species ~ sepal_width", gl.load_dataset("iris")).classes
        ['setosa', 'versicolor', 'virginica']
        """
        return list(self._model.recipe.outcome.classes)

    @numerical
    def predict(
        self,
        data: Any = None,
        type: Kind = "response",
        *,
        unseen: Literal["raise", "nan"] = "raise",
    ) -> Any:
        """Return a column of probabilities for each class, or with `type="class"` the likeliest.

        >>> iris = gl.load_dataset("iris")
        >>> gl.multinomial("species ~ sepal_length", iris).predict({"sepal_length": 6}).round(3)
           setosa  versicolor  virginica
        0   0.036       0.598      0.366
        """
        return prediction.predict(self._model, data, type, gaps=prediction.Gaps(unseen))

    contrast = Fit.contrast
    pairwise = Fit.pairwise


class MultinomialFit(ClassFit):
    """What `gl.multinomial` returns. Its tables are indexed by outcome, then term.

    >>> gl.multinomial("species ~ sepal_length", gl.load_dataset("iris")).coef.round(2)
    outcome     term
    versicolor  Intercept      -26.08
                sepal_length     4.82
    virginica   Intercept      -38.76
                sepal_length     6.85
    Name: estimate, dtype: float64
    """

    __slots__ = ()
    _ARGUMENTS = (*BaseFit._ARGUMENTS, "reference")


class OrdinalFit(ClassFit):
    """What `gl.ordinal` returns. Its coefficients are the slopes, then the cutpoints.

    >>> housing, order = gl.load_dataset("housing"), ["Low", "Medium", "High"]
    >>> gl.ordinal("satisfaction ~ contact", housing, order=order, weights="count").coef.round(3)
    term
    contact[T.Low]   -0.165
    Low|Medium       -0.745
    Medium|High       0.348
    Name: estimate, dtype: float64
    """

    __slots__ = ()
    _ARGUMENTS = (*BaseFit._ARGUMENTS, "order", "link", "offset")

    @numerical
    def brant_test(self) -> pd.DataFrame:
        """Return tests that the slopes are the same at every cut: of all terms, and of each.

        >>> housing, order = gl.load_dataset("housing"), ["Low", "Medium", "High"]
        >>> tenants = gl.ordinal("satisfaction ~ type", housing, order=order, weights="count")
        >>> tenants.brant_test().round(3)
                     df  statistic  p_value
        term
        (all terms)   3      6.972    0.073
        type          3      6.972    0.073
        """
        return brant.brant_test(self._model)


class EnsembleFit(ExplainedAttributes):
    """What `gl.one_vs_rest` and `gl.one_vs_one` return: binary fits that decide together.

    >>> iris = gl.load_dataset("iris")
    >>> judges = gl.one_vs_one("species ~ .", iris, penalty=1)
    >>> list(judges.models)
    [('setosa', 'versicolor'), ('setosa', 'virginica'), ('versicolor', 'virginica')]
    """

    __slots__ = ("_ensemble",)

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    @property
    def classes(self) -> list[Label]:
        """The outcome's values, in order.

        >>> gl.one_vs_rest("species ~ sepal_width", gl.load_dataset("iris")).classes
        ['setosa', 'versicolor', 'virginica']
        """
        return list(self._ensemble.classes)

    @property
    def models(self) -> Mapping[Any, Fit]:
        """The binary fits, by class or by pair of classes. The second of a pair is the event.

        >>> judges = gl.one_vs_rest("species ~ sepal_width", gl.load_dataset("iris"))
        >>> judges.models["setosa"].coef.round(1).tolist()
        [-15.7, 4.8]
        """
        return MappingProxyType({key: Fit(model) for key, model in self._ensemble.models.items()})

    @property
    def plot(self) -> EnsemblePlots:
        """The plots: `decision(x, y)` and `weights(shape)`.

        >>> judges = gl.one_vs_one("species ~ .", gl.load_dataset("iris"), penalty=1)
        >>> judges.plot.decision("sepal_width", "sepal_length").get_xlabel()
        'sepal_width'
        """
        return EnsemblePlots(self._ensemble)

    @numerical
    def predict(
        self,
        data: Any = None,
        type: Kind = "response",
        *,
        unseen: Literal["raise", "nan"] = "raise",
    ) -> Any:
        """Return the winning class, each model's score ("link"), or one-vs-rest's probabilities.

        >>> judges = gl.one_vs_rest("species ~ .", gl.load_dataset("iris"), penalty=1)
        >>> judges.predict(type="class").iloc[[0, 75, 149]].tolist()
        ['setosa', 'versicolor', 'virginica']
        """
        return ensembles.predict(self._ensemble, data, type, prediction.Gaps(unseen))

    @numerical
    def confusion(self, data: Any = None) -> pd.DataFrame:
        """Return counts of actual classes (rows) by predicted classes (columns).

        >>> gl.one_vs_one("species ~ .", gl.load_dataset("iris"), penalty=1).confusion()
        predicted   setosa  versicolor  virginica
        actual
        setosa          50           0          0
        versicolor       0          47          3
        virginica        0           1         49
        """
        return ensembles.confusion(self._ensemble, data)

    @numerical
    def metrics(self, data: Any = None) -> pd.Series:
        """Return the accuracy.

        >>> judges = gl.one_vs_one("species ~ .", gl.load_dataset("iris"), penalty=1)
        >>> judges.metrics().round(3).to_dict()
        {'accuracy': 0.973}
        """
        counts = self.confusion(data).to_numpy()
        return pd.Series({"accuracy": np.trace(counts) / counts.sum()})

    def __repr__(self) -> str:
        ensemble = self._ensemble
        formula = next(iter(ensemble.models.values())).formula
        return (
            f"One-vs-{'one' if ensemble.pairwise else 'rest'}: {formula}\n"
            f"{counted(ensemble.prepared.row_counts.rows, 'row')}, "
            f"{counted(len(ensemble.models), 'binary fit')} "
            f"for the classes {listing(ensemble.classes, 10)}"
        )
