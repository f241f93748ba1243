"""Trains or scores with one peer, as its users would.

Usage: peer.py TOOL train FOLDER SHAPE THREADS MODEL
       peer.py TOOL predict FOLDER SHAPE THREADS MODEL OUT.npy

Training prints the seconds from opening the arrays to holding the model, and the peak memory that
Python and its imports had reached before that.
"""

import importlib
import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from job import Job


def load(job: Job, name: str) -> Any:
    path = job.file(name)
    if path is None:
        return None
    if path.suffix == ".npz":
        return importlib.import_module("scipy.sparse").load_npz(path)
    return np.load(path, mmap_mode="r")


def group_sizes(job: Job, part: str) -> Any:
    query = load(job, f"{part}_query")
    return None if query is None else np.unique(query, return_counts=True)[1]


def matrix(tool: Any, job: Job, part: str, threads: int, binned_like: Any = None) -> Any:
    """Each peer's way to hold a table without copying its values."""
    x, y, group = load(job, f"{part}_x"), load(job, f"{part}_y"), group_sizes(job, part)
    if tool.__name__ == "lightgbm":
        return tool.Dataset(
            x, y, group=group, categorical_feature=job.categorical, reference=binned_like
        )
    types = ["c" if column in job.categorical else "q" for column in range(job.columns)]
    common = {"group": group, "feature_types": types if job.categorical else None}
    if tool.__name__ == "hessboost":
        return tool.DMatrix(x, y, copy=not isinstance(x, np.ndarray), **common)
    common |= {"nthread": threads, "enable_categorical": True}
    if part == "test":
        return tool.DMatrix(x, y, **common)
    return tool.QuantileDMatrix(x, y, max_bin=job.params.get("max_bin", 256), **common)


def lightgbm_params(params: dict[str, Any]) -> dict[str, Any]:
    """XGBoost's settings in LightGBM's terms. It knows the rest by XGBoost's names."""
    objectives = {
        "binary:logistic": "binary",
        "reg:squarederror": "regression",
        "reg:quantileerror": "quantile",
        "multi:softprob": "multiclass",
        "rank:ndcg": "lambdarank",
    }
    renamed = {"quantile_alpha": "alpha", "eval_metric": "metric"}
    kept = {renamed.get(name, name): value for name, value in params.items()}
    kept.pop("grow_policy", None)
    return kept | {
        "objective": objectives[params["objective"]],
        "max_leaves": params.get("max_leaves") or 2 ** params["max_depth"],
        "max_bin": params.get("max_bin", 256) - 1,
        "bagging_freq": int("subsample" in params),
        "lambda_l2": 1,
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": 1,
        "verbosity": -1,
    }


def train(tool: Any, job: Job, threads: int) -> Any:
    params: dict[str, Any] = job.params | {"nthread": threads}
    data = matrix(tool, job, "train", threads)
    watched = [matrix(tool, job, "test", threads, binned_like=data)] if job.watch else []
    if tool.__name__ == "lightgbm":
        record = [tool.record_evaluation({})] if watched else []
        params = lightgbm_params(params)
        return tool.train(params, data, job.rounds, valid_sets=watched, callbacks=record)
    if tool.__name__ == "xgboost" and "monotone_constraints" in params:
        params["monotone_constraints"] = tuple(params["monotone_constraints"])
        params["interaction_constraints"] = json.dumps(params["interaction_constraints"])
    evals = [(rows, "test") for rows in watched]
    return tool.train(params, data, job.rounds, evals=evals, verbose_eval=False)


def predict(tool: Any, job: Job, threads: int, model: str) -> Any:
    booster = tool.Booster(model_file=model)
    if tool.__name__ == "lightgbm":
        return booster.predict(load(job, "test_x"), num_threads=threads)
    return booster.predict(matrix(tool, job, "test", threads))


def main(name: str, action: str, root: str, shape: str, threads: str, *paths: str) -> None:
    tool, job = importlib.import_module(name), Job.load(Path(root), shape)
    if action == "predict":
        np.save(paths[1], predict(tool, job, int(threads), paths[0]))
        return
    if job.folder.joinpath("train_x.npz").exists():
        importlib.import_module("scipy.sparse")
    imports = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.perf_counter()
    booster = train(tool, job, int(threads))
    print(json.dumps({"seconds": time.perf_counter() - start, "imports_rss": imports}))
    booster.save_model(paths[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
