"""Scores real tables through ONNX Runtime, C and Node, beside the command.

Usage: python real_tables.py BUILD PACKAGE, where BUILD holds the command and the C libraries, and
PACKAGE is the JavaScript package. `cargo xtask ci deploy` builds them and runs this.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd

HERE = Path(__file__).resolve().parent
BUILD, PACKAGE = (Path(argument).resolve() for argument in sys.argv[1:3])
TABLES = Path(os.environ["BOSKAGE_TEST_DATA"]) / "tables"
DOWNLOADS = Path(os.environ["BOSKAGE_DOWNLOADS"])

TRAINING_ROWS = 3000
NEW_ROWS = 300
# Valgrind is some fifty times as slow.
BIT_ROWS = 24
LEVEL = "0.8"


@dataclass
class Case:
    rows: pd.DataFrame
    labels: list[str]
    flags: str = ""
    dates: list[str] = field(default_factory=list)
    is_array: bool = False
    has_intervals: bool = False
    has_text: bool = False


def cases() -> dict[str, Case]:
    flights = pd.read_csv(DOWNLOADS / "flights.csv", nrows=120_000).sample(4000, random_state=0)
    flights = flights.drop(columns=["year", "arr_time", "air_time"])
    flights["late"] = np.where(flights.arr_delay < 15, "on time", "late")
    flights["minutes_late"] = flights.arr_delay.clip(lower=0)
    flights["due"] = pd.to_datetime(flights.time_hour).dt.strftime("%Y-%m-%d")
    flights["lands"] = seconds(flights.time_hour) + 60 * flights.arr_delay
    outcomes = ["arr_delay", "late", "minutes_late", "lands"]

    def of_flights(label: str, flags: str, **others: bool) -> Case:
        rows = flights.drop(columns=[other for other in outcomes if other != label])
        return Case(rows, [label], flags, ["time_hour", "due"], **others)

    penguins = pd.read_csv(DOWNLOADS / "penguins.csv")
    access = pd.read_csv(TABLES / "amazon-access.csv", dtype=str)
    codes = ",".join(access.columns.drop("ACTION"))
    houses = pd.read_csv(TABLES / "california_housing.csv")
    higgs = pd.read_csv(TABLES / "higgs-7k.tsv", sep="\t", header=None).astype(np.float32)
    titanic = pd.read_csv(TABLES / "titanic-train.csv")
    quantiles = "--set objective=reg:quantileerror --set quantile_alpha=0.1,0.5,0.9"
    vectors = "--set multi_strategy=multi_output_tree --rounds 30"
    low = "--effort low"
    return {
        "delays": of_flights("arr_delay", low, has_intervals=True),
        "late": of_flights("late", f"{low} --threshold 0.3"),
        "exposure": of_flights("minutes_late", f"{low} --exposure distance"),
        "moments": of_flights("lands", "--rounds 30"),
        "species": Case(penguins, ["species"]),
        "targets": Case(penguins, ["bill_length_mm", "bill_depth_mm"], vectors),
        "access": Case(access, ["ACTION"], f"{low} --categorical {codes}"),
        "quantiles": Case(houses, ["median_house_value"], f"--rounds 30 {quantiles}"),
        "array": Case(higgs.rename(columns=str), ["0"], low, is_array=True),
        "text": Case(titanic, ["Survived"], "--rounds 30 --text Name", has_text=True),
    }


def seconds(dates: pd.Series) -> pd.Series:
    return (pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def command(folder: Path, arguments: str, succeeds: bool = True) -> str:
    words = [BUILD / "boskage", *arguments.split()]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, f"{folder.name}: {arguments}: {done.stderr}"
    return done.stderr


def train(case: Case, folder: Path) -> pd.DataFrame:
    """Writes model.bsk, and returns new rows with gaps and unseen levels in every column."""
    rows = case.rows.sample(frac=1, random_state=0)
    count = min(NEW_ROWS, len(rows) // 4)
    new = rows[:count].drop(columns=case.labels)
    known = rows[count:].dropna(subset=case.labels)[:TRAINING_ROWS]
    if case.is_array:
        np.save(folder / "x.npy", known.drop(columns=case.labels))
        np.save(folder / "y.npy", known[case.labels[0]])
        data = "x.npy --labels y.npy"
    else:
        known.to_csv(folder / "known.csv", index=False)
        data = f"known.csv --label {','.join(case.labels)}"
    target = "" if case.has_text else "--for onnx"
    command(folder, f"train {data} {case.flags} {target} -o model.bsk")

    random = np.random.default_rng(0)
    for name in new.columns.difference(["distance"]):
        if pd.api.types.is_string_dtype(new[name]) and name not in case.dates:
            new[name] = new[name].mask(random.random(count) < 0.1, "987654")
        new[name] = new[name].mask(random.random(count) < 0.1)
    return new


def scores(folder: Path, arguments: str, rows: pd.DataFrame, case: Case) -> np.ndarray:
    """What a subcommand and its flags give for the rows."""
    subcommand, _, flags = arguments.partition(" ")
    data = "new.npy" if case.is_array else "new.csv"
    np.save(folder / data, rows) if case.is_array else rows.to_csv(folder / data, index=False)
    command(folder, f"{subcommand} model.bsk {data} {flags} -o scores.npy")
    return np.load(folder / "scores.npy").reshape(len(rows), -1)


def check_onnx(case: Case, folder: Path, rows: pd.DataFrame) -> None:
    if case.has_text:
        refusal = command(folder, "convert model.bsk -o model.onnx", succeeds=False)
        assert '"Name"' in refusal and "--for onnx" in refusal and refusal.count("\n") == 1
        assert not (folder / "model.onnx").exists()
        return
    command(folder, "convert model.bsk -o model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "model.onnx")

    def column(name: str, element: str) -> np.ndarray:
        if case.is_array:
            return rows.to_numpy(np.float32)
        if element == "tensor(string)":
            return rows[[name]].fillna("").to_numpy(object)
        return (seconds(rows[name]) if name in case.dates else rows[name]).to_numpy(float)[:, None]

    [theirs] = session.run(None, {it.name: column(it.name, it.type) for it in session.get_inputs()})
    ours = scores(folder, "predict", rows, case)
    if session.get_outputs()[0].name == "probabilities" and ours.shape[1] == 1:
        ours = np.hstack([1 - ours, ours])
    assert theirs.shape == ours.shape and np.ptp(ours, axis=0).all()
    error = np.max(np.abs(theirs - ours) / np.maximum(np.abs(ours), 1))
    print(f"ONNX  {folder.name}: {len(rows)} rows, within {error:.1e}", flush=True)
    assert error <= 1e-5


def write_expectations(case: Case, folder: Path, rows: pd.DataFrame) -> None:
    """The rows in each form that check.c and check.mjs read, and the command's results."""
    if case.is_array:
        rows.to_numpy(np.float64).tofile(folder / "rows.f64")
    else:
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
        (folder / "rows.json").write_text(json.dumps(records))
        (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, records)))
        table = [list(rows), *(["" if x is None else str(x) for x in r.values()] for r in records)]
        (folder / "rows.tsv").write_text("".join("\t".join(line) + "\n" for line in table))
    results = {"predictions": "predict", "margins": "predict --margin", "shap": "explain"}
    for name, arguments in results.items():
        scores(folder, arguments, rows, case).astype(np.float32).tofile(folder / f"{name}.f32")
    if case.has_intervals:
        command(folder, f"predict model.bsk new.csv --interval {LEVEL} -o scores.csv")
        ends = pd.read_csv(folder / "scores.csv")[["lower", "upper"]]
        ends.to_numpy(np.float32).tofile(folder / "intervals.f32")
    if case.labels in (["late"], ["species"]):
        command(folder, "predict model.bsk new.csv -o scores.csv")
        classes = json.loads(onnx.load(folder / "model.onnx").metadata_props[0].value)
        chosen = pd.read_csv(folder / "scores.csv").prediction.map(classes.index)
        chosen.to_numpy(np.float32).tofile(folder / "classes.f32")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch, all_cases = Path(name), cases()
        for name, case in all_cases.items():
            folder = scratch / name
            folder.mkdir()
            rows = train(case, folder)
            check_onnx(case, folder, rows)
            write_expectations(case, folder, rows[:BIT_ROWS])

        def run(*words: str | Path) -> None:
            subprocess.run(words, cwd=scratch, check=True)

        run(os.environ.get("BOSKAGE_NODE", "node"), HERE / "check.mjs", PACKAGE, *all_cases)
        strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        build = ["cc", *strict, "-I", HERE.parent / "include", HERE / "check.c", "-pthread"]
        run(*build, BUILD / "libboskage.a", "-lm", "-o", "static")
        run(*build, "-L", BUILD, "-lboskage", f"-Wl,-rpath,{BUILD}", "-o", "shared")
        run("./static", *all_cases)
        run("valgrind", "-q", "--error-exitcode=1", "--leak-check=full", "./shared", *all_cases)


if __name__ == "__main__":
    main()
