"""Arrays, sparse matrices and frames, as the float32 matrix that XGBoost makes of them.

Boskage's own estimators keep more of a frame (dates, text, large ids). Here the types, the rounding
and the category codes are XGBoost's, so that a model means the same in both libraries.
"""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data import is_sparse
from ._errors import XGBoostError, lacking

Floats = NDArray[np.float32]

_TYPE_OF_KIND = {"f": "float", "i": "int", "u": "int", "b": "i"}


class Features(NamedTuple):
    """Feature values. Native code reads the first four fields."""

    values: Any
    """A two-dimensional float32 array, or a SciPy CSR matrix of float32 with sorted indices."""
    missing: float
    levels: dict[int, list[str]]
    """The names of the categories by code, for each column that has them."""
    categorical: Sequence[int] = ()
    """The columns that `feature_types` declares to be categorical."""
    names: list[str] | None = None
    types: list[str] | None = None
    """Only a frame has names and types of its own."""

    def for_model(self, width: int, named_columns: Sequence[int]) -> "Features":
        """The features as a model takes them that has category names for `named_columns`."""
        if is_sparse(self.values):
            rows, columns = self.values.shape
            if columns > width:
                raise _width_error(width, columns)
            # A LIBSVM file is only as wide as its last entry.
            arrays = (self.values.data, self.values.indices, self.values.indptr)
            return self._replace(values=type(self.values)(arrays, shape=(rows, width)))
        if self.values.shape[1] != width:
            raise _width_error(width, self.values.shape[1])
        if not named_columns:
            return self._replace(levels={}) if self.levels else self
        if self.names is not None and (odd := self.levels.keys() ^ set(named_columns)):
            name = self.names[min(odd)]
            wanted = "numeric" if min(odd) in self.levels else "categorical"
            raise XGBoostError(
                f"The data type doesn't match the model's: column {name!r} was {wanted} in training"
            )
        return self


def _width_error(expected: int, found: int) -> XGBoostError:
    return XGBoostError(f"Feature shape mismatch, expected: {expected}, got {found}")


def library_of(data: Any) -> str:
    """The top-level package that defines the type of `data`, or a type that it derives from."""
    packages = [kind.__module__.partition(".")[0] for kind in type(data).__mro__]
    return next((name for name in packages if name in _COLUMN_READERS), packages[0])


def to_features(
    data: Any, missing: float | None, *, enable_categorical: bool = True, copy: bool = False
) -> Features:
    """`copy` keeps the result safe from later changes to `data`."""
    missing = math.nan if missing is None else float(missing)
    if isinstance(data, np.ndarray):
        return Features(_dense(data, copy), missing, {})
    if is_sparse(data):
        return Features(_sparse(data, copy), missing, {})
    if library_of(data) in _COLUMN_READERS:
        return _frame(data, missing, enable_categorical, copy)
    if hasattr(data, "__cuda_array_interface__") or library_of(data) == "cudf":
        raise lacking("input from GPU memory", "copy it to NumPy or pandas first")
    if isinstance(data, list | tuple) or hasattr(data, "__array__"):
        return Features(_dense(np.asarray(data), copy), missing, {})
    if isinstance(data, str | os.PathLike):
        raise TypeError("only DMatrix reads files; give it the path")
    raise TypeError(f"cannot read features from a {type(data).__name__}")


def to_floats(values: Any) -> Floats:
    """A copy of labels, weights or margins, with one dimension if they have one column."""
    if library_of(values) in _COLUMN_READERS:
        columns = list(_COLUMN_READERS[library_of(values)](values))
        array = np.column_stack([_labels_of(column) for column in columns])
    else:
        array = _as_float32(np.asarray(values), copy=True)
    if array.ndim not in (1, 2):
        raise XGBoostError(f"expected one or two dimensions, but the shape is {array.shape}")
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def as_columns(values: Any) -> Any:
    """A vector as a matrix of one column. Anything else stays as it is."""
    return values[:, None] if values is not None and values.ndim == 1 else values


def by_row(values: Any, rows: int) -> Floats:
    """Rows by outputs, also from values that a program has flattened."""
    array = to_floats(values)
    if array.ndim == 2:
        return array
    return array.reshape(rows, -1) if rows > 0 and array.size % rows == 0 else array[:, None]


def _as_float32(array: NDArray[Any], copy: bool) -> Floats:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if isinstance(array, np.ma.MaskedArray):
        array = array.data
    converted = np.asarray(array).astype(np.float32, copy=copy)
    return converted if converted.flags.aligned else converted.copy()


def _dense(array: NDArray[Any], copy: bool) -> Floats:
    if array.ndim != 2:
        raise ValueError(f"Reshape your data to rows by columns: its shape is {array.shape}")
    return _as_float32(array, copy)


def _sparse(matrix: Any, copy: bool) -> Any:
    from scipy.sparse import csr_matrix

    if matrix.ndim != 2:
        raise ValueError(f"Reshape your data to rows by columns: its shape is {matrix.shape}")
    rows = csr_matrix(matrix, dtype=np.float32, copy=copy)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


class _Column(NamedTuple):
    name: str
    type: str
    """XGBoost's feature type, or the frame's own if XGBoost has none for it."""
    values: Any
    """Numbers or category codes, with NaN for nulls. `None` if it holds neither."""
    levels: list[Any] | None = None


def _labels_of(column: _Column) -> Floats:
    """A column of categories counts by its values here, and not by its codes."""
    if column.values is None:
        raise ValueError(f"{column.name!r} must hold numbers, but its type is {column.type}")
    values = np.array(column.values, dtype=np.float32)
    if column.levels is None:
        return values
    numbers = np.array([*column.levels, np.nan], dtype=np.float32)
    return numbers[np.nan_to_num(values, nan=-1).astype(np.intp)]


def _frame(frame: Any, missing: float, enable_categorical: bool, copy: bool) -> Features:
    library = library_of(frame)
    if library == "pandas" and frame.ndim == 2:
        dtypes = frame.dtypes.tolist()
        # One call for the whole frame is many times faster than one for each column.
        if all(isinstance(dtype, np.dtype) and dtype.kind in _TYPE_OF_KIND for dtype in dtypes):
            whole = frame.to_numpy(dtype=np.float32, copy=copy)
            names = [_pandas_name(label) for label in frame.columns.tolist()]
            return Features(whole, missing, {}, (), names, [_TYPE_OF_KIND[d.kind] for d in dtypes])

    columns = list(_COLUMN_READERS[library](frame))
    for column in columns:
        if column.values is None:
            raise ValueError(
                f"column {column.name!r} has the type {column.type}, but features must be numbers, "
                "booleans or categories; convert text to a categorical type"
            )
        if column.levels is not None and not enable_categorical:
            raise ValueError(f"column {column.name!r} is categorical; set `enable_categorical`")
    rows = len(columns[0].values) if columns else 0
    values = np.empty((rows, len(columns)), dtype=np.float32, order="F")
    levels = {}
    for position, column in enumerate(columns):
        values[:, position] = column.values
        if column.levels:
            levels[position] = [str(level) for level in column.levels]
    names = [column.name for column in columns]
    return Features(values, missing, levels, (), names, [column.type for column in columns])


def _pandas_name(label: Any) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _pandas_columns(frame: Any) -> Iterator[_Column]:
    import pandas as pd

    for label, series in pd.DataFrame(frame).items():
        name = _pandas_name(label)
        if isinstance(series.dtype, pd.CategoricalDtype):
            codes = series.array.codes
            levels = series.dtype.categories.tolist()
            yield _Column(name, "c", np.where(codes < 0, np.float32("nan"), codes), levels)
        elif series.dtype.kind in _TYPE_OF_KIND:
            if isinstance(series.dtype, pd.SparseDtype):
                series = series.sparse.to_dense()
            is_plain = isinstance(series.dtype, np.dtype)
            values = series.to_numpy() if is_plain else series.to_numpy(np.float32, na_value=np.nan)
            yield _Column(name, _TYPE_OF_KIND[series.dtype.kind], values)
        else:
            yield _Column(name, str(series.dtype), None)


def _polars_columns(frame: Any) -> Iterator[_Column]:
    import polars as pl

    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    for series in pl.DataFrame(frame).iter_columns():
        dtype = series.dtype
        if dtype == pl.Categorical:
            # Its codes depend on what else the process has read, so they are made afresh.
            text = series.cast(pl.String)
            series = text.cast(pl.Enum(text.drop_nulls().unique().sort()))
        if isinstance(series.dtype, pl.Enum):
            codes = series.to_physical().cast(pl.Float32).to_numpy()
            yield _Column(series.name, "c", codes, series.dtype.categories.to_list())
        elif dtype.is_numeric() or dtype == pl.Boolean:
            kind = "i" if dtype == pl.Boolean else "int" if dtype.is_integer() else "float"
            yield _Column(series.name, kind, series.cast(pl.Float32).to_numpy())
        else:
            yield _Column(series.name, str(dtype), None)


def _arrow_columns(table: Any) -> Iterator[_Column]:
    import pyarrow as pa

    def numbers(array: Any) -> Any:
        return array.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)

    table = pa.table({"0": table} if isinstance(table, pa.Array | pa.ChunkedArray) else table)
    for name, array in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_dictionary(array.type):
            whole = array.unify_dictionaries().combine_chunks()
            yield _Column(name, "c", numbers(whole.indices), whole.dictionary.to_pylist())
        elif pa.types.is_boolean(array.type):
            yield _Column(name, "i", numbers(array))
        elif pa.types.is_integer(array.type):
            yield _Column(name, "int", numbers(array))
        elif pa.types.is_floating(array.type):
            yield _Column(name, "float", numbers(array))
        else:
            yield _Column(name, str(array.type), None)


_COLUMN_READERS = {"pandas": _pandas_columns, "polars": _polars_columns, "pyarrow": _arrow_columns}
