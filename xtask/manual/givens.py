"""What each page takes for granted: the reader's own files and variables.

The tables are synthetic and small, since the programs are built without optimisation.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from blocks import ROOT
from checks import built, output_of
from PIL import Image
from safetensors.numpy import save_file

ROWS = 120


def boskage(arguments: str) -> None:
    """Runs the command on the files of the current folder, which `./` marks."""
    words = (Path(word).absolute() if "./" in word else word for word in arguments.split())
    output_of(built("boskage"), *words)


def flights(columns: str, seed: int = 0, rows: int = ROWS) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    late = rng.exponential(20, rows).round()
    table = {
        "id": np.arange(rows),
        "carrier": rng.choice(["AA", "DL", "UA"], rows),
        "origin": rng.choice(["EWR", "JFK"], rows),
        "date": [f"2024-01-{day:02}" for day in rng.integers(1, 32, rows)],
        "distance": rng.integers(200, 2500, rows),
        "air_time": rng.integers(30, 300, rows),
        "dep_delay": late,
    }
    table["arr_delay"] = late + 40 * (table["carrier"] == "UA") + table["distance"] // 50
    return pd.DataFrame(table)[[*columns.split(), "arr_delay"]]


def arrays(seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(seed).integers(0, 5, (ROWS, 7)).astype(np.float32)
    return x, (x[:, 0] > x[:, 1]).astype(np.float32)


def clicks(seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    x, y = arrays(seed)
    return pd.DataFrame(x[:, :2], columns=["age", "visits"]), pd.Series(y, name="clicked")


def labelled(label: str) -> pd.DataFrame:
    rows, labels = clicks()
    return rows.assign(**{label: labels})


def penguins() -> None:
    shutil.copy(ROOT / "crates/cli/samples/penguins.csv", ".")


def xgboost_files() -> None:
    x, y = arrays()
    np.save("x.npy", x)
    np.save("y.npy", y)
    booster = xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(x, y), 3)
    booster.save_model("xgboost.json")


def tensors(file: str, name: str) -> None:
    save_file({name: np.ones((2, 3), np.float32)}, "shard.safetensors")
    boskage(f"tensor convert ./shard.safetensors ./{file}")


def images() -> None:
    rng = np.random.default_rng(0)
    photo = Image.fromarray(rng.integers(0, 255, (24, 32, 3), np.uint8))
    mask = Image.fromarray(rng.choice(np.array([0, 5, 9, 255], np.uint8), (24, 32)))
    voc = {"data_root": "data/VOC2012", "img_dir": "JPEGImages", "ann_dir": "SegmentationClass"}
    config = {"type": "PascalVOCDataset", **voc, "split": "ImageSets/Segmentation/train.txt"}
    for path, save in {
        "data/VOC2012/JPEGImages/a.jpg": photo.save,
        "data/VOC2012/SegmentationClass/a.png": mask.save,
        "data/VOC2012/ImageSets/Segmentation/train.txt": lambda to: Path(to).write_text("a\n"),
        "data/train/cat/a.jpg": photo.save,
        "data/train/dog/a.jpg": photo.save,
        "data/valid/dog/a.jpg": photo.save,
    }.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        save(path)
    Path("config.json").write_text(json.dumps(config))
    Path("experiment.json").write_text(json.dumps({"data": {"val": config}}))


def command_files() -> None:
    columns = "carrier origin distance air_time dep_delay"
    flights(columns).to_csv("flights.csv", index=False)
    for seed, name in enumerate(["new", "holdout", "march"], 1):
        flights(f"id {columns}", seed).to_csv(f"{name}.csv", index=False)
    shutil.copy(ROOT / "xtask/fuzz/seeds/classes.lightgbm", "theirs.txt")
    xgboost_files()
    tensors("weights.pt", "encoder.weight")
    images()


def dated_flights() -> None:
    for seed, name in enumerate(["flights", "new"]):
        flights("carrier date distance", seed).to_csv(f"{name}.csv", index=False)
    shutil.copy(ROOT / "crates/c-api/examples/score.c", "service.c")


def delay_model() -> None:
    dated_flights()
    boskage("train ./flights.csv --label arr_delay --rounds 5 --for xgboost -o ./delay.bsk")
    shutil.copy("delay.bsk", "MODEL.bsk")
    shutil.copy("new.csv", "ROWS.csv")


def tickets() -> None:
    rng = np.random.default_rng(0)
    words = ["server", "down", "invoice", "please", "help", "today", "login", "slow", "thanks"]
    subject, body = ([" ".join(rng.choice(words, n)) for _ in range(ROWS)] for n in (4, 8))
    urgent = ["down" in line for line in subject]
    table = {"subject": subject, "body": body, "opened": flights("date").date, "urgent": urgent}
    pd.DataFrame(table).to_csv("tickets.csv", index=False)


def large_tables() -> None:
    labelled("clicked").to_parquet("clicks.parquet")
    labelled("price").to_csv("sales.csv", index=False)
    Path("scratch").mkdir()


def shared_tables() -> None:
    for name in ["data", "fold0", "fold1"]:
        labelled("y").to_csv(f"{name}.csv", index=False)
    for part in range(2):
        labelled("clicked").to_parquet(f"clicks-{part}.parquet")


def checkpoints() -> None:
    tensors("checkpoint.pt", "model.encoder.weight")
    tensors("encoder.safetensors", "encoder.weight")
    index = {"weight_map": {"encoder.weight": "encoder.safetensors"}}
    Path("model.safetensors.index.json").write_text(json.dumps(index))


@dataclass
class Given:
    files: Callable[[], object] = lambda: None
    """Writes the reader's files into the current folder."""
    python: str = ""
    """Runs before the page's Python blocks, in their namespace, after `from givens import *`."""
    rust: str = ""
    """Stands before the page's Rust blocks, in their scope."""
    launcher: str = ""
    """Starts the page's Rust program."""
    json_file: str = ""
    """The name under which the reader saves the page's JSON block."""
    quotes: str = ""
    """The test whose expected output the page's `text` blocks are."""


DASK = """
import dask.dataframe as dd, distributed
client = distributed.Client(
    n_workers=2, threads_per_worker=1, host="127.0.0.1",
    dashboard_address=None, worker_dashboard_address=None,
    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
)
frame, new_frame = (dd.from_pandas(rows, 2) for rows in [labelled("clicked"), clicks(1)[0]])
"""

GIVENS = {
    "README.md": Given(
        penguins,
        python="(train, train_labels), (test, _) = clicks(0), clicks(1)",
        rust='use boskage_pipeline::*; let file = "penguins.csv";',
    ),
    "crates/c-api/README.md": Given(delay_model),
    "crates/collective-mpi/README.md": Given(launcher="mpirun -n 4"),
    "crates/python/README.md": Given(
        python="(frame, labels), (new_frame, _) = clicks(), clicks(1)"
    ),
    "crates/tensor-io/README.md": Given(checkpoints),
    "docs/command.md": Given(command_files),
    "docs/dask-spark.md": Given(python=DASK),
    "docs/deploy.md": Given(dated_flights),
    "docs/features.md": Given(tickets),
    "docs/gpu.md": Given(dated_flights),
    "docs/large-data.md": Given(large_tables),
    "docs/loaders.md": Given(images, json_file="train.json"),
    "docs/models.md": Given(
        delay_model,
        rust='let table = boskage_datasets::table::TableReader::new().read("new.csv")?.table;',
        quotes="crates/gbdt-model/tests/it/scoring.rs",
    ),
    "docs/mpi.md": Given(shared_tables),
    "docs/parameters.md": Given(
        lambda: labelled("cost").to_csv("claims.csv", index=False),
        rust="use boskage_gbdt_core::Params;",
    ),
    "docs/python-xgboost.md": Given(python="(x, y), (x_valid, y_valid) = arrays(0), arrays(1)"),
    "docs/tutorial.md": Given(penguins),
    "docs/xgboost.md": Given(
        lambda: (xgboost_files(), dated_flights()),
        python="x, y = arrays()",
        rust="""use boskage_gbdt_core::*;
            let x = boskage_tensor_io::npy::read("x.npy")?.to_array::<f32, ndarray::Ix2>()?;
            let y = boskage_tensor_io::npy::read("y.npy")?.to_vec::<f32>()?;""",
    ),
}
