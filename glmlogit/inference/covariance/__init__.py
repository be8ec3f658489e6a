"""The covariance of the estimates. Each kind has a file, and `kind_of` chooses among them."""

from dataclasses import replace

import numpy as np

from glmlogit.compute.linalg import Array
from glmlogit.data.labels import Naming
from glmlogit.errors import GlmError
from glmlogit.inference import statistics
from glmlogit.inference.covariance.base import Covariance, CovarianceKind
from glmlogit.inference.covariance.boundary import inverse_without_edge, ordinary_inverse
from glmlogit.inference.covariance.clustered import Clustered
from glmlogit.inference.covariance.design_based import DesignBased
from glmlogit.inference.covariance.exchangeable import Exchangeable
from glmlogit.inference.covariance.heteroskedastic import Heteroskedastic
from glmlogit.inference.covariance.matched import MatchedSets
from glmlogit.inference.covariance.model_based import ModelBased, model_df
from glmlogit.inference.covariance.pooled import Pooled
from glmlogit.inference.covariance.separated import held_variance
from glmlogit.inference.statistics import is_perfect
from glmlogit.model import Model, remembered

ROUNDING = 1e-12  # of a variance, relative to others

# A fit gets the first kind that its options ask for.
KINDS: tuple[type[CovarianceKind], ...] = (
    DesignBased,
    Exchangeable,
    MatchedSets,
    Clustered,
    Heteroskedastic,
    ModelBased,
)


def kind_of(model: Model) -> CovarianceKind:
    options = model.options
    kind = next(kind for kind in KINDS if kind.is_asked_for(options))(options)
    return Pooled(options, kind) if Pooled.is_asked_for(options) else kind


def check_likelihood(model: Model, what: str) -> None:
    """Refuse a method that trusts the likelihood, if the fit's errors do not."""
    model.check_unpenalised(what)
    if not kind_of(model).trusts_likelihood:
        remedy = f"fit without {kind_of(model).arguments}"
        if model.options.vcov_by_default and model.options.vcov == "HC1":
            remedy = "if the weights count observations, fit with vcov='model'"
        raise GlmError(
            f"{what} rests on the likelihood, and would ignore this fit's {kind_of(model).errors}"
            f". Use the Wald version, or {remedy}."
        )


@remembered
def estimated(model: Model) -> Covariance:
    """Return the kind of covariance that the call asked for. NaN if shrunk or perfect."""
    if model.estimate.inverse is None:
        unknown = np.broadcast_to(np.nan, (model.likelihood.size,) * 2)
        return Covariance.of(unknown, model_df(model))
    bread = inverse_without_edge(model) if model.estimate.boundary else model.estimate.inverse
    found = kind_of(model).estimate(model, bread)
    if is_perfect(model):
        return replace(found, matrix=found.matrix * np.nan)
    if model.estimate.boundary:
        return _less_rounding(found, ordinary_inverse(model))
    if kind_of(model).trusts_likelihood:
        return found
    return _less_rounding(replace(found, matrix=found.matrix + held_variance(model, bread)), bread)


def _less_rounding(found: Covariance, inverse: Array) -> Covariance:
    """Take a bound on the rounding error off every variance, in proportion to the model's own.

    A level whose outcome is constant has a variance of 0, which rounding would turn into an error
    such as 1e-9. This makes it negative, so that whatever rests on it alone has the error NaN.
    """
    ratios = found.matrix.diagonal() / inverse.diagonal()
    dispersion = ratios.max(initial=0, where=np.isfinite(ratios))
    return replace(found, matrix=found.matrix - ROUNDING * dispersion * inverse)


def covariance(model: Model) -> Array:
    """Return the covariance of θ."""
    return estimated(model).matrix


def df_residual(model: Model) -> float:
    """Return the observations less the parameters or, in a survey, the design's df."""
    return estimated(model).df if kind_of(model).has_own_df else statistics.df_residual(model)


def cluster_counts(model: Model) -> dict[str, int]:
    return estimated(model).clusters if kind_of(model).clusters else {}


def vcov(model: Model) -> Array:
    """Return the covariance of β, with NaN for a coefficient that is not finite or has no error."""
    return estimated(model).of_coefficients(model)


@remembered
def standard_errors(model: Model) -> Array:
    if model.penalty.shrinks:
        return np.full(len(model.coefficients), np.nan)
    return np.sqrt(vcov(model).diagonal())


def description(model: Model, named: Naming) -> list[str]:
    """Return sentences that say what the standard errors are. The usual ones need none."""
    if model.penalty.shrinks:
        return []
    return kind_of(model).description(model, estimated(model), named)


def cautions(model: Model) -> list[str]:
    """Return the reasons to doubt robust errors, or raise the error that computing them meets."""
    kind = kind_of(model)
    return [] if kind.trusts_likelihood else kind.cautions(model, estimated(model))
