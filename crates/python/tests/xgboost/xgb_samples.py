"""Rows with so few distinct values that both libraries bin them alike, and grow equal trees."""

import numpy as np
import pandas as pd
import xgboost

from boskage import xgboost as xgb

BOTH = (xgb, xgboost)
ROWS = 600

_random = np.random.default_rng(7)
X = _random.integers(0, 12, (ROWS, 4)).astype(np.float32)
Y = X[:, 0] - 0.1 * X[:, 1] * X[:, 2] + _random.normal(size=ROWS)
BINARY = (Y > 1).astype(int)
CLASSES = np.digitize(Y, [0, 4])
WEIGHTS = _random.uniform(0.5, 2, ROWS)
FRAME = pd.DataFrame(
    {
        "size": X[:, 0],
        "count": X[:, 1].astype(int),
        "city": pd.Categorical.from_codes(X[:, 2].astype(int) // 2, ["z", "NA", "", "é", "b", "B"]),
        "is_new": X[:, 3] > 5,
    }
)
SHALLOW = {"max_depth": 3, "min_child_weight": 5}


def assert_agree(compute, tolerance=2e-4):
    """`compute(library)` gives one array under both."""
    ours, theirs = (np.asarray(compute(library)) for library in BOTH)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
