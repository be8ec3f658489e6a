"""What all fits are built on: the model that they hold, and the error for a missing attribute."""

from typing import TYPE_CHECKING

from glmlogit.habits import no_attribute
from glmlogit.model import Model


class ExplainedAttributes:
    __slots__ = ()

    if not TYPE_CHECKING:  # a type checker would take every name for an attribute

        def __getattr__(self, name: str) -> object:
            if hasattr(type(self), name):  # a property failed, and its own error says why
                return object.__getattribute__(self, name)
            raise no_attribute(self, name)


class ModelHolder(ExplainedAttributes):
    __slots__ = ("_model",)

    def __init__(self, model: Model) -> None:
        self._model = model
