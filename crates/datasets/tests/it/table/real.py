"""Print each real file's rows, and its columns' names, levels and checksums, for real.rs."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

tables, downloads = Path(sys.argv[1]), Path(sys.argv[2])
ADULT = {"header": None, "na_values": " ?"}
TABLES = {
    downloads / "flights.csv": {"parse_dates": ["time_hour"]},
    downloads / "adult.data": ADULT,
    downloads / "adult.test": ADULT | {"skiprows": 1},
    downloads / "diamonds.csv": {},
    downloads / "penguins.csv": {},
    downloads / "mnist_5k.csv.gz": {"header": None},
    tables / "bank-full.csv": {"sep": ";"},
    tables / "california_housing.csv": {},
    tables / "amazon-access.csv": {},
    tables / "letter-recognition.data": {},
    tables / "winequality-red.csv": {"sep": ";"},
    tables / "winequality-white.csv": {"sep": ";"},
    tables / "titanic-train.csv": {},
    tables / "titanic-test.csv": {},
    tables / "higgs-7k.tsv": {"sep": "\t", "header": None},
    tables / "veterans_lung_cancer.csv": {},
}
SPARSE = ["agaricus.txt.train", "agaricus.txt.test", "rank.train", "rank.test"]


def checksum(words):
    return int((words.astype(np.uint64) * np.arange(1, len(words) + 1, dtype=np.uint64)).sum())


def bits(values):
    values = np.asarray(values, dtype=np.float64).astype(np.float32)
    return np.where(np.isnan(values), np.uint32(0xFFFFFFFF), values.view(np.uint32))


def describe(name, column):
    levels = []
    if pd.api.types.is_datetime64_any_dtype(column):
        column = (column - column.iloc[0].floor("D")) / pd.Timedelta(days=1)
    elif not pd.api.types.is_numeric_dtype(column):
        codes, levels = pd.factorize(column, sort=True)
        column = np.where(codes < 0, np.nan, codes)
    return str(name), list(levels), checksum(bits(column))


files = []
for path, layout in TABLES.items():
    frame = pd.read_csv(path, float_precision="round_trip", **layout)
    files.append((str(path), len(frame), [describe(*column) for column in frame.items()]))
for name in SPARSE:
    x, y = load_svmlight_file(tables / name, zero_based=True)
    parts = {"label": bits(y), "indices": x.indices, "values": bits(x.data)}
    files.append((str(tables / name), len(y), [(k, [], checksum(v)) for k, v in parts.items()]))
json.dump(files, sys.stdout)
