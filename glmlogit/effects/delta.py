"""The delta method: an estimate with the gradient g by θ has the variance gᵀVg.

Effects are passed around as *lines*. A line is an estimate followed by its gradient, so sums and
differences of lines are lines too. A model of several classes has one line for each class.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from glmlogit.compute.linalg import Array
from glmlogit.effects.prediction import INTERVAL_COLUMNS
from glmlogit.errors import DataWarning, GlmError, SeparationWarning, warn
from glmlogit.inference import rubin, wald
from glmlogit.inference.checks.separation import remedy
from glmlogit.inference.estimates import Errors, estimates_of
from glmlogit.model import Model

Key = list[tuple[str, Any]]  # a line's labels, each with the name of its level of the index


def on_scale(scale: str, mean: Array) -> tuple[Array, Array, Array]:
    """Return f(μ), f′(μ) and f″(μ), where f is the identity, the log or the logit."""
    if scale == "difference":
        return mean, np.ones_like(mean), np.zeros_like(mean)
    if scale == "ratio":
        return np.log(mean), 1 / mean, -1 / mean**2
    variance = mean * (1 - mean)
    return np.log(mean / (1 - mean)), 1 / variance, (2 * mean - 1) / variance**2


def transformed(scale: str, lines: Array) -> Array:
    """Return the lines of f(μ), by the chain rule."""
    value, derivative, _ = on_scale(scale, lines[..., :1])
    return np.concatenate([value, derivative * lines[..., 1:]], axis=-1)


class Results:
    """Collects labelled lines for a table. With `log`, the table shows their exponentials."""

    def __init__(self, model: Model, log: bool = False) -> None:
        self.model = model
        self.log = log
        self.keys: list[Key] = []
        self.lines: list[Array] = []
        self.rows_about: dict[tuple[str, ...] | None, list[int]] = defaultdict(list)

    def add(self, key: Key, lines: Array, about: tuple[str, ...] | None = None) -> None:
        """Add a line for each outcome. `about` has the columns that `wald.errors` takes."""
        for outcome, line in zip(self.model.recipe.outcome.classes, lines, strict=False):
            self.rows_about[about].append(len(self.lines))
            self.keys.append([("outcome", outcome), *key] if len(lines) > 1 else key)
            self.lines.append(line)

    @property
    def estimates(self) -> Array:
        return np.array([line[0] for line in self.lines])

    def errors(self) -> Errors:
        gradients = np.array(self.lines)[:, 1:]
        std_error, df = np.empty((2, len(gradients)))
        for about, rows in self.rows_about.items():
            errors = wald.errors(self.model, gradients[rows], about)
            std_error[rows] = errors.std_error
            df[rows] = errors.df
        return Errors(std_error, df)

    @property
    def index(self) -> pd.Index:
        names = [name for name, _ in self.keys[0]]
        labels = [tuple(label for _, label in key) for key in self.keys]
        index = pd.MultiIndex.from_tuples(labels, names=names)
        return index if len(names) > 1 else index.get_level_values(0)

    def check_not_empty(self) -> None:
        if not self.keys:
            raise GlmError("The model has no variable whose effect could be averaged.")

    def table(self, level: float, tests: bool = False) -> pd.DataFrame:
        """Return the estimates with their limits, and perhaps the tests of no effect."""
        self.check_not_empty()
        estimate = self.estimates
        errors = self.errors()
        values = errors.with_limits(estimate, level)
        if self.log:
            values = np.exp(values)
            values[:, 1] = values[:, 0] * errors.std_error
        table = pd.DataFrame(values, self.index, INTERVAL_COLUMNS)
        if tests:
            table["statistic"] = estimate / errors.std_error
            table["p_value"] = errors.p_value(estimate)
        return table


class _PooledResults(Results):
    """The mean of each completed data set's estimates, with errors by Rubin's rules."""

    def __init__(self, model: Model, parts: list[Results]) -> None:
        super().__init__(model, parts[0].log)
        if any(part.keys != parts[0].keys for part in parts):
            raise GlmError("Some groups have no rows in some imputations. Use fewer groups.")
        self.parts = parts
        self.keys = parts[0].keys
        self.each = np.array([part.estimates for part in parts])

    @property
    def estimates(self) -> Array:
        return self.each.mean(axis=0)

    def errors(self) -> Errors:
        errors = [part.errors() for part in self.parts]
        return rubin.pooled_errors(self.each, errors, estimates_of(self.model).df.overall)


def pooled(model: Model, results_of: Callable[[Model], Results]) -> Results:
    """Return the results of the model's rows, or pool those of its completed data sets."""
    parts = [results_of(fit) for fit in model.completed]
    return parts[0] if len(parts) == 1 else _PooledResults(model, parts)


def warn_of_gaps(model: Model, table: pd.DataFrame) -> None:
    if model.estimate.limit:
        warn(
            SeparationWarning(
                "The fit is separated. An average of perfect predictions has no standard error, "
                "one that includes some takes them as certain, and a slope through an infinite "
                f"estimate is NaN. For finite estimates, {remedy(model)}."
            )
        )
    elif table["estimate"].isna().any():
        warn(
            DataWarning(
                "Some effects are NaN because the data don't identify them: they need an aliased "
                "coefficient, as for a combination of levels with no rows. Where only some groups "
                "lack them, by= gives the effects in the others."
            )
        )
