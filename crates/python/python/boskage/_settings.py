"""An estimator's arguments as the JSON that `src/settings.rs` reads."""

import json
import math
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from boskage import _data, _native
from boskage._rows import Rows

# Arguments that are neither parameters of the trees nor named in a constructor.
_OPTIONS = {
    "absent",
    "checkpoint",
    "date_format",
    "day_first",
    "decimal",
    "for_format",
    "not_missing",
    "numeric",
    "split",
}
_LISTS_OF_COLUMNS = {"categorical", "drop", "numeric", "text"}
_LISTS_OF_TEXT = {"missing", "not_missing"}


def check_name(name: str) -> None:
    """Raise a ValueError that suggests the nearest, unless this is an option or a parameter."""
    if name not in _OPTIONS:
        _native.check_parameter(name)


def to_json(arguments: Mapping[str, Any], rows: Rows) -> str:
    """The arguments that are set. Those that Python itself acts on must have been taken out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    for name in given.keys() & _LISTS_OF_COLUMNS:
        given[name] = _listed(given[name])
    for name in given.keys() & _LISTS_OF_TEXT:
        given[name] = [str(own) for own in _listed(given[name]) if not _data.is_missing(own)]
    if rows.is_sparse and "drop" in given:
        # A sparse matrix keeps its width, and no tree uses those columns.
        given["ignored_features"] = given.pop("drop") + _listed(given.get("ignored_features", []))
    if given.get("drop"):
        _name_positions(given, rows)
    if isinstance(given.get("eval_metric"), list | tuple):
        given["eval_metric"] = ",".join(_plain("eval_metric", given["eval_metric"]))
    if isinstance(given.get("random_state"), np.random.RandomState | np.random.Generator):
        given["random_state"] = int.from_bytes(given["random_state"].bytes(4), "little")
    return json.dumps({name: _plain(name, value) for name, value in given.items()})


def _name_positions(given: dict[str, Any], rows: Rows) -> None:
    """Turn positions in parameters into names, since they count the dropped columns of X too."""
    names = rows.names or [str(at) for at in range(rows.width)]

    def named(column: Any) -> Any:
        if isinstance(column, numbers.Integral):
            is_position = str(column) not in names and 0 <= int(column) < len(names)
            return names[int(column)] if is_position else str(column)
        return column if isinstance(column, str) else [named(own) for own in column]

    for name in given.keys() & {"ignored_features", "interaction_constraints"}:
        given[name] = named(given[name])
    dropped = named(given["drop"])
    for name in given.keys() & {"feature_weights", "monotone_constraints"}:
        values = given[name]
        if isinstance(values, Mapping):
            given[name] = {named(column): value for column, value in values.items()}
        elif not isinstance(values, str):
            if len(values) > len(names):
                raise ValueError(f"X has {len(names)} features, but {name} has {len(values)}")
            pairs = zip(names, values, strict=False)
            given[name] = {column: value for column, value in pairs if column not in dropped}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _plain(name: str, value: Any) -> Any:
    """The value in JSON's types. A dict is written as monotone constraints are."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return ",".join(f"{_quoted(column)}:{sign}" for column, sign in value.items())
    if isinstance(value, Iterable):
        return [_plain(name, item) for item in value]
    advice = "; boskage.xgboost takes functions" if callable(value) else ""
    raise TypeError(f"{name} should be text, a number or a list, not {value!r}{advice}")


def _quoted(column: object) -> str:
    return '"' + column.replace('"', '""') + '"' if isinstance(column, str) else str(column)
