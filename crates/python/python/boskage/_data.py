"""Converts Python's data to the forms that `src/data` reads in place.

Rows are described by a form and its parts:

- "array": an aligned matrix of float32 or float64
- "sparse": the offsets, indices, values and width of compressed rows
- "arrow": an object with `__arrow_c_stream__`
- "columns": the names, the number of rows, and a function from a position to a column

A column is a list of objects, or a form and a contiguous vector: "floats", "doubles", "integers",
"bools" or "days". It may also be "arrow", or "categories" with a column of levels and their codes.

No library but NumPy is imported here: one whose objects the user holds is loaded already.
"""

import datetime
import decimal
import numbers
import sys
from collections.abc import Mapping, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Description: TypeAlias = tuple[str, Any]
Column: TypeAlias = list[Any] | Description

# Up to this many rows, boxing a frame's cells is quicker than fetching each of its columns.
_FEW_ROWS = 8
_EPOCH = datetime.datetime(1970, 1, 1)
_DAY = datetime.timedelta(days=1)


class Categories(NamedTuple):
    """Each row's position among some names."""

    names: list[str]
    codes: NDArray[Any]


def is_pandas(data: object, *classes: str) -> bool:
    """Whether this is an instance of one of these pandas classes."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and any(isinstance(data, getattr(pandas, own)) for own in classes)


def is_sparse(data: object) -> bool:
    """Whether this is a SciPy sparse matrix or array."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def rows(data: Any, is_for_scoring: bool) -> Description:
    """Describe a matrix of features."""
    if is_pandas(data, "DataFrame"):
        return _pandas_frame(data, is_for_scoring)
    if is_sparse(data):
        return _sparse(data)
    if isinstance(data, Mapping):
        return _mapping(data)
    if _is_arrow_table(data):
        return _polars_frame(data) if _is_polars(data) else ("arrow", data)
    if _is_records(data):
        return _records(data)
    if _is_structured(data):
        return _mapping({name: data[name] for name in data.dtype.names})
    array = as_matrix(data)
    return _matrix(array, [str(at) for at in range(array.shape[1])] if _is_mixed(array) else [])


def has_names(data: Any) -> bool:
    """Whether the rows come in named columns."""
    if is_pandas(data, "DataFrame") or _is_arrow_table(data):
        return True
    if isinstance(data, Mapping):
        return not is_sparse(data)  # One of SciPy's formats is a dict.
    return _is_records(data) or _is_structured(data)


def as_matrix(data: Any) -> NDArray[Any]:
    """Rows without names as a NumPy array of any type."""
    array = as_array(data, "X")
    if array.ndim == 0:
        raise TypeError(
            f"X should be an array, a sparse matrix or a data frame, not {type(data).__name__}"
        )
    _expect_matrix(array)
    return array


def column_names(frame: Any) -> list[Any]:
    """The names of a frame that has a shape."""
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def column_at(data: Any, position: int) -> Any:
    """One column of an array, or of a frame that has a shape."""
    if is_pandas(data, "DataFrame"):
        return data.iloc[:, position]
    return np.asarray(data.column(position) if hasattr(data, "column") else data[:, position])


def named_column(X: Any, values: Any) -> Any:
    """The column of X that `values` names, if it is a string, and otherwise the values."""
    if not isinstance(values, str):
        return values
    is_frame = has_names(X) and len(getattr(X, "shape", ())) == 2
    names = [str(name) for name in column_names(X)] if is_frame else []
    if values not in names:
        raise ValueError(f"X is not a frame with a column {values!r}; give the values as a vector")
    return column_at(X, names.index(values))


def _is_arrow_table(data: Any) -> bool:
    return hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", (0, 0))) == 2


def _is_records(data: Any) -> bool:
    is_list = isinstance(data, list | tuple) and len(data) > 0
    return is_list and all(isinstance(row, Mapping) for row in data)


def _is_structured(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.names is not None


def per_row(values: Any, what: str) -> Description:
    """Describe labels, weights or the like: a vector, or a matrix with a column for each target."""
    if isinstance(values, Categories):
        column = "categories", (values.names, _vector(values.codes, np.int32))
        return "columns", ([what], len(values.codes), lambda _: column)
    if is_sparse(values):
        values = values.toarray()
    if is_pandas(values, "Series", "Index") and not _holds_plain_numbers(values.dtype):
        return "columns", ([what], len(values), lambda _: _pandas_column(values, what))
    array = as_array(values, what)
    if array.ndim not in (1, 2):
        raise ValueError(f"{what} should be a vector or a matrix, but has the shape {array.shape}")
    array = array[:, np.newaxis] if array.ndim == 1 else array
    width = array.shape[1]
    return _matrix(array, [what] if width == 1 else [f"{what}_{at}" for at in range(width)])


def plain_value(value: Any) -> None | bool | int | float | str | tuple[float]:
    """An object as a built-in value. A date is a tuple of its days since 1970."""
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else (float(_days(np.array([value]))[0]),)
    if isinstance(value, np.timedelta64):
        return float(_seconds(np.array([value]))[0])
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return float(value)
    if _is_null(value):
        return None
    if is_pandas(value, "Timestamp", "Timedelta"):
        return plain_value(value.asm8)
    if is_pandas(value, "Period"):
        return plain_value(value.start_time)
    if isinstance(value, datetime.datetime):
        in_utc = value.replace(tzinfo=None) - (value.utcoffset() or datetime.timedelta())
        return ((in_utc - _EPOCH) / _DAY,)
    if isinstance(value, datetime.date):
        return (float((value - _EPOCH.date()).days),)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.time):
        moment = datetime.datetime.combine(_EPOCH, value, tzinfo=None)
        return (moment - _EPOCH).total_seconds()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def is_missing(value: Any) -> bool:
    """Whether this is None, NaN or one of pandas' missing values."""
    return value is None or _is_null(value) or bool(value != value)


def _is_null(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    is_pandas_null = pandas is not None and (value is pandas.NA or value is pandas.NaT)
    return is_pandas_null or (type(value).__name__ == "MaskedConstant")


def as_array(data: Any, what: str) -> NDArray[Any]:
    """The values as a plain NumPy array, in which a masked one is NaN."""
    try:
        if isinstance(data, list | tuple) and any(map(np.ma.isMaskedArray, data)):
            data = np.ma.stack(data)
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"the rows of {what} differ in length: {error}") from None
    if isinstance(data, list | tuple) and array.dtype.kind in "SU":
        # NumPy would spell the numbers and the missing values that stand among text.
        return np.array(data, dtype=object)
    if type(data) is not np.ndarray and hasattr(data, "filled") and np.ma.is_masked(data):
        array = array.astype(array.dtype if array.dtype.kind == "f" else object)
        array[np.ma.getmaskarray(data)] = np.nan
    return array


def _expect_matrix(array: Any) -> None:
    if array.ndim == 1:
        raise ValueError(
            "Expected 2D array, got 1D array instead. Reshape your data with X.reshape(-1, 1) if "
            "it is one feature, or X.reshape(1, -1) if it is one row."
        )
    if array.ndim != 2:
        raise ValueError(f"X should have rows and columns, but has the shape {array.shape}")


def _holds_plain_numbers(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _is_mixed(array: NDArray[Any]) -> bool:
    """Whether a matrix of floats cannot stand for the array."""
    if array.dtype.kind in "iu" and array.dtype.itemsize == 8:
        return _largest(array) > 2**53
    return not _holds_plain_numbers(array.dtype)


def _largest(integers: NDArray[Any]) -> int:
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0)))


def _float_type(array: NDArray[Any]) -> type[np.floating[Any]]:
    """float32 if that holds the numbers exactly."""
    is_small = array.dtype.kind in "iu" and _largest(array) <= 2**24
    return np.float32 if is_small or np.can_cast(array.dtype, np.float32) else np.float64


def _matrix(array: NDArray[Any], names: list[str]) -> Description:
    if _is_mixed(array):
        return "columns", (names, len(array), lambda at: _numpy_column(array[:, at], names[at]))
    array = np.require(array, _float_type(array), ["A"])
    is_viewable = all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides)
    return "array", array if is_viewable else array.copy()


def _sparse(matrix: Any) -> Description:
    _expect_matrix(matrix)
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if matrix.shape[1] >= 2**32:
        raise ValueError(f"X has {matrix.shape[1]} columns, but there may be at most {2**32 - 1}")
    compressed = matrix.tocsr()
    if not compressed.has_canonical_format:
        compressed = compressed.copy()
        compressed.sum_duplicates()
    entries = compressed.indptr[-1]
    indices = compressed.indices[:entries]
    indices = indices.view(np.uint32) if indices.dtype == np.int32 else indices
    with np.errstate(over="ignore"):
        values = _vector(compressed.data[:entries], np.float32)
    offsets = _vector(compressed.indptr, np.int64)
    return "sparse", (offsets, _vector(indices, np.uint32), values, matrix.shape[1])


def _mapping(columns: Mapping[Any, Any]) -> Description:
    names = [str(name) for name in columns]
    values = list(columns.values())
    for name, own in zip(names, values, strict=True):
        if isinstance(own, str | bytes | Mapping | Set) or not hasattr(own, "__len__"):
            raise TypeError(
                f"column {name!r} should be a sequence, not {type(own).__name__}; give one row as "
                "[row], and a frame as it is"
            )

    def column(at: int) -> Column:
        if is_pandas(values[at], "Series", "Index"):
            return _pandas_column(values[at], names[at])
        if isinstance(values[at], np.ndarray):
            return _numpy_column(as_array(values[at], names[at]), names[at])
        return list(values[at])

    return "columns", (names, len(values[0]) if values else 0, column)


def _records(records: Any) -> Description:
    keys = list(dict.fromkeys(key for record in records for key in record))
    names = [str(key) for key in keys]
    return "columns", (names, len(records), lambda at: [row.get(keys[at]) for row in records])


def _is_polars(data: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, polars.DataFrame)


def _polars_frame(frame: Any) -> Description:
    """Three of polars' types have no standard Arrow form, and are converted first."""
    polars, types = sys.modules["polars"], frame.dtypes
    if polars.Object in types:
        return _mapping(frame.to_dict(as_series=False))
    casts = {polars.Null: polars.Float32, polars.Int128: polars.Decimal(38, 0)}
    return "arrow", frame.cast(casts) if any(own in types for own in casts) else frame


def _pandas_frame(frame: Any, is_for_scoring: bool) -> Description:
    names = [str(name) for name in frame.columns.tolist()]
    if is_for_scoring and 0 < len(frame) <= _FEW_ROWS:
        return "columns", (names, len(frame), frame.to_numpy(dtype=object).T.tolist().__getitem__)
    return "columns", (names, len(frame), lambda at: _pandas_column(frame.iloc[:, at], names[at]))


def _pandas_column(series: Any, name: str) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _numpy_column(series.to_numpy(), name)
    if is_pandas(dtype, "CategoricalDtype"):
        codes = _vector(series.array.codes, np.int32)
        return "categories", (_pandas_column(dtype.categories, name), codes)
    if is_pandas(dtype, "DatetimeTZDtype"):
        return _numpy_column(series.array.tz_convert(None).to_numpy(), name)
    if is_pandas(dtype, "PeriodDtype"):
        return _numpy_column(series.array.to_timestamp().to_numpy(), name)
    if is_pandas(dtype, "SparseDtype"):
        return _numpy_column(series.to_numpy(), name)
    if getattr(dtype, "storage", None) == "pyarrow":
        return "arrow", sys.modules["pyarrow"].table({name: series.array.__arrow_array__()})
    if dtype.kind in "biuf":
        values = series.to_numpy(dtype=np.float64, na_value=np.nan)
        if dtype.kind == "b":
            return "bools", _vector(values, np.float32)
        if dtype.kind == "f" and dtype.itemsize == 4:
            return "floats", _vector(values, np.float32)
        if dtype.kind == "f" or not (np.abs(values) >= 2**53).any():
            return "doubles", _vector(values, np.float64)
    return list(series.to_numpy(dtype=object, na_value=None))


def _numpy_column(values: NDArray[Any], name: str) -> Column:
    if values.ndim != 1:
        raise ValueError(f"column {name!r} should be a vector, but has the shape {values.shape}")
    match values.dtype.kind:
        case "b":
            return "bools", _vector(values, np.float32)
        case "f" if values.dtype.itemsize <= 4:
            return "floats", _vector(values, np.float32)
        case "f":
            return "doubles", _vector(values, np.float64)
        case "i" | "u" if values.dtype.itemsize <= 2:
            return "floats", _vector(values, np.float32)
        case "i" | "u" if np.can_cast(values.dtype, np.int64) or _largest(values) < 2**63:
            return "integers", _vector(values, np.int64)
        case "M":
            return "days", _days(values)
        case "m":
            return "doubles", _seconds(values)
        case "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers")
    objects: list[Any] = values.tolist()
    return objects


def _vector(values: Any, dtype: type[np.generic]) -> NDArray[Any]:
    return np.require(np.asarray(values), dtype, ["C", "A"])


def _days(moments: NDArray[Any]) -> NDArray[Any]:
    if np.datetime_data(moments.dtype)[0] in ("Y", "M", "generic"):
        moments = moments.astype("datetime64[D]")
    return _vector((moments - np.datetime64(0, "D")) / np.timedelta64(1, "D"), np.float64)


def _seconds(durations: NDArray[Any]) -> NDArray[Any]:
    if np.datetime_data(durations.dtype)[0] in ("Y", "M", "generic"):
        durations = durations.astype("timedelta64[s]")
    return _vector(durations / np.timedelta64(1, "s"), np.float64)
