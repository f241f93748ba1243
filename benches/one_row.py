"""Times one row through our C library beside XGBoost's, on the models of scoring.py.

`cargo xtask bench c` builds the library and runs this.
Both libraries are linked into one_row.c, which scores 2,000 different rows one at a time, takes
the best of 15 turns, and checks that the predictions agree.
"""

import argparse
import os
import subprocess
from pathlib import Path

import xgboost.libpath
from scoring import SHAPES, prepared

ROOT = Path(__file__).resolve().parent.parent
USUAL_SHAPES = ["trees100", "depth6", "categories", "trees1000"]


def main() -> None:
    parser = argparse.ArgumentParser("cargo xtask bench c", description=__doc__)
    parser.add_argument("shapes", nargs="*", default=USUAL_SHAPES, help="shapes with one output")
    parser.add_argument("--target", type=Path, default=ROOT / "target", help="holds the build")
    parser.add_argument("--data", type=Path, default=ROOT / "target/bench")
    options = parser.parse_args()

    options.data.mkdir(parents=True, exist_ok=True)
    program, peer = options.data / "one_row", Path(xgboost.libpath.find_lib_path()[0])
    include, source = ROOT / "crates/c-api/include", ROOT / "benches/one_row.c"
    libraries = [(options.target / "release/libboskage.so").resolve(), peer, "-lm"]
    subprocess.run(["cc", "-O2", "-I", include, source, *libraries, "-o", program], check=True)
    # The wheel's library has no file under the name that the loader would look for.
    environment = os.environ | {"LD_PRELOAD": str(peer), "OMP_NUM_THREADS": "1"}

    print(f"| One row, microseconds | Boskage | XGBoost {xgboost.__version__} | Ratio |")
    print("|---|--:|--:|--:|")
    for name in options.shapes:
        folder, shape = prepared(name, options.data), SHAPES[name]
        command = [program, folder / "model.ubj", folder / "x.f32", str(shape.features)]
        printed = subprocess.check_output(command, env=environment)
        ours, theirs = map(float, printed.split())
        print(f"| {name} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
