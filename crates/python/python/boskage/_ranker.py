"""Ordering the rows of each query."""

import json
import math
import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boskage import _native, _targets
from boskage._estimator import PARAMETERS, Callback
from boskage._monitored import Monitored
from boskage._rows import Rows
from boskage._warnings import warn


class BoskageRanker(Monitored):
    __doc__ = f"""Gradient-boosted trees that rank a query's rows, and choose their own settings.

    The objective is "rank:ndcg" unless another is given.
    {PARAMETERS}"""

    _KIND = "ranker"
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
            In place of `qid`, the number of consecutive rows in each query.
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
            qid = np.repeat(self._ranks.numbered(len(sizes)), sizes)

        def validation(X: Any, labels: Any, qid: Any = None) -> Rows:
            rows = self._queries(X, labels, qid, _targets.name_of(y))
            rows.attach_weights(
                "query_weight", None if query_weight is None else np.ones(rows.count)
            )
            return rows

        rows = self._queries(X, y, qid, _targets.name_of(y))
        rows.attach_weights("query_weight", query_weight)
        training = self._train(rows, eval_set, validation, callback)
        self._keep(training, training.model, rows)
        return self

    def _queries(self, X: Any, y: Any, qid: Any, label_name: str) -> Rows:
        rows = self._rows(X, y)
        rows.attach_labels(label_name, _targets.as_numbers(_targets.as_vector(y, "y"), "y"))
        if qid is None:
            warn("all rows are taken as one query; to give each row's query, pass `qid`")
            qid = np.zeros(rows.count)
        rows.attach_groups("qid", qid)
        return rows

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict a score for each row. Within a query, a higher score ranks first."""
        return self._score(X, "predictions_f64")

    def score(self, X: Any, y: ArrayLike, qid: ArrayLike | None = None) -> float:
        """The mean NDCG of the queries, or the last `eval_metric` if there is one."""
        metrics = self.eval_metric or "ndcg"
        metric = (metrics.split(",") if isinstance(metrics, str) else metrics)[-1]
        rows = self._queries(self._inputs(X), y, qid, "y")
        if self._model.settings.get("ndcg_exp_gain") == "false":
            metric = re.sub(r"^ndcg\b", "ndcg_linear", metric.strip())
        found = _native.examine(self._model, rows.native, [metric], None, self.n_jobs)
        (score,) = json.loads(found)["scores"].values()
        return math.nan if score is None else float(score)
