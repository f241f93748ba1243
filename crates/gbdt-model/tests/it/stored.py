"""Makes the stored models that every later release must score to the same bits.

stored.py BOSKAGE PREFIX    writes PREFIX-CASE.bsk, and PREFIX-CASE.scored with rows and predictions
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas

RANDOM = np.random.default_rng(0)
SCORED_ROWS = 12


def dates() -> Any:
    hours = RANDOM.integers(24 * 90, size=300)
    moments = pandas.Timestamp("2024-01-01") + pandas.to_timedelta(hours, "h")
    days = moments.strftime("%Y-%m-%d")
    return pandas.DataFrame({"at": moments.astype(str), "day": days, "y": np.sin(hours / 200)})


def encodings() -> Any:
    shop = RANDOM.integers(120, size=2000)
    x = RANDOM.normal(size=2000).round(2)
    y = RANDOM.normal(size=120)[shop] + x
    return pandas.DataFrame({"shop": [f"s{code}" for code in shop], "x": x, "y": y})


def crosses() -> Any:
    pair = RANDOM.integers(250, size=8000)
    a, b = RANDOM.integers(70, size=(2, 250))[:, pair]
    y = RANDOM.normal(size=250)[pair] + RANDOM.normal(0, 0.1, 8000)
    return pandas.DataFrame(
        {"a": [f"a{code}" for code in a], "b": [f"b{code}" for code in b], "y": y}
    )


def make(boskage: str, prefix: str, folder: Path) -> None:
    def run(*arguments: Any) -> None:
        subprocess.run([boskage, *map(str, arguments)], check=True, capture_output=True)

    def score(name: str, rows: Any) -> None:
        rows.to_csv(folder / "rows.csv", index=False)
        run("predict", f"{prefix}-{name}.bsk", folder / "rows.csv", "-o", folder / "out.npy")
        scored = {
            "rows": json.loads(rows.to_json(orient="records")),
            "bits": np.load(folder / "out.npy").astype("f4").view("u4").ravel().tolist(),
        }
        Path(f"{prefix}-{name}.scored").write_text(json.dumps(scored, separators=(",", ":")) + "\n")

    for case in dates, encodings, crosses:
        table, model = case(), f"{prefix}-{case.__name__}.bsk"
        table.to_csv(folder / "train.csv", index=False)
        # Crosses are tried only where training chooses the rounds.
        small = ["--set=max_depth=2", "--set=eta=1" if case is crosses else "--rounds=4"]
        run("train", folder / "train.csv", "--label=y", *small, "-o", model)
        rows = table.drop(columns="y")[:SCORED_ROWS].copy()
        rows.iloc[0, 0] = None
        score(case.__name__, rows)

    # Thresholds fall halfway between tenths, which is where the rows to score lie.
    tenths = pandas.DataFrame({"x": RANDOM.integers(1, 40, size=900) / 10})
    settings = {"verbose": -1, "min_data_in_leaf": 1, "num_leaves": 40}
    booster = lightgbm.train(settings, lightgbm.Dataset(tenths, np.sin(tenths.x * 9)), 1)
    booster.save_model(folder / "m.txt")
    run("convert", folder / "m.txt", "-o", f"{prefix}-lightgbm.bsk")
    score("lightgbm", pandas.DataFrame({"x": np.arange(3, 79, 2) / 20}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(sys.argv[1], sys.argv[2], Path(scratch))
