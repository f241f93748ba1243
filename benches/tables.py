"""Time `boskage inspect` and the library's reader beside polars' `read_csv`.

`cargo xtask bench tables [SHAPE_OR_FILE ...]` builds the programs and runs this.

The shapes are generated once. Ours are timed as whole processes, and polars as
the call alone, after its import. Each figure is the median of the runs after a first one,
which brings the file into the page cache.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

POLARS = """
import sys, time, polars
start = time.perf_counter()
polars.read_csv(sys.argv[1], null_values="NA")
print(time.perf_counter() - start)
"""


def floats(rng: np.random.Generator) -> pl.DataFrame:
    """Single-precision floats in the fewest digits that read back exactly."""
    return pl.from_numpy(rng.standard_normal((500_000, 28), dtype=np.float32))


def doubles(rng: np.random.Generator) -> pl.DataFrame:
    return pl.from_numpy(rng.standard_normal((250_000, 28)))


def integers(rng: np.random.Generator) -> pl.DataFrame:
    return pl.from_numpy(rng.geometric(0.002, (1_000_000, 28)))


def phrases(rng: np.random.Generator, count: int, words: int) -> pl.Series:
    letters = list("abcdefghijklmnopqrstuvwxyz")
    lexicon = pl.Series(["".join(rng.choice(letters, n)) for n in rng.integers(4, 10, 20_000)])
    picks = [lexicon.gather(rng.integers(0, len(lexicon), count)) for _ in range(words)]
    return pl.select(pl.concat_str(picks, separator=" ")).to_series()


def categories(rng: np.random.Generator) -> pl.DataFrame:
    """Twelve text columns of 2 to 10,000 levels; one needs quotes."""
    columns = {}
    for at, levels in enumerate([2, 3, 5, 8, 12, 20, 50, 100, 300, 1000, 3000, 10_000]):
        names = phrases(rng, levels, 1 + at % 2)
        names = names.str.replace(" ", ", ") if at == 7 else names
        columns[f"text{at}"] = names.gather(rng.integers(0, levels, 1_000_000))
    return pl.DataFrame(columns)


def free_text(rng: np.random.Generator) -> pl.DataFrame:
    """Records with a name and a quoted comment that never repeat."""
    rows = 1_000_000
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "name": phrases(rng, rows, 2),
            "city": phrases(rng, 500, 1).gather(rng.integers(0, 500, rows)),
            "comment": phrases(rng, rows, 10).str.replace(" ", ", "),
            "score": rng.random(rows).round(3),
        }
    )


SHAPES: dict[str, Callable[[np.random.Generator], pl.DataFrame]] = {
    shape.__name__: shape for shape in (floats, doubles, integers, categories, free_text)
}


def run(command: list[str], threads: int) -> tuple[float, str]:
    """The seconds that a command took, and what it printed."""
    limits = {"RAYON_NUM_THREADS": str(threads), "POLARS_MAX_THREADS": str(threads)}
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | limits, check=True, capture_output=True)
    return time.perf_counter() - start, done.stdout.decode()


def compare(path: Path, args: argparse.Namespace) -> None:
    runs, threads = args.runs, args.threads
    commands = {
        "inspect": [args.binary, "inspect", str(path)],
        "read": [str(args.target / "release/examples/read_table"), str(path)],
        "polars": [sys.executable, "-c", POLARS, str(path)],
    }
    megabytes = path.stat().st_size / 1e6
    line = f"{path.stem:12} {megabytes:4.0f} MB"
    # The commands take turns, so that a change in the machine's load falls on all alike.
    rounds = [{n: run(c, threads) for n, c in commands.items()} for _ in range(runs + 1)][1:]
    for name in commands:
        results = [each[name] for each in rounds]
        seconds = statistics.median(float(out) if name == "polars" else s for s, out in results)
        line += f" | {name} {seconds * 1e3:4.0f} ms {megabytes / seconds:5.0f} MB/s"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench tables", description=__doc__)
    parser.add_argument("inputs", nargs="*", default=list(SHAPES))
    parser.add_argument("--data", type=Path, default="target/bench", help="holds the files")
    parser.add_argument("--target", type=Path, default="target", help="holds the build")
    parser.add_argument("--binary", default="target/release/boskage")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    args.data.mkdir(parents=True, exist_ok=True)
    for name in args.inputs:
        path = args.data / f"{name}.csv" if name in SHAPES else Path(name)
        if name in SHAPES and not path.exists():
            SHAPES[name](np.random.default_rng(0)).write_csv(path)
        if args.runs > 0:
            compare(path, args)


if __name__ == "__main__":
    main()
