"""Training and scoring on a Dask DataFrame.

>>> model = train(BoskageClassifier(), frame, label="y")
>>> predict(model, new_frame, "predict_proba").to_parquet("scores")
"""

import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from distributed import Variable, futures_of, get_client, get_worker, wait

from boskage import _cluster
from boskage._connections import RankLostError
from boskage.distributed import Fitted

__all__ = ["predict", "train"]

_POLL_SECONDS = 0.5
# How long the other ranks have to say what went wrong, once one has failed.
_ERROR_WAIT_SECONDS = 5.0


def train(
    estimator: Fitted,
    frame: Any,
    label: Any,
    *,
    client: Any = None,
    workers: int | None = None,
    timeout: float = 60.0,
    **arguments: Any,
) -> Fitted:
    """A fitted copy of the estimator, with the model that `fit` makes of the whole frame.

    Each worker takes a run of consecutive partitions, and computes them itself unless they are
    persisted. It trains on as many threads as it has, unless `n_jobs` is set.

    Parameters
    ----------
    estimator : BoskageClassifier, BoskageRegressor or BoskageRanker
    frame : dask.dataframe.DataFrame
    label : name, or list of names
        What to predict. Every column that has no other role is a feature.
    client : distributed.Client, optional
        By default the current one.
    workers : int, optional
        How many workers to train on. By default all, but no more than there are partitions.
    timeout : float
        The seconds that a worker whose rows are ready may take to start.
    **arguments
        Those of `fit`, with a column's name in place of a vector, as in `sample_weight="w"`.
    """
    client = client or get_client()
    present = list(client.nthreads())
    ranks = min(len(present), frame.npartitions) if workers is None else workers
    if not 0 < ranks <= len(present):
        raise RuntimeError(
            f"training needs {max(ranks, 1)} workers, but the cluster has {len(present)}; wait for "
            "them with client.wait_for_workers, or ask for fewer"
        )
    job = _cluster.Job(estimator, list(frame.columns), label, ranks, timeout, arguments)
    runs = np.array_split(np.arange(frame.npartitions), ranks)
    chosen = _holders(client, frame, runs, present)
    partitions = frame.to_delayed()
    shares = [
        client.compute([partitions[at] for at in run], workers=[worker], allow_other_workers=True)
        for run, worker in zip(runs, chosen, strict=True)
    ]
    names = [f"boskage-{uuid.uuid4().hex}" for _ in chosen]
    tasks: list[Any] = []
    try:
        _await(client, [part for share in shares for part in share], chosen)
        tasks = [
            client.submit(_rank, job, rank, share or [frame._meta], names, key=name, workers=[own])
            for rank, (share, name, own) in enumerate(zip(shares, names, chosen, strict=True))
        ]
        _await(client, tasks, chosen, fails=lambda outcome: outcome.error is not None)
        with suppress(TimeoutError):
            wait(tasks, _ERROR_WAIT_SECONDS)
        _check_present(client, chosen)
        outcomes = [task.result() if task.done() else _cluster.Outcome() for task in tasks]
        trained: Fitted = _cluster.fitted(outcomes)
        return trained
    finally:
        client.cancel(tasks)
        for name in names:
            Variable(name, client).delete()


def predict(estimator: Any, frame: Any, method: str = "predict", **options: Any) -> Any:
    """A lazy frame of what the estimator's `method` gives for each row, under the rows' index.

    Its column is "prediction", or there is one for each class, output or end of an interval.
    `options` go to the method, as `level` does to "predict_interval".
    """
    meta = _score(frame._meta, estimator, method, options)
    return frame.map_partitions(_score, estimator, method, options, meta=meta)


def _score(rows: Any, estimator: Any, method: str, options: dict[str, Any]) -> Any:
    return pd.DataFrame(_cluster.scores(estimator, method, rows, options), index=rows.index)


def _holders(client: Any, frame: Any, runs: Sequence[Any], present: list[str]) -> list[str]:
    """A worker for each run of partitions: the free one that holds most of them already."""
    persisted = sorted(futures_of(frame), key=lambda own: own.key[-1:])
    is_persisted = len(persisted) == frame.npartitions
    holders = client.who_has(persisted) if is_persisted else {}
    free, chosen = list(present), []
    for run in runs:
        held = Counter(own for at in run if holders for own in holders.get(persisted[at].key, ()))
        chosen.append(max(free, key=held.__getitem__))
        free.remove(chosen[-1])
    return chosen


def _await(client: Any, tasks: list[Any], workers: list[str], fails: Any = None) -> None:
    """Wait until all tasks are done, or one's result `fails`. A task's own error is raised."""
    while tasks:
        with suppress(TimeoutError):
            wait(tasks, _POLL_SECONDS, "FIRST_COMPLETED" if fails else "ALL_COMPLETED")
        _check_present(client, workers)
        done = [task for task in tasks if task.done()]
        for task in done:
            if task.status != "finished":
                task.result()
            if fails and fails(task.result()):
                return
        tasks = [task for task in tasks if task not in done]


def _check_present(client: Any, workers: list[str]) -> None:
    """Dask would wait for ever to run a lost worker's task again."""
    if lost := set(workers).difference(client.nthreads()):
        raise RankLostError(f"the worker {min(lost)} was lost, so the training has ended")


def _rank(job: _cluster.Job, rank: int, share: list[Any], names: list[str]) -> _cluster.Outcome:
    worker = get_worker()

    def exchange_addresses(address: str) -> list[str]:
        Variable(names[rank]).set(address)
        try:
            return [Variable(name).get(job.timeout) for name in names]
        except TimeoutError:
            raise RuntimeError(
                f"not all {job.ranks} workers were free within {job.timeout:g} s; let their other "
                "work end first, or ask for fewer"
            ) from None

    return job.run(
        rank, lambda: _joined(share), worker.ip, exchange_addresses, worker.state.nthreads
    )


def _joined(partitions: list[Any]) -> Any:
    """The partitions as one frame. pandas would turn a column whose types differ into objects."""
    partitions = [own for own in partitions if len(own)] or partitions[:1]
    if len(partitions) == 1:
        return partitions[0]
    columns = {}
    for name in partitions[0].columns:
        parts = [own[name] for own in partitions]
        differ = any(part.dtype != parts[0].dtype for part in parts)
        kinds = {_kind(part) for part in parts if differ and part.notna().any()}
        if len(kinds) > 1:
            raise ValueError(
                f"column {name!r} holds {' and '.join(sorted(kinds))} in different "
                "partitions; give it one type in every partition"
            )
        columns[name] = pd.concat(parts, ignore_index=True)
        filled = [part for part in parts if not differ or part.notna().any()] or parts
        if all(part.dtype == "category" for part in filled) and columns[name].dtype != "category":
            columns[name] = columns[name].astype("category")
    return pd.DataFrame(columns, copy=False)


def _kind(column: Any) -> str:
    """What a column holds. One of objects may hold booleans or numbers, and missing values."""
    if column.dtype == object:
        column = column.dropna().infer_objects()
    kinds = {"b": "booleans", "M": "dates", "m": "durations"} | dict.fromkeys("iuf", "numbers")
    return kinds.get(column.dtype.kind, "text")
