"""Times `boskage cv` as a whole process, beside a call of `xgboost.cv` with the same settings."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import xgboost
from compare import run, script, train_arguments
from job import SHAPES, Job
from peer import load

FOLDS = 5


def peer_seconds(job: Job, threads: int) -> float:
    start = time.perf_counter()
    types = ["c" if column in job.categorical else "q" for column in range(job.columns)]
    x, y = load(job, "train_x"), load(job, "train_y")
    data = xgboost.DMatrix(x, y, feature_types=types, enable_categorical=True, nthread=threads)
    xgboost.cv(job.params | {"nthread": threads}, data, job.rounds, nfold=FOLDS)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench cv", description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["small", "quantile"], metavar="SHAPE")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--binary", default="boskage")
    parser.add_argument("--data", type=Path, default="target/bench")
    options = parser.parse_args()
    print(f"| {FOLDS} folds, seconds | Boskage | XGBoost | Ratio |\n|---|--:|--:|--:|")
    for shape in options.shapes:
        if not (options.data / SHAPES[shape]["data"] / "about.json").exists():
            run(script("make_data.py", options.data, SHAPES[shape]["data"]), options.threads)
        job = replace(Job.load(options.data, shape), watch=False)
        flags = ["--folds", FOLDS, "--threads", options.threads]
        ours = run([options.binary, "cv", *train_arguments(job), *flags], options.threads)[1]
        theirs = peer_seconds(job, options.threads)
        print(f"| {shape} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
