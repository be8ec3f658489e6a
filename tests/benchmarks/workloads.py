"""Seeded data for the benchmarks."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

MIN_ROWS_PER_LEVEL = 100  # so that a scaled-down workload isn't separated


@dataclass(frozen=True)
class Workload:
    """A binary model: its size, and the ways in which its data depart from the plainest."""

    rows: int
    numbers: int
    levels: tuple[int, ...] = ()
    intercept: float = -0.5
    link: str = "logit"
    correlated: bool = False
    mixed_units: bool = False
    skewed: bool = False
    sort_by: str | None = None
    text: str | None = None  # the dtype
    words: bool = False  # labels of uneven length, in place of codes
    missing: bool = False
    weights: str | None = None
    interaction: bool = False  # of the first number and the first factor

    @property
    def number_names(self):
        return [f"x{j}" for j in range(self.numbers)]

    @property
    def factor_names(self):
        return [f"f{j}" for j in range(len(self.levels))]

    @property
    def terms(self):
        return self.number_names + self.factor_names + ["x0:f0"] * self.interaction

    @property
    def formula(self):
        return "y ~ " + " + ".join(self.terms)

    @property
    def width(self):
        dummies = [count - 1 for count in self.levels]
        return 1 + self.numbers + sum(dummies) + (dummies[0] if self.interaction else 0)

    def scaled(self, run):
        thin = self.skewed or self.intercept < -2
        per_level = MIN_ROWS_PER_LEVEL * (30 if thin else 1)
        floor = min(self.rows, per_level * max(self.levels, default=0))
        return replace(self, rows=max(run.rows(self.rows), floor))

    def frame(self):
        rng = np.random.default_rng(0)
        x = normal_columns(rng, self.rows, self.numbers, self.correlated)
        eta = self.intercept + x @ rng.normal(size=self.numbers) / np.sqrt(max(self.numbers, 1))
        columns = dict(zip(self.number_names, x.T, strict=True))
        for name, count in zip(self.factor_names, self.levels, strict=True):
            share = 1 / np.arange(1, count + 1) if self.skewed else np.ones(count)
            codes = rng.choice(count, self.rows, p=share / share.sum())
            eta += rng.normal(0, 0.3, count)[codes]
            if self.interaction and name == "f0":
                eta += rng.normal(0, 0.2, count)[codes] * x[:, 0]
            labels = [f"l{k:04}" + "x" * (self.words * k % 4) for k in range(count)]
            factor = pd.Series(pd.Categorical.from_codes(codes, labels))
            columns[name] = factor.astype(self.text) if self.text else factor
        probability = ndtr(eta) if self.link == "probit" else expit(eta)
        columns["y"] = (rng.random(self.rows) < probability).astype(np.int64)
        if self.weights:
            columns[self.weights] = rng.integers(1, 6, self.rows).astype(float)
        if self.mixed_units:
            x += rng.uniform(0, 5, self.numbers)
            x *= np.logspace(-2, 3, self.numbers)
        if self.missing:
            x[:, :3][rng.random((self.rows, 3)) < 0.02] = np.nan
        frame = pd.DataFrame(columns)
        return frame.sort_values(self.sort_by, ignore_index=True) if self.sort_by else frame


def normal_columns(rng, rows, count, correlated=False):
    """Return standard normal columns; if `correlated`, neighbours correlate at 0.9."""
    x = rng.standard_normal((count, rows)).T
    if correlated:
        for j in range(1, count):
            x[:, j] = 0.9 * x[:, j - 1] + np.sqrt(1 - 0.9**2) * x[:, j]
    return x


def with_classes(frame, numbers, classes):
    """Return the frame with `y` drawn from a softmax model of the columns `numbers`."""
    rng = np.random.default_rng(1)
    slopes = rng.normal(size=(len(numbers), classes)) / np.sqrt(len(numbers))
    scores = frame[numbers].to_numpy() @ slopes + rng.gumbel(size=(len(frame), classes))
    return frame.assign(y=scores.argmax(axis=1))


WORKLOADS = {
    "tiny": Workload(200, 3, (3,)),
    "small": Workload(10_000, 8, (5,)),
    "dense": Workload(1_000_000, 20),
    "wide": Workload(100_000, 300),
    "mixed": Workload(1_000_000, 5, (10, 50, 200)),
    "factors": Workload(5_000_000, 0, (3, 4, 5, 8)),
    "levels": Workload(1_000_000, 5, (2000,)),
}
