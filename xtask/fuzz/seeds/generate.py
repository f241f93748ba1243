"""Write the seeds that come from other programs, beside this file."""

import uuid
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

folder, rng = Path(__file__).parent, np.random.default_rng(0)

frame = pd.DataFrame(
    {"unit price": rng.random(90), "city": pd.Categorical(rng.choice(list("abcde"), 90))}
)
classes = (frame["city"].cat.codes + (frame["unit price"] > 0.5)) % 3
small = {"num_leaves": 3, "min_data_in_leaf": 3, "min_data_per_group": 3, "verbose": -1}
for name, settings in {
    "classes": {"objective": "multiclass", "num_class": 3},
    "counts": {"objective": "poisson", "zero_as_missing": True},
}.items():
    text = lightgbm.train(small | settings, lightgbm.Dataset(frame, classes), 1).model_to_string()
    # Most of the list of parameters is never read, and would only dilute the mutations.
    lines = (line for line in text.splitlines(True) if line[0] != "[" or "objective" in line)
    (folder / f"{name}.lightgbm").write_text("".join(lines))

moment = datetime(2024, 2, 9, 18, 0, 0, 250_000, UTC)
table = pa.table(
    {
        "decimal": pa.array([Decimal("-0.50"), None], pa.decimal128(20, 2)),
        "half": pa.array(np.array([1.5, -2], np.float16)),
        "date": pa.array([moment.date(), None]),
        "moment": pa.array([moment, None], pa.timestamp("ns")),
        "uuid": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
        "point": pa.array([{"x": 1.5}, None]),
        "text": pa.array(["a", "b"]),
        "flag": pa.array([True, None]),
    }
)
bare = {"store_schema": False, "write_statistics": False}
pq.write_table(table, folder / "plain.parquet", compression="none", use_dictionary=False, **bare)
pq.write_table(table.select([3, 6]), folder / "snappy.parquet", data_page_version="2.0", **bare)
# Only the Arrow schema in the footer says that these are categories and milliseconds.
arrow = {"kind": pa.array([7, 9]).dictionary_encode(), "wait": pa.array([5, 8], pa.duration("ms"))}
pq.write_table(pa.table(arrow), folder / "arrow.parquet", write_statistics=False)

Image.fromarray(rng.integers(0, 255, (6, 9, 3), np.uint8)).save(folder / "images/img/a.jpg")
Image.fromarray(rng.integers(0, 4, (6, 9), np.uint8)).save(folder / "images/ann/a.png")
