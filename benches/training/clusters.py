"""Times training on Dask and on Spark beside `xgboost.dask` and `xgboost.spark`.

Usage: clusters.py FOLDER [--clusters dask spark] [--runs N]

Install a release build first: `pip install ./crates/python`. The job is `tall` of shapes.toml, on
two local workers of one thread. The frame is in the workers' memory before the clock starts, which
stops when the driver has the model. Each tool first trains once, untimed, for two rounds. Then
ranks on threads count the bytes that a tree sends.
"""

import argparse
import importlib
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from compare import run, script
from job import Job
from sklearn.metrics import log_loss

import boskage
from boskage.distributed import Collective, train_share

WORKERS = 2
LOOPBACK = "127.0.0.1"

# Trains for so many rounds, and returns what gives the probabilities of a frame.
Fit = Callable[[int], Callable[[Any], Any]]


def load(job: Job, part: str) -> tuple[Any, Any]:
    x, y = (np.load(str(job.file(f"{part}_{name}"))) for name in "xy")
    return pd.DataFrame(x, columns=[f"f{at}" for at in range(job.columns)]), y.astype(np.int32)


def ours(job: Job, rounds: int) -> Any:
    return boskage.BoskageClassifier(preset="xgboost", n_estimators=rounds, **job.params)


def compare(job: Job, cluster: str, fits: dict[str, Fit], runs: int) -> None:
    x, y = load(job, "test")
    seconds: dict[str, list[float]] = {tool: [] for tool in fits}
    losses = {}
    for fit in fits.values():
        fit(2)
    for _ in range(runs):
        for tool, fit in fits.items():
            start = time.perf_counter()
            score = fit(job.rounds)
            seconds[tool].append(time.perf_counter() - start)
            losses[tool] = log_loss(y, score(x))
    for tool, own in seconds.items():
        ratio = min(own) / min(seconds["boskage"])
        each = ", ".join(f"{one:.2f}" for one in own)
        print(f"{cluster:6}{tool:8} {each} s, best {ratio:.2f}x ours, log loss {losses[tool]:.4f}")


def on_dask(job: Job, parts: list[Path], runs: int) -> None:
    distributed, frames, layer, peer = map(
        importlib.import_module, ["distributed", "dask.dataframe", "boskage.dask", "xgboost.dask"]
    )
    quiet = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    cluster = distributed.LocalCluster(
        n_workers=WORKERS, threads_per_worker=1, host=LOOPBACK, scheduler_kwargs=quiet
    )
    with cluster, distributed.Client(cluster) as client:
        frame = client.persist(frames.from_map(pd.read_parquet, parts))
        distributed.wait(frame)

        def fit_ours(rounds: int) -> Any:
            return layer.train(ours(job, rounds), frame, "y").predict_proba

        def fit_peer(rounds: int) -> Any:
            tracker = xgboost.collective.Config(tracker_host_ip=LOOPBACK)
            x, y = frame.drop(columns="y"), frame.y
            rows = peer.DaskQuantileDMatrix(client, x, y)
            trained = peer.train(client, job.params, rows, rounds, coll_cfg=tracker)
            return trained["booster"].inplace_predict

        compare(job, "dask", {"boskage": fit_ours, "xgboost": fit_peer}, runs)


def on_spark(job: Job, parts: list[Path], runs: int) -> None:
    os.environ.update(SPARK_LOCAL_IP=LOOPBACK, PYSPARK_PYTHON=sys.executable)
    sql, layer, peer = map(
        importlib.import_module, ["pyspark.sql", "boskage.spark", "xgboost.spark"]
    )
    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with (
        sql.SparkSession.builder.master(f"local[{WORKERS}]")
        .config(map=settings)
        .getOrCreate() as spark
    ):
        # XGBoost takes its features on the CPU only as one column of arrays, so it is given that.
        frame = spark.read.parquet(*map(str, parts))
        packed = frame.select(sql.functions.array(frame.columns[:-1]).alias("features"), "y")
        for own in frame, packed:
            own.cache().count()

        def fit_ours(rounds: int) -> Any:
            return layer.train(ours(job, rounds), frame, "y", workers=WORKERS).predict_proba

        def fit_peer(rounds: int) -> Any:
            params = {name: own for name, own in job.params.items() if name != "objective"}
            estimator = peer.SparkXGBClassifier(
                label_col="y", num_workers=WORKERS, n_estimators=rounds, **params
            )
            booster = estimator.fit(packed).get_booster()
            return lambda x: booster.inplace_predict(x.to_numpy())

        compare(job, "spark", {"boskage": fit_ours, "xgboost": fit_peer}, runs)


class Counting(Collective):
    """A rank on a thread, which counts what it would send to others."""

    def __init__(self, rank: int, barrier: threading.Barrier, board: list[Any]) -> None:
        self.rank, self.ranks, self.barrier, self.board = rank, barrier.parties, barrier, board
        self.calls = self.sent = 0

    def all_gather(self, data: bytes) -> Sequence[bytes]:
        return self.all_to_all([data] * self.ranks)

    def all_to_all(self, parts: Sequence[bytes]) -> Sequence[bytes]:
        self.calls += 1
        self.sent += sum(map(len, parts)) - len(parts[self.rank])
        self.board[self.rank] = parts
        self.barrier.wait()
        received = [own[self.rank] for own in self.board]
        self.barrier.wait()
        return received

    def abort(self, reason: str) -> None:
        self.barrier.abort()


def count_traffic(job: Job, ranks: int) -> None:
    x, y = load(job, "train")

    def counted(rounds: int) -> Any:
        barrier, board = threading.Barrier(ranks), [None] * ranks

        def rank(number: int) -> tuple[int, int]:
            own = slice(number * len(y) // ranks, (number + 1) * len(y) // ranks)
            counting = Counting(number, barrier, board)
            train_share(ours(job, rounds).set_params(n_jobs=1), x[own], y[own], counting)
            return counting.sent, counting.calls

        with ThreadPoolExecutor(ranks) as pool:
            return np.max(list(pool.map(rank, range(ranks))), axis=0)

    before = counted(0)
    sent, calls = (counted(job.rounds) - before) / job.rounds
    print(f"{ranks} ranks: the busiest sends {sent / 1e6:.2f} MB for a tree, in {calls:.0f} calls")


def main() -> None:
    clusters = {"dask": on_dask, "spark": on_spark}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the table is, or is to be written")
    parser.add_argument("--clusters", nargs="*", choices=clusters, default=list(clusters))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--traffic", nargs="*", type=int, default=[2, 8], help="numbers of ranks")
    arguments = parser.parse_args()
    if not (arguments.folder / "tall" / "about.json").exists():
        run(script("make_data.py", arguments.folder, "tall"), WORKERS)
    job = Job.load(arguments.folder, "tall")
    with tempfile.TemporaryDirectory() as folder:
        x, y = load(job, "train")
        parts = [Path(folder, f"{at}.parquet") for at in range(WORKERS)]
        for part, rows in zip(parts, np.array_split(np.arange(len(y)), WORKERS), strict=True):
            x.assign(y=y).iloc[rows].to_parquet(part, index=False, use_dictionary=False)
        for name in arguments.clusters:
            clusters[name](job, parts, arguments.runs)
    for ranks in arguments.traffic:
        count_traffic(job, ranks)


if __name__ == "__main__":
    main()
