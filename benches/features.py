"""Times each feature through each interface, on a generated table of mixed columns.

The command is timed as a whole process, from CSV to CSV. Rust, Python and C have the rows in memory
and the model loaded. C takes the rows as JSON, and uses one thread. Every size is scored with the
same model, which is trained with no settings on the smallest.
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import boskage

KINDS = ["amount", "classes", "text"]
LEVEL = 0.9
# SHAP values cost far more than predictions, so these jobs get one row in this many.
SHAP_JOBS, SHAP_SHARE = ["explain", "reasons"], 100
COMMANDS = {
    "train-low": "train {data} --label y --effort low -o out.bsk",
    "train": "train {data} --label y -o out.bsk",
    "cv-low": "cv {data} --label y --effort low --folds 3",
    "continue": "train {data} --label y --continue-from {model} --rounds 50 -o out.bsk",
    "predict": "predict {model} {data} -o out.csv",
    "intervals": f"predict {{model}} {{data}} --interval {LEVEL} -o out.csv",
    "explain": "explain {model} {data} -o out.csv",
    "reasons": "explain {model} {data} --top 3 -o out.csv",
    "eval": "eval {model} {data}",
    "eval-by": "eval {model} {data} --by region",
    "report": "eval {model} {data} --report out.html",
    "drift": "drift {model} {data}",
    "onnx": "convert {model} -o out.onnx",
}
LACKS = {"classes": "intervals", "text": "onnx"}
C_QUANTITIES = {"predict": 0, "intervals": 3, "explain": 4}

Work = Callable[[], object]


def orders(rows: int, kind: str, seed: int) -> pd.DataFrame:
    """Eight numbers with gaps, four categories of 3 to 5,000 levels, a date and the label."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    numbers = rng.normal(size=(8, rows)).round(3)
    signal = np.sin(2 * numbers[0]) + numbers[1] * numbers[2] / 2 + abs(numbers[3]) / 2
    numbers[rng.random(numbers.shape) < 0.03] = np.nan
    frame = pd.DataFrame({f"x{at}": column for at, column in enumerate(numbers)})
    for name, levels in {"plan": 3, "region": 20, "shop": 300, "item": 5000}.items():
        codes = (levels * rng.random(rows) ** 2).astype(int)
        signal += fixed.normal(0, 0.3, levels)[codes]
        frame[name] = np.char.add(f"{name} ", codes.astype(str))
    frame["day"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    signal += 0.5 * (frame.day.dt.dayofweek >= 5).to_numpy()
    if kind == "text":
        spellings = np.array(["".join(fixed.choice(list("aeioklmnst"), 6)) for _ in range(3000)])
        words = (len(spellings) * rng.random((rows, 10)) ** 3).astype(int)
        signal += fixed.normal(0, 0.3, len(spellings))[words].sum(axis=1)
        frame["note"] = [" ".join(row) for row in spellings[words]]
    signal += rng.normal(0, 0.5, rows)
    grades = np.array(list("ABCDE"))[np.digitize(signal, [-0.5, 0.3, 0.9, 1.7])]
    frame["y"] = grades if kind == "classes" else (50 + 10 * signal).round(2)
    return frame


@dataclass
class Case:
    job: str
    frame: pd.DataFrame
    data: Path
    model: Path
    options: argparse.Namespace

    def run(self, *command: object) -> str:
        words = [str(word) for word in command]
        done = subprocess.run(words, cwd=self.data.parent, capture_output=True, text=True)
        if done.returncode:
            raise ChildProcessError(f"{' '.join(words)}\n{done.stderr}")
        return done.stdout


def fastest(work: Work) -> float:
    """The best of up to five runs, as far as they fit in half a second."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.5:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def time_command(case: Case) -> float | None:
    words = COMMANDS[case.job].format(data=case.data.name, model=case.model.name).split()
    return fastest(lambda: case.run(case.options.binary.resolve(), *words))


def time_rust(case: Case) -> float | None:
    program = case.options.target.resolve() / "release/examples/time_features"
    return float(case.run(program, case.job, case.model, case.data))


def time_python(case: Case) -> float | None:
    x, y, model = case.frame.drop(columns="y"), case.frame.y, boskage.load(case.model)
    estimator: Any = type(model)
    folder = case.data.parent
    jobs: dict[str, Work] = {
        "train-low": lambda: estimator(effort="low").fit(x, y),
        "train": lambda: estimator().fit(x, y),
        "continue": lambda: estimator(n_estimators=50).fit(x, y, continue_from=model),
        "predict": lambda: model.predict(x),
        "intervals": lambda: model.predict_interval(x, LEVEL),
        "explain": lambda: model.explain(x),
        "reasons": lambda: model.explain_top(x, 3),
        "eval": lambda: model.evaluate(x, y),
        "eval-by": lambda: model.evaluate(x, y, by="region"),
        "report": lambda: model.evaluate(x, y, report=folder / "out.html"),
        "drift": lambda: model.drift(x),
        "onnx": lambda: model.save_model(folder / "out.onnx"),
    }
    return fastest(jobs[case.job]) if case.job in jobs else None


class Request(ctypes.Structure):
    _fields_ = (("quantity", ctypes.c_uint32), ("level", ctypes.c_double), ("_", ctypes.c_void_p))


def time_c(case: Case) -> float | None:
    if case.job not in C_QUANTITIES:
        return None
    library = ctypes.CDLL(case.options.target.resolve() / "release/libboskage.so")
    library.boskage_model_load.restype = ctypes.c_void_p
    library.boskage_last_error.restype = ctypes.c_char_p
    model = ctypes.c_void_p(library.boskage_model_load(bytes(case.model)))
    request = Request(C_QUANTITIES[case.job], LEVEL)
    rows = case.frame.astype({"day": str}).to_json(orient="records").encode()
    out = np.zeros(len(case.frame) * library.boskage_score_width(model, request.quantity))
    arguments = ctypes.byref(request), rows, out.ctypes, ctypes.c_size_t(out.size)

    def score() -> None:
        if library.boskage_score_json(model, *arguments):
            raise ValueError(library.boskage_last_error())

    return fastest(score)


INTERFACES = {"command": time_command, "rust": time_rust, "python": time_python, "c": time_c}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("cargo xtask bench features", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(COMMANDS)}")
    parser.add_argument("--kind", choices=KINDS, default=KINDS[0], help="the label, or added text")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--binary", type=Path, default="target/release/boskage")
    parser.add_argument("--target", type=Path, default="target", help="holds the build")
    parser.add_argument("--data", type=Path, default="target/bench", help="holds the data")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(COMMANDS):
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(COMMANDS)}")
    options.jobs = options.jobs or [job for job in COMMANDS if job != LACKS.get(options.kind)]
    return options


def sweep(folder: Path, options: argparse.Namespace) -> None:
    first, model = orders(min(options.rows), options.kind, seed=1), folder / "model.bsk"
    estimator = boskage.BoskageClassifier if options.kind == "classes" else boskage.BoskageRegressor
    estimator().fit(first.drop(columns="y"), first.y).save_model(model)
    frame = orders(max(options.rows), options.kind, seed=2)
    print("| Milliseconds | Rows | " + " | ".join(options.interfaces) + " |")
    print("|---|--:|" + "--:|" * len(options.interfaces))
    for job in options.jobs:
        for rows in options.rows[:1] if job == "onnx" else options.rows:
            part = frame[: rows // SHAP_SHARE if job in SHAP_JOBS else rows]
            data = folder / f"{len(part)}.csv"
            if not data.exists():
                part.to_csv(data, index=False)
            case = Case(job, part, data, model, options)
            times = (INTERFACES[name](case) for name in options.interfaces)
            cells = ("" if seconds is None else f"{1000 * seconds:,.1f}" for seconds in times)
            print(f"| {job} | {len(part):,} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = parse_options()
    chosen.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=chosen.data) as scratch:
        sweep(Path(scratch).resolve(), chosen)
