"""A training under way, and the bins that it shares with others on the same rows."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._warnings import warn
from .. import _engine, _parameters
from .._dmatrix import DMatrix
from .._errors import XGBoostError, lacking
from .._features import Floats, as_columns

Evals = Sequence[tuple[DMatrix, str]]

# Changing any other parameter between rounds keeps the bins and the margins.
_FIXED = (
    *("objective", "num_class", "base_score", "huber_slope", "quantile_alpha"),
    *("tweedie_variance_power", "aft_loss_distribution", "aft_loss_distribution_scale"),
    *("max_bin", "device", "tree_method", "gpu_id", "rate_drop", "one_drop"),
)
_BOUNDS = ("label_lower_bound", "label_upper_bound")


def rows_of(
    matrix: DMatrix, objective: str, model: _engine.Forest | None, *, needs_labels: bool = True
) -> _engine.Rows:
    """The matrix as the engine trains on it and evaluates it."""
    fields, count = matrix._fields, matrix.num_row()
    if objective == "survival:aft" and needs_labels:
        if count > 0 and not all(bound in fields for bound in _BOUNDS):
            raise XGBoostError(f"survival:aft needs {' and '.join(_BOUNDS)}")
        lower, upper = map(matrix.get_float_info, _BOUNDS)
        # XGBoost also takes minus infinity for a time that has no lower bound.
        labels = np.column_stack([np.where(np.isneginf(lower), np.float32(0), lower), upper])
    elif "label" in fields:
        labels = fields["label"]
    elif needs_labels and count > 0:
        raise XGBoostError("the rows have no labels")
    else:
        labels = np.zeros(count, dtype=np.float32)
    is_one_query = objective.startswith("rank:") and count > 0
    groups = fields["group"].tolist() if "group" in fields else [count] if is_one_query else None
    features = matrix._typed_features()
    if model is not None:
        features = features.for_model(model.width, model.named_columns)
    margins = as_columns(fields.get("base_margin"))
    return features, as_columns(labels), as_columns(matrix._row_weights()), margins, groups


class Session:
    """Adds rounds on one training matrix, and follows the margins of some others."""

    def __init__(
        self,
        params: dict[str, Any],
        feature_names: list[str] | None,
        matrix: DMatrix,
        watched: Evals,
        base: _engine.Forest | None,
        *,
        has_own_loss: bool,
    ) -> None:
        self.matrix = matrix
        self.watched = [rows for rows, _ in watched]
        self._bin_caches = [rows._binned for rows in (matrix, *self.watched)]
        self._process: int | None = os.getpid()
        self._feature_names = feature_names
        self._has_own_loss = has_own_loss
        self._objective = _parameters.objective_of(params)
        self._warned: set[str] = set()
        self._model: _engine.Forest | None = None

        scores = _parameters.base_scores(params)
        self._fixed: dict[str, Any] = {"base_score": None}
        if base is not None:
            if scores and not _are_close(scores, base.base_score):
                raise lacking("a new base_score for a trained model", "leave it out")
        elif scores:
            self._fixed["base_score"] = scores[0]
        elif has_own_loss:
            self._fixed["boost_from_average"] = False
        settings = self._translate(params)
        if base is None and len(scores) > 1:
            # The engine takes an intercept for each output only from a model that it continues.
            start = _engine.Session(settings, self._bins(settings, None), []).model()
            base = start.with_base_score(scores)
            self._fixed["base_score"] = None
            settings = self._translate(params)

        bins = self._bins(settings, base)
        self._native = _engine.Session(settings, bins, [])
        if watched:
            model = self.model()
            sets = [self._eval_bins(settings, bins, rows, name, model) for rows, name in watched]
            self._native = _engine.Session(settings, bins, sets)

    def _translate(self, params: dict[str, Any]) -> _engine.Settings:
        self.params = params
        values = params | self._fixed
        if "feature_weights" in self.matrix._fields:
            values["feature_weights"] = self.matrix._fields["feature_weights"].tolist()
        if (max_bin := getattr(self.matrix, "max_bin", None)) is not None:
            values.setdefault("max_bin", max_bin)
            if int(values["max_bin"]) != max_bin:
                raise XGBoostError(f"Inconsistent `max_bin`: the QuantileDMatrix has {max_bin}")
        values = {name: value for name, value in values.items() if value is not None}
        translated = _parameters.translate(
            values, self._feature_names, has_own_loss=self._has_own_loss
        )
        for message in translated.warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)
        self.metrics = translated.metrics
        return translated.settings

    def _bins(self, settings: _engine.Settings, base: _engine.Forest | None) -> _engine.Bins:
        # The objective decides which fields are the labels, and whether the rows are one query.
        roles = (self._objective == "survival:aft", self._objective.startswith("rank:"))
        place = [settings.get(name) for name in ("max_bin", "device", "tree_method", "gpu_id")]
        key = (roles, self._has_own_loss, place)
        known_key, known = self.matrix._binned.get("training", (None, None))
        if base is None and known_key == key:
            return known  # type: ignore[no-any-return]
        rows = rows_of(self.matrix, self._objective, base, needs_labels=not self._has_own_loss)
        bins = _engine.Bins(settings, rows, base)
        if base is None:
            self.matrix._binned["training"] = (key, bins)
        return bins

    def _eval_bins(
        self,
        settings: _engine.Settings,
        bins: _engine.Bins,
        matrix: DMatrix,
        name: str,
        model: _engine.Forest,
    ) -> _engine.EvalBins:
        key = (bins.serial_number, name)
        known_key, known = matrix._binned.get("evaluation", (None, None))
        if known_key != key:
            rows = rows_of(matrix, self._objective, model, needs_labels=bool(self.metrics))
            known = bins.for_evaluation(settings, name, rows, model)
            matrix._binned["evaluation"] = (key, known)
        return known  # type: ignore[no-any-return]

    def is_current(self) -> bool:
        """Whether it can go on: no matrix changed, no round failed and no fork took its threads."""
        if self._process != os.getpid():
            return False
        matrices = (self.matrix, *self.watched)
        return all(m._binned is cache for m, cache in zip(matrices, self._bin_caches, strict=True))

    def adopt(self, params: dict[str, Any]) -> bool:
        """Goes on under these parameters, unless they need a new session."""
        if params is not self.params:
            if any(params.get(name) != self.params.get(name) for name in _FIXED):
                return False
            before = self.params
            try:
                self._native.set_settings(self._translate(params))
            except BaseException:
                self.params = before
                raise
        return True

    def step(self, gradients: tuple[Floats, Floats] | None) -> None:
        self._model = None
        try:
            self._native.step(gradients)
        except BaseException:
            self._process = None
            raise

    @property
    def rounds(self) -> int:
        return self._native.rounds

    def model(self) -> _engine.Forest:
        if self._model is None:
            self._model = self._native.model()
        return self._model

    def scores(self) -> list[list[float]]:
        """Each metric's value, for each watched matrix."""
        return self._native.evaluate()

    def predictions(self, matrix: DMatrix, as_margins: bool) -> Floats | None:
        """The present predictions for a matrix, if the session follows it."""
        if matrix is self.matrix:
            return self._native.predictions(None, as_margins)
        if matrix in self.watched:
            return self._native.predictions(self.watched.index(matrix), as_margins)
        return None


def _are_close(given: list[float], own: list[float]) -> bool:
    return len(given) in (1, len(own)) and np.allclose(given, own, rtol=1e-5)
