"""Coverage and width of prediction intervals, beside conformalised LightGBM quantiles.

Usage: python benches/defaults/intervals.py BOSKAGE FILE:LABEL...

A random quarter of each table, cut to 16,000 rows, is the test set. Both sides have their default
settings. LightGBM trains on four fifths of the rest, and the last fifth conformalises it.
"""

import io
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

LEVEL = 0.9
MOST_ROWS = 16_000


def ours(command: str, train: pd.DataFrame, test: pd.DataFrame, label: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        rows, new, model = (str(Path(folder, name)) for name in ("a.csv", "b.csv", "m.bsk"))
        train.to_csv(rows, index=False)
        test.to_csv(new, index=False)
        for arguments in (
            ["train", rows, "--label", label, "-o", model],
            ["predict", model, new, "--interval", str(LEVEL)],
        ):
            done = subprocess.run([command, *arguments], capture_output=True, text=True, check=True)
    return pd.read_csv(io.StringIO(done.stdout))


def typed(cells: "pd.Series[str]") -> pd.DataFrame:
    """A column as LightGBM takes it: numbers, a date with its parts, or categories."""
    present = cells.str.strip().replace({"": None, "NA": None, "N/A": None})
    numbers = pd.to_numeric(present, errors="coerce")
    if numbers.count() == present.count():
        return numbers.to_frame()
    dates = pd.to_datetime(present, errors="coerce", format="ISO8601")
    if dates.count() == present.count():
        parts = [dates.astype("int64"), dates.dt.hour, dates.dt.day_of_week, dates.dt.day_of_year]
        return pd.concat(parts, axis=1)
    return cells.astype("category").to_frame()


def theirs(table: pd.DataFrame, label: str, tested: int) -> NDArray[np.float64]:
    """The two ends for the first `tested` rows, by conformalised quantile regression."""
    X = pd.concat([typed(table[name]) for name in table if name != label], axis=1)
    X.columns = pd.Index(f"x{at}" for at in range(X.shape[1]))
    y = table[label].to_numpy(float)
    first = tested + (len(y) - tested) // 5
    ends = np.empty((first, 2))
    for side, alpha in enumerate([(1 - LEVEL) / 2, (1 + LEVEL) / 2]):
        model = lightgbm.LGBMRegressor(objective="quantile", alpha=alpha, n_jobs=1, verbose=-1)
        ends[:, side] = model.fit(X[first:], y[first:]).predict(X[:first])
    misses = np.sort(np.maximum(ends[:, 0] - y[:first], y[:first] - ends[:, 1])[tested:])
    margin = misses[int(np.ceil((len(misses) + 1) * LEVEL)) - 1]
    return np.asarray(ends[:tested] + [-margin, margin])


def compare(command: str, path: Path, label: str) -> float:
    """Prints a line of the table, and returns the ratio of the mean widths."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    order = [row for row, cell in enumerate(table[label]) if cell.strip()]
    random.Random(1).shuffle(order)
    table = table.iloc[order[:MOST_ROWS]].reset_index(drop=True)
    tested = len(table) // 4
    truth = table[label][:tested].to_numpy(float)

    scored = ours(command, table[tested:], table[:tested], label)
    both = [scored[["lower", "upper"]].to_numpy(), theirs(table, label, tested)]
    inside, peer = ((ends[:, 0] <= truth) & (truth <= ends[:, 1]) for ends in both)
    width, peer_width = (float(np.diff(ends).mean()) for ends in both)
    quarters = np.array_split(inside[np.argsort(scored["prediction"], kind="stable")], 4)
    cells = [
        path.name.split(".")[0],
        f"{tested:,}",
        f"{inside.mean():.1%}",
        " ".join(f"{100 * quarter.mean():.0f}" for quarter in quarters),
        f"{peer.mean():.1%}",
        f"{width / peer_width:.2f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return width / peer_width


if __name__ == "__main__":
    print("| Table | Test rows | Coverage | By quarter | LightGBM's | Width over LightGBM's |")
    tables = (argument.rsplit(":", 1) for argument in sys.argv[2:])
    ratios = [compare(sys.argv[1], Path(file), label) for file, label in tables]
    print(f"Mean width ratio: {np.mean(ratios):.2f}")
