"""Regression."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from boskage import _targets
from boskage._estimator import PARAMETERS, Callback, Earlier
from boskage._monitored import Monitored
from boskage._rows import Rows


class BoskageRegressor(RegressorMixin, Monitored):  # type: ignore[misc]
    __doc__ = f"""Gradient-boosted trees for regression, which choose their own settings.

    The objective is "reg:squarederror" unless another is given, or an exposure chooses one. With
    `log_label=True` the trees fit the logarithm of y, and predictions stay on the scale of y.
    {PARAMETERS}"""

    _DEFAULT_OBJECTIVE = "reg:squarederror"
    _KIND = "regressor"
    __metadata_request__fit = {"groups": False}

    def __init__(self, *, log_label: bool | None = None, **parameters: Any) -> None:
        super().__init__(**parameters)
        self.log_label = log_label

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
        exposure: ArrayLike | str | None = None,
        eval_exposure: ArrayLike | None = None,
        continue_from: Earlier = None,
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
            Each row's base margin. Prediction then needs it too.
        eval_offset : vector, optional
            The same for the rows of `eval_set`.
        exposure : vector, or name of a column of X, optional
            Each row's exposure, such as years insured, and not its logarithm. Counts are then
            fitted by Poisson regression, and a prediction is the expected total for the exposure.
        eval_exposure : vector, optional
            The same for the rows of `eval_set`, unless it is a column.
        continue_from : fitted estimator or path, optional
            A model to add rounds to. The summary then shows the scores before and after.
        callback : function, optional
            Called with a `Progress` after each round. An exception in it ends the fit.
        """

        def prepare(X: Any, labels: Any, weights: Any, offset: Any, exposure: Any) -> Rows:
            rows = self._rows(X, labels)
            rows.attach_labels(_targets.name_of(y), self._truth(labels))
            rows.attach_weights("sample_weight", weights)
            rows.attach_offset(offset)
            rows.attach_exposure(exposure)
            return rows

        def validation(X: Any, labels: Any, weights: Any = None) -> Rows:
            if weights is None and sample_weight is not None:
                weights = np.ones(len(labels))
            own_offset = _targets.eval_offset(offset, eval_offset)
            own_exposure = _targets.eval_offset(exposure, eval_exposure, "exposure")
            rows = prepare(X, labels, weights, own_offset, own_exposure)
            if groups is not None:
                rows.attach_own_groups()
            return rows

        rows = prepare(X, y, sample_weight, offset, exposure)
        rows.attach_groups("groups", groups)
        replaced: dict[str, Any] = {} if exposure is None else {"objective": self.objective}
        if isinstance(exposure, str):
            replaced["exposure"] = exposure
        training = self._train(rows, eval_set, validation, callback, continue_from, **replaced)
        self._keep(training, training.model, rows)
        return self

    def predict(
        self, X: Any, *, offset: ArrayLike | None = None, exposure: ArrayLike | str | None = None
    ) -> NDArray[np.float64]:
        """Predict a value for each row, with a column for each of several targets or quantiles."""
        return self._score(X, "predictions_f64", offset, exposure)

    def predict_interval(
        self,
        X: Any,
        level: float = 0.9,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | str | None = None,
    ) -> NDArray[np.float64]:
        """Predict each row's lower and upper bound, which enclose the share `level` of new labels.

        The result has the shape (rows, 2). The bounds are calibrated on the rows that the fit held
        out, so it must have held some out.
        """
        return self._score(X, "predictions_f64", offset, exposure, level)
