"""Predicting amounts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from boskage import _native, _targets
from boskage._estimator import PARAMETERS, Callback, Estimator


class BoskageRegressor(RegressorMixin, Estimator):  # type: ignore[misc]
    __doc__ = f"""Gradient-boosted trees that predict amounts, and choose their own settings.

    The objective is "reg:squarederror" unless another is given.
    {PARAMETERS}"""

    _DEFAULT_OBJECTIVE = "reg:squarederror"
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
        callback : function, optional
            Called with a `Progress` after each round. An exception in it ends the fit.
        """

        def labelled(X: Any, labels: Any) -> _native.Rows:
            rows = self._rows(X, labels)
            amounts = _targets.as_numbers(_targets.as_array(labels, "y"), "y")
            rows.attach("label", _targets.name_of(y), amounts)
            return rows

        def validation(X: Any, labels: Any, weights: Any = None) -> _native.Rows:
            rows = labelled(X, labels)
            if weights is None and sample_weight is not None:
                weights = np.ones(rows.shape[0])
            self._attach(rows, weights, groups=None if groups is None else range(rows.shape[0]))
            return rows

        rows = labelled(X, y)
        self._attach(rows, sample_weight, offset, groups)
        self._keep(self._train(rows, self._evaluation(eval_set, rows, validation), callback), rows)
        return self

    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[np.float64]:
        """A value for each row, or a column of them for each target or quantile."""
        predictions = self._score(X, "predictions_f64", offset)
        return predictions.ravel() if predictions.shape[1] == 1 else predictions
