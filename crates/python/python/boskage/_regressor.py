"""Predicting amounts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from boskage import _targets
from boskage._estimator import PARAMETERS, Callback, Estimator
from boskage._rows import Rows


class BoskageRegressor(RegressorMixin, Estimator):  # type: ignore[misc]
    __doc__ = f"""Gradient-boosted trees that predict amounts, and choose their own settings.

    The objective is "reg:squarederror" unless another is given.
    {PARAMETERS}"""

    _DEFAULT_OBJECTIVE = "reg:squarederror"
    _KIND = "regressor"
    __metadata_request__fit = {"groups": False}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        eval_set: Any = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        eval_offset: ArrayLike | None = None,
        callback: Callback = None,
    ) -> "BoskageRegressor":
        """Train a model.

        Parameters
        ----------
        X : array, sparse matrix, or frame of pandas, polars or Arrow
            Columns may hold numbers, text, categories, dates and missing values.
        y : vector, or matrix with a column for each target
        sample_weight : vector, optional
            How much each row counts.
        eval_set : (X, y), (X, y, sample_weight) or float, optional
            Rows to validate on, or the share of X to hold out. They are never trained on.
        groups : vector, optional
            Rows with the same value, such as one customer's, are held out together.
        offset : vector, optional
            Each row's starting margin, such as the log of an exposure. Scoring then needs it too.
        eval_offset : vector, optional
            The same for the rows of `eval_set`.
        callback : function, optional
            Called with a `Progress` after each round. An exception in it ends the fit.
        """

        def prepare(X: Any, labels: Any, weights: Any, offset: Any) -> Rows:
            rows = self._rows(X, labels)
            amounts = _targets.as_numbers(_targets.as_array(labels, "y"), "y")
            rows.attach_labels(_targets.name_of(y), amounts)
            rows.attach_weights("sample_weight", weights)
            rows.attach_offset(offset)
            return rows

        def validation(X: Any, labels: Any, weights: Any = None) -> Rows:
            if weights is None and sample_weight is not None:
                weights = np.ones(len(labels))
            rows = prepare(X, labels, weights, _targets.eval_offset(offset, eval_offset))
            rows.attach_groups("groups", None if groups is None else range(rows.count))
            return rows

        rows = prepare(X, y, sample_weight, offset)
        rows.attach_groups("groups", groups)
        training = self._train(rows, eval_set, validation, callback)
        self._keep(training, training.model, rows)
        return self

    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[np.float64]:
        """A value for each row, or a column of them for each target or quantile."""
        predictions = self._score(X, "predictions_f64", offset)
        return predictions.ravel() if predictions.shape[1] == 1 else predictions
