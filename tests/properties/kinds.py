"""The kinds of fit that the grid tries every method on. To add one, add an entry to `KINDS`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import glmlogit as gl
from tests.helpers import quietly, sample

# `twice` is collinear with x, and every row with `sure` = 1 is an event of the highest grade.
D = sample().assign(twice=lambda d: 2 * d.x, sure=lambda d: 1 * ((d.grade == 2) & (d.k == 1)))


@dataclass(frozen=True)
class Kind:
    """A call, and what theory says of its fit. Nothing here may be read from the fit itself.

    The formula has the terms x and g. A coefficient is named by its term, or as (class, term).
    """

    formula: str
    options: dict = field(default_factory=dict)
    model: Callable = gl.glm
    refuses: tuple = ()  # the methods that must raise a GlmError
    lacks: tuple = ()  # the methods that its class doesn't have
    aliased: tuple = ()  # the terms that are dropped as collinear
    twins: tuple = ()  # the earlier terms that those repeat
    separating: tuple = ()  # the columns that separate the outcome
    infinite: tuple = ()  # the coefficients that are +inf
    unsigned: tuple = ()  # those that separation leaves free to have either sign
    held: tuple = ()  # those that only Firth's penalty keeps finite
    on_edge: tuple = ()  # the rows whose fitted value the link's range holds fixed
    has_errors: bool = True
    has_likelihood: bool = True


OF_PROBABILITIES = ("hosmer_lemeshow", "solve", "roc", "line", "boundary")
OF_CLASSES = ("confusion", "net_benefit", "best_threshold")
OF_PREDICTIONS = ("metrics", "cross_validate", "validate", "gains")
OF_ONE_PREDICTOR = (*OF_PROBABILITIES, "interval", "residuals", "influence")
OF_RANKS = ("net_benefit", "best_threshold", "gains")
OF_FITTED_ROWS = (
    "augment",
    "bootstrap",
    "residuals",
    "influence",
    "cross_validate",
    "metrics",
    "net_benefit",
    "best_threshold",
    "hosmer_lemeshow",
    "roc",
    "calibration",
)
OF_LIKELIHOOD = ("profile", "drop1")
OF_ERRORS = (*OF_LIKELIHOOD, "wald_test", "anova 1", "anova 3", "compare", "vif")


def glm(formula, options=None, **facts):
    return Kind(formula, options or {}, lacks=("brant_test",), **facts)


def multinomial(formula, options=None, refuses=(), **facts):
    lacks = (*OF_ONE_PREDICTOR, "brant_test")
    return Kind(
        formula,
        options or {},
        gl.multinomial,
        (*refuses, *OF_RANKS, "vif", "contrast"),
        lacks,
        **facts,
    )


def ordinal(formula, options=None, refuses=(), **facts):
    return Kind(
        formula, options or {}, gl.ordinal, (*refuses, *OF_RANKS), OF_ONE_PREDICTOR, **facts
    )


def conditional(formula, options=None, refuses=(), **facts):
    of_risks = ("effects", "means", "interval", "hosmer_lemeshow", "solve", "roc", "calibration")
    refuses = (*refuses, *of_risks, *OF_CLASSES, *OF_PREDICTIONS, "bootstrap")
    lacks = ("influence", "line", "boundary", "brant_test")
    options = {"strata": "site", **(options or {})}
    return Kind(formula, options, gl.conditional, refuses, lacks, **facts)


def mixed(formula, options=None, refuses=(), **facts):
    """The grid's `drop1` is a score test."""
    refuses = (
        *refuses,
        "drop1",
        "bootstrap",
        "validate",
        "influence",
        "hosmer_lemeshow",
        "boundary",
    )
    return Kind(formula, options or {}, gl.mixed, refuses, ("brant_test",), **facts)


def pooled(model):
    """Return a function that pools a model's fits to three versions of the data."""

    def fit(formula, d, **options):
        versions = [d.assign(x=d.x + np.roll(d.x, shift) / 4) for shift in (1, 2, 3)]
        return gl.pool([model(formula, version, **options) for version in versions])

    return fit


def stepwise(formula, d):
    return gl.glm(f"{formula} + k + twice", d).step({"lower": "~ x + g"})


DESIGN = gl.Survey(weights="k", cluster="site", strata="h")
RIDGE = {"refuses": OF_ERRORS, "has_errors": False}
SEPARATED = {"separating": ("sure",), "infinite": ("sure",)}
MINUS_X = {"aliased": ("I(-x)",), "twins": ("x",)}

KINDS = {
    "plain": glm("y ~ x + g * h"),
    "aliased": glm("y ~ x + g + age + I(2 * age)", aliased=("I(2 * age)",), twins=("age",)),
    "separated": glm("y ~ x + g + sure", refuses=("bootstrap", "line"), **SEPARATED),
    "weighted": glm("y ~ x + g", {"weights": "k"}),
    "grouped": glm("s ~ x + g", {"trials": "k"}),
    "quasi": glm("s ~ x + g", {"trials": "k", "family": "quasibinomial"}, has_likelihood=False),
    "firth": glm("y ~ x + g + sure", {"method": "firth"}, refuses=("drop1",), held=("sure",)),
    "firth clustered": glm(
        "y ~ x + g", {"method": "firth", "cluster": "site"}, refuses=OF_LIKELIHOOD
    ),
    "ridge": glm("y ~ x + twice + g", {"penalty": 1}, **RIDGE),
    "lasso": glm("y ~ x + twice + g + age", {"penalty": 2, "l1_ratio": 1}, **RIDGE),
    "elastic net multinomial": multinomial(
        "grade ~ x + g", {"penalty": 2, "l1_ratio": 0.5}, **RIDGE
    ),
    "ridge clustered": glm(
        "y ~ x + g", {"penalty": 1, "cluster": "site", "standardize": True}, **RIDGE
    ),
    "clustered": glm("y ~ x + g", {"cluster": "site"}, refuses=OF_LIKELIHOOD),
    "survey": glm("y ~ x + g", {"survey": DESIGN}, refuses=OF_LIKELIHOOD, has_likelihood=False),
    "survey ordinal": ordinal(
        "grade ~ x + g",
        {"survey": DESIGN},
        refuses=(*OF_LIKELIHOOD, "brant_test"),
        has_likelihood=False,
    ),
    "gee": glm(
        "y ~ x + g",
        {"cluster": "site", "correlation": "exchangeable"},
        refuses=(*OF_LIKELIHOOD, "bootstrap", "validate", "influence"),
        has_likelihood=False,
    ),
    "poisson": glm(
        "visits ~ x + g + offset(log(k))",
        {"family": "poisson"},
        refuses=(*OF_PROBABILITIES, *OF_CLASSES, "odds_ratios"),
    ),
    "negative binomial": glm(
        "I(visits * k) ~ x + g",
        {"family": "negative_binomial"},
        refuses=(*OF_PROBABILITIES, *OF_CLASSES, "odds_ratios"),
    ),
    "gaussian": glm(
        "age ~ x + g",
        {"family": "gaussian"},
        refuses=(*OF_PROBABILITIES, *OF_CLASSES, "odds_ratios"),
    ),
    "tweedie": glm(
        "visits ~ x + g",
        {"family": "tweedie", "power": 1.5, "weights": "k"},
        refuses=(*OF_PROBABILITIES, *OF_CLASSES, "odds_ratios"),
        has_likelihood=False,
    ),
    "imputed": Kind(
        "y ~ x + g",
        {"missing": gl.Impute(m=3, rounds=1)},
        lambda formula, d, **options: gl.glm(formula, d.assign(x=d.x.mask(d.k == 1)), **options),
        refuses=(*OF_LIKELIHOOD, *OF_FITTED_ROWS),
        lacks=("brant_test",),
        has_likelihood=False,
    ),
    "boundary": glm(
        "y ~ x + g + sure", {"link": "log"}, refuses=("odds_ratios",), on_edge=(74, 211)
    ),
    "absorbed": glm("y ~ x + g + I(-x) | h + k", refuses=("boundary", "validate"), **MINUS_X),
    "absorbed separated": glm(
        "y ~ x + g + sure | h", refuses=("boundary", "validate", "bootstrap", "line"), **SEPARATED
    ),
    "conditional": conditional("y ~ x + g + I(-x)", **MINUS_X),
    "conditional separated": conditional("y ~ x + g + sure", **SEPARATED),
    "conditional robust": conditional("y ~ x + g", {"vcov": "HC1"}, OF_LIKELIHOOD),
    "mixed": mixed("y ~ x + g + I(-x) + (1 | age)", **MINUS_X),
    "mixed separated": mixed(
        "y ~ x + g + sure + (1 | site) + (1 | k)", refuses=("line",), **SEPARATED
    ),
    "mixed rates": mixed(
        "visits ~ x + g + (1 | site)",
        {"family": "poisson", "exposure": "k", "subset": "age > 0"},
        refuses=(*OF_PROBABILITIES, *OF_CLASSES, "odds_ratios"),
    ),
    "stepwise": Kind("y ~ x + g", model=stepwise, lacks=("brant_test",)),
    "pooled survey domain": Kind(
        "y ~ x + g",
        {"survey": DESIGN, "subset": "age > 25"},
        pooled(gl.glm),
        refuses=(*OF_LIKELIHOOD, *OF_FITTED_ROWS),
        lacks=("brant_test",),
        has_likelihood=False,
    ),
    "multinomial": multinomial("grade ~ x + g + I(-x)", {"weights": "k"}, **MINUS_X),
    "multinomial separated": multinomial(
        "grade ~ x + g + sure",
        refuses=("bootstrap",),
        separating=("sure",),
        infinite=((2, "sure"),),
        unsigned=((1, "sure"),),
    ),
    "multinomial ridge": multinomial("grade ~ x + g", {"penalty": 1}, **RIDGE),
    "ordinal": ordinal(
        "grade ~ x + g + I(-x)", {"link": "probit"}, refuses=("odds_ratios",), **MINUS_X
    ),
    "ordinal separated": ordinal(
        "grade ~ x + g + sure", refuses=("bootstrap", "brant_test"), **SEPARATED
    ),
}


@functools.cache
def fitted(name):
    kind = KINDS[name]
    return quietly(kind.model, kind.formula, D, **kind.options)
