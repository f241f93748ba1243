"""Times training on the GPU beside XGBoost's, from host arrays to the finished model.

Needs a built `measure` (cargo build --release -p boskage-gbdt-gpu --example measure) and a Python
with NumPy, SciPy, pandas and XGBoost for CUDA, but no Rust and no network. With CuPy it also tries
XGBoost's route through a CuPy array. Fails unless every model equals the CPU's, byte for byte.
"""

import argparse
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from make_data import LOGISTIC, Array, coin, measurements, signal, softmax

Report = dict[str, Any]
BLOCK = 20_000
SCORED_ROWS = 100_000


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    params: dict[str, Any]
    levels: tuple[int, ...] = ()  # of the leading, categorical columns

    def files(self, folder: Path) -> list[Path]:
        return [folder / f"{self.rows}x{self.columns}_{name}.npy" for name in "xy"]


COMMON = {"eta": 0.1, "max_depth": 8, "max_bin": 256}
LEAFWISE = {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 255}
SHAPES = {
    "tall": Shape(10_000_000, 28, COMMON | LOGISTIC),
    "leafwise": Shape(10_000_000, 28, COMMON | LOGISTIC | LEAFWISE),
    "wide": Shape(500_000, 1000, COMMON | LOGISTIC),
    "classes": Shape(1_000_000, 54, COMMON | softmax(7)),
    "small": Shape(100_000, 28, COMMON | LOGISTIC),
    "categories": Shape(1_000_000, 12, COMMON | LOGISTIC, (5000, 1000, 200, 30, 5)),
}


def make_table(shape: Shape, folder: Path) -> None:
    """Draws blocks of rows on all cores; every block follows the same signal."""
    x_path, y_path = shape.files(folder)
    if y_path.exists():
        return
    x = np.lib.format.open_memmap(x_path, "w+", np.float32, (shape.rows, shape.columns))

    def block(start: int) -> Array:
        rng = np.random.default_rng([2016, start])
        x[start : start + BLOCK] = rows = measurements(rng, BLOCK, shape.columns)
        for column, levels in enumerate(shape.levels):
            x[start : start + BLOCK, column] = codes = rng.integers(levels, size=BLOCK)
            rows[:, column] = np.random.default_rng(column).standard_normal(levels)[codes]
        classes = range(shape.params.get("num_class", 1))
        scores = np.stack([signal(np.random.default_rng(k), rows) for k in classes], axis=1)
        if len(classes) == 1:
            return coin(rng, scores[:, 0])
        return np.asarray((scores + rng.gumbel(size=scores.shape)).argmax(axis=1))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        labels = list(pool.map(block, range(0, shape.rows, BLOCK)))
    np.save(y_path, np.concatenate(labels).astype(np.float32))


def log_loss(margins: Array, labels: Array) -> float:
    """Over the first rows of the training set: a check that both tools did the same job."""
    margins = margins[:SCORED_ROWS].astype(np.float64).reshape(min(len(labels), SCORED_ROWS), -1)
    if margins.shape[1] == 1:
        margins = np.hstack([np.zeros_like(margins), margins])
    chosen = margins[np.arange(len(margins)), labels[:SCORED_ROWS].astype(int)]
    return float((np.logaddexp.reduce(margins, axis=1) - chosen).mean())


def xgboost(shape: Shape, route: str, options: argparse.Namespace) -> Report:
    """Runs in a process of its own, so that its card memory is its own."""
    import xgboost as xgb

    x, y = (np.load(path) for path in shape.files(options.data))
    params = shape.params | {"device": "cuda", "tree_method": "hist"}
    kinds = list("c" * len(shape.levels) + "q" * (shape.columns - len(shape.levels)))
    typed: dict[str, Any] = {"feature_types": kinds, "enable_categorical": True}

    def fit(x: Array, y: Array, rounds: int) -> tuple[Any, float, float]:
        start = time.perf_counter()
        given = importlib.import_module("cupy").asarray(x) if route == "CuPy" else x
        rows = (xgb.DMatrix if route == "DMatrix" else xgb.QuantileDMatrix)(given, y, **typed)
        loaded = time.perf_counter()
        booster = xgb.train(params, rows, rounds)
        return booster, time.perf_counter() - start, loaded - start

    fit(x[:BLOCK], y[:BLOCK], 2)
    runs = [fit(x, y, options.rounds)[1:] for _ in range(options.repeats - 1)]
    booster, *last = fit(x, y, options.rounds)
    if json.loads(booster.save_config())["learner"]["generic_param"]["device"] == "cpu":
        raise SystemExit("XGBoost found no GPU")
    seconds, binning = zip(*runs, last, strict=True)
    margins = booster.predict(xgb.DMatrix(x[:SCORED_ROWS], **typed), output_margin=True)
    return {"seconds": seconds, "binning": binning, "loss": log_loss(margins, y)}


def watched(command: list[Any]) -> Report:
    """A command's JSON, with the most card memory that was in use meanwhile, the driver's too."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen([*query, "-lms", "25"], stdout=log) as smi,
    ):
        try:
            output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
        finally:
            smi.terminate()
            smi.wait()
        log.seek(0)
        return dict(json.loads(output.stdout), mib=max(map(int, log.read().split()), default=0))


def show(tool: str, report: Report) -> float:
    seconds = report["seconds"]
    median = float(statistics.median(seconds))
    print(
        f"  {tool:<24}{median:7.3f} s ({min(seconds):.3f} to {max(seconds):.3f}),"
        f" {statistics.median(report['binning']):.3f} s before the first round,"
        f" {report['mib']} MiB, log loss {report['loss']:.4f}"
    )
    return median


def compare(name: str, options: argparse.Namespace) -> bool:
    shape, margins = SHAPES[name], options.data / "margins.npy"
    make_table(shape, options.data)
    print(f"{name}: {shape.rows:,} x {shape.columns}, {options.rounds} rounds")
    counts = {"rounds": options.rounds, "repeats": options.repeats}
    settings = shape.params | counts | {"cpu": str(options.cpu).lower(), "api": options.api}
    settings["categorical"] = len(shape.levels)
    pairs = [f"{key}={value}" for key, value in settings.items()]
    ours = watched([options.binary, *shape.files(options.data), margins, *pairs])
    ours["loss"] = log_loss(np.load(margins), np.load(shape.files(options.data)[1]))
    median = show("Boskage", ours)
    kernels = sorted(ours.pop("kernels").items(), key=lambda item: -item[1][1])
    print("    ms (calls):", ", ".join(f"{k} {1e3 * s:.1f} ({n})" for k, (n, s) in kernels))
    rest = {k: v for k, v in ours.items() if k not in ("seconds", "binning", "mib", "loss")}
    print(
        "   ", ", ".join(f"{k} {round(v, 3) if type(v) is float else v}" for k, v in rest.items())
    )

    peers = []
    for route in options.routes:
        flags = [f"--{key}={value}" for key, value in (counts | {"data": options.data}).items()]
        report = watched([sys.executable, __file__, name, f"--as-peer={route}", *flags])
        peers.append(show(f"XGBoost {route}", report))
    if peers:
        print(f"  {min(peers) / median:.2f} times the speed of XGBoost's fastest route")
    return bool(ours["repeats_itself"] and ours.get("equals_cpu", True))


def main() -> None:
    routes = ["DMatrix", "QuantileDMatrix", *(["CuPy"] if importlib.util.find_spec("cupy") else [])]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
    parser.add_argument("--binary", type=Path, default="target/release/examples/measure")
    parser.add_argument("--data", type=Path, default="target/bench/gpu", help="takes 3.4 GB")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--api", choices=["cuda", "vulkan"], default="cuda")
    parser.add_argument("--routes", nargs="*", default=routes, help="XGBoost's ways to take arrays")
    parser.add_argument("--no-cpu", dest="cpu", action="store_false", help="skip the CPU's model")
    parser.add_argument("--as-peer", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    if options.as_peer:
        print(json.dumps(xgboost(SHAPES[options.shapes[0]], options.as_peer, options)))
    elif different := [name for name in options.shapes if not compare(name, options)]:
        raise SystemExit(f"the models differ on {', '.join(different)}")


if __name__ == "__main__":
    main()
