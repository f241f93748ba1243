"""XGBoost's `Booster`. Each module here adds one group of its methods to the `State`."""

import copy
import operator
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Any

from .. import _engine, _parameters
from .._dmatrix import DMatrix
from .._errors import XGBoostError
from .boosting import Boosting, Metric, Objective
from .inspection import Inspection
from .state import Path

__all__ = ["Booster", "Metric", "Objective", "Path"]

# What a copy or a pickle does not take over as it is.
_UNSHARED: dict[str, Any] = {"_forest": None, "_session": None, "_cache": ()}


class Booster(Boosting, Inspection):
    """Boosted trees. `train` makes one, and so does `Booster(model_file=...)`.

    `cache` starts with the training matrix. Any others in it are scored round by round, which
    makes evaluating them cheap.
    """

    def __init__(
        self,
        params: _parameters.Given | None = None,
        cache: Sequence[DMatrix] | None = None,
        model_file: "Path | bytearray | bytes | Booster | None" = None,
    ) -> None:
        super().__init__()
        if isinstance(model_file, Booster):
            self.__dict__.update(model_file.copy().__dict__)
        elif hasattr(model_file, "save_config"):
            theirs: Any = model_file
            self.load_model(theirs.save_raw())
            self.load_config(theirs.save_config())
        elif model_file is not None:
            self.load_model(model_file)
        self.set_param(params or {})
        self._watch([(matrix, str(position)) for position, matrix in enumerate(cache or ())])

    def reset(self) -> "Booster":
        """Frees the memory that training holds."""
        if self._cache:
            self._forest = self._model()
        self._end_session()
        self._cache = []
        return self

    def __getitem__(self, val: int | slice | EllipsisType) -> "Booster":
        """A booster of some rounds, with the same `base_score` and no best iteration."""
        rounds = self.num_boosted_rounds()
        if isinstance(val, tuple):
            raise ValueError("a booster has one dimension, its rounds")
        if not isinstance(val, slice):
            val = slice(None) if val is ... else slice(operator.index(val), val + 1)
        start = 0 if val.start in (None, ...) else val.start
        # As in XGBoost, an end of 0 means all the remaining rounds.
        stop = rounds if val.stop in (None, ...) else val.stop
        step = 1 if val.step is None else val.step
        if stop < start:
            raise ValueError(f"Invalid slice {val}: it ends before it starts")
        if start < 0 or step < 1:
            raise XGBoostError("a slice needs a start >= 0 and a step >= 1")
        if start >= rounds or stop > rounds:
            raise IndexError(f"the booster has {rounds} rounds")
        if start == (stop or rounds):
            raise XGBoostError("Empty slice: a booster needs a round")
        part = self.copy()
        part._forest = self._model().of_rounds(list(range(start, stop or rounds, step)))
        part.set_attr(best_iteration=None, best_score=None)
        return part

    def __iter__(self) -> Iterator["Booster"]:
        return (self[index] for index in range(self.num_boosted_rounds()))

    def copy(self) -> "Booster":
        """A booster with the same model, parameters and attributes."""
        other = type(self).__new__(type(self))
        other.__dict__.update(copy.deepcopy(self.__dict__ | _UNSHARED))
        other._forest = self._model() if self._session else self._forest
        return other

    def __copy__(self) -> "Booster":
        return self.copy()

    def __deepcopy__(self, memo: Any) -> "Booster":
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        forest = self._model() if self._session else self._forest
        stored = (forest.to_bytes(), forest.base_score) if forest else None
        return self.__dict__ | _UNSHARED | {"_forest": stored}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._forest = _engine.Forest(*state["_forest"]) if state["_forest"] else None
