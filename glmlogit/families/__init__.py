"""Links, and one file for each family. Arrays in, arrays out: nothing here knows of formulas."""

from typing import Any

from glmlogit.errors import GlmError, check_choice
from glmlogit.families.base import Family
from glmlogit.families.binomial import Binomial, QuasiBinomial
from glmlogit.families.conditional import ConditionalLogit
from glmlogit.families.gamma import Gamma
from glmlogit.families.gaussian import Gaussian
from glmlogit.families.glm import GlmFamily
from glmlogit.families.inverse_gaussian import InverseGaussian
from glmlogit.families.multinomial import Multinomial
from glmlogit.families.negative_binomial import NegativeBinomial
from glmlogit.families.ordinal import Ordinal
from glmlogit.families.poisson import Poisson, QuasiPoisson
from glmlogit.families.tweedie import Tweedie

GLM_FAMILIES: dict[str, type[GlmFamily]] = {
    "binomial": Binomial,
    "quasibinomial": QuasiBinomial,
    "poisson": Poisson,
    "quasipoisson": QuasiPoisson,
    "negative_binomial": NegativeBinomial,
    "gaussian": Gaussian,
    "gamma": Gamma,
    "inverse_gaussian": InverseGaussian,
    "tweedie": Tweedie,
}
CLASS_FAMILIES: dict[str, type[Family]] = {"multinomial": Multinomial, "ordinal": Ordinal}
R_SPELLINGS = {
    "Gamma": "gamma",
    "inverse.gaussian": "inverse_gaussian",
    "negative.binomial": "negative_binomial",
}


def our_spelling(name: Any) -> Any:
    """Return a family's name as it is written here, if R writes it differently."""
    return R_SPELLINGS.get(name, name) if isinstance(name, str) else name


def family_class(name: str) -> type[Family]:
    families = GLM_FAMILIES | CLASS_FAMILIES | {"conditional": ConditionalLogit}
    check_choice("family", name, families)
    return families[name]


def family_named(name: str, link: str | None = None, **parameters: Any) -> Family:
    """Return a family with this link, or its default one. A parameter of None was not given."""
    family = family_class(name)
    link = family.links[0] if link is None else link
    check_choice("link", link, family.links)
    given = {key: value for key, value in parameters.items() if value is not None}
    for key in given:
        if key not in family.parameters:
            owner = next(other for other in GLM_FAMILIES.values() if key in other.parameters)
            raise GlmError(f"{key}= is for family={owner.name!r}, and this model is {name}.")
    return family(link).with_parameters(**given)
