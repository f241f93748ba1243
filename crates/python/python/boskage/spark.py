"""Training and scoring on a Spark DataFrame.

>>> model = train(BoskageClassifier(), frame, label="y")
>>> predict(model, new_frame, "predict_proba").write.parquet("scores")
"""

import pickle
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark import BarrierTaskContext
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType, TimestampNTZType, TimestampType

from boskage import _cluster
from boskage._connections import RankLostError
from boskage._warnings import warn
from boskage.distributed import Fitted

__all__ = ["predict", "train"]

_ORDER = "boskage_order"
_UTC = {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"}


def train(
    estimator: Fitted,
    frame: Any,
    label: Any,
    *,
    workers: int | None = None,
    timeout: float = 60.0,
    **arguments: Any,
) -> Fitted:
    """A fitted copy of the estimator, with the model that `fit` makes of the whole frame.

    Each task of one barrier stage trains on a partition, with `spark.task.cpus` threads unless
    `n_jobs` is set. A frame with another number of partitions is first shuffled, in its order.

    Parameters
    ----------
    estimator : BoskageClassifier, BoskageRegressor or BoskageRanker
    frame : pyspark.sql.DataFrame
    label : name, or list of names
        What to predict. Every column that has no other role is a feature.
    workers : int, optional
        How many tasks to train in. By default one for each partition, if so many can run at once.
    timeout : float
        The seconds that the tasks may take to reach each other.
    **arguments
        Those of `fit`, with a column's name in place of a vector, as in `sample_weight="w"`.
    """
    slots, partitions = _slots(frame), frame._jdf.queryExecution().toRdd().getNumPartitions()
    ranks = min(slots, max(partitions, 1)) if workers is None else workers
    if not 0 < ranks <= slots:
        raise RuntimeError(
            f"training needs {max(ranks, 1)} tasks at once, but the cluster can run {slots}; add "
            "executors, lower spark.task.cpus, or ask for fewer workers"
        )
    job = _cluster.Job(estimator, frame.columns, label, ranks, timeout, arguments)
    frame = _with_local_times(frame, frame.columns)
    no_rows = frame.limit(0).toArrow()
    frame = _numbered(frame)
    if partitions != ranks:
        ordered = frame.withColumn(_ORDER, functions.monotonically_increasing_id())
        frame = ordered.repartitionByRange(ranks, _ORDER).sortWithinPartitions(_ORDER).drop(_ORDER)

    def rank(batches: Iterator[Any]) -> Iterator[Any]:
        context = BarrierTaskContext.get()
        number, tasks = context.partitionId(), context.getTaskInfos()
        # A shuffle of very few rows makes fewer partitions than it was asked for.
        job.ranks = len(tasks)
        own = list(batches)
        rows = pa.Table.from_batches(own).rename_columns(no_rows.column_names) if own else no_rows
        host = tasks[number].address.rpartition(":")[0].strip("[]")
        outcome = job.run(number, lambda: rows, host, context.allGather, context.cpus())
        yield pa.record_batch({"rank": [number], "outcome": [pickle.dumps(outcome)]})

    try:
        results = frame.mapInArrow(rank, "rank long, outcome binary", barrier=True).collect()
    except Exception as error:
        raise RankLostError(f"Spark ended the training: {_first_lines(error)}") from error
    if not results:
        raise ValueError("the frame has no rows")
    trained: Fitted = _cluster.fitted([pickle.loads(own.outcome) for own in sorted(results)])
    return trained


def predict(estimator: Any, frame: Any, method: str = "predict", **options: Any) -> Any:
    """The frame, lazily, with what the estimator's `method` gives for each row beside its columns.

    That is "prediction", or a column for each class, output or end of an interval. `options` go to
    the method, as `level` does to "predict_interval".
    """
    local = _with_local_times(frame, list(getattr(estimator, "feature_names_in_", frame.columns)))
    empty = _cluster.scores(estimator, method, local.limit(0).toArrow(), options)
    if taken := set(empty).intersection(frame.columns):
        raise ValueError(f"the frame has a column {min(taken)!r} already; rename or drop it")
    # Classes that are objects show their type only by their values.
    types = {
        name: pa.array(estimator.classes_ if values.dtype == object else values).type
        for name, values in empty.items()
    }
    shared = frame.sparkSession.sparkContext.broadcast(estimator)
    names, numbered = frame.columns, _numbered(frame)
    # The result keeps the frame's own timestamps, so the model reads copies that follow them.
    sources = list(range(len(names)))
    copies: list[Any] = []
    for at, (given, read) in enumerate(zip(frame.schema, local.schema, strict=True)):
        if given.dataType != read.dataType:
            sources[at] = len(names) + len(copies)
            copies.append(numbered[at].cast(read.dataType).alias(f"local_{at}"))

    def score(batches: Iterator[Any]) -> Iterator[Any]:
        for columns in batches:
            rows = columns.select(sources).rename_columns(names)
            batch = columns.select(range(len(names))).rename_columns(names)
            for name, values in _cluster.scores(shared.value, method, rows, options).items():
                batch = batch.append_column(name, pa.array(values, types[name]))
            yield batch

    added = [StructField(name, from_arrow_type(own)) for name, own in types.items()]
    schema = StructType([*frame.schema.fields, *added])
    return numbered.select("*", *copies).mapInArrow(score, schema)


def _with_local_times(frame: Any, used: list[str]) -> Any:
    """The frame with each timestamp as the session's clock time, which `toPandas` gives too."""
    types = [_without_zones(field.dataType) for field in frame.schema]
    zoned = [own.name for own, new in zip(frame.schema, types, strict=True) if own.dataType != new]
    if not (zoned := [name for name in zoned if name in used]):
        return frame
    if (zone := frame.sparkSession.conf.get("spark.sql.session.timeZone")) not in _UTC:
        warn(
            f"column {zoned[0]!r} is read as local time in {zone}, as toPandas() gives it, but a "
            "Parquet file or toArrow() gives UTC; to use the model with those too, first cast the "
            "column to timestamp_ntz"
        )
    numbered = _numbered(frame)
    columns = [numbered[at].cast(own) for at, own in enumerate(types)]
    return numbered.select(*columns).toDF(*frame.columns)


def _without_zones(data_type: Any) -> Any:
    if isinstance(data_type, StructType):
        return StructType(
            [
                StructField(own.name, _without_zones(own.dataType), own.nullable, own.metadata)
                for own in data_type
            ]
        )
    return TimestampNTZType() if isinstance(data_type, TimestampType) else data_type


def _numbered(frame: Any) -> Any:
    """`mapInArrow` would take a dot in a column's name for a field of a struct."""
    return frame.toDF(*(f"column_{at}" for at in range(len(frame.columns))))


def _slots(frame: Any) -> int:
    """How many tasks the cluster can run at once. Spark retries a larger barrier for minutes."""
    context = frame.sparkSession.sparkContext._jsc.sc()
    return int(
        context.maxNumConcurrentTasks(context.resourceProfileManager().resourceProfileFromId(0))
    )


def _first_lines(error: Exception) -> str:
    """The message without Java's stack."""
    return str(error).partition("\n\tat ")[0].strip()
