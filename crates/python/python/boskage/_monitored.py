"""Describing a fitted estimator, and checking it on new rows."""

import json
from collections.abc import Sequence
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from boskage import _data, _native, _targets
from boskage._estimator import Estimator
from boskage._rows import Rows


class Monitored(Estimator):
    """An estimator with `info`, `drift`, `evaluate` and `explain_top`."""

    def info(self) -> dict[str, Any]:
        """The model's inputs, settings, held-out scores and formats, as in `boskage info`."""
        return dict(json.loads(self._fitted_model().info()))

    def drift(self, X: Any) -> dict[str, Any]:
        """Compare each column of X with training, as `boskage drift` does.

        Returns
        -------
        dict
            "drifted" names the columns that moved, the worst first. "columns" has each column's
            "distance" and "change".
        """
        rows = _native.Rows(self._inputs(X))
        return dict(json.loads(_native.drift(self._model, rows, self.n_jobs)))

    def evaluate(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        metrics: str | Sequence[str] = (),
        by: Any = None,
        report: str | PathLike[str] | None = None,
        threshold: float | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> dict[str, Any]:
        """Measure the model on labelled rows, as `boskage eval` does.

        Parameters
        ----------
        sample_weight : vector, optional
            By default the column of X that weighted the model's training, if X has it.
        metrics : str or list of str, optional
            By default the objective's loss, and a few that are easier to read.
        by : name of a column of X, or vector, optional
            Also report the scores for each of its values, or for each range of them.
        report : path, optional
            Where to write an HTML report.
        threshold : float, optional
            For two classes, the least probability that predicts `positive_class_`.
        groups : vector, optional
            For a ranker, each row's query.

        Returns
        -------
        dict
            "rows", "scores", and under "by" the "segments" with the scores of each.
        """
        rows = self._new_rows(X, offset, exposure)
        rows.attach_labels(_targets.name_of(y), self._truth(y))
        rows.attach_weights("sample_weight", sample_weight)
        rows.attach_groups("groups", groups)
        if by is not None:
            name = by if isinstance(by, str) else str(getattr(by, "name", None) or "by")
            rows.native.attach("by", name, _data.named_column(X, by))
        model = self._model if threshold is None else self._model.with_threshold(threshold)
        names = metrics.split(",") if isinstance(metrics, str) else list(metrics)
        return dict(json.loads(_native.examine(model, rows.native, names, report, self.n_jobs)))

    def explain_top(
        self,
        X: Any,
        top: int = 5,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> list[dict[str, Any]]:
        """Give each row's prediction, and the `top` features with the largest SHAP values.

        Returns
        -------
        list of dict
            Each has the "prediction", a classifier's "probability" of it, and the "reasons", the
            largest first. A reason has a "feature", its "value" as text, and its "shap" value. A
            positive one favours a classifier's "shap_class", which is `classes_[1]` of two classes,
            as in `explain`, and the predicted class of more.
        """
        if top < 1:
            raise ValueError(f"top should be a whole number from 1, not {top}")
        rows = self._new_rows(X, offset, exposure).native
        found = _native.explanations(self._model, rows, top, self.n_jobs)
        return [self._prediction(row) | {"reasons": row["reasons"]} for row in json.loads(found)]

    def _new_rows(self, X: Any, offset: Any, exposure: Any) -> Rows:
        rows = Rows(self._inputs(X))
        rows.attach_offset(offset)
        rows.attach_exposure(_data.named_column(X, exposure))
        return rows

    def _truth(self, y: Any) -> Any:
        """Labels in the form that rows take."""
        return _targets.as_numbers(_targets.as_array(y, "y"), "y")

    def _prediction(self, explained: dict[str, Any]) -> dict[str, Any]:
        values = explained["predictions"]
        return {"prediction": values[0] if len(values) == 1 else values}
