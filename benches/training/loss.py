"""Prints the test loss of any tool's predictions. Usage: loss.py FOLDER SHAPE PREDICTIONS.npy"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from job import Job
from numpy.typing import NDArray

Array = NDArray[Any]


def ndcg(grades: Array, scores: Array, top: int = 10) -> float:
    def gain(ordered: Array) -> float:
        return float(((2 ** ordered[:top] - 1) / np.log2(np.arange(len(ordered))[:top] + 2)).sum())

    best = gain(np.sort(grades)[::-1])
    return gain(grades[np.argsort(-scores, kind="stable")]) / best if best else 1.0


def loss(job: Job, predicted: Array) -> float:
    """Lower is better: log loss, RMSE, pinball loss, or the reciprocal of NDCG@10."""
    y = np.load(job.folder / "test_y.npy").astype(np.float64)
    match job.params["objective"]:
        case "binary:logistic":
            return float(-np.log(np.where(y == 1, predicted, 1 - predicted).clip(1e-16)).mean())
        case "multi:softprob":
            return float(-np.log(predicted[np.arange(len(y)), y.astype(int)].clip(1e-16)).mean())
        case "reg:squarederror":
            return float(np.sqrt(((y - predicted) ** 2).mean()))
        case "reg:quantileerror":
            return float(
                ((job.params["quantile_alpha"] - (y < predicted)) * (y - predicted)).mean()
            )
        case "rank:ndcg":
            starts = np.flatnonzero(np.diff(np.load(job.folder / "test_query.npy"))) + 1
            queries = zip(np.split(y, starts), np.split(predicted, starts), strict=True)
            return float(1 / np.mean([ndcg(grades, scores) for grades, scores in queries]))
        case other:
            raise ValueError(f"no loss for {other}")


if __name__ == "__main__":
    root, shape, path = sys.argv[1:]
    print(loss(Job.load(Path(root), shape), np.load(path).astype(np.float64).squeeze()))
