"""The files that a DMatrix is read from: LIBSVM, CSV, and the one that `save_binary` writes."""

import io
import json
import os
import zipfile
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
from numpy.typing import NDArray

from .._data import is_sparse
from . import _engine
from ._errors import XGBoostError, lacking
from ._features import Features

Fields = dict[str, NDArray[Any]]

_XGBOOST_MAGIC = b"\x01\xab\xff\xff"
_SPARSE_ARRAYS = ("data", "indices", "indptr")


def read(uri: str | os.PathLike[str], missing: float) -> tuple[Features, Fields]:
    """The features in a file, and its labels and other fields by their names in `set_info`."""
    path, _, query = os.path.expanduser(uri).partition("?")
    if "#" in query:
        raise lacking("external memory", "leave out the cache name, or use the boskage command")
    try:
        with open(path, "rb") as file:
            magic = file.read(len(_XGBOOST_MAGIC))
    except OSError as error:
        raise XGBoostError(f"cannot read {path}: {error.strerror}") from error
    if magic == _XGBOOST_MAGIC:
        raise lacking("XGBoost's binary DMatrix format", "make the DMatrix from its source")
    if magic.startswith(b"PK") and zipfile.is_zipfile(path):
        try:
            return _read_binary(path)
        except XGBoostError:
            raise
        except Exception as error:  # zipfile and NumPy raise many types for a damaged archive.
            raise XGBoostError(f"{path} is damaged: {error}") from error

    options = dict(parse_qsl(query))
    if unknown := options.keys() - {"format", "label_column", "weight_column", "indexing_mode"}:
        raise lacking(f"the file option {min(unknown)}")
    if options.get("format") == "libsvm":
        return _read_libsvm(path, int(options.get("indexing_mode", 0)), missing)
    if options.get("format") != "csv":
        raise XGBoostError(f"say how to read {path}: add ?format=libsvm or ?format=csv")
    values = _engine.read_csv(path)
    roles = {role: int(options.get(f"{role}_column", -1)) for role in ("label", "weight")}
    roles = {role: column for role, column in roles.items() if column >= 0}
    if any(column >= values.shape[1] for column in roles.values()):
        raise XGBoostError(f"{uri} names a column that the file does not have")
    fields: Fields = {role: values[:, column] for role, column in roles.items()}
    return Features(np.delete(values, list(roles.values()), axis=1), missing, {}), fields


def _read_libsvm(path: str, indexing_mode: int, missing: float) -> tuple[Features, Fields]:
    from scipy.sparse import csr_matrix

    arrays, shape, fields = _engine.read_libsvm(path)
    matrix = csr_matrix(arrays, shape=shape)
    has_column_zero = (matrix.indices == 0).any()
    if indexing_mode > 0 and has_column_zero:
        raise XGBoostError(f"{path} has the index 0, so indexing_mode cannot be 1")
    counts_from_one = indexing_mode != 0 and not has_column_zero
    return Features(matrix[:, 1:] if counts_from_one else matrix, missing, {}), fields


def write_binary(path: str | os.PathLike[str], features: Features, fields: Fields) -> None:
    """Writes a NumPy archive of the arrays, with the rest as JSON."""
    values = features.values
    if is_sparse(values):
        arrays = {name: getattr(values, name) for name in _SPARSE_ARRAYS}
    else:
        arrays = {"dense": values}
    description = features._asdict() | {"values": values.shape, "fields": list(fields)}
    archive = io.BytesIO()
    entries: dict[str, Any] = {"description": json.dumps(description), **arrays, **fields}
    np.savez(archive, **entries)
    _engine.write_file(os.path.expanduser(path), archive.getvalue())


def _read_binary(path: str) -> tuple[Features, Fields]:
    with np.load(path) as archive:
        if "description" not in archive:
            raise XGBoostError(f"{path} was not written by save_binary")
        description = json.loads(archive["description"].item())
        fields = {name: archive[name] for name in description.pop("fields")}
        if "dense" in archive:
            values = archive["dense"]
        else:
            from scipy.sparse import csr_matrix

            arrays = tuple(archive[name] for name in _SPARSE_ARRAYS)
            values = csr_matrix(arrays, shape=tuple(description["values"]))
    levels = {int(column): names for column, names in description["levels"].items()}
    return Features(**description | {"values": values, "levels": levels}), fields
