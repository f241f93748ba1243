"""XGBoost's scikit-learn estimators."""

from ._classifier import XGBClassifier
from ._forests import XGBRFClassifier, XGBRFRegressor
from ._model import XGBModel, XGBRegressor
from ._ranker import XGBRanker

__all__ = [
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]
