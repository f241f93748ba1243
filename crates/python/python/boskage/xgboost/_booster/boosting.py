"""Adding rounds, and evaluating them."""

from collections.abc import Callable
from typing import Any

from .. import _parameters
from .._dmatrix import DMatrix
from .._features import Floats, by_row
from .prediction import Prediction
from .session import Evals, Session, rows_of

Objective = Callable[[Floats, DMatrix], tuple[Any, Any]]
Metric = Callable[[Floats, DMatrix], Any]


class Boosting(Prediction):
    def update(self, dtrain: DMatrix, iteration: int, fobj: Objective | None = None) -> None:
        """Adds a round. `fobj(margins, dtrain)` may give the gradients and hessians."""
        if fobj is None:
            self._session_on(dtrain, has_own_loss=False).step(None)
        else:
            self.boost(dtrain, iteration, fobj=fobj)

    def boost(
        self,
        dtrain: DMatrix,
        iteration: int,
        grad: Any = None,
        hess: Any = None,
        *,
        fobj: Objective | None = None,
    ) -> None:
        """Adds a round from gradients and hessians, rows by outputs, with any weights in them."""
        if (fobj is None) == (grad is None) or (grad is None) != (hess is None):
            raise ValueError("give either `grad` and `hess`, or `fobj`")
        session = self._session_on(dtrain, has_own_loss=True)
        if fobj is not None:
            grad, hess = fobj(self.predict(dtrain, output_margin=True), dtrain)
        session.step((by_row(grad, dtrain.num_row()), by_row(hess, dtrain.num_row())))

    def _watch(self, cache: Evals) -> None:
        for matrix, _ in cache:
            self._adopt_features(matrix)
        self._cache = list(cache)

    def _adopt_features(self, matrix: DMatrix) -> None:
        if not isinstance(matrix, DMatrix):
            raise TypeError(f"expected a DMatrix, not {type(matrix).__name__}")
        if matrix.num_row() > 0:
            if self.feature_names is None:
                self.feature_names = matrix.feature_names
            if self.feature_types is None:
                self.feature_types = matrix.feature_types
            self._check_names(matrix._names)

    def _session_on(self, matrix: DMatrix, *, has_own_loss: bool) -> Session:
        session = self._live_session()
        if session is None or session.matrix is not matrix or not session.adopt(self._params):
            self._adopt_features(matrix)
            self._end_session()
            watched = [entry for entry in self._cache[1:] if entry[0]._fields]
            session = self._session = Session(
                self._params,
                self.feature_names,
                matrix,
                watched,
                self._forest,
                has_own_loss=has_own_loss,
            )
        return session

    def _end_session(self) -> None:
        if self._session is not None:
            self._forest = self._session.model()
            self._session = None

    def eval_set(
        self,
        evals: Evals,
        iteration: int = 0,
        feval: Metric | None = None,
        output_margin: bool = True,
    ) -> str:
        """The metrics on each named matrix, as a line of text."""
        scores = self._scores(evals, feval, output_margin)
        entries = [f"\t{name}-{metric}:{value:.17f}" for name, metric, value in scores]
        return f"[{iteration}]{''.join(entries)}"

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        """`eval_set` on one matrix."""
        return self.eval_set([(data, name)], iteration)

    def _scores(
        self, evals: Evals, feval: Metric | None, output_margin: bool
    ) -> list[tuple[str, str, float]]:
        """The name of the set, the name of the metric, and its value."""
        session = self._live_session()
        followed: dict[DMatrix, Any] = {}
        if session is not None and session.watched and session.adopt(self._params):
            for matrix, values in zip(session.watched, session.scores(), strict=True):
                followed[matrix] = list(zip(session.metrics, values, strict=True))
        scores = []
        for matrix, name in evals:
            own = followed[matrix] if matrix in followed else self._score_afresh(matrix)
            scores += [(name, metric, value) for metric, value in own]
        for matrix, name in evals if feval else ():
            assert feval is not None
            result = feval(self.predict(matrix, output_margin=output_margin), matrix)
            results = result if isinstance(result, list) else [result]
            scores += [(name, metric, float(value)) for metric, value in results]
        return scores

    def _score_afresh(self, matrix: DMatrix) -> list[tuple[str, float]]:
        self._adopt_features(matrix)
        settings, metrics, _ = self._translated()
        if not metrics:
            return []
        model = self._model()
        rows = rows_of(matrix, _parameters.objective_of(self._params), model)
        return list(zip(metrics, model.evaluate(settings, rows), strict=True))
