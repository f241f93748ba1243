"""Importance, and the trees in readable forms."""

import json
import os
from typing import IO, Any, NoReturn

from numpy.typing import NDArray

from .. import _engine
from .._errors import lacking
from . import dump
from .state import Path
from .storage import Storage


class Inspection(Storage):
    def get_score(self, fmap: Path = "", importance_type: str = "weight") -> dict[str, float]:
        """For each feature in use, its splits ("weight"), or their "gain" or "cover" on average,
        or their "total_gain" or "total_cover"."""
        name_of = self._legend(fmap).name
        scores = self._model().importance(importance_type)
        return {name_of(column): score for column, score in scores}

    def get_fscore(self, fmap: Path = "") -> dict[str, float]:
        """How many splits each feature has."""
        return self.get_score(fmap)

    def get_dump(
        self, fmap: Path = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Each tree as "text", "json" or "dot"."""
        return [dump.write(tree, dump_format, with_stats) for tree in self._trees(fmap)]

    def dump_model(
        self,
        fout: Path | IO[str],
        fmap: Path = "",
        with_stats: bool = False,
        dump_format: str = "text",
    ) -> None:
        """Writes `get_dump` to a file, which is for reading and cannot be loaded."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        else:
            text = "".join(f"booster[{index}]:\n{tree}" for index, tree in enumerate(trees))
        if isinstance(fout, str | os.PathLike):
            _engine.write_file(os.path.expanduser(fout), text.encode())
        else:
            fout.write(text)

    def trees_to_dataframe(self, fmap: Path = "") -> Any:
        """A pandas frame with a row for each node."""
        return dump.to_frame(self._trees(fmap))

    def get_split_value_histogram(
        self, feature: str, fmap: Path = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """How many of a feature's thresholds fall in each range, by the range's upper end."""
        histogram: NDArray[Any] = dump.threshold_histogram(self._trees(fmap), feature, bins)
        if not as_pandas:
            return histogram
        import pandas as pd

        return pd.DataFrame(histogram, columns=["SplitValue", "Count"])

    def get_categories(self, export_to_arrow: bool = False) -> NoReturn:
        """Not needed here, since categories are always matched by value."""
        raise lacking("get_categories", "categories are matched by value without it")

    def _legend(self, fmap: Path) -> dump.Legend:
        if fmap:
            return dump.Legend.read(fmap)
        return dump.Legend(self._listed("feature_names"), self._listed("feature_types"))

    def _trees(self, fmap: Path) -> list[dump.Tree]:
        return dump.trees_of(json.loads(self.save_raw("json")), self._legend(fmap))
