"""A fitted estimator from a model file."""

import json
import re
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boskage import _native
from boskage._classifier import BoskageClassifier
from boskage._estimator import FITTED
from boskage._ranker import BoskageRanker
from boskage._regressor import BoskageRegressor
from boskage._warnings import warn


def load(path: str | PathLike[str]) -> BoskageClassifier | BoskageRegressor | BoskageRanker:
    """Read a model file of Boskage, XGBoost (JSON or UBJSON) or LightGBM (text).

    The model's objective decides the kind of estimator. Classes that an estimator was given as
    text stay text. Other classes become integers or booleans, if they all spell one.
    """
    model = _native.Model.load(path)
    if model.best_rounds is not None:
        warn(
            f"using all {model.rounds} rounds, although early stopping found {model.best_rounds} "
            "best; to stop there, load the file with an estimator of boskage.xgboost"
        )
    fitted = json.loads(model.attributes.get(FITTED, "{}"))
    estimator: BoskageClassifier | BoskageRegressor | BoskageRanker
    if fitted.get("estimator") == "regressor" or model.predicts_shares:
        estimator = BoskageRegressor(objective=model.objective)
    elif names := fitted.get("text_classes"):
        estimator = BoskageClassifier()
        estimator._set_classes(np.array(names, dtype=object), estimator._find_classes(model, names))
    elif model.classes is not None:
        labels = _labels(model.classes)
        estimator = BoskageClassifier()
        estimator._set_classes(np.sort(labels), np.argsort(labels).tolist())
    elif model.objective.startswith("binary:"):
        estimator = BoskageClassifier()
        estimator._set_classes(np.array([0, 1]), None)
    elif model.objective.startswith("rank:"):
        estimator = BoskageRanker(objective=model.objective)
    else:
        estimator = BoskageRegressor(objective=model.objective)
    try:
        estimator._adopt(model, fitted["names"], fitted["width"])
    except (KeyError, ValueError):
        # No estimator saved it, or it has been given other columns since.
        estimator._adopt(model, model.features if model.has_feature_names else [], model.width)
    return estimator


def _labels(names: list[str]) -> NDArray[Any]:
    if all(re.fullmatch("0|-?[1-9][0-9]*", name) for name in names):
        return np.array([int(name) for name in names])
    if set(names) == {"false", "true"}:
        return np.array([name == "true" for name in names])
    return np.array(names, dtype=object)
