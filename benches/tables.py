"""Times `boskage inspect` and the library's reader beside polars' `read_csv`.

`cargo xtask bench tables [SHAPE_OR_FILE ...]` builds the programs and runs this.

The shapes are generated once, and flights.csv is fetched. Ours are timed as whole processes, with
the widest instruction set and then held to AVX2, and polars as the call alone, after its import.
Each time is the median of the runs after a first one, which brings the file into the page cache.
Memory is the process's peak resident size.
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
from fetch import fetch

POLARS = """
import sys, time, polars
start = time.perf_counter()
polars.read_csv(sys.argv[1], null_values="NA")
print(time.perf_counter() - start)
"""

# A child's peak starts at its parent's size, so the parent is a Python that has imported nothing.
PEAK_MEMORY = """
import os, sys
silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
print(os.wait4(child, 0)[2].ru_maxrss)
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


def run(command: list[str], environment: dict[str, str]) -> tuple[float, str]:
    """The seconds that a command took, and what it printed."""
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start, done.stdout.decode()


def compare(path: Path, args: argparse.Namespace) -> None:
    usual = {"RAYON_NUM_THREADS": str(args.threads), "POLARS_MAX_THREADS": str(args.threads)}
    avx2 = usual | {"BOSKAGE_SIMD": "avx2"}
    inspect = [args.binary, "inspect", str(path)]
    read = [str(args.target / "release/examples/read_table"), str(path)]
    polars = [sys.executable, "-c", POLARS, str(path)]
    commands = [(inspect, usual), (read, usual), (inspect, avx2), (read, avx2), (polars, usual)]
    # The commands take turns, so that a change in the machine's load falls on all alike.
    rounds = [[run(*command) for command in commands] for _ in range(args.runs + 1)][1:]
    times = [[seconds for seconds, _ in each[:-1]] + [float(each[-1][1])] for each in rounds]
    cells = [f"{path.stat().st_size / 1e6:.0f} MB"]
    cells += [f"{statistics.median(column) * 1e3:.0f} ms" for column in zip(*times, strict=True)]
    for command in (inspect, read, polars):
        _, kibibytes = run([sys.executable, "-c", PEAK_MEMORY, *command], usual)
        cells.append(f"{int(kibibytes) * 1024 / 1e6:.0f} MB")
    print_row(path.stem, cells)


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:12}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def prepared(name: str, data: Path) -> Path:
    """The file of a shape, which is written once; of flights; or at a path."""
    if name == "flights":
        downloads = Path(os.environ.get("BOSKAGE_DOWNLOADS", data / "downloads"))
        fetch(downloads)
        return downloads / "flights.csv"
    if name not in SHAPES:
        return Path(name)
    path = data / f"{name}.csv"
    if not path.exists():
        SHAPES[name](np.random.default_rng(0)).write_csv(path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench tables", description=__doc__)
    parser.add_argument("inputs", nargs="*", default=[*SHAPES, "flights"])
    parser.add_argument("--data", type=Path, default="target/bench", help="holds the files")
    parser.add_argument("--target", type=Path, default="target", help="holds the build")
    parser.add_argument("--binary", default="target/release/boskage")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    args.data.mkdir(parents=True, exist_ok=True)
    paths = [prepared(name, args.data) for name in args.inputs]
    if args.runs > 0:
        times = ["inspect", "read", "inspect AVX2", "read AVX2", "polars"]
        print_row("", ["size", *times, "inspect peak", "read peak", "polars peak"])
        for path in paths:
            compare(path, args)


if __name__ == "__main__":
    main()
