"""The error for an attribute that a fit lacks."""

from typing import TYPE_CHECKING

from glmlogit.habits import no_attribute


class ExplainedAttributes:
    __slots__ = ()

    if not TYPE_CHECKING:  # a type checker would take every name for an attribute

        def __getattr__(self, name: str) -> object:
            if hasattr(type(self), name):  # a property failed, and its own error says why
                return object.__getattribute__(self, name)
            raise no_attribute(self, name)
