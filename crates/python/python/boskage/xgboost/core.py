"""The names that programs import from `xgboost.core`."""

from ._booster import Booster
from ._dmatrix import DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from ._errors import XGBoostError

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
]
