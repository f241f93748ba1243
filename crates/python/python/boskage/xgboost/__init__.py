"""XGBoost's Python interface on Boskage's engine: `import boskage.xgboost as xgb`.

Names, defaults and meanings are those of XGBoost 3.4. What the engine lacks raises
`NotImplementedError`, naming it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import callback, config, core
from ._cv import cv
from .config import config_context, get_config, set_config
from .core import Booster, DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from .plotting import plot_importance, plot_tree, to_graphviz
from .training import train

if TYPE_CHECKING:
    from .sklearn import (
        XGBClassifier,
        XGBModel,
        XGBRanker,
        XGBRegressor,
        XGBRFClassifier,
        XGBRFRegressor,
    )

# Programs compare this with XGBoost's releases to choose how to call it.
__version__ = ".".join(map(str, config.FOLLOWED_RELEASE))

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "callback",
    "config",
    "config_context",
    "core",
    "cv",
    "get_config",
    "plot_importance",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
]


def __getattr__(name: str) -> Any:
    # Importing scikit-learn takes a second, and only the estimators need it.
    if name == "sklearn" or (name.startswith("XGB") and name in __all__):
        estimators = import_module(".sklearn", __name__)
        return estimators if name == "sklearn" else getattr(estimators, name)
    raise AttributeError(f"{__name__} has no {name!r}")
