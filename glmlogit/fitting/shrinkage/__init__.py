"""Penalties that shrink the slopes: the ridge, the lasso and the elastic net."""

from glmlogit.fitting.penalties import Firth, Penalty
from glmlogit.fitting.shrinkage.lasso import ElasticNet
from glmlogit.fitting.shrinkage.ridge import Ridge


def penalty_for(
    method: str, strength: float | str | None, standardised: bool, l1_ratio: float
) -> Penalty:
    """Return the penalty that a call asks for. Under a rule, its strength is yet to be chosen."""
    if method == "firth":
        return Firth()
    if not strength:
        return Penalty()
    rule, value = (strength, 0.0) if isinstance(strength, str) else (None, float(strength))
    if l1_ratio:
        return ElasticNet(value, standardised, rule, l1_ratio=float(l1_ratio))
    return Ridge(value, standardised, rule)
