"""Times scoring, SHAP and loading beside XGBoost, hessboost and oneDAL, on XGBoost's own models.

`cargo xtask bench scoring` builds the programs and runs this. Boskage and hessboost score arrays
from Rust, and the column "level 2" is ours built with `opt-level = 2`. XGBoost's and oneDAL's times
include the call from Python; oneDAL is timed if scikit-learn-intelex is installed.
The tasks npy and csv go from file to file: the whole `boskage predict` process, against a peer that
loads the model, reads with NumPy or polars, scores and writes in a Python that is already running.

The ensembles are Boskage's, trained with no settings on real tables. No peer can derive their
features, so the peers get the same trees and finished features. In the task predict so do we; in
the task derive we start from the table's own columns.
"""

import argparse
import os
import runpy
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import hessboost
import numpy as np
import polars
import xgboost

TRAINING_ROWS = 50_000
ROWS = 200_000
TABLE_ROWS = 32_000
FEW = [f"predict:{rows}" for rows in (1, 4, 16, 64)]


@dataclass
class Shape:
    rounds: int
    params: dict[str, Any]
    tasks: list[str] = field(default_factory=lambda: [*FEW, f"predict:{ROWS}"])
    features: int = 28
    missing: float = 0.0
    levels: tuple[int, ...] = ()
    classes: int = 2


LEAFWISE = {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 127}
BATCHES = [f"predict:{ROWS}", "npy"]
FILES = {"npy": "x.npy", "csv": "x.csv"}
SHAPES = {
    "depth6": Shape(300, {"max_depth": 6}, [*FEW, *BATCHES, "csv"]),
    "depth8": Shape(300, {"max_depth": 8}, [*FEW, *BATCHES]),
    "leaves127": Shape(300, LEAFWISE, [*FEW, *BATCHES]),
    "depth12": Shape(100, {"max_depth": 12}),
    "missing": Shape(300, {"max_depth": 6}, missing=0.2),
    "categories": Shape(300, {"max_depth": 6}, levels=(3, 8, 16, 40, 100, 1000)),
    "classes": Shape(30, {"max_depth": 6}, classes=10),
    "wide": Shape(100, {"max_depth": 6}, features=256),
    "trees100": Shape(100, {"max_depth": 6}),
    "explain6": Shape(100, {"max_depth": 6}, ["shap:2048", "interactions:256"]),
    "explain127": Shape(100, LEAFWISE, ["shap:1024", "interactions:128"]),
    "trees1000": Shape(1000, {"max_depth": 6}, ["load"]),
}
ENSEMBLES = ["adult", "diamonds", "amazon-access"]
ENSEMBLE_TASKS = [f"{name}:{rows}" for name in ("predict", "derive") for rows in (1, TABLE_ROWS)]


def prepared(name: str, data: Path) -> Path:
    """The folder of a shape's rows and model, which are written once."""
    shape, folder = SHAPES[name], data / "scoring" / name
    if (folder / "x.f32").exists():
        return folder
    random = np.random.default_rng(0)
    x = random.standard_normal((TRAINING_ROWS + ROWS, shape.features), dtype=np.float32)
    effects = x.copy()
    for column, levels in enumerate(shape.levels):
        codes = random.integers(levels, size=len(x))
        x[:, column], effects[:, column] = codes, random.standard_normal(levels)[codes]
    hidden = np.tanh(effects @ random.standard_normal((shape.features, 16)) / shape.features**0.5)
    scores = hidden**2 @ random.standard_normal((16, shape.classes)) + hidden[:, : shape.classes]
    labels = np.argmax(scores - scores.mean(0) + random.gumbel(size=scores.shape) / 2, axis=1)
    x[random.random(x.shape) < shape.missing] = np.nan

    types = ["c" if column < len(shape.levels) else "q" for column in range(shape.features)]
    train = slice(TRAINING_ROWS)
    rows = xgboost.DMatrix(x[train], labels[train], feature_types=types, enable_categorical=True)
    many = {"objective": "multi:softprob", "num_class": shape.classes}
    params = (many if shape.classes > 2 else {"objective": "binary:logistic"}) | {"eta": 0.1}
    folder.mkdir(parents=True, exist_ok=True)
    booster = xgboost.train(params | shape.params, rows, shape.rounds)
    booster.save_model(folder / "model.ubj")
    np.save(folder / "x.npy", x[TRAINING_ROWS:])
    x[TRAINING_ROWS:].tofile(folder / "x.f32")
    if "csv" in shape.tasks:
        polars.from_numpy(x[TRAINING_ROWS:]).write_csv(folder / "x.csv")
    return folder


def prepared_ensemble(name: str, options: argparse.Namespace) -> Path:
    """The folder of a real table's model and features, which are written once."""
    folder: Path = options.data / "scoring" / name
    if (folder / "x.npy").exists():
        return folder
    read = runpy.run_path(str(Path(__file__).parent / "defaults/real_tables.py"))["read"]
    folder.mkdir(parents=True, exist_ok=True)
    read(name, options.data).to_csv(folder / "rows.csv", index=False)
    train = ["train", f"{folder}/rows.csv", "--label", "y", "-o", f"{folder}/model.bsk"]
    subprocess.run([options.binary, *train], check=True, capture_output=True)
    subprocess.run([options.target / "release/examples/export_features", folder], check=True)
    # hessboost reads only the newest form of `base_score`, which XGBoost writes.
    booster = xgboost.Booster(model_file=folder / "model.ubj")
    booster.save_model(folder / "model.ubj")
    x = np.fromfile(folder / "x.f32", np.float32)
    np.save(folder / "x.npy", x.reshape(-1, booster.num_features()))
    return folder


def calls(tool: str, path: Path, threads: int) -> dict[str, Callable[[Any], Any]]:
    """What a peer can do with a model, by task."""
    if tool == "hessboost":
        return {"predict": hessboost.Booster(path).predict}
    booster = xgboost.Booster({"nthread": threads}, model_file=path)
    if tool == "xgboost":
        return {
            "predict": booster.inplace_predict,
            "shap": lambda x: booster.predict(xgboost.DMatrix(x), pred_contribs=True),
            "interactions": lambda x: booster.predict(xgboost.DMatrix(x), pred_interactions=True),
            "load": lambda _: xgboost.Booster(model_file=path),
        }
    if not find_spec("daal4py") or "c" in (booster.feature_types or []):
        return {}
    import daal4py

    daal4py.daalinit(threads)
    return {"predict": daal4py.mb.convert_model(booster).predict_proba}


def fastest(work: Callable[[Any], object], x: Any, rows: int) -> float:
    """As `fastest` in time_scoring/timing.rs, but a slow call runs only twice."""
    batches = [x[start : start + rows] for start in range(0, len(x) - rows + 1, rows)]
    times: list[float] = []
    count = 0
    while len(times) < (2 if sum(times) > 0.3 else 3):
        start, first = time.perf_counter(), count
        while (elapsed := time.perf_counter() - start) < 0.02:
            work(batches[count % len(batches)])
            count += 1
        times.append(elapsed / (count - first))
    return min(times)


def rust_seconds(timer: Path, task: str, folder: Path) -> float:
    model, rows = ("model.bsk", "inputs.f32") if "derive" in task else ("model.ubj", "x.f32")
    task = task.replace("derive", "predict")
    return float(subprocess.check_output([timer, folder / model, folder / rows, task]))


def peer_seconds(tool: str, task: str, folder: Path, options: argparse.Namespace) -> float | None:
    threads, task = options.threads, task.replace("derive", "predict")

    def file_to_file(_: object) -> None:
        predict = calls(tool, folder / "model.ubj", threads)["predict"]
        if task == "npy":
            np.save(folder / "out.npy", predict(np.load(folder / "x.npy", mmap_mode="r")))
        else:
            x = polars.read_csv(folder / "x.csv").to_numpy(order="c").astype(np.float32)
            polars.from_numpy(np.asarray(predict(x))).write_csv(folder / "out.csv")

    if task in FILES:
        return fastest(file_to_file, [0], 1) if calls(tool, folder / "model.ubj", threads) else None
    name, _, rows = task.partition(":")
    if tool == "hessboost" and name == "predict":
        return rust_seconds(options.target / "release/time_hessboost", task, folder)
    work = calls(tool, folder / "model.ubj", threads).get(name)
    return fastest(work, np.load(folder / "x.npy"), int(rows or 1)) if work else None


def own_seconds(profile: str, task: str, folder: Path, options: argparse.Namespace) -> float | None:
    if task not in FILES:
        return rust_seconds(options.target / profile / "examples/time_scoring", task, folder)
    if profile != "release":
        return None
    files = [folder / "model.ubj", folder / FILES[task], "-o", folder / f"out.{task}"]
    command: list[Any] = [options.binary, "predict", *files, "--threads", str(options.threads)]
    return fastest(lambda _: subprocess.run(command, check=True, capture_output=True), [0], 1)


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench scoring", description=__doc__)
    names = [*SHAPES, *ENSEMBLES]
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of {', '.join(names)}")
    parser.add_argument("--data", type=Path, default="target/bench")
    parser.add_argument("--target", type=Path, default="target", help="holds the built timers")
    parser.add_argument("--binary", default="target/release/boskage")
    parser.add_argument("--peers", type=str.split, default=["xgboost", "hessboost", "onedal"])
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = str(options.threads)

    heads = ["boskage", "level 2", *options.peers, "ratio"]
    print(f"{'microseconds a call':<30}" + "".join(f"{head:>12}" for head in heads))
    for name in options.shapes or names:
        if name in SHAPES:
            folder, tasks = prepared(name, options.data), SHAPES[name].tasks
        elif name == "amazon-access" and "BOSKAGE_TEST_DATA" not in os.environ:
            print(f"{name} is skipped; docs/defaults.md says where to put it")
            continue
        else:
            folder, tasks = prepared_ensemble(name, options), ENSEMBLE_TASKS
        for task in tasks:
            own, level_2 = (own_seconds(it, task, folder, options) for it in ("release", "level-2"))
            theirs = [peer_seconds(tool, task, folder, options) for tool in options.peers]
            assert own is not None
            cells = ["" if it is None else f"{it * 1e6:.2f}" for it in (own, level_2, *theirs)]
            best = min((value for value in theirs if value is not None), default=float("nan"))
            line = "".join(f"{cell:>12}" for cell in [*cells, f"{best / own:.2f}x"])
            print(f"{name + ' ' + task:<30}{line}", flush=True)


if __name__ == "__main__":
    main()
