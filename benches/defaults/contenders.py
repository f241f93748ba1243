"""Each tool trains as its users would with no tuning, and predicts the test rows."""

import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from real_tables import LABEL

RATE, PATIENCE, MOST_ROUNDS = 0.05, 50, 5000

# The seconds of training, and the values or probabilities.
Outcome = tuple[float, NDArray[Any]]


@dataclass(frozen=True)
class Split:
    """A fifth of a table's rows, drawn at random, are the test rows."""

    train: pd.DataFrame
    test: pd.DataFrame
    classes: list[Any]

    @staticmethod
    def of(table: pd.DataFrame, seed: int) -> "Split":
        labels = table[LABEL]
        has_classes = labels.nunique() == 2 or not pd.api.types.is_numeric_dtype(labels)
        texts = [c for c in table if not pd.api.types.is_numeric_dtype(table[c]) and c != LABEL]
        table = table.astype(dict.fromkeys(texts, "category")).sample(frac=1, random_state=seed)
        edge = len(table) * 4 // 5
        return Split(table[:edge], table[edge:], sorted(labels.unique()) if has_classes else [])

    def labels(self, rows: pd.DataFrame) -> NDArray[Any]:
        values = rows[LABEL].map(self.classes.index) if self.classes else rows[LABEL]
        return np.asarray(values, dtype=int if self.classes else float)

    def loss(self, predicted: NDArray[Any]) -> float:
        """Log loss or RMSE."""
        y, predicted = self.labels(self.test), predicted.astype(float).squeeze()
        if not self.classes:
            return float(np.sqrt(np.mean((y - predicted) ** 2)))
        if predicted.ndim == 1:
            predicted = np.stack([1 - predicted, predicted], axis=1)
        return float(-np.log(predicted[np.arange(len(y)), y].clip(1e-15)).mean())


def boskage(split: Split, threads: int, binary: Path) -> Outcome:
    """Timed as a whole process, from the CSV file to the saved model."""
    with tempfile.TemporaryDirectory() as folder:

        def run(arguments: str) -> None:
            words = [str(binary.resolve()), *arguments.split(), f"--threads={threads}"]
            subprocess.run(words, cwd=folder, check=True, capture_output=True)

        split.train.to_csv(Path(folder, "train.csv"), index=False)
        split.test.to_csv(Path(folder, "test.csv"), index=False)
        start = time.perf_counter()
        run(f"train train.csv --label {LABEL} -o m.bsk")
        seconds = time.perf_counter() - start
        run("predict m.bsk test.csv -o p.npy")
        return seconds, np.load(Path(folder, "p.npy"))


def fitted(model: Any, split: Split, test: pd.DataFrame, *rows: Any, **options: Any) -> Outcome:
    """A peer is timed over `fit` alone."""
    start = time.perf_counter()
    model.fit(*rows, **options)
    seconds = time.perf_counter() - start
    return seconds, model.predict_proba(test) if split.classes else model.predict(test)


def catboost(split: Split, threads: int) -> Outcome:
    import catboost

    texts = list(split.train.drop(columns=LABEL).select_dtypes("category"))
    train, test = (
        rows.drop(columns=LABEL)
        .astype(dict.fromkeys(texts, object))
        .fillna(dict.fromkeys(texts, ""))
        for rows in (split.train, split.test)
    )
    kind = catboost.CatBoostClassifier if split.classes else catboost.CatBoostRegressor
    model = kind(cat_features=texts, thread_count=threads, verbose=0, allow_writing_files=False)
    return fitted(model, split, test, train, split.labels(split.train))


def stopped_early(model: Any, split: Split, **options: Any) -> Outcome:
    """The last fifth of the training rows stops it."""
    edge = len(split.train) * 4 // 5
    fit, watched = (
        (r.drop(columns=LABEL), split.labels(r)) for r in (split.train[:edge], split.train[edge:])
    )
    return fitted(model, split, split.test.drop(columns=LABEL), *fit, eval_set=[watched], **options)


def xgboost(split: Split, threads: int) -> Outcome:
    import xgboost

    kind = xgboost.XGBClassifier if split.classes else xgboost.XGBRegressor
    model = kind(
        learning_rate=RATE,
        n_estimators=MOST_ROUNDS,
        early_stopping_rounds=PATIENCE,
        n_jobs=threads,
        enable_categorical=True,
    )
    return stopped_early(model, split, verbose=False)


def lightgbm(split: Split, threads: int) -> Outcome:
    import lightgbm

    warnings.filterwarnings("ignore", "The argument 'eval_set'")
    kind = lightgbm.LGBMClassifier if split.classes else lightgbm.LGBMRegressor
    model = kind(learning_rate=RATE, n_estimators=MOST_ROUNDS, n_jobs=threads, verbose=-1)
    return stopped_early(model, split, callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)])


PEERS = {"xgboost": xgboost, "lightgbm": lightgbm, "catboost": catboost}
