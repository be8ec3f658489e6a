"""The labels that came with a model's data, which its tables and plots use by default."""

from glmlogit.data.labels import Names, of_attrs
from glmlogit.formula.names import columns_of
from glmlogit.model import Model, remembered


@remembered
def data_labels(model: Model) -> Names:
    """Return those of the outcome and the predictors. A cluster's labels may identify someone."""
    if not model.training:
        return {}
    formula = model.recipe.spec.formula
    shown = set(columns_of(formula.outcome, *formula.variables))
    exposures = set(columns_of(*model.recipe.spec.offsets))
    labels = of_attrs(model.data.dataset.whole.attrs).items()
    return {
        key: text
        for key, text in labels
        if key in exposures or (key[0] if isinstance(key, tuple) else key) in shown
    }
