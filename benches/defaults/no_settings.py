"""Compares `boskage train` with no settings to its peers: test loss, and seconds of training.

CatBoost runs with its defaults. XGBoost and LightGBM run at a rate of 0.05 with early stopping.
A tool that is not run shows its last result for the same split and threads, marked *.
"""

import argparse
import json
import statistics
from pathlib import Path

import contenders
import real_tables

OURS = "boskage"
TOOLS = [*contenders.PEERS, OURS]


def measure(tool: str, name: str, options: argparse.Namespace) -> list[float]:
    """The mean loss and seconds over the splits."""
    table, results = real_tables.read(name, options.data), []
    for seed in range(options.seed, options.seed + options.splits):
        split = contenders.Split.of(table, seed)
        if tool == OURS:
            seconds, predicted = contenders.boskage(split, options.threads, options.binary)
        else:
            seconds, predicted = contenders.PEERS[tool](split, options.threads)
        results.append((split.loss(predicted), seconds))
    return [statistics.mean(values) for values in zip(*results, strict=True)]


def result(tool: str, name: str, options: argparse.Namespace) -> list[float]:
    run = f"{name}-{tool}-{options.threads}-{options.seed}-{options.splits}"
    path = Path(options.data, "defaults", f"{run}.json")
    if tool in options.tools or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure(tool, name, options)))
    return list(json.loads(path.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench defaults", description=__doc__)
    names = ", ".join(real_tables.TABLES)
    parser.add_argument("tables", nargs="*", help=f"all, or some of {names} (the first five)")
    parser.add_argument("--tools", type=lambda text: text.split(","), default=TOOLS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0, help="of the first split")
    parser.add_argument("--splits", type=int, default=1, help="how many to average over")
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True, help="for downloads and results")
    options = parser.parse_args()
    tables = list(real_tables.TABLES) if options.tables == ["all"] else options.tables
    if unknown := set(tables) - set(real_tables.TABLES):
        parser.error(f"there is no table {unknown.pop()}")

    marks = [tool + ("" if tool in options.tools else "*") for tool in TOOLS]
    print("| Table |", " | ".join(marks), "| Loss to CatBoost's | Speed to CatBoost's |")
    print("|---" * (len(TOOLS) + 3) + "|")
    ratios = []
    for name in tables or real_tables.HEADLINE:
        try:
            *_, theirs, ours = results = [result(tool, name, options) for tool in TOOLS]
        except FileNotFoundError as error:
            print(f"| {name} | not run: {error} |")
            continue
        ratios.append((ours[0] / theirs[0], theirs[1] / ours[1]))
        cells = [f"{loss:.{5 if loss > 1e4 else 4}g} in {s:.2f} s" for loss, s in results]
        print(f"| {name} |", " | ".join(cells), row_end(*ratios[-1]), flush=True)
    if ratios:
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print(f"| Geometric mean of {len(ratios)} |" + " |" * (len(TOOLS) - 1), row_end(*means))


def row_end(loss: float, speed: float) -> str:
    return f"| {loss - 1:+.1%} | {speed:.1f}x |"


if __name__ == "__main__":
    main()
