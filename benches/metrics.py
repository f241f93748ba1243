"""Times boskage-metrics beside scikit-learn and NumPy, taking turns on the same rows.

    python benches/metrics.py [--rows N] [--repeats N] [--only CASE...] [--executable PATH]

Scores are f64 and labels i64 on both sides. Each figure is the median of the repeats, and the two
values must agree to 1e-9. Set RAYON_NUM_THREADS=1 to hold our side to one thread, as theirs is.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics

CLASSES = 19
TARGETS = {"auc": 10, "log loss": 10, "confusion": 3}


def build() -> str:
    """Our side, as the path of its executable."""
    command = "cargo bench -p boskage-metrics --bench beside_peers --no-run --message-format=json"
    messages = subprocess.check_output(command.split(), text=True).splitlines()
    return str(next(filter(None, (json.loads(line).get("executable") for line in messages))))


def make_columns(rows: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    scores = 1 / (1 + np.exp(-rng.normal(0, 2, rows)))
    actual = rng.integers(0, CLASSES, rows)
    return {
        "scores": scores,
        "labels": (rng.random(rows) < scores).astype(np.int64),
        "weights": rng.uniform(0.1, 2, rows),
        "actual": actual,
        "predicted": np.where(rng.random(rows) < 0.8, actual, rng.integers(0, CLASSES, rows)),
    }


def peers(columns: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    y, p = columns["labels"], columns["scores"]

    def confusion() -> Any:
        cells = CLASSES * columns["actual"] + columns["predicted"]
        return np.bincount(cells, minlength=CLASSES**2).reshape(CLASSES, CLASSES).trace()

    return {
        "auc": lambda: metrics.roc_auc_score(y, p),
        "weighted auc": lambda: metrics.roc_auc_score(y, p, sample_weight=columns["weights"]),
        "average precision": lambda: metrics.average_precision_score(y, p),
        "log loss": lambda: metrics.log_loss(y, p),
        "rmse": lambda: metrics.root_mean_squared_error(y, p),
        "r2": lambda: metrics.r2_score(y, p),
        "confusion": confusion,
    }


def race(
    server: subprocess.Popen[str], case: str, peer: Callable[[], Any], repeats: int
) -> tuple[float, float]:
    """Our median seconds, and the peer's."""
    assert server.stdin and server.stdout
    ours, theirs = [], []
    for _ in range(repeats):
        print(case, file=server.stdin, flush=True)
        seconds, value = map(float, server.stdout.readline().split())
        ours.append(seconds)
        start = time.perf_counter()
        expected = peer()
        theirs.append(time.perf_counter() - start)
        if not math.isclose(value, expected, rel_tol=1e-9):
            sys.exit(f"{case}: ours is {value}, but the peer's is {expected}")
    return statistics.median(ours), statistics.median(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", help="run only the cases of these names")
    parser.add_argument("--executable", help="our side, if it is built already")
    options = parser.parse_args()
    columns = make_columns(options.rows)
    with tempfile.TemporaryDirectory() as folder:
        for name, column in columns.items():
            column.tofile(Path(folder, name))
        command = [options.executable or build(), "--serve", folder]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
            print(f"{'case':18} {'ours, ms':>10} {'peer, ms':>10} {'ratio':>7} {'target':>7}")
            for case, peer in peers(columns).items():
                if case in (options.only or [case]):
                    ours, theirs = race(server, case, peer, options.repeats)
                    times = f"{1e3 * ours:10.3f} {1e3 * theirs:10.3f} {theirs / ours:7.1f}"
                    print(f"{case:18} {times} {TARGETS.get(case, ''):>7}", flush=True)


if __name__ == "__main__":
    main()
