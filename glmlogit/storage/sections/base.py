"""What a section of the file is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from glmlogit.design.recipe import Recipe
from glmlogit.likelihoods.base import Likelihood
from glmlogit.model import Model
from glmlogit.storage.document import Field


@dataclass(frozen=True)
class Section:
    """A key of the file, with what a model can't work out again without its rows.

    `read` gets the whole file and the model so far. It returns the model with this section added:
    a copy with new fields, or the same one after `model.remember`.

    `applies` must follow from the options and the earlier sections, since loading asks it too. So
    a section for a new kind of fit is never sought in an older file.
    """

    key: str
    write: Callable[[Any], Any]  # from a model to which it applies
    read: Callable[[Field, Model], Model]
    applies: Callable[[Model], bool] = lambda model: True
    # Gives the likelihood of a model that has parameters beyond its family's, before θ is read.
    likelihood: Callable[[Field, Recipe, Likelihood], Likelihood] | None = None
    # Gives the entry "groups". Their labels may identify people, so it is saved only on request.
    write_groups: Callable[[Any], Any] | None = None
