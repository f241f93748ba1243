"""Writes one benchmark table as arrays. Usage: make_data.py FOLDER TABLE

The real tables are fetched; the others are drawn from a fixed seed.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]


@dataclass
class Table:
    """Rows in random order, of which the first `training` are trained on."""

    x: Any
    y: Array
    training: int
    params: dict[str, Any]
    categorical: list[int] = field(default_factory=list)
    query: Array | None = None


LOGISTIC = {"objective": "binary:logistic"}
SQUARED = {"objective": "reg:squarederror"}


def softmax(classes: int) -> dict[str, Any]:
    return {"objective": "multi:softprob", "num_class": classes}


def measurements(rng: Generator, rows: int, columns: int) -> Array:
    """Continuous columns: bell-shaped, skewed and flat, some of them correlated."""
    x = rng.standard_normal((rows, columns), dtype=np.float32)
    x[:, 1::4] += 0.5 * x[:, 0:-1:4]
    x[:, 2::4] = np.exp(0.7 * x[:, 2::4])
    x[:, 3::4] = 3 * rng.random(x[:, 3::4].shape, dtype=np.float32) - 1.5
    return x


def signal(rng: Generator, x: Array, terms: int = 36) -> Array:
    """A smooth function of up to 64 columns and their products, with a deviation of 1.5."""
    used = np.nan_to_num(np.ascontiguousarray(x[:, :64].T))
    total = np.zeros(len(x), dtype=np.float32)
    for _ in range(terms):
        first, second, third = used[rng.choice(len(used), 3, replace=False)]
        size, slope, twist, shift = rng.standard_normal(4, dtype=np.float32)
        inner = slope * first + 0.6 * twist * second * third + 0.4 * shift
        total += size * inner / (1 + np.abs(inner))
    return np.asarray(1.5 * (total - total.mean()) / total.std())


def coin(rng: Generator, log_odds: Array) -> Array:
    return np.asarray(rng.logistic(size=len(log_odds)) < log_odds)


def continuous(rng: Generator, training: int, test: int, columns: int) -> Table:
    x = measurements(rng, training + test, columns)
    return Table(x, coin(rng, signal(rng, x)), training, LOGISTIC)


def flags(rng: Generator) -> Table:
    rows = 375_000
    bits = rng.random((rows, 90), dtype=np.float32) < rng.uniform(0.02, 0.5, 90)
    grades = rng.integers(0, rng.integers(3, 13, 30), (rows, 30), dtype=np.int8)
    x = np.hstack([bits, grades]).astype(np.float32)[:, rng.permutation(120)]
    return Table(x, coin(rng, signal(rng, x)), 300_000, LOGISTIC)


def missing(rng: Generator) -> Table:
    x = measurements(rng, 375_000, 60)
    x[rng.random(x.shape, dtype=np.float32) < rng.uniform(0.45, 0.95, 60)] = np.nan
    return Table(x, coin(rng, signal(rng, x)), 300_000, LOGISTIC)


def classes(rng: Generator) -> Table:
    x = measurements(rng, 62_500, 20)
    scores = np.stack([2 * signal(rng, x, terms=6) for _ in range(30)], axis=1)
    return Table(x, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), 50_000, softmax(30))


def long_tailed(rng: Generator, levels: int, size: int) -> Array:
    """Codes whose shares fall with their rank, as words' and customers' do."""
    shares = 1 / (np.arange(levels) + 10.0)
    return rng.choice(rng.permutation(levels), size, p=shares / shares.sum())


def categories(rng: Generator) -> Table:
    x = measurements(rng, 375_000, 12)
    log_odds = 0.6 * signal(rng, x[:, 6:])
    for column, levels in enumerate([5000, 3000, 1000, 200, 30, 5]):
        x[:, column] = codes = long_tailed(rng, levels, len(x))
        log_odds += rng.normal(0, 0.5, levels)[codes]
    return Table(x, coin(rng, log_odds), 300_000, LOGISTIC, categorical=list(range(6)))


def words(rng: Generator) -> Table:
    rows, columns, per_row = 250_000, 20_000, 40
    places = np.repeat(np.arange(rows), per_row), long_tailed(rng, columns, rows * per_row)
    values = rng.lognormal(0, 0.5, rows * per_row).astype(np.float32)
    x = sparse.csr_matrix((values, places), shape=(rows, columns))
    log_odds = x @ (rng.standard_normal(columns) * (rng.random(columns) < 0.2))
    return Table(x, coin(rng, log_odds - log_odds.mean()), 200_000, LOGISTIC)


def ranking(rng: Generator) -> Table:
    query = np.repeat(np.arange(5000), rng.integers(10, 91, 5000))
    x = measurements(rng, len(query), 40)
    grades = np.digitize(signal(rng, x) + rng.standard_normal(len(x)), [0, 1.3, 2.4, 3.4])
    return Table(x, grades, int((query < 4000).sum()), {"objective": "rank:ndcg"}, query=query)


def amounts(rng: Generator) -> Table:
    x = measurements(rng, 375_000, 28)
    trend = 0.4 * (x[:, 0] - x[:, 1] + x[:, 2] - x[:, 3])
    noise = np.exp(0.3 * x[:, 4]) * rng.standard_normal(len(x))
    return Table(x, trend + signal(rng, x) + noise, 300_000, SQUARED)


def real(rng: Generator, frame: pd.DataFrame, params: dict[str, Any]) -> Table:
    """A table whose last column is the label; text becomes category codes."""
    frame = frame.iloc[rng.permutation(len(frame))].copy()
    text = [i for i, kind in enumerate(frame.dtypes) if not pd.api.types.is_numeric_dtype(kind)]
    for name in frame.columns[text]:
        frame[name] = frame[name].astype("category").cat.codes.replace(-1, np.nan)
    cells = frame.to_numpy(np.float32)
    categorical = [column for column in text if column < cells.shape[1] - 1]
    return Table(cells[:, :-1], cells[:, -1], len(cells) * 4 // 5, params, categorical)


def tables(root: Path) -> dict[str, Callable[[Generator], Table]]:
    def read(name: str, **options: Any) -> pd.DataFrame:
        folder = Path(os.environ.get("BOSKAGE_DOWNLOADS", root / "downloads"))
        subprocess.run([sys.executable, Path(__file__).parents[1] / "fetch.py", folder], check=True)
        return pd.read_csv(folder / name, **options)

    # What is known before departure, then the label.
    flights = ["month", "day", "sched_dep_time", "sched_arr_time", "carrier", "flight", "origin"]
    flights += ["dest", "distance", "hour", "minute", "arr_delay"]
    adult = {"header": None, "skipinitialspace": True, "na_values": "?"}
    return {
        "tall": lambda rng: continuous(rng, 1_000_000, 100_000, 28),
        "wide": lambda rng: continuous(rng, 100_000, 25_000, 256),
        "small": lambda rng: continuous(rng, 20_000, 20_000, 28),
        "tiny": lambda rng: continuous(rng, 2_000, 2_000, 12),
        "medium": lambda rng: continuous(rng, 300_000, 75_000, 40),
        "flights": lambda rng: real(rng, read("flights.csv")[flights].dropna(), SQUARED),
        "adult": lambda rng: real(rng, read("adult.data", **adult), LOGISTIC),
        "mnist": lambda rng: real(rng, read("mnist_5k.csv.gz", header=None), softmax(10)),
        "flags": flags,
        "missing": missing,
        "classes": classes,
        "categories": categories,
        "sparse": words,
        "ranking": ranking,
        "amounts": amounts,
    }


def write(table: Table, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for part, rows in ("train", slice(table.training)), ("test", slice(table.training, None)):
        for name, array in ("x", table.x), ("y", table.y), ("query", table.query):
            path = folder / f"{part}_{name}"
            if sparse.issparse(array):
                sparse.save_npz(path, table.x[rows], compressed=False)
            elif array is not None:
                np.save(path, np.ascontiguousarray(array[rows], dtype=np.float32))
    # Written last: it marks the table as complete.
    about = {"columns": table.x.shape[1], "categorical": table.categorical, "params": table.params}
    (folder / "about.json").write_text(json.dumps(about))


if __name__ == "__main__":
    root, name = Path(sys.argv[1]), sys.argv[2]
    write(tables(root)[name](np.random.default_rng(2016)), root / name)
