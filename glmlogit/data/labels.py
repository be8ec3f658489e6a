"""The names that readers see in place of those of columns and their values."""

from collections.abc import Callable, Mapping
from typing import Any

from glmlogit.data.columns import Label, as_label, tidy
from glmlogit.errors import GlmError, described

Names = dict[str | tuple[str, Label], str]  # by a variable's name, or by its name and a value
Naming = Callable[[str], str]  # gives what a note calls a column, or a grouping such as "a:b"


def flattened(labels: Mapping[Any, Any] | None) -> Names:
    """Read `labels=`, whose entries name a variable, some of its values, or both.

    >>> from glmlogit.data.labels import flattened
    >>> flattened({"age": "Age", "sex": ("Sex", {1: "Male"}), ("smoke", 1): "Smoker"})
    {'age': 'Age', 'sex': 'Sex', ('sex', 1): 'Male', ('smoke', 1): 'Smoker'}
    """
    if not isinstance(labels, Mapping | None):
        raise GlmError("labels= takes a dict, as in labels={'age': 'Age (years)'}.")
    names: Names = {}
    for key, entry in (labels or {}).items():
        is_pair = isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping)
        for part in entry if is_pair else [entry]:
            if isinstance(part, Mapping):
                names |= {_value_key(key, value): str(text) for value, text in part.items()}
            elif isinstance(part, list | tuple | set):
                raise GlmError(
                    f"labels= has {described(part)} for {key!r}. Give a name, or a dict such as "
                    "{1: 'Male', 2: 'Female'} for its values, or a pair of both."
                )
            elif part is not None:
                has_value = isinstance(key, tuple) and len(key) == 2
                names[_value_key(*key) if has_value else str(key)] = str(part)
    return names


def _value_key(name: Any, value: Any) -> tuple[str, Label]:
    return str(name), tidy(as_label(value))  # as the value itself is read


def of_attrs(attrs: Mapping[Any, Any]) -> Names:
    """Return the labels that `pandas.read_spss` leaves in a frame's `attrs`."""
    variables = attrs.get("column_names_to_labels")
    values = attrs.get("variable_value_labels")
    names = flattened(variables) | flattened(values)
    return {key: text for key, text in names.items() if text}


def level_name(names: Names, variables: list[str], level: Label) -> str | None:
    """Return the first label of a level under one of these names. 1 and "1" are the same value."""
    keys = ((name, value) for name in variables for value in (level, str(level)))
    return next((names[key] for key in keys if key in names), None)
