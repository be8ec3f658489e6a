"""Links, and one file for each family. Arrays in, arrays out: nothing here knows of formulas."""

from glmlogit.errors import check_choice
from glmlogit.families.base import Family
from glmlogit.families.binomial import Binomial, QuasiBinomial
from glmlogit.families.gaussian import Gaussian
from glmlogit.families.glm import GlmFamily
from glmlogit.families.multinomial import Multinomial
from glmlogit.families.ordinal import Ordinal
from glmlogit.families.poisson import Poisson, QuasiPoisson

GLM_FAMILIES: dict[str, type[GlmFamily]] = {
    "binomial": Binomial,
    "quasibinomial": QuasiBinomial,
    "poisson": Poisson,
    "quasipoisson": QuasiPoisson,
    "gaussian": Gaussian,
}
CLASS_FAMILIES: dict[str, type[Family]] = {"multinomial": Multinomial, "ordinal": Ordinal}


def family_named(name: str, link: str | None = None) -> Family:
    """Return a family with this link, or with its default one."""
    families = GLM_FAMILIES | CLASS_FAMILIES
    check_choice("family", name, families)
    family = families[name]
    link = family.links[0] if link is None else link
    check_choice("link", link, family.links)
    return family(link)
