"""A shape of shapes.toml joined to its files: what every tool is asked to do."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SHAPES: dict[str, dict[str, Any]] = tomllib.loads(
    Path(__file__).with_name("shapes.toml").read_text()
)


@dataclass(frozen=True)
class Job:
    """One training job. `params` go by XGBoost's names."""

    folder: Path
    rounds: int
    watch: bool
    columns: int
    categorical: list[int]
    params: dict[str, Any]

    @staticmethod
    def load(root: Path, shape_name: str) -> "Job":
        shape = SHAPES[shape_name]
        folder = root / shape["data"]
        about = json.loads((folder / "about.json").read_text())
        params = {"eta": 0.1, "max_depth": 6, **about["params"], **shape.get("params", {})}
        if signs := params.get("monotone_constraints"):
            params["monotone_constraints"] = signs + [0] * (about["columns"] - len(signs))
        watch = shape.get("watch", False)
        return Job(folder, shape["rounds"], watch, about["columns"], about["categorical"], params)

    def file(self, name: str) -> Path | None:
        """The array `train_x`, `test_y`, `train_query` and so on, if the table has it."""
        return next(self.folder.glob(f"{name}.np[yz]"), None)
