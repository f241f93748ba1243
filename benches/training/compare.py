"""Times `boskage train` beside its peers, each as a whole process.

A peer's net time and memory leave out Python's start-up and imports, and saving the model. The
ratio is a peer's net time over our whole time. A tool that is not run shows its last result in the
same folder, marked *.
"""

# A child's peak memory starts from its parent's, so this process imports nothing large.
import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from job import SHAPES, Job

OURS = "boskage"
TOOLS = [OURS, "xgboost", "lightgbm", "hessboost"]
MODEL_FILES = {OURS: "m.bsk", "xgboost": "m.ubj", "lightgbm": "m.txt", "hessboost": "m.bin"}
RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass
class Result:
    seconds: float
    net_seconds: float
    megabytes: float
    net_megabytes: float
    loss: float = float("nan")


def script(name: str, *arguments: object) -> list[object]:
    return [sys.executable, Path(__file__).with_name(name), *arguments]


def run(command: list[object], threads: int) -> tuple[str, float, float]:
    """The output, seconds and peak megabytes of a process."""
    words = [str(word) for word in command]
    limits = {"OMP_NUM_THREADS": str(threads), "RAYON_NUM_THREADS": str(threads)}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=out, stderr=err, env=os.environ | limits)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if child.returncode:
            raise ChildProcessError(f"{' '.join(words)}\n{err.read()}")
        return out.read(), seconds, usage.ru_maxrss / RSS_PER_MB


def train_arguments(job: Job) -> list[object]:
    words: list[object] = [job.file("train_x"), "--labels", job.file("train_y")]
    words += ["--preset", "xgboost", "--rounds", job.rounds]
    if query := job.file("train_query"):
        words += ["--group", query]
    if job.categorical:
        words += ["--categorical", ",".join(map(str, job.categorical))]
    if job.watch:
        words += ["--valid", job.file("test_x"), "--valid-labels", job.file("test_y")]
    for name, value in job.params.items():
        words += ["--set", f"{name}={str(value).replace(' ', '')}"]
    return words


def commands(tool: str, shape: str, scratch: Path, options: argparse.Namespace) -> list[Any]:
    """The commands that train, and that write the test rows' predictions."""
    model, predictions = scratch / MODEL_FILES[tool], scratch / "predictions.npy"
    if tool != OURS:
        common = options.data, shape, options.threads, model
        return [
            script("peer.py", tool, "train", *common),
            script("peer.py", tool, "predict", *common, predictions),
        ]
    job, threads = Job.load(options.data, shape), ["--threads", options.threads]
    return [
        [options.binary, "train", *train_arguments(job), *threads, "-o", model],
        [options.binary, "predict", model, job.file("test_x"), *threads, "-o", predictions],
    ]


def measure(tool: str, shape: str, options: argparse.Namespace) -> Result:
    """The fastest of the repeats."""

    def once(train: list[object]) -> Result:
        printed, seconds, megabytes = run(train, options.threads)
        if tool == OURS:
            return Result(seconds, seconds, megabytes, megabytes)
        inside = json.loads(printed.splitlines()[-1])
        net_megabytes = megabytes - inside["imports_rss"] / RSS_PER_MB
        return Result(seconds, inside["seconds"], megabytes, net_megabytes)

    with tempfile.TemporaryDirectory() as scratch:
        train, predict = commands(tool, shape, Path(scratch), options)
        if options.verbose:
            print(*train, file=sys.stderr)
        best = min((once(train) for _ in range(options.repeats)), key=lambda r: r.net_seconds)
        run(predict, options.threads)
        best.loss = float(run(script("loss.py", options.data, shape, predict[-1]), 1)[0])
    return best


def show(shape: str, results: dict[str, Result], fresh: list[str]) -> None:
    print(f"\n{shape}: {SHAPES[shape]['about']}, {SHAPES[shape]['rounds']} rounds")
    heads = ["whole s", "net s", "ratio", "peak MB", "net MB", "test loss", "vs XGBoost"]
    print(" " * 12 + "".join(f"{head:>11}" for head in heads))
    ours, xgboost = results.get(OURS), results.get("xgboost")
    for tool, result in results.items():
        cells = [
            f"{result.seconds:.2f}",
            f"{result.net_seconds:.2f}",
            f"{result.net_seconds / ours.seconds:.2f}x" if ours else "",
            f"{result.megabytes:.0f}",
            f"{result.net_megabytes:.0f}",
            f"{result.loss:.5f}",
            f"{result.loss / xgboost.loss - 1:+.2%}" if xgboost else "",
        ]
        name = tool if tool in fresh else f"{tool}*"
        print(f"  {name:<10}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


def summarise(table: dict[str, dict[str, Result]]) -> None:
    ratios = {
        shape: min(r.net_seconds for tool, r in results.items() if tool != OURS)
        / results[OURS].seconds
        for shape, results in table.items()
        if OURS in results and len(results) > 1
    }
    if ratios:
        print("\nTimes as fast as the fastest peer:")
        print("  " + ", ".join(f"{shape} {ratio:.2f}" for shape, ratio in ratios.items()))
        worst = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        print(f"  geometric mean {mean:.2f}, worst {ratios[worst]:.2f} ({worst})")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("cargo xtask bench", description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of {', '.join(SHAPES)}")
    parser.add_argument("--tools", type=lambda text: text.split(","), default=TOOLS, help="a list")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=2, help="the fastest counts")
    parser.add_argument("--binary", default="boskage", help="in place of a new build")
    parser.add_argument("--data", type=Path, default="target/bench", help="holds data and results")
    parser.add_argument("--verbose", action="store_true", help="print each training command")
    options = parser.parse_args()
    for given, known in (options.shapes, list(SHAPES)), (options.tools, TOOLS):
        if unknown := set(given) - set(known):
            parser.error(f"{', '.join(unknown)}: choose from {', '.join(known)}")
    return options


def main() -> int:
    options = parse_options()
    kept = options.data / "results" / f"{options.threads}-threads"
    kept.mkdir(parents=True, exist_ok=True)
    table: dict[str, dict[str, Result]] = {}
    failures = 0
    for shape in options.shapes or SHAPES:
        if not (options.data / SHAPES[shape]["data"] / "about.json").exists():
            run(script("make_data.py", options.data, SHAPES[shape]["data"]), options.threads)
        paths = {tool: kept / f"{shape}-{tool}.json" for tool in TOOLS}
        for tool in options.tools:
            try:
                paths[tool].write_text(json.dumps(asdict(measure(tool, shape, options))))
            except ChildProcessError as error:
                print(f"{tool} failed on {shape}: {error}", file=sys.stderr)
                paths[tool].unlink(missing_ok=True)
                failures += 1
        found = {tool: path for tool, path in paths.items() if path.exists()}
        table[shape] = {tool: Result(**json.loads(p.read_text())) for tool, p in found.items()}
        show(shape, table[shape], options.tools)
    summarise(table)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
