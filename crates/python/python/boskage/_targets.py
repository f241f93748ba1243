"""Labels, weights and groups as scikit-learn's users give them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boskage import _data


def name_of(y: Any) -> str:
    """What the model and its report call the label."""
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"


def as_array(values: Any, what: str) -> NDArray[Any]:
    """A vector, or a matrix of several columns."""
    array = _data.as_array(values.toarray() if _data.is_sparse(values) else values, what)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {what} holds complex numbers")
    if array.ndim not in (1, 2):
        raise ValueError(f"{what} should be a vector or a matrix, but has the shape {array.shape}")
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def as_vector(values: Any, what: str) -> NDArray[Any]:
    """One value for each row."""
    array = as_array(values, what)
    if array.ndim != 1:
        raise ValueError(f"{what} should be a vector, but has the shape {array.shape}")
    return array


def as_numbers(array: NDArray[Any], what: str) -> NDArray[Any]:
    """The same values in a type of number. A missing one becomes NaN."""
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "Mm":
        raise TypeError(f"{what} holds dates or durations; give them as numbers, such as days")
    numbers = np.empty(array.shape)
    for place, value in np.ndenumerate(array):
        try:
            numbers[place] = np.nan if _data.is_missing(value) else float(value)
        except (TypeError, ValueError):
            raise ValueError(f"row {place[0]} of {what}: {str(value)!r} is not a number") from None
    return numbers


def eval_offset(of_training: Any, own: Any, name: str = "offset") -> Any:
    """The offset or exposure of evaluation rows, which need one if the training rows have one."""
    if (of_training is None) != (own is None) and not isinstance(of_training, str):
        raise ValueError(f"with an eval_set, give both {name} and eval_{name}, or neither")
    return own


def distinct(vector: NDArray[Any], what: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted distinct values in the vector's own type, and each row's position among them."""
    if vector.dtype != object:
        values = np.unique(vector)
        if (values != values).any():
            raise _missing(int(np.argmax(vector != vector)), what)
        return values, np.searchsorted(values, vector)
    objects = vector.tolist()
    found = dict.fromkeys(objects)
    if any(map(_data.is_missing, found)):
        raise _missing([_data.is_missing(value) for value in objects].index(True), what)
    try:
        positions = {value: at for at, value in enumerate(sorted(found))}
    except TypeError:
        types = " and ".join(sorted({type(value).__name__ for value in found}))
        raise TypeError(f"{what} mixes values of the types {types}; give it one type") from None
    codes = np.fromiter(map(positions.__getitem__, objects), np.intp, len(objects))
    return np.fromiter(positions, object, len(positions)), codes


def _missing(row: int, what: str) -> ValueError:
    return ValueError(f"row {row} of {what} is missing; fill it in or drop that row")
