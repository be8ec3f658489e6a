"""A model that was fitted by generalised estimating equations."""

from glmlogit.errors import GlmError
from glmlogit.model import Method, Model


class GeeModel(Model):
    """Its `loss` is that of independent rows, so it serves for no refit and no leverage."""

    refit_gives_deviance = False
    has_plain_loss = False

    @property
    def refusals(self) -> dict[Method, GlmError]:
        return {
            "influence": GlmError(
                "Leverage and Cook's distance take the rows as independent, and GEE does not. Use "
                "residuals(), or fit with cluster= alone."
            ),
            "path": GlmError("GEE takes no penalty, so it has no path."),
            "validate": GlmError(
                "validate() is not offered for GEE, because its bootstrap would take copies of a "
                "cluster for new clusters. Use cross_validate()."
            ),
        }
