import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

# scikit-learn skips one of its checks unless this is set before SciPy is imported.
os.environ["SCIPY_ARRAY_API"] = "1"


@pytest.fixture(scope="session")
def frame():
    """Columns of every usual type, with gaps."""
    rng, rows = np.random.default_rng(0), 400
    return pd.DataFrame(
        {
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(40, 12, rows)),
            "visits": rng.integers(0, 9, rows),
            "city": rng.choice(np.array(["Oslo", "Lima", "Pune", None]), rows),
            "plan": pd.Categorical(
                rng.choice(["gold", "basic"], rows), ["gold", "basic", "unused"]
            ),
            "member": rng.random(rows) < 0.5,
            "joined": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(0, 9000, rows), "h"),
            "stay": pd.to_timedelta(rng.integers(0, 600, rows), "s"),
        }
    )


@pytest.fixture(scope="session")
def amounts(frame):
    """A label that depends on every column."""
    terms = [
        frame.age.fillna(0) / 12,
        frame.visits / 2,
        3 * (frame.city == "Lima"),
        3 * (frame.plan == "gold"),
        3 * frame.member,
        frame.joined.dt.month / 3,
        frame.stay.dt.seconds / 150,
    ]
    return sum(terms).astype(float).rename("spend")


@pytest.fixture(scope="session")
def matrix():
    X = np.random.default_rng(1).normal(size=(300, 4)).astype(np.float32)
    return X, X[:, 0] - 2 * X[:, 2]


@pytest.fixture
def python(tmp_path):
    """Runs another interpreter in the test's folder, and returns what it printed."""

    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
