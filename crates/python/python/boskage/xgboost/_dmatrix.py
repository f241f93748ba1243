"""Rows with their labels, as XGBoost's native interface takes them."""

import copy
import math
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._data import is_sparse
from . import _files
from ._errors import XGBoostError, lacking
from ._features import Features, Floats, to_features, to_floats

_ROW_FIELDS = ("label", "weight", "base_margin", "label_lower_bound", "label_upper_bound")
_FLOAT_FIELDS = (*_ROW_FIELDS, "feature_weights")
_FEATURE_TYPES = ("int", "float", "i", "q", "c")


class DMatrix:
    """Features, with labels, weights, base margins and query groups.

    `data` is a NumPy array, a SciPy matrix, a pandas, polars or Arrow table, or a path with
    `?format=libsvm` or `?format=csv`. NaN, `missing` and absent sparse entries are missing values.
    The rows are binned when first trained on, and the bins serve later trainings too.
    """

    _copies_data = True

    def __init__(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = True,
        data_split_mode: int = 0,
    ) -> None:
        if data_split_mode != 0:
            raise lacking("data_split_mode", "XGBoost 3.4 has removed it too")
        if isinstance(data, DataIter):
            raise lacking("DataIter", "join the batches, or use `boskage train --memory-limit`")
        self.missing = math.nan if missing is None else missing
        self._fields: dict[str, NDArray[Any]] = {}
        # What training has made of the rows, by purpose. Any change to them replaces the dict.
        self._binned: dict[str, Any] = {}
        if isinstance(data, str | os.PathLike):
            self._features, stored = _files.read(data, self.missing)
            self.set_info(**stored)
        else:
            self._features = to_features(
                data, missing, enable_categorical=enable_categorical, copy=self._copies_data
            )
        self.feature_names = self._features.names if feature_names is None else feature_names
        self.feature_types = self._features.types if feature_types is None else feature_types
        self.set_info(
            label=label,
            weight=weight,
            base_margin=base_margin,
            group=group,
            qid=qid,
            label_lower_bound=label_lower_bound,
            label_upper_bound=label_upper_bound,
            feature_weights=feature_weights,
        )

    def set_info(self, **fields: Any) -> None:
        """Sets any of the constructor's arguments from `label` on, except those that are `None`."""
        if fields.get("group") is not None and fields.get("qid") is not None:
            raise ValueError("give either `group` or `qid`, not both")
        for field, values in fields.items():
            if values is None:
                continue
            if field in ("feature_names", "feature_types"):
                setattr(self, field, values)
            elif field in _FLOAT_FIELDS:
                self.set_float_info(field, values)
            else:
                self.set_uint_info(field, values)

    def set_float_info(self, field: str, data: Any) -> None:
        """Sets a field of numbers, such as `label_lower_bound`. An empty array clears it."""
        if field not in _FLOAT_FIELDS:
            raise XGBoostError(f"there is no field {field!r}; there are {_FLOAT_FIELDS}")
        values = to_floats(data)
        rows = self.num_row()
        is_flattened = values.ndim == 1 and 0 < rows < values.size and values.size % rows == 0
        if field == "base_margin" and is_flattened:
            values = values.reshape(rows, -1)
        self._set(field, values)

    def set_uint_info(self, field: str, data: Any) -> None:
        """Sets the queries, by their sizes (`group`) or by an ascending id for each row (`qid`)."""
        values = np.ravel(np.asarray(data))
        if field == "qid":
            if (values[1:] < values[:-1]).any():
                raise XGBoostError("`qid` must be sorted in non-decreasing order; sort rows by it")
            values = np.unique(values, return_counts=True)[1]
        elif field != "group":
            raise XGBoostError(f"there is no field {field!r} to set")
        if (values < 0).any():
            raise XGBoostError("the size of a group cannot be negative")
        self._set("group", values.astype(np.uint32))

    def _set(self, field: str, values: NDArray[Any]) -> None:
        self._fields = self._fields | {field: values}
        if values.size == 0:
            del self._fields[field]
        self._binned = {}

    def get_float_info(self, field: str) -> Floats:
        """A copy of a field of numbers, which is empty if it was not set."""
        if field not in _FLOAT_FIELDS:
            raise XGBoostError(f"there is no field {field!r}; there are {_FLOAT_FIELDS}")
        return np.array(self._fields.get(field, ()), dtype=np.float32)

    def get_uint_info(self, field: str) -> NDArray[np.uint32]:
        """`group_ptr`: the first row of each query, and then the number of rows."""
        if field != "group_ptr":
            raise XGBoostError(f"there is no field {field!r}; there is 'group_ptr'")
        sizes = self.get_group()
        return np.cumsum(np.insert(sizes, 0, 0), dtype=np.uint32) if sizes.size else sizes

    def set_label(self, label: Any) -> None:
        """Sets one label for each row, or several."""
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        """Sets one weight for each row or, if there are queries, for each query."""
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        """Sets the margins that each row starts from, in place of `base_score`."""
        self.set_float_info("base_margin", margin)

    def set_group(self, group: Any) -> None:
        """Sets the number of consecutive rows in each query."""
        self.set_uint_info("group", group)

    def get_label(self) -> Floats:
        """A copy of the labels."""
        return self.get_float_info("label")

    def get_weight(self) -> Floats:
        """A copy of the weights."""
        return self.get_float_info("weight")

    def get_base_margin(self) -> Floats:
        """A copy of the base margins."""
        return self.get_float_info("base_margin")

    def get_group(self) -> NDArray[np.uint32]:
        """The number of rows in each query."""
        return np.array(self._fields.get("group", ()), dtype=np.uint32)

    def get_data(self) -> Any:
        """The values that are not missing, as a SciPy CSR matrix."""
        from scipy.sparse import csr_matrix

        values = self._features.values
        if is_sparse(values):
            stored = values.tocoo()
            present = self._is_present(stored.data)
            entries = (stored.data[present], (stored.row[present], stored.col[present]))
        else:
            present = self._is_present(values)
            entries = (values[present], present.nonzero())
        return csr_matrix(entries, shape=values.shape)

    def get_categories(self, export_to_arrow: bool = False) -> NoReturn:
        """Not needed here, since categories are always matched by value."""
        raise lacking("get_categories", "categories are matched by value without it")

    def get_quantile_cut(self) -> NoReturn:
        """The bins' edges are not exposed."""
        raise lacking("get_quantile_cut")

    def num_nonmissing(self) -> int:
        """How many values are not missing."""
        values = self._features.values
        return int(self._is_present(values.data if is_sparse(values) else values).sum())

    def _is_present(self, values: Floats) -> Any:
        return ~np.isnan(values) & (values != np.float32(self._features.missing))

    def num_row(self) -> int:
        """The number of rows."""
        return int(self._features.values.shape[0])

    def num_col(self) -> int:
        """The number of features."""
        return int(self._features.values.shape[1])

    def slice(self, rindex: Any, allow_groups: bool = False) -> "DMatrix":
        """The rows at these positions. Queries are lost, which `allow_groups` must permit."""
        if "group" in self._fields and not allow_groups:
            raise XGBoostError("a slice would lose the query groups; pass allow_groups=True")
        rows = np.asarray(rindex, dtype=np.intp)
        if rows.size and not 0 <= rows.min() <= rows.max() < self.num_row():
            raise XGBoostError(f"rows count from 0 to {self.num_row() - 1}")
        part = copy.copy(self)
        part._features = self._features._replace(values=self._features.values[rows])
        part._binned = {}
        fields = self._fields | {"weight": self._row_weights()}
        part._fields = {
            field: values[rows] if field in _ROW_FIELDS else values
            for field, values in fields.items()
            if field != "group" and values is not None
        }
        return part

    def save_binary(self, fname: str | os.PathLike[str], silent: bool = True) -> None:
        """Writes a file that `DMatrix(fname)` reads. XGBoost itself cannot read it."""
        features = self._features._replace(names=self._names, types=self._types)
        _files.write_binary(fname, features, self._fields)

    @property
    def feature_names(self) -> list[str] | None:
        """The name of each column."""
        return copy.copy(self._names)

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        listed = self._one_for_each_column(names, "feature_names")
        for name in listed or ():
            if not isinstance(name, str) or "[" in name or "]" in name or "<" in name:
                raise ValueError(f"feature_names must be text without [, ] or <, unlike {name!r}")
        if listed and len(set(listed)) < len(listed):
            repeated = [name for name, count in Counter(listed).items() if count > 1]
            raise ValueError(f"feature_names must be unique. Duplicates found: {repeated}")
        self._names = listed

    @property
    def feature_types(self) -> list[str] | None:
        """The type of each column: `c` for category codes; `q`, `float`, `int` or `i` otherwise."""
        return copy.copy(self._types)

    @feature_types.setter
    def feature_types(self, types: Sequence[str] | None) -> None:
        listed = self._one_for_each_column(types, "feature_types")
        if unknown := set(listed or ()).difference(_FEATURE_TYPES):
            raise XGBoostError(f"feature_types must be among {_FEATURE_TYPES}, not {unknown}")
        self._types = listed
        self._binned = {}

    def _one_for_each_column(self, values: Sequence[str] | None, what: str) -> list[str] | None:
        if values is None:
            return None
        if isinstance(values, str):
            raise TypeError(f"{what} must be a list, with an entry for each column")
        listed = list(values)
        if len(listed) != self.num_col():
            raise ValueError(f"there are {self.num_col()} columns, but {len(listed)} {what}")
        return listed or None

    def _typed_features(self) -> Features:
        """The features under `feature_types`, which may overrule a frame's own."""
        if self._types is None or self._types == self._features.types:
            return self._features
        declared = [column for column, kind in enumerate(self._types) if kind == "c"]
        known = self._features.levels
        levels = {column: known[column] for column in declared if column in known}
        return self._features._replace(levels=levels, categorical=declared)

    def _row_weights(self) -> Any:
        weights, sizes = self._fields.get("weight"), self._fields.get("group")
        are_by_query = weights is not None and sizes is not None and len(weights) == len(sizes)
        return np.repeat(self.get_weight(), self.get_group()) if are_by_query else weights

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_binned": {}}


class QuantileDMatrix(DMatrix):
    """A `DMatrix` that remembers `max_bin`.

    `ref` changes nothing, because an evaluation set always takes the training rows' bins.
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        max_quantile_batches: int | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(data, label, **arguments)
        self.max_bin = max_bin


class BorrowingDMatrix(DMatrix):
    """A `DMatrix` for the length of one call, during which its data does not change."""

    _copies_data = False


class DataIter:
    """XGBoost's source of batches. A program may derive from it, but no `DMatrix` takes one."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass


class ExtMemQuantileDMatrix:
    """XGBoost's external memory, which only the `boskage` command has."""

    def __new__(cls, *arguments: Any, **options: Any) -> NoReturn:
        raise lacking("ExtMemQuantileDMatrix", "use `boskage train --memory-limit`")
