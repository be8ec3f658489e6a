"""Turning a dataclass into a related one, which `dataclasses.replace` can't do."""

from dataclasses import fields
from typing import Any, TypeVar

T = TypeVar("T")


def converted(record: Any, kind: type[T], /, **changes: Any) -> T:
    """Return a `kind` that has the record's fields, and these changed or further ones."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return kind(**values | changes)
