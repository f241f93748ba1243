"""Write Parquet files with pyarrow, polars and pandas into a folder, for parquet.rs."""

import sys
import uuid
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

folder, rows = Path(sys.argv[1]), 20_000
rng = np.random.default_rng(0)
frame = pd.DataFrame(
    {
        "double": np.where(rng.random(rows) < 0.1, np.nan, rng.standard_normal(rows)),
        "float": rng.standard_normal(rows, dtype=np.float32),
        "int": pd.array([None if row % 9 == 0 else row - 50 for row in range(rows)]),
        "id": 2**40 + rng.integers(0, 5, rows),
        "flag": rng.random(rows) < 0.5,
        "city": pd.Categorical(rng.choice(np.array(["Oslo", "São Paulo", None]), rows)),
        "when": pd.to_datetime(rng.integers(0, 2 * 10**9, rows), unit="s"),
        "day": [f"2024-01-{row % 28 + 1:02}" for row in range(rows)],
    },
    index=rng.permutation(rows),
)
frame.to_csv(folder / "table.csv", index=False)
frame.to_parquet(folder / "pandas.parquet")
table = pa.Table.from_pandas(frame, preserve_index=False)
pl.DataFrame(table).write_parquet(folder / "polars.parquet")
for codec in ["none", "gzip", "lz4", "zstd", "brotli"]:
    pq.write_table(table, folder / f"{codec}.parquet", compression=codec, row_group_size=7000)
pq.write_table(
    table, folder / "spark.parquet", use_deprecated_int96_timestamps=True, data_page_version="2.0"
)
copies = {f"{name}{copy}": table[name] for copy in range(20) for name in table.column_names}
pq.write_table(pa.table(copies), folder / "wide.parquet", data_page_size=20_000)

moment = datetime(1969, 12, 31, 18, 0, 0, 250_000)  # noqa: DTZ001
types = {
    "decimal": pa.array([Decimal("-0.50"), None], pa.decimal128(20, 2)),
    "unsigned": pa.array([2**64 - 1, 1], pa.uint64()),
    "half": pa.array(np.array([1.5, -2], np.float16)),
    "date": pa.array([moment.date(), None]),
    "moment": pa.array([moment, None], pa.timestamp("ns")),
    "uuid": pa.array([uuid.UUID(int=2**127 + 1).bytes, None], pa.uuid()),
    "point": pa.array([{"x": 1}, None]),
    "nothing": pa.nulls(2),
    "list": pa.array([[1], []]),
}
pq.write_table(pa.table(types), folder / "types.parquet")

declared = {
    "postcode": ["01234", "1234", "777"],
    "version": ["1.1", "1.10", "2"],
    "amount": ["1.5", "2", None],
    "shop": pd.Categorical([7, 9, 7]),
    "grade": pd.Categorical([1, 2, 3], ordered=True),
    "land": ["NA", "", None],
}
pd.DataFrame(declared).to_parquet(folder / "declared.parquet")

wait = pd.to_timedelta([-3600, 90_000], "s").as_unit("s")
times = pd.DataFrame({"at": [time(14, 45, 8, 500_000), None], "wait": wait})
times.to_parquet(folder / "times-pandas.parquet")
pl.read_parquet(folder / "times-pandas.parquet").write_parquet(folder / "times-polars.parquet")

sales = pd.DataFrame({"x": [1, 2], "region": ["north", "a/b"], "year": 2024})
sales.to_parquet(folder / "sales", partition_cols=["region", "year"])
(folder / "sales" / "_SUCCESS").touch()
