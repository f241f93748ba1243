"""XGBoost's model files."""

import os
from typing import Any

from ..._warnings import warn
from .. import _engine
from .._errors import XGBoostError
from .state import Path, State


class Storage(State):
    def save_model(self, fname: Path) -> None:
        """Writes XGBoost's model file: JSON if the name ends in .json, and UBJSON otherwise."""
        path = os.path.expanduser(fname)
        extension = os.path.splitext(path)[1].lower()
        if extension not in (".json", ".ubj"):
            warn("Saving model in the UBJSON format; end the name in .json or .ubj to choose")
        _engine.write_file(path, bytes(self.save_raw("json" if extension == ".json" else "ubj")))

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """The contents of that file, as "ubj" or "json"."""
        if raw_format not in ("json", "ubj"):
            raise XGBoostError(f"Unknown model format {raw_format!r}: expected json or ubj")
        names, types = self._listed("feature_names"), self._listed("feature_types")
        header = (self._attributes, names, types, self._predicts_class())
        return bytearray(self._model().save(header, raw_format == "json"))

    def _listed(self, field: str) -> list[str]:
        given = getattr(self, field)
        entries = [] if given is None else list(given)
        if entries and len(entries) != self.num_features():
            raise XGBoostError(
                f"there are {self.num_features()} features, but {len(entries)} {field}"
            )
        return entries

    def load_model(self, fname: Path | bytearray | bytes) -> None:
        """Reads a model that was saved here or by XGBoost, from a file or from `save_raw`."""
        if isinstance(fname, bytearray | bytes):
            contents = bytes(fname)
        else:
            try:
                with open(os.path.expanduser(fname), "rb") as file:
                    contents = file.read()
            except OSError as error:
                raise XGBoostError(f"cannot read {fname}: {error.strerror}") from error
        self._forest, header, params = _engine.Forest.load(contents)
        self._session = None
        self._attributes, names, types, predicts_class = header
        self.feature_names = names or None
        self.feature_types = types or None
        stale = ("base_score", "num_class", "num_parallel_tree")
        kept = {name: value for name, value in self._params.items() if name not in stale}
        self._params = kept | dict(params)
        if predicts_class:
            self._params["objective"] = "multi:softmax"

    def to_xgboost(self) -> Any:
        """The model as a real `xgboost.Booster`, for tools that insist on one, such as shap."""
        import xgboost

        return xgboost.Booster(model_file=self.save_raw())
