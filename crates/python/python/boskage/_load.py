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

# A recipe's options that are arguments of `fit`, and not of a constructor.
_OF_FIT = {"label", "weight", "offset", "exposure", "group", "valid"}
_LISTS = {"categorical", "missing", "text"}
_NAMED_BY_TEXT = {"positive", "time"}
_RENAMED = {
    "early_stopping": "early_stopping_rounds",
    "for": "for_format",
    "rounds": "n_estimators",
    "seed": "random_state",
}


def load(path: str | PathLike[str]) -> BoskageClassifier | BoskageRegressor | BoskageRanker:
    """Read a model file of Boskage, XGBoost (JSON or UBJSON) or LightGBM (text).

    The model's objective decides the kind of estimator. Classes that an estimator was given as
    text stay text. Other classes become integers or booleans, if they all spell one.

    The estimator's parameters are those that trained the model, so `fit` trains it again on new
    rows. A model from the command does not record its `--drop`, and an imported one records none.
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
    return estimator.set_params(**_parameters(estimator, model, fitted))


def _parameters(estimator: Any, model: _native.Model, fitted: dict[str, Any]) -> dict[str, Any]:
    """The arguments of the constructor that repeat the model's training."""
    found: dict[str, Any] = {}
    for name, text in model.recipe():
        if name in _LISTS:
            found.setdefault(name, []).append(text)
        elif name not in _OF_FIT:
            found[_RENAMED.get(name, name)] = text if name in _NAMED_BY_TEXT else _parsed(text)
    found |= {name: fitted[name] for name in ("drop", "class_weight") if name in fitted}
    if isinstance(found.get("class_weight"), list):
        classes = estimator.classes_.tolist()
        found["class_weight"] = dict(zip(classes, found["class_weight"], strict=True))
    if found.pop("positive", None) and getattr(estimator, "_order", None):
        found["positive"] = estimator.classes_.tolist()[0]
    return found


def _parsed(text: str | None) -> Any:
    """A number or a boolean as itself, and any other value as text. A switch has no value."""
    try:
        value = True if text is None else json.loads(text)
    except ValueError:
        return text
    return value if isinstance(value, int | float) else text


def _labels(names: list[str]) -> NDArray[Any]:
    if all(re.fullmatch("0|-?[1-9][0-9]*", name) for name in names):
        return np.array([int(name) for name in names])
    if set(names) == {"false", "true"}:
        return np.array([name == "true" for name in names])
    return np.array(names, dtype=object)
