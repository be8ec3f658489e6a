"""One file for each kind of model: its likelihood as a function of a flat θ."""

from glmlogit.data.columns import Label
from glmlogit.design.basis import WorkingBasis
from glmlogit.design.recipe import Recipe
from glmlogit.families.base import Family
from glmlogit.families.conditional import ConditionalLogit
from glmlogit.families.glm import GlmFamily
from glmlogit.families.multinomial import Multinomial
from glmlogit.families.ordinal import Ordinal
from glmlogit.likelihoods.base import Likelihood
from glmlogit.likelihoods.conditional import ConditionalLikelihood
from glmlogit.likelihoods.glm import GlmLikelihood
from glmlogit.likelihoods.multinomial import MultinomialLikelihood
from glmlogit.likelihoods.ordinal import OrdinalLikelihood

LIKELIHOODS: dict[type, type[Likelihood]] = {
    GlmFamily: GlmLikelihood,
    Multinomial: MultinomialLikelihood,
    Ordinal: OrdinalLikelihood,
    ConditionalLogit: ConditionalLikelihood,
}


def likelihood_for(
    family: Family, recipe: Recipe, basis: WorkingBasis, rows: int, reference: Label | None = None
) -> Likelihood:
    """Return the family's likelihood for a model of this many rows."""
    kind = next(LIKELIHOODS[base] for base in type(family).__mro__ if base in LIKELIHOODS)
    return kind.for_model(family, recipe, basis, rows, reference)
