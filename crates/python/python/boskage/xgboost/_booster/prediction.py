"""Predictions, in XGBoost's shapes."""

import math
from typing import Any

import numpy as np

from .. import _engine, _parameters
from .._dmatrix import DMatrix
from .._errors import XGBoostError, lacking
from .._features import Features, Floats, as_columns, by_row, to_features
from .state import State

_ALL_ROUNDS = (0, 0)
_SCORED_DIRECTLY = (np.dtype(np.float32), np.dtype(np.float64))


class Prediction(State):
    def predict(
        self,
        data: DMatrix,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = _ALL_ROUNDS,
        strict_shape: bool = False,
    ) -> Floats:
        """Predictions or, on request, margins, leaf numbers, SHAP values or their interactions.

        All rounds count, also after early stopping, unless `iteration_range` is a start and an end.
        `strict_shape` keeps the dimensions of length 1.
        """
        if not isinstance(data, DMatrix):
            raise TypeError(f"expected a DMatrix, not {type(data).__name__}; see inplace_predict")
        if sum(map(bool, (output_margin, pred_leaf, pred_contribs, pred_interactions))) > 1:
            raise ValueError("ask for one type of prediction at a time")
        if approx_contribs and (pred_contribs or pred_interactions):
            raise lacking("approx_contribs", "leave it out, for exact SHAP values")
        if training and (self._params.get("rate_drop") or self._params.get("one_drop")):
            raise lacking("predictions with dropout (training=True)")
        if validate_features:
            self._check_names(data._names)
        features, margins = data._typed_features(), data._fields.get("base_margin")

        if pred_leaf:
            leaves = self._score("leaves", features, None, iteration_range).astype(np.float32)
            if not strict_shape:
                return leaves[:, 0] if leaves.shape[1] == 1 else leaves
            model = self._model()
            if model.has_vector_leaves:
                raise XGBoostError("pred_leaf has no strict_shape for trees with vector leaves")
            per_output = max(model.trees // max(model.rounds * model.outputs, 1), 1)
            rounds = leaves.shape[1] // (model.outputs * per_output)
            return leaves.reshape(len(leaves), rounds, model.outputs, per_output)
        if pred_contribs or pred_interactions:
            kind = "shap" if pred_contribs else "interactions"
            values = self._score(kind, features, margins, iteration_range)
            values = _for_every_column(values, self._model())
            return values[:, 0] if values.shape[1] == 1 and not strict_shape else values

        session = self._live_session() if tuple(iteration_range) == _ALL_ROUNDS else None
        known = session.predictions(data, bool(output_margin)) if session else None
        if known is None:
            kind = "margins" if output_margin else "predictions"
            known = self._score(kind, features, margins, iteration_range)
        return self._shaped(known, output_margin, strict_shape)

    def inplace_predict(
        self,
        data: Any,
        iteration_range: tuple[int, int] = _ALL_ROUNDS,
        predict_type: str = "value",
        missing: float | None = math.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> Floats:
        """Predictions, or margins if `predict_type` is "margin", with no need for a `DMatrix`.

        Any number of threads may call it at once.
        """
        as_margins = predict_type == "margin"
        values = self._inplace_predict(
            data, iteration_range, as_margins, missing, validate_features, base_margin
        )
        return self._shaped(values, as_margins, strict_shape)

    def _inplace_predict(
        self,
        data: Any,
        iteration_range: tuple[int, int],
        as_margins: bool,
        missing: float | None,
        validate_features: bool,
        base_margin: Any,
    ) -> Floats:
        """Rows by outputs, with probabilities under `multi:softmax` too."""
        model = self._model()
        if (
            type(data) is np.ndarray
            and data.shape[1:] == (model.width,)
            and data.dtype in _SCORED_DIRECTLY
            and data.flags.aligned
            and base_margin is None
            and (missing is None or missing != missing)
        ):
            threads = _parameters.threads_of(self._params) if len(data) > 1 else 1
            return model.score_array(data, as_margins, *iteration_range, threads)
        if isinstance(data, np.ndarray) and data.ndim == 1 and model.width == 1:
            data = data[:, None]
        features = to_features(data, missing)
        if validate_features and features.names is not None:
            self._check_names(features.names)
        margins = None if base_margin is None else by_row(base_margin, features.values.shape[0])
        kind = "margins" if as_margins else "predictions"
        return self._score(kind, features, margins, iteration_range)

    def _score(
        self, kind: str, features: Features, margins: Any, iteration_range: tuple[int, int]
    ) -> Floats:
        model = self._model()
        features = features.for_model(model.width, model.named_columns)
        threads = _parameters.threads_of(self._params)
        is_plain = margins is None and not features.levels and math.isnan(features.missing)
        if is_plain and kind in ("predictions", "margins") and type(features.values) is np.ndarray:
            return model.score_array(features.values, kind == "margins", *iteration_range, threads)
        return model.score(kind, features, as_columns(margins), *iteration_range, threads)

    def _shaped(self, values: Floats, are_margins: bool, strict_shape: bool) -> Floats:
        if values.shape[1] > 1 and not are_margins and self._predicts_class():
            values = values.argmax(axis=1).astype(np.float32)[:, None]
        return values[:, 0] if values.shape[1] == 1 and not strict_shape else values


def _for_every_column(shap_values: Floats, model: _engine.Forest) -> Floats:
    """A model of a very wide matrix explains only the columns that it uses."""
    if model.used_columns is None:
        return shap_values
    feature_axes = shap_values.ndim - 2
    full: Any = np.zeros(
        shap_values.shape[:2] + (model.width + 1,) * feature_axes, dtype=np.float32
    )
    with_bias = [*model.used_columns, model.width]
    full[(..., *np.ix_(*[with_bias] * feature_axes))] = shap_values
    return np.asarray(full)
