"""Which class users hold for each kind of model."""

from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.conditional import ConditionalLikelihood
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.likelihoods.mixed import MixedLikelihood
from glmlogit.likelihoods.multinomial import MultinomialLikelihood
from glmlogit.likelihoods.ordinal import OrdinalLikelihood
from glmlogit.model import Model
from glmlogit.results.base import BaseFit
from glmlogit.results.classes import MultinomialFit, OrdinalFit
from glmlogit.results.conditional import ConditionalFit
from glmlogit.results.glm import Fit
from glmlogit.results.mixed import MixedFit

FIT_CLASSES: dict[type[Likelihood], type[BaseFit]] = {
    GlmLikelihood: Fit,
    MultinomialLikelihood: MultinomialFit,
    OrdinalLikelihood: OrdinalFit,
    MixedLikelihood: MixedFit,
    ConditionalLikelihood: ConditionalFit,
}


def fit_of(model: Model) -> BaseFit:
    """Return the model as a fit of the class listed for its likelihood, or for the nearest base."""
    listed = next(kind for kind in type(model.likelihood).__mro__ if kind in FIT_CLASSES)
    return FIT_CLASSES[listed](model)
