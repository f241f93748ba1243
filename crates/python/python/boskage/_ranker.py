"""Ordering the rows of each query."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boskage import _native, _settings, _targets
from boskage._estimator import PARAMETERS, Callback, Estimator
from boskage._warnings import warn


class BoskageRanker(Estimator):
    __doc__ = f"""Gradient-boosted trees that rank a query's rows, and choose their own settings.

    The objective is "rank:ndcg" unless another is given.
    {PARAMETERS}"""

    _DEFAULT_OBJECTIVE = "rank:ndcg"
    __metadata_request__fit = {"qid": True}
    __metadata_request__score = {"qid": True}

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        *,
        qid: ArrayLike | None = None,
        group: ArrayLike | None = None,
        query_weight: ArrayLike | None = None,
        eval_set: Any = None,
        callback: Callback = None,
    ) -> "BoskageRanker":
        """Train a model.

        Parameters
        ----------
        X : array, sparse matrix, or frame of pandas, polars or Arrow
        y : vector
            Each row's grade of relevance, from 0.
        qid : vector, optional
            Each row's query, of any type and in any order.
        group : vector, optional
            In place of `qid`, the sizes of queries whose rows stand together.
        query_weight : vector, optional
            For each row, how much its query counts.
        eval_set : (X, y, qid) or float, optional
            Queries to validate on, or the share of X to hold out. They are never trained on.
        callback : function, optional
            Called with a `Progress` after each round. An exception in it ends the fit.
        """
        if group is not None:
            if qid is not None:
                raise ValueError("give the queries by qid or by group, not by both")
            sizes = _targets.as_vector(group, "group")
            qid = np.repeat(np.arange(len(sizes)), sizes)

        def validation(X: Any, labels: Any, qid: Any = None) -> _native.Rows:
            rows = self._queries(X, labels, qid, _targets.name_of(y))
            self._attach(rows, None if query_weight is None else np.ones(rows.shape[0]))
            return rows

        rows = self._queries(X, y, qid, _targets.name_of(y))
        self._attach(rows, query_weight)
        self._keep(self._train(rows, self._evaluation(eval_set, rows, validation), callback), rows)
        return self

    def _queries(self, X: Any, y: Any, qid: Any, label_name: str) -> _native.Rows:
        rows = self._rows(X, y)
        rows.attach("label", label_name, _targets.as_numbers(_targets.as_vector(y, "y"), "y"))
        if qid is None:
            warn("all rows are taken as one query; to tell their queries, pass `qid`")
            qid = np.zeros(rows.shape[0])
        rows.attach("group", "qid", _targets.distinct(_targets.as_vector(qid, "qid"), "qid")[1])
        return rows

    def predict(self, X: Any) -> NDArray[np.float64]:
        """A score for each row. Within a query, a higher one ranks first."""
        return self._score(X, "predictions_f64").ravel()

    def score(self, X: Any, y: ArrayLike, qid: ArrayLike | None = None) -> float:
        """The mean NDCG of the queries, or the last `eval_metric` if there is one."""
        metrics = self.eval_metric or "ndcg"
        metric = (metrics.split(",") if isinstance(metrics, str) else metrics)[-1]
        rows = self._queries(self._inputs(X), y, qid, "y")
        return _native.evaluate(self._model, rows, metric, _settings.threads(self.n_jobs))
