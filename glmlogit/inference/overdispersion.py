"""The check of overdispersion, at the place from which it is still imported."""

from glmlogit.inference.checks.overdispersion import assumes_none, is_notable, message, ratio

__all__ = ["assumes_none", "is_notable", "message", "ratio"]
