"""Times training under a memory limit, beside training in memory and XGBoost's external memory.

Usage: external_memory.py FOLDER BOSKAGE [--rounds N] [--threads N] [--tools TOOL ...]

The table, 3M rows of 100 f32 columns (1.2 GB), is written to FOLDER once. So are the caches.
The tool `cold`, for Linux, is `limited` with its cache dropped from memory 20 times a second.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from compare import run

ROWS, COLUMNS, LIMIT = 3_000_000, 100, "200MB"
BATCH_ROWS = 100_000
TOOLS = ["memory", "limited", "xgboost"]


def make_table(folder: Path) -> None:
    np, make_data = (importlib.import_module(name) for name in ("numpy", "make_data"))
    table = make_data.continuous(np.random.default_rng(0), ROWS, 0, COLUMNS)
    np.save(folder / "x.npy", table.x)
    np.save(folder / "y.npy", table.y.astype(np.float32))


def train_xgboost(folder: Path, params: dict[str, Any], rounds: int) -> None:
    """Prints the seconds from opening the arrays to holding the model."""
    np, xgboost = (importlib.import_module(name) for name in ("numpy", "xgboost"))
    base: Any = xgboost.DataIter

    class Batches(base):  # type: ignore[misc]
        start = 0

        def reset(self) -> None:
            self.start = 0

        def next(self, input_data: Callable[..., None]) -> bool:
            if self.start >= ROWS:
                return False
            rows = slice(self.start, self.start + BATCH_ROWS)
            x, y = (np.load(folder / name, mmap_mode="r")[rows] for name in ("x.npy", "y.npy"))
            input_data(data=x, label=y)
            self.start += BATCH_ROWS
            return True

    with tempfile.TemporaryDirectory(dir=folder) as cache:
        start = time.perf_counter()
        batches = Batches(cache_prefix=f"{cache}/pages")
        rows = xgboost.ExtMemQuantileDMatrix(batches, nthread=params["nthread"])
        xgboost.train(params, rows, rounds)
        print(time.perf_counter() - start)
        del rows


def run_cold(command: list[object], folder: Path) -> None:
    """Runs a command while its nameless files in `folder` are kept out of the page cache."""
    with subprocess.Popen([str(word) for word in command]) as child:
        while child.poll() is None:
            # The process and its files may go at any moment.
            with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                for link in Path(f"/proc/{child.pid}/fd").iterdir():
                    if link.readlink().parent == folder.resolve() and not link.stat().st_nlink:
                        with link.open("rb") as cache:
                            os.posix_fadvise(cache.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            time.sleep(0.05)
    sys.exit(child.returncode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("boskage", type=Path)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--set", type=json.loads, default={}, help="more parameters, as JSON")
    parser.add_argument("--tools", nargs="*", choices=[*TOOLS, "cold"], default=TOOLS)
    # A child's peak memory starts from its parent's, so all large work is done in children.
    parser.add_argument("--child", choices=["table", "xgboost", "cold"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    folder, threads = options.folder, options.threads
    params = {"objective": "binary:logistic", "eta": 0.1, "nthread": threads} | options.set
    if options.child == "table":
        return make_table(folder)
    if options.child == "xgboost":
        return train_xgboost(folder, params, options.rounds)

    child: list[object] = [sys.executable, *sys.argv, "--child"]
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "y.npy").exists():
        run([*child, "table"], threads)
    train = [options.boskage, "train", folder / "x.npy", "--labels", folder / "y.npy"]
    train += ["--preset", "xgboost", "--rounds", options.rounds]
    train += [f"--set={name}={value}" for name, value in params.items()]
    limit = ["--memory-limit", LIMIT, "--cache-dir", folder]
    commands = {
        "memory": [*train, "-o", folder / "memory.bsk"],
        "limited": [*train, *limit, "-o", folder / "limited.bsk"],
        "xgboost": [*child, "xgboost"],
        "cold": [*child, "cold"],
    }
    if options.child == "cold":
        return run_cold(commands["limited"], folder)
    for tool in options.tools:
        printed, seconds, megabytes = run(commands[tool], threads)
        seconds = float(printed.split()[-1]) if tool == "xgboost" else seconds
        print(f"{tool:8} {seconds:7.2f} s {megabytes:6.0f} MB", flush=True)
    if {"memory", "limited"} <= set(options.tools):
        models = [(folder / f"{tool}.bsk").read_bytes() for tool in ("memory", "limited")]
        if models[0] != models[1]:
            sys.exit("the two models differ")
    return None


if __name__ == "__main__":
    main()
