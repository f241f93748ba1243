"""The real tables on which defaults are compared, as data frames whose label is the column `y`."""

import os
import runpy
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from sklearn import datasets

LABEL = "y"
FLIGHTS_LEAKS = ["dep_time", "dep_delay", "arr_time", "air_time"]


def own(name: str, **options: object) -> pd.DataFrame:
    """A table that no package ships. docs/defaults.md says where each comes from."""
    folder = os.environ.get("BOSKAGE_TEST_DATA")
    if not folder:
        raise FileNotFoundError(f"set BOSKAGE_TEST_DATA to a folder that holds tables/{name}")
    return pd.read_csv(Path(folder, "tables", name), **options)


def fetched(folder: Path, name: str, **options: object) -> pd.DataFrame:
    folder = Path(os.environ.get("BOSKAGE_DOWNLOADS", folder / "downloads"))
    runpy.run_path(str(Path(__file__).parents[1] / "fetch.py"))["fetch"](folder)
    return pd.read_csv(folder / name, **options)


def adult(folder: Path) -> pd.DataFrame:
    return fetched(folder, "adult.data", header=None, skipinitialspace=True, na_values="?")


def amazon(_: Path) -> pd.DataFrame:
    table = own("amazon-access.csv")
    return ("c" + table.drop(columns="ACTION").astype(str)).assign(ACTION=table["ACTION"])


def flights(folder: Path) -> pd.DataFrame:
    table = fetched(folder, "flights.csv").dropna(subset="arr_delay")
    return table.drop(columns=[*FLIGHTS_LEAKS, "time_hour"])


def digits(_: Path) -> pd.DataFrame:
    table = datasets.load_digits(as_frame=True).frame
    return table.assign(target="d" + table["target"].astype(str))


# Each table's label and reader. The first five are the headline.
TABLES: dict[str, tuple[str | int, Callable[[Path], pd.DataFrame]]] = {
    "adult": (14, adult),
    "bank-full": ("y", lambda _: own("bank-full.csv", sep=";")),
    "amazon-access": ("ACTION", amazon),
    "california_housing": ("median_house_value", lambda _: own("california_housing.csv")),
    "diamonds": ("price", lambda folder: fetched(folder, "diamonds.csv")),
    "flights": ("arr_delay", flights),
    "letter": ("Letter", lambda _: own("letter-recognition.data")),
    "higgs-7k": (0, lambda _: own("higgs-7k.tsv", sep="\t", header=None)),
    "wine-white": ("quality", lambda _: own("winequality-white.csv", sep=";")),
    "wine-red": ("quality", lambda _: own("winequality-red.csv", sep=";")),
    "digits": ("target", digits),
    "titanic": ("Survived", lambda _: own("titanic-train.csv")),
    "breast-cancer": ("target", lambda _: datasets.load_breast_cancer(as_frame=True).frame),
    "penguins": ("species", lambda folder: fetched(folder, "penguins.csv")),
}
HEADLINE = list(TABLES)[:5]


def read(name: str, folder: Path) -> pd.DataFrame:
    label, reader = TABLES[name]
    table = reader(folder)
    labels = table.pop(label)
    # Diamonds has a feature called y, and a header of numbers would read as a row.
    names = [f"x{c}" if c == LABEL or str(c).isdigit() else c for c in table.columns]
    return table.set_axis(names, axis="columns").assign(**{LABEL: labels})
