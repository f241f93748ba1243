"""Times the Python package beside XGBoost, LightGBM and hessboost, and beside our own command.

Install a release build first: `pip install ./crates/python`. The jobs are those of
`cargo xtask bench`. Each tool fits each job in a process of its own, from an array and from a
pandas frame that are in memory already, and then scores the test rows and single rows.
"""

import argparse
import functools
import importlib
import json
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).with_name("training")))

from compare import OURS, TOOLS, run, script, train_arguments
from job import SHAPES, Job

QUICK_SHAPES = ["small", "adult", "missing"]
FORMS = ["array", "frame"]
# Each measure's heading, and the factor from what is measured to what is shown.
MEASURES = {"fit": ("fit s", 1), "memory": ("fit MB", 1), "batch": ("batch ms", 1e3)}
MEASURES |= {"row": ("one row us", 1e6)}


def load(job: Job, part: str, form: str) -> tuple[Any, Any, Any]:
    """The features, the labels and any sizes of queries. Each `fit_` takes two such, and returns
    its function that scores rows."""
    peer = importlib.import_module("peer")
    x, y = (peer.load(job, f"{part}_{name}") for name in "xy")
    if not hasattr(x, "tocsr"):
        x = importlib.import_module("numpy").array(x)
        x.setflags(write=False)  # Only then does hessboost read it in place.
    if form == "frame":
        pandas = importlib.import_module("pandas")
        x = pandas.DataFrame({f"f{at}": x[:, at].copy() for at in range(job.columns)})
        for at in job.categorical:
            levels = int(pandas.Series(peer.load(job, "train_x")[:, at]).max()) + 1
            codes = x[f"f{at}"].where(x[f"f{at}"] < levels).fillna(-1).astype(int)
            x[f"f{at}"] = pandas.Categorical.from_codes(codes, range(levels))
    return x, y + 0, peer.group_sizes(job, part)


def fit_ours(tool: Any, job: Job, threads: int, train: Any, test: Any) -> Any:
    settings = job.params | {"preset": "xgboost", "n_estimators": job.rounds, "n_jobs": threads}
    settings["categorical"] = job.categorical
    x, y, group = train
    eval_set = test[:2] if job.watch else None
    if group is not None:
        return tool.BoskageRanker(**settings).fit(x, y, group=group).predict
    if job.params["objective"].startswith("reg:"):
        return tool.BoskageRegressor(**settings).fit(x, y, eval_set=eval_set).predict
    return tool.BoskageClassifier(**settings).fit(x, y, eval_set=eval_set).predict_proba


def fit_lightgbm(tool: Any, job: Job, threads: int, train: Any, test: Any) -> Any:
    params = importlib.import_module("peer").lightgbm_params(job.params | {"nthread": threads})
    data = tool.Dataset(*train[:2], group=train[2], categorical_feature=job.categorical)
    watched = [tool.Dataset(*test[:2], reference=data)] if job.watch else []
    record = [tool.record_evaluation({})] if watched else []
    booster = tool.train(params, data, job.rounds, valid_sets=watched, callbacks=record)
    return functools.partial(booster.predict, num_threads=threads)


def fit_like_xgboost(tool: Any, job: Job, threads: int, train: Any, test: Any) -> Any:
    params: dict[str, Any] = job.params | {"nthread": threads}
    options: dict[str, Any] = {}
    if job.categorical and not hasattr(train[0], "iloc"):
        options["feature_types"] = ["qc"[at in job.categorical] for at in range(job.columns)]
    if tool.__name__ == "xgboost":
        options |= {"nthread": threads, "enable_categorical": True}
        bins = params.get("max_bin", 256)
        data = tool.QuantileDMatrix(*train[:2], group=train[2], max_bin=bins, **options)
        if "monotone_constraints" in params:
            params["monotone_constraints"] = tuple(params["monotone_constraints"])
            params["interaction_constraints"] = json.dumps(params["interaction_constraints"])
    else:
        borrows = type(train[0]).__name__ == "ndarray"
        data = tool.DMatrix(*train[:2], group=train[2], copy=not borrows, **options)
    evals = [(tool.DMatrix(*test[:2], **options), "test")] if job.watch else []
    booster = tool.train(params, data, job.rounds, evals=evals, verbose_eval=False)
    return booster.inplace_predict if tool.__name__ == "xgboost" else booster.predict


def resident_megabytes(key: str) -> float:
    """`VmRSS` is now, and `VmHWM` the peak. Only Linux tells them."""
    if sys.platform != "linux":
        return float("nan")
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) * 1024 / 1e6


def fastest(call: Callable[[], object], seconds: float) -> float:
    """The time of one call, from the best of three runs that take about so long in all."""
    call()
    once = timeit.timeit(call, number=1)
    number = max(1, int(seconds / 3 / once))
    return min(timeit.repeat(call, number=number, repeat=3)) / number


def measure_here(name: str, root: str, shape: str, form: str, threads: str) -> dict[str, float]:
    warnings.simplefilter("ignore")
    tool, job = importlib.import_module(name), Job.load(Path(root), shape)
    if name == OURS:
        _ = tool.BoskageClassifier, tool.BoskageRegressor, tool.BoskageRanker
    fit = {OURS: fit_ours, "lightgbm": fit_lightgbm}.get(name, fit_like_xgboost)
    train, test = load(job, "train", form), load(job, "test", form)
    if sys.platform == "linux":
        Path("/proc/self/clear_refs").write_text("5")  # The peak starts afresh.
    before, start = resident_megabytes("VmRSS"), time.perf_counter()
    score = fit(tool, job, int(threads), train, test)
    results = {"fit": time.perf_counter() - start, "memory": resident_megabytes("VmHWM") - before}
    rows = test[0]
    results["batch"] = fastest(functools.partial(score, rows), 0.3)
    one_row = functools.partial(score, rows[:1])
    if name == "hessboost" and type(rows).__name__ == "ndarray":
        booster = score.__self__
        one_row = functools.partial(booster.predict_row, rows[0])
    return results | {"row": fastest(one_row, 0.15)}


def measure(tool: str, shape: str, form: str, options: argparse.Namespace) -> dict[str, float]:
    """The least of each measure over the repeats."""
    command = [
        sys.executable,
        __file__,
        "--child",
        tool,
        options.data,
        shape,
        form,
        options.threads,
    ]
    outputs = [run(command, options.threads)[0] for _ in range(options.repeats)]
    results = [json.loads(output.splitlines()[-1]) for output in outputs]
    return {name: min(result[name] for result in results) for name in MEASURES}


def time_command(job: Job, options: argparse.Namespace) -> float:
    """The seconds that the command reports for reading and training, without start-up."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "boskage", "train", *train_arguments(job), "--json"]
        command += ["--threads", options.threads, "-o", Path(scratch, "m.bsk")]
        outputs = [run(command, options.threads)[0] for _ in range(options.repeats)]
    return min(float(json.loads(output)["seconds"]) for output in outputs)


def show(form: str, results: dict[str, dict[str, float]], command: float) -> None:
    print(f"  {form:<12}" + "".join(f"{heading:>12}" for heading, _ in MEASURES.values()))
    for tool, result in results.items():
        cells = (f"{result[name] * factor:12.2f}" for name, (_, factor) in MEASURES.items())
        print(f"    {tool:<10}" + "".join(cells))
    ours, peers = results[OURS], {tool: own for tool, own in results.items() if tool != OURS}
    ratios = [f"fit takes {ours['fit'] / command:.2f} of the command's time"]
    for name in ("fit", "batch") if peers else ():
        best = min(peer[name] for peer in peers.values())
        ratios.append(f"{name} {best / ours[name]:.2f}x the fastest peer")
    rival = "hessboost" if form == "array" else "xgboost"
    if rival in peers:
        ratios.append(f"one row {peers[rival]['row'] / ours['row']:.2f}x {rival}")
    if "xgboost" in peers:
        ratios.append(f"memory {ours['memory'] - peers['xgboost']['memory']:+.0f} MB on xgboost's")
    print("    " + "; ".join(ratios), flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of {', '.join(SHAPES)}")
    parser.add_argument("--quick", action="store_true", help="three jobs, once each")
    parser.add_argument("--peers", type=str.split, default=TOOLS[1:], help="a list, with spaces")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, help="the fastest counts; 2, or 1 with --quick")
    parser.add_argument("--data", type=Path, default="target/bench", help="holds the data")
    options = parser.parse_args()
    if unknown := set(options.shapes) - set(SHAPES):
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(SHAPES)}")
    options.shapes = options.shapes or (QUICK_SHAPES if options.quick else list(SHAPES))
    options.repeats = options.repeats or (1 if options.quick else 2)
    return options


def main() -> int:
    options = parse_options()
    failures = 0
    for shape in options.shapes:
        if not (options.data / SHAPES[shape]["data"] / "about.json").exists():
            run(script("make_data.py", options.data, SHAPES[shape]["data"]), options.threads)
        job = Job.load(options.data, shape)
        command = time_command(job, options)
        print(f"\n{shape}: {SHAPES[shape]['about']}; the command takes {command:.2f} s")
        is_sparse = job.folder.joinpath("train_x.npz").exists()
        for form in FORMS[:1] if is_sparse else FORMS:
            results = {OURS: measure(OURS, shape, form, options)}
            for peer in options.peers:
                try:
                    results[peer] = measure(peer, shape, form, options)
                except ChildProcessError as error:
                    print(f"{peer} failed on {shape}: {error}", file=sys.stderr)
                    failures += 1
            show(form, results, command)
    return min(failures, 1)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(measure_here(*sys.argv[2:])))
    else:
        sys.exit(main())
