"""SHAP values in the form that shap's plots take."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boskage import _data, _native


@dataclass(frozen=True)
class Explanation:
    """What `explain` returns where shap is not installed. `shap.Explanation` has these too."""

    values: NDArray[Any]
    """Rows by features, and by outputs if the model has several."""
    base_values: NDArray[Any]
    """Each row's margin before any feature. With the row's values it sums to the margin."""
    data: NDArray[Any]
    """The features as numbers. A category is its code, and a date its days since 1970."""
    display_data: NDArray[Any] | None
    """The same with categories and dates by name, if there are any."""
    feature_names: list[str]
    output_names: list[str] | None


def explain(
    model: _native.Model, rows: Any, shap_values: NDArray[Any], output_names: list[str]
) -> Any:
    """From the model's SHAP values, which are rows by outputs by features and the bias."""
    is_single = shap_values.shape[1] == 1
    terms = shap_values[:, 0] if is_single else shap_values.transpose(0, 2, 1)
    data = _numbers(model, rows)
    explanation = Explanation(
        values=terms[:, :-1],
        base_values=terms[:, -1],
        data=data,
        display_data=_displayed(model, data),
        feature_names=model.features,
        output_names=None if is_single else output_names,
    )
    try:
        shap = importlib.import_module("shap")
    except ImportError:
        return explanation
    return shap.Explanation(**vars(explanation))


def _numbers(model: _native.Model, rows: Any) -> NDArray[Any]:
    columns = model.read(rows)
    if columns is not None:
        return columns.T
    matrix: Any = rows.tocsr() if _data.is_sparse(rows) else np.asarray(rows)
    if len(model.features) < model.width:
        matrix = matrix[:, [int(name) for name in model.features]]
    return np.asarray(matrix.toarray() if _data.is_sparse(matrix) else matrix)


def _displayed(model: _native.Model, data: NDArray[Any]) -> NDArray[Any] | None:
    if not any(model.categories) and not any(model.dates):
        return None
    shown = data.astype(object)
    for at, (levels, is_date) in enumerate(zip(model.categories, model.dates, strict=True)):
        if levels:
            codes = np.nan_to_num(data[:, at], nan=len(levels)).astype(np.intp)
            shown[:, at] = np.array([*levels, "missing"], dtype=object).take(codes, mode="clip")
        elif is_date:
            moments = np.round(data[:, at] * 86_400).astype("datetime64[s]")
            shown[:, at] = np.char.replace(np.datetime_as_string(moments), "T00:00:00", "")
    return shown
