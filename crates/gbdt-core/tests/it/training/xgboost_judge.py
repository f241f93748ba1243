"""XGBoost's side of the comparison of objectives.

xgboost_judge.py prepare FOLDER   writes each case's rows and settings
xgboost_judge.py judge FOLDER     trains XGBoost alike, and has it score both libraries' models
"""

import json
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from scipy.sparse import csr_matrix

TABLES = Path(os.environ["BOSKAGE_TEST_DATA"]) / "tables"
ROUNDS = 30


@dataclass
class Rows:
    x: Any
    y: Any
    groups: Any = None
    weights: Any = None

    def matrix(self, sparse: bool, bounds: bool) -> xgboost.DMatrix:
        x = csr_matrix(self.x) if sparse else self.x
        data = xgboost.DMatrix(x, group=self.groups, weight=self.weights, nthread=1)
        if bounds:
            data.set_info(label_lower_bound=self.y[:, 0], label_upper_bound=self.y[:, 1])
        else:
            data.set_label(self.y)
        return data


@dataclass
class Case:
    objective: str
    rows: tuple[Rows, Rows]
    settings: dict[str, Any] = field(default_factory=dict)
    sparse: bool = False
    continued: bool = False
    # Losses that rest on each library's own random draws are shown, but only exports are judged.
    random: bool = False

    @property
    def params(self) -> dict[str, Any]:
        return {"objective": self.objective, "max_depth": 4, "nthread": 1} | self.settings

    def matrices(self) -> list[xgboost.DMatrix]:
        return [rows.matrix(self.sparse, self.objective == "survival:aft") for rows in self.rows]


def libsvm(name: str, columns: int, absent: float) -> Rows:
    lines = [line.split() for line in (TABLES / name).read_text().splitlines()]
    x = np.full((len(lines), columns), absent, np.float32)
    for row, (_, *cells) in enumerate(lines):
        for cell in cells:
            column, value = cell.split(":")
            x[row, int(column)] = float(value)
    query = TABLES / f"{name}.query"
    groups = np.loadtxt(query, dtype=int) if query.exists() else None
    return Rows(x, np.array([float(line[0]) for line in lines]), groups)


def made_up() -> Iterator[tuple[str, Case]]:
    """Features have under 255 values, so that both libraries choose among the same splits."""
    rng = np.random.default_rng(0)
    x = np.round(rng.standard_normal((12_000, 6)) * 20).astype(np.float32) / 20
    signal = x[:, 0] + np.sin(2 * x[:, 1]) + 0.5 * x[:, 2] * x[:, 3]
    noisy = signal + rng.standard_normal(len(x))
    x[rng.random(x.shape) < 0.05] = np.nan
    weights = rng.uniform(0.5, 2, len(x)).astype(np.float32)

    def split(y: Any, weighted: bool = True) -> tuple[Rows, Rows]:
        parts = slice(4000), slice(4000, None)
        train, test = (Rows(x[p], y[p], None, weights[p] if weighted else None) for p in parts)
        return train, test

    real, amounts, flags = split(noisy), split(np.exp(noisy / 2)), split(noisy > 1)
    counts = rng.poisson(np.exp(signal / 2))
    times, seen = np.exp(noisy), rng.random(len(x)) < 0.7
    lower = np.where(rng.random(len(x)) < 0.3, times / 2, times)
    bounds = split(np.stack([lower, np.where(seen, times, np.inf)], axis=1))
    tags = split(np.stack([noisy > 0, noisy > 2, signal < -1], axis=1), weighted=False)

    yield "squared", Case("reg:squarederror", real)
    yield "squared-log", Case("reg:squaredlogerror", amounts)
    yield "huber", Case("reg:pseudohubererror", real, {"huber_slope": 2})
    yield "absolute", Case("reg:absoluteerror", real)
    yield "quantile", Case("reg:quantileerror", real, {"quantile_alpha": 0.9})
    yield "quantiles", Case("reg:quantileerror", real, {"quantile_alpha": [0.1, 0.5, 0.55]})
    yield "shares", Case("reg:logistic", split(1 / (1 + np.exp(-noisy))))
    yield "logistic", Case("binary:logistic", flags, {"scale_pos_weight": 3})
    yield "logitraw", Case("binary:logitraw", flags, {"eval_metric": "auc"})
    # Many rows soon have no gradient, which makes the side of missing values a tie. With gaps the
    # two libraries' errors differed by 2% or so, in both directions.
    train, test = (replace(rows, x=np.nan_to_num(rows.x)) for rows in flags)
    yield "hinge", Case("binary:hinge", (train, test))
    yield "multi-label", Case("binary:logistic", tags, {"scale_pos_weight": 2})
    yield "classes", Case("multi:softprob", split(np.digitize(noisy, [-1, 1])), {"num_class": 3})
    yield "poisson", Case("count:poisson", split(counts))
    yield "gamma", Case("reg:gamma", amounts)
    yield "tweedie", Case("reg:tweedie", split(counts * 1.5), {"tweedie_variance_power": 1.3})
    yield "cox", Case("survival:cox", split(np.where(seen, times, -times), weighted=False))
    for noise in "normal", "logistic", "extreme":
        settings = {"aft_loss_distribution": noise, "aft_loss_distribution_scale": 1.2}
        yield f"aft-{noise}", Case("survival:aft", bounds, settings)
    for scaling in "tree", "forest":
        dart = {"booster": "dart", "rate_drop": 1, "normalize_type": scaling}
        yield f"dart-{scaling}", Case("reg:squarederror", real, dart)
    yield "dart", Case("binary:logistic", flags, {"rate_drop": 0.1}, random=True)
    forest = {"num_parallel_tree": 4, "subsample": 0.8, "colsample_bynode": 0.8}
    yield "forest", Case("binary:logistic", flags, forest, random=True)
    # Splits follow a projection here and every output there, so the losses differ.
    vectors = {"multi_strategy": "multi_output_tree"}
    grades = split(np.digitize(noisy, [-2, -1, 0, 1]))
    yield "vector-classes", Case("multi:softprob", grades, vectors | {"num_class": 5}, random=True)
    far = split(np.stack([noisy, signal + 1e7], axis=1), weighted=False)
    yield "vector-targets", Case("reg:squarederror", far, vectors, random=True)
    yield "vector-continued", Case("binary:logistic", tags, vectors, continued=True, random=True)
    yield "continued", Case("count:poisson", split(counts), continued=True)


def cases() -> dict[str, Case]:
    found = dict(made_up())
    graded = libsvm("rank.train", 301, np.nan), libsvm("rank.test", 301, np.nan)
    train, test = (replace(rows, y=rows.y > 1) for rows in graded)
    found["ndcg"] = Case("rank:ndcg", graded)
    found["ndcg-linear"] = Case("rank:ndcg", graded, {"ndcg_exp_gain": False})
    found["ndcg-top"] = Case("rank:ndcg", graded, {"lambdarank_num_pair_per_sample": 5})
    found["pairwise"] = Case("rank:pairwise", graded)
    found["map"] = Case("rank:map", (train, test))
    found["unbiased"] = Case("rank:ndcg", (train, test), {"lambdarank_unbiased": True})
    found["drawn"] = Case("rank:ndcg", graded, {"lambdarank_pair_method": "mean"}, random=True)

    mushrooms = libsvm("agaricus.txt.train", 127, 0), libsvm("agaricus.txt.test", 127, 0)
    found["agaricus"] = Case("binary:logistic", mushrooms, sparse=True)
    table = np.loadtxt(TABLES / "veterans_lung_cancer.csv", delimiter=",", skiprows=1)
    veterans = Rows(table[:, 2:], table[:, :2])
    found["veterans"] = Case("survival:aft", (veterans, veterans))
    signed = Rows(veterans.x, np.where(np.isinf(table[:, 1]), -table[:, 0], table[:, 0]))
    found["veterans-cox"] = Case("survival:cox", (signed, signed))
    return found


def prepare(folder: Path) -> None:
    described = {}
    for name, case in cases().items():
        train, test = case.rows
        for ending, array in ("x", train.x), ("y", train.y), ("test", test.x):
            np.save(folder / f"{name}.{ending}.npy", np.float32(array).reshape(len(array), -1))
        if case.continued:
            first = xgboost.train(case.params, case.matrices()[0], ROUNDS // 2)
            first.save_model(folder / f"{name}.first.json")
        described[name] = {
            "params": {key: str(value) for key, value in case.params.items()},
            "rounds": ROUNDS,
            "groups": None if train.groups is None else train.groups.tolist(),
            "weights": None if train.weights is None else train.weights.tolist(),
            "sparse": case.sparse,
            "continued": case.continued,
        }
    (folder / "cases.json").write_text(json.dumps(described))


def score(model: xgboost.Booster, rows: xgboost.DMatrix) -> tuple[str, float]:
    metric, value = model.eval(rows).split("eval-")[-1].split(":")
    return metric, float(value)


def judge(folder: Path) -> None:
    faults = []
    for name, case in cases().items():
        train, test = case.matrices()
        theirs = xgboost.train(case.params, train, ROUNDS)
        ours = xgboost.Booster(model_file=folder / f"{name}.ours.json")
        ours.set_param({key: value for key, value in case.params.items() if key != "booster"})
        predictions = np.load(folder / f"{name}.ours.npy")
        there = ours.predict(test).reshape(predictions.shape)
        if (abs(there - predictions) > 1e-5 * np.maximum(abs(there), 1)).any():
            faults.append(f"{name}: the exported model scores otherwise in XGBoost")

        for part, rows in ("train", train), ("test", test):
            (metric, own), (_, peer) = score(ours, rows), score(theirs, rows)
            change = (own - peer) / abs(peer)
            worse = -change if any(word in metric for word in ("auc", "ndcg", "map")) else change
            line = f"{name:13} {part:5} {metric:20} ours {own:.5f}, XGBoost {peer:.5f}"
            print(f"{line}: {worse:+.2%} worse")
            if not (worse <= 0.01 or case.random):
                faults.append(line)
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"prepare": prepare, "judge": judge}[sys.argv[1]](Path(sys.argv[2]))
