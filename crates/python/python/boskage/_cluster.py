"""What training and scoring on Dask and on Spark share."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from boskage._connections import Connections, RankLostError
from boskage._estimator import Estimator
from boskage._warnings import recorded, warn
from boskage.distributed import train_share

# The arguments of `fit` that have a value for each row, and so are given as names of columns.
_BY_ROW = ("sample_weight", "groups", "offset", "exposure", "qid", "query_weight")


@dataclass
class Outcome:
    """How one rank ended. Only rank 0 returns the estimator."""

    estimator: Any = None
    warnings: list[str] = field(default_factory=list)
    error: BaseException | None = None


class Job:
    """All that the driver tells each rank."""

    def __init__(
        self,
        estimator: Any,
        columns: Sequence[Any],
        label: Any,
        ranks: int,
        timeout: float,
        arguments: dict[str, Any],
    ) -> None:
        if not isinstance(estimator, Estimator):
            raise TypeError(f"expected one of Boskage's own estimators, not {estimator!r}")
        if not isinstance(arguments.get("eval_set"), float | None):
            raise TypeError("eval_set should be the share of the rows to hold out, such as 0.2")
        self.by_row = {name: arguments[name] for name in _BY_ROW if arguments.get(name) is not None}
        self.labels = label if isinstance(label, list) else [label]
        for name in [*self.labels, *self.by_row.values()]:
            if not isinstance(name, str | int) or name not in columns:
                raise ValueError(f"expected the name of one of the columns {columns}, not {name!r}")
        # The model remembers a column of exposures, and finds it again when it scores.
        self.by_row.pop("exposure", None)
        self.arguments = {name: own for name, own in arguments.items() if name not in self.by_row}
        self.estimator, self.ranks, self.timeout = clone(estimator), ranks, timeout
        self.key = secrets.token_bytes(32)

    def run(
        self,
        rank: int,
        load: Callable[[], Any],
        host: str,
        exchange_addresses: Callable[[str], Sequence[str]],
        threads: int,
    ) -> Outcome:
        """Train on the pandas frame or Arrow table that `load` gives. A failure is returned."""
        connections = Connections(rank, self.ranks, self.key)
        try:
            connections.open(host, exchange_addresses, self.timeout)
            X, y, by_row = self._split_columns(load())
            n_jobs = self.estimator.n_jobs
            estimator = clone(self.estimator).set_params(n_jobs=n_jobs or threads)
            with recorded() as notes:
                fitted = train_share(estimator, X, y, connections, **by_row, **self.arguments)
            return Outcome(fitted.set_params(n_jobs=n_jobs), notes) if rank == 0 else Outcome()
        except Exception as error:
            return Outcome(error=error)
        finally:
            connections.close()

    def _split_columns(self, rows: Any) -> tuple[Any, Any, dict[str, Any]]:
        others = list(dict.fromkeys([*self.labels, *self.by_row.values()]))
        if hasattr(rows, "drop_columns"):
            X, rows = rows.drop_columns(others), rows.select(others).to_pandas()
        else:
            X = rows.drop(columns=others)
        y = rows[self.labels] if len(self.labels) > 1 else rows[self.labels[0]]
        return X, y, {name: rows[column] for name, column in self.by_row.items()}


def fitted(outcomes: Sequence[Outcome]) -> Any:
    """Rank 0's estimator. If any rank failed, this raises the error that caused the others."""
    errors = [(rank, own.error) for rank, own in enumerate(outcomes) if own.error is not None]
    for rank, error in sorted(errors, key=lambda own: isinstance(own[1], RankLostError)):
        raise error from RuntimeError(f"training failed on rank {rank} of {len(outcomes)}")
    for message in outcomes[0].warnings:
        warn(message)
    return outcomes[0].estimator


def scores(
    estimator: Any, method: str, rows: Any, options: dict[str, Any]
) -> dict[str, NDArray[Any]]:
    """What one of the estimator's methods gives for a partition, as named columns."""
    values = getattr(estimator, method)(rows, **options)
    if values.ndim == 1:
        return {"prediction": values}
    names = [f"prediction_{at}" for at in range(values.shape[1])]
    if method == "predict_interval":
        names = ["lower", "upper"]
    elif method == "predict_proba" and not estimator._is_multi_label:
        names = [f"probability_{label}" for label in estimator.classes_]
    return dict(zip(names, np.ascontiguousarray(values.T), strict=True))
