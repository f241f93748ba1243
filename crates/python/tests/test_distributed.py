"""Shares of the rows on threads, on a Dask cluster and on Spark, all bound to 127.0.0.1."""

import os
import secrets
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from pyspark.sql import SparkSession, functions

import boskage.dask
import boskage.spark
from boskage import BoskageClassifier, BoskageRanker, BoskageRegressor, BoskageWarning
from boskage._connections import Connections, RankLostError
from boskage.distributed import Collective, train_share

ROWS = 480
QUICK = {"n_estimators": 3, "n_jobs": 1}


def model_bytes(estimator):
    return estimator._model.to_bytes()


@pytest.fixture(scope="module")
def visits():
    """Many-valued categories, dates and text, sorted so that no two shares are alike."""
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    shop, word = row // 8, rng.integers(0, 25, ROWS)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(row // 3, "D")
    effects = rng.normal(size=ROWS)
    signal = (
        effects[shop] + effects[-1 - word] + 2 * (day.day_of_week > 4) + rng.normal(0, 0.6, ROWS)
    )
    return pd.DataFrame(
        {
            "shop": [f"shop {own}" for own in shop],
            "day": day,
            "review": [f"it was word{own} on visit {at}" for at, own in enumerate(word)],
            "price": rng.normal(size=ROWS),
            "y": np.where(signal > 0.5, "again", "never"),
        }
    )


@pytest.fixture(scope="module")
def alone(visits):
    """The model of one process with no settings."""
    model = BoskageClassifier().fit(visits.drop(columns="y"), visits.y)
    chosen = model.summary_["choices"]
    assert [chosen[how] for how in ["by_statistics", "dates", "texts"]] == [
        ["shop"],
        ["day"],
        ["review"],
    ]
    return model


class Threads(Collective):
    """The least that a user must write."""

    def __init__(self, rank, barrier, board):
        self.rank, self.ranks, self.barrier, self.board = rank, barrier.parties, barrier, board

    def all_gather(self, data):
        self.board[self.rank] = data
        self.barrier.wait()
        gathered = list(self.board)
        self.barrier.wait()
        return gathered

    def abort(self, reason):
        self.barrier.abort()


def on_threads(ranks, work):
    """Each rank's result or exception."""
    barrier, board = threading.Barrier(ranks, timeout=60), [b""] * ranks
    with ThreadPoolExecutor(ranks) as pool:
        futures = [pool.submit(work, Threads(rank, barrier, board)) for rank in range(ranks)]
    return [own.exception() or own.result() for own in futures]


def assert_shares_give_the_whole(estimator, X, y, **by_row):
    ends = [0, 0, 2, 2 * len(y) // 3, len(y)]

    def rank(collective):
        own = slice(*ends[collective.rank :][:2])
        arguments = {name: values[own] for name, values in by_row.items()}
        return train_share(estimator, X[own], y[own], collective, eval_set=0.2, **arguments)

    fitted = on_threads(4, rank)
    assert not [own for own in fitted if isinstance(own, Exception)]
    expected = model_bytes(estimator.fit(X, y, eval_set=0.2, **by_row))
    assert all(model_bytes(own) == expected for own in fitted)
    assert fitted[0].summary_["validation"] == estimator.summary_["validation"]


def test_shares_of_a_frame_agree_on_every_type_of_column(frame, amounts):
    row = np.arange(len(frame))
    X = frame.assign(
        seconds=1_700_000_000.5 + row,
        grows=np.where(row < 300, row, 2**30 + row),
        ids=np.where(row < 100, row % 3, 2**60 + row % 9),
        late=np.where(row < 300, None, "word").astype(object),
        stamps=[f"{1 + at // 20}/2/2024" for at in row],
        store=row // 50,
    )
    assert_shares_give_the_whole(BoskageRegressor(categorical=["store"], **QUICK), X, amounts + 1e9)
    table = pa.Table.from_pandas(X)
    assert_shares_give_the_whole(BoskageRegressor(**QUICK), table, amounts.to_numpy())


def test_shares_of_arrays_agree_on_classes_weights_and_groups(matrix):
    X, y = matrix
    row = np.arange(len(y))
    classes = np.array(["c", "b", "a"])[row // 120]
    balanced = BoskageClassifier(class_weight="balanced", **QUICK)
    assert_shares_give_the_whole(balanced, X + 1e9 * np.ones(4), classes, sample_weight=row % 3)
    assert_shares_give_the_whole(
        BoskageRegressor(**QUICK), scipy.sparse.csr_array(X), y, groups=row % 31
    )
    queries = np.array([f"query {at // 7}" for at in row], dtype=object)
    assert_shares_give_the_whole(BoskageRanker(**QUICK), X, (y > 0) * 1, qid=queries)


def test_each_rank_brings_its_share_of_the_evaluation_rows(visits):
    X, y, estimator = visits.drop(columns="y"), visits.y, BoskageClassifier(**QUICK)

    def rank(collective):
        own, valid = [(slice(200), slice(380, 390)), (slice(200, 380), slice(390, None))][
            collective.rank
        ]
        return train_share(estimator, X[own], y[own], collective, eval_set=(X[valid], y[valid]))

    fitted = on_threads(2, rank)
    expected = estimator.fit(X[:380], y[:380], eval_set=(X[380:], y[380:]))
    assert [model_bytes(own) for own in fitted] == [model_bytes(expected)] * 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda X: X.assign(price="dear"), "holds numbers on rank 0, but text on rank 1"),
        (lambda X: X.rename(columns={"price": "cost"}), "rank 1 has"),
        (lambda X: X.assign(price=np.inf), "row index 240"),
    ],
)
def test_a_bad_share_ends_the_job(visits, change, words):
    def rank(collective):
        rows = [visits[:240], change(visits[240:])][collective.rank]
        return train_share(BoskageClassifier(**QUICK), rows.drop(columns="y"), rows.y, collective)

    errors = on_threads(2, rank)
    assert all(isinstance(own, Exception) for own in errors)
    assert any(words in str(own) for own in errors), errors


def test_connections_carry_parts_of_any_length_and_turn_strangers_away():
    key = secrets.token_bytes(32)

    def part(sender, receiver):
        return bytes([4 * sender + receiver]) * [0, 10, 3_000_000][(sender * receiver + sender) % 3]

    def rank(threads):
        def meet(address):
            host, port = address.split()
            with socket.create_connection((host, int(port))) as stranger:
                stranger.sendall(b"hello")
            return [own.decode() for own in threads.all_gather(address.encode())]

        connections = Connections(threads.rank, 4, key)
        connections.open("127.0.0.1", meet, 30)
        received = connections.all_to_all([part(threads.rank, to) for to in range(4)])
        assert received == [part(sender, threads.rank) for sender in range(4)]
        try:
            return connections.abort("a test") if threads.rank == 2 else connections.all_gather(b"")
        finally:
            connections.close()

    outcomes = on_threads(4, rank)
    assert [isinstance(own, RankLostError) for own in outcomes] == [True, True, False, True]
    assert outcomes[2] is None


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=quiet, **local
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_dask_trains_the_model_of_one_process_and_scores_lazily(client, visits, alone):
    frame = dd.from_pandas(visits, npartitions=5)
    model = boskage.dask.train(BoskageClassifier(), frame, label="y")
    assert model_bytes(model) == model_bytes(alone)
    scores = boskage.dask.predict(model, frame, "predict_proba")
    assert isinstance(scores, dd.DataFrame)
    assert list(scores.columns) == ["probability_again", "probability_never"]
    np.testing.assert_array_equal(scores.compute(), alone.predict_proba(visits))
    assert list(boskage.dask.predict(model, frame).compute().prediction) == list(
        alone.predict(visits)
    )


def test_dask_takes_persisted_and_empty_partitions_and_passes_warnings_on(client, visits):
    rows = visits.assign(w=np.arange(ROWS) % 4, size=[f"{at % 40} mm" for at in range(ROWS)])
    frame = dd.from_pandas(rows, npartitions=4)
    frame = client.persist(frame[frame.day > "2024-04-10"])
    with pytest.warns(BoskageWarning, match="unit"):
        model = boskage.dask.train(BoskageRegressor(**QUICK), frame, "price", sample_weight="w")
    rows = rows[rows.day > "2024-04-10"]
    expected = BoskageRegressor(**QUICK).fit(rows.drop(columns=["price", "w"]), rows.price, rows.w)
    assert model_bytes(model) == model_bytes(expected)


@pytest.mark.parametrize(
    ("partition", "price", "words"),
    [(3, np.inf, "row index 360"), (3, "dear", "one type in every partition")],
)
def test_dask_names_a_bad_partition(client, visits, partition, price, words):
    def load(at):
        rows = visits[120 * at :][:120]
        return rows.assign(price=price) if at == partition else rows

    frame = dd.from_map(load, range(4), meta=visits[:0], enforce_metadata=False)
    with pytest.raises(ValueError, match=words):
        boskage.dask.train(BoskageClassifier(**QUICK), frame, "y")


@pytest.mark.parametrize("workers", [1, 2])
def test_dask_takes_partitions_whose_gaps_change_a_type(client, visits, workers):
    def load(at):
        rows = visits[120 * at :][:120][["price", "y"]]
        is_dear, shelf = rows.price > 0, (rows.price * 2).astype(int).astype("category")
        if at == 1:
            is_dear, shelf = is_dear.astype(object).where(rows.price < 1, None), np.nan
        return rows.assign(is_dear=is_dear, shelf=shelf)

    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_map(load, range(4), meta=load(0)[:0], enforce_metadata=False)
    model = boskage.dask.train(BoskageClassifier(**QUICK), frame, "y", workers=workers)
    rows = pd.concat(map(load, range(4))).astype({"shelf": "category"})
    expected = BoskageClassifier(**QUICK).fit(rows.drop(columns="y"), rows.y)
    assert model_bytes(model) == model_bytes(expected)


def test_dask_refuses_to_wait_for_workers_that_are_absent_or_busy(client, visits):
    frame = client.persist(dd.from_pandas(visits, npartitions=2))
    with pytest.raises(RuntimeError, match="needs 3 workers, but the cluster has 2"):
        boskage.dask.train(BoskageClassifier(), frame, "y", workers=3)

    release = distributed.Event()
    busy = client.submit(lambda event: event.wait(60), release, workers=[min(client.nthreads())])
    try:
        with pytest.raises(RuntimeError, match="not all 2 workers were free"):
            boskage.dask.train(BoskageClassifier(), frame, "y", timeout=1)
    finally:
        release.set()
        busy.result()


def dying_in_round(number, flag):
    """A callback that ends the first process to reach this round, if none has died yet."""

    def callback(progress):
        if progress.round == number:
            try:
                os.close(os.open(flag, os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                return
            os._exit(1)

    return callback


def assert_resumes_after_a_death(train, frame, visits, tmp_path, recover=lambda: None):
    checkpoint = tmp_path / "rounds"
    estimator = BoskageClassifier(n_estimators=9, checkpoint=checkpoint)
    start = time.monotonic()
    with pytest.raises(ConnectionError):
        train(estimator, frame, "y", callback=dying_in_round(5, str(tmp_path / "died")))
    assert time.monotonic() - start < 50
    assert not estimator.__sklearn_is_fitted__()
    recover()
    with pytest.warns(BoskageWarning, match="[45] rounds"):
        model = train(estimator, frame, "y")
    expected = BoskageClassifier(n_estimators=9).fit(visits.drop(columns="y"), visits.y)
    assert model_bytes(model) == model_bytes(expected)
    assert not checkpoint.exists()


def test_dask_ends_when_a_worker_dies_and_resumes_from_a_checkpoint(client, visits, tmp_path):
    frame = dd.from_pandas(visits, npartitions=2)
    assert_resumes_after_a_death(
        boskage.dask.train, frame, visits, tmp_path, lambda: client.wait_for_workers(2, 60)
    )


@pytest.fixture(scope="module")
def spark():
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def spark_frame(spark, rows, partitions):
    """The rows in their order."""
    frame = spark.createDataFrame(pa.Table.from_pandas(rows.assign(row=range(len(rows)))))
    return frame.repartitionByRange(partitions, "row").sortWithinPartitions("row").drop("row")


def test_spark_trains_the_model_of_one_process_and_scores_lazily(spark, visits, alone):
    frame = spark_frame(spark, visits, 5)
    model = boskage.spark.train(BoskageClassifier(), frame, label="y")
    assert model_bytes(model) == model_bytes(alone)
    scored = boskage.spark.predict(model, frame, "predict_proba")
    scored = boskage.spark.predict(model, scored).toArrow()
    assert scored.column_names[-3:] == ["probability_again", "probability_never", "prediction"]
    np.testing.assert_array_equal(scored["probability_never"], alone.predict_proba(visits)[:, 1])
    assert scored["prediction"].to_pylist() == list(alone.predict(visits))


def test_spark_takes_an_empty_partition_and_refuses_bad_rows_and_too_many_tasks(spark, visits):
    dotted = visits.rename(columns={"price": "price.eur"})
    frame = spark_frame(spark, dotted, 2)
    late = frame.filter(functions.col("day") > "2024-04-20")
    model = boskage.spark.train(BoskageClassifier(**QUICK), late, "y")
    rows = dotted[dotted.day > "2024-04-20"]
    assert model_bytes(model) == model_bytes(
        BoskageClassifier(**QUICK).fit(rows.drop(columns="y"), rows.y)
    )
    scored = boskage.spark.predict(model, late).toArrow()
    assert scored.column_names == [*dotted, "prediction"]
    assert scored["prediction"].to_pylist() == list(model.predict(rows))

    bad = visits.assign(price=np.where(visits.index == 400, np.inf, 1.0))
    with pytest.raises(ValueError, match="row index 400"):
        boskage.spark.train(BoskageClassifier(**QUICK), spark_frame(spark, bad, 2), "y")
    with pytest.raises(RuntimeError, match="needs 3 tasks at once, but the cluster can run 2"):
        boskage.spark.train(BoskageClassifier(), frame, "y", workers=3)


def test_spark_reads_a_timestamp_as_to_pandas_gives_it(spark):
    moments = pd.date_range("2024-01-01", periods=240, freq="h", tz="UTC")
    rows = pd.DataFrame({"at": moments, "y": np.arange(240.0)})
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        frame = spark_frame(spark, rows, 2)
        with pytest.warns(BoskageWarning, match="'at' is read as local time in Asia/Tokyo"):
            model = boskage.spark.train(BoskageRegressor(**QUICK), frame, "y")
        local, scored = frame.toPandas(), boskage.spark.predict(model, frame).toArrow()
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert local["at"][0] == pd.Timestamp("2024-01-01 09:00")
    assert model_bytes(model) == model_bytes(BoskageRegressor(**QUICK).fit(local[["at"]], local.y))
    np.testing.assert_array_equal(scored["prediction"], model.predict(local))
    assert scored["at"].to_pylist() == list(moments)


def test_spark_ends_when_a_worker_dies_and_resumes_from_a_checkpoint(spark, visits, tmp_path):
    assert_resumes_after_a_death(
        boskage.spark.train, spark_frame(spark, visits, 2), visits, tmp_path
    )
