"""Learning to rank."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._dmatrix import DMatrix
from .._features import Floats, library_of
from ._model import EvalSet, PerEvalSet, Rounds, XGBModel


class XGBRanker(XGBModel):
    """Scores rows so as to order those of each query; see `XGBModel` for the parameters.

    A pandas frame may hold the queries itself, in a column named `qid`.
    """

    def __init__(self, *, objective: str = "rank:ndcg", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: EvalSet = None,
        eval_group: PerEvalSet = None,
        eval_qid: PerEvalSet = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: PerEvalSet = None,
        base_margin_eval_set: PerEvalSet = None,
        feature_weights: Any = None,
    ) -> Any:
        """As `XGBModel.fit`, with the size of each query in `group` or each row's query in `qid`.

        The rows are sorted by query, and a weight belongs to a query.
        """
        if not str(self.objective).startswith("rank:"):
            raise ValueError(f"XGBRanker needs a rank: objective, not {self.objective!r}")
        fields = {
            "group": (group, eval_group),
            "qid": (qid, eval_qid),
            "weight": (sample_weight, sample_weight_eval_set),
            "base_margin": (base_margin, base_margin_eval_set),
        }
        return self._fit(X, y, fields, eval_set, verbose, xgb_model, feature_weights)

    def _matrix(self, data: Any, **fields: Any) -> DMatrix:
        if _has_queries(data):
            if fields.get("qid") is not None:
                raise ValueError("`qid` is both an argument and a column; give only one")
            fields["qid"] = data["qid"]
        if "label" in fields and fields.get("group") is None and fields.get("qid") is None:
            raise ValueError("Either `group` or `qid` is required for ranking")
        return super()._matrix(_without_queries(data), **fields)

    def _predict(
        self, X: Any, as_margins: bool, validate_features: bool, base_margin: Any, rounds: Rounds
    ) -> Floats:
        features = _without_queries(X)
        return super()._predict(features, as_margins, validate_features, base_margin, rounds)

    def _apply_metric(
        self, function: Callable[..., float], predictions: Floats, matrix: DMatrix
    ) -> float:
        """The mean over queries, weighted by their sizes. A query of one row scores 1."""
        starts = matrix.get_uint_info("group_ptr")[1:-1]
        queries = zip(
            np.split(matrix.get_label(), starts), np.split(predictions, starts), strict=True
        )
        scores = [function(labels, own) if len(labels) > 1 else 1.0 for labels, own in queries]
        return float(np.average(scores, weights=matrix.get_group()))

    def score(self, X: Any, y: Any) -> float:
        """The last metric on a frame that has a `qid` column."""
        if not _has_queries(X):
            raise ValueError("The special column `qid` is required in `X` to score a ranker")
        evals = [(self._matrix(X, label=y), "eval")]
        return self.get_booster()._scores(evals, self._metrics()[1], output_margin=True)[-1][2]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "ranker"
        return tags


def _has_queries(data: Any) -> bool:
    return library_of(data) == "pandas" and "qid" in getattr(data, "columns", ())


def _without_queries(data: Any) -> Any:
    return data.drop(columns="qid") if _has_queries(data) else data
