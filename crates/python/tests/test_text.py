import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose, assert_array_equal

from boskage import BoskageRegressor

WORDS = ["broken", "Spät", "坏了", "parcel", "quick", "très", "again", "door", "thanks", "box"]


def remarks(seed, rows):
    """The label has 1 for a broken parcel, and 1 for an evening."""
    random = np.random.default_rng(seed)
    texts = pd.Series([" ".join(random.choice(WORDS, 5)) for _ in range(rows)])
    at = pd.Timestamp("2024-05-01") + pd.to_timedelta(random.integers(0, 2000, rows), "h")
    X = pd.DataFrame({"remark": texts.mask(texts.index % 50 == 7), "at": at})
    return X, X["remark"].str.contains("broken", na=False) + 1.0 * (at.hour >= 18)


def test_text_and_dates_score_alike_from_frames_files_and_single_rows(tmp_path):
    (X, y), (new, truth) = remarks(0, 1000), remarks(1, 200)
    model = BoskageRegressor(n_estimators=30, learning_rate=0.3).fit(X, y)
    expected = model.predict(new)
    assert np.abs(expected - truth).mean() < 0.1
    assert_array_equal(model.predict(pl.from_pandas(new)), expected)
    assert_array_equal(model.predict(new.astype({"remark": "category"})), expected)
    for row in 0, 7:
        assert_array_equal(model.predict(new.iloc[[row]]), expected[[row]])
        assert_array_equal(model.predict([new.iloc[row].to_dict()]), expected[[row]])

    model.save_model(tmp_path / "m.bsk")
    new.to_csv(tmp_path / "new.csv", index=False)
    new.to_parquet(tmp_path / "new.parquet")
    for file in "new.csv", "new.parquet":
        command = [sys.executable, "-m", "boskage", "predict", "m.bsk", file, "-o", "p.npy"]
        subprocess.run(command, cwd=tmp_path, check=True)
        assert_allclose(np.load(tmp_path / "p.npy").ravel(), expected, rtol=1e-6)


def test_a_column_that_is_named_as_text_is_not_stored(tmp_path):
    X = pd.DataFrame({"remark": ["broken parcel", "thanks"] * 50})
    y = X["remark"].str.len()
    model = BoskageRegressor(n_estimators=30, learning_rate=0.3, text="remark").fit(X, y)
    model.save_model(tmp_path / "m.bsk")
    assert b"parcel" not in (tmp_path / "m.bsk").read_bytes()
    assert_allclose(model.predict(X), y, atol=0.1)
