"""XGBoost's parameters, as the engine takes them.

The engine refuses a parameter that is unknown or changes nothing. XGBoost warns, so this does too.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _engine, config
from ._errors import XGBoostError, lacking

Given = Mapping[str, Any] | Iterable[tuple[str, Any]]

# The engine's own name for each of its parameters and their aliases.
_OWN_NAMES = _engine.parameter_names()
_HISTOGRAM_UPDATERS = ("grow_quantile_histmaker", "grow_gpu_hist")
_LACKING_VALUES = {
    "booster": "gblinear",
    "objective": "reg:expectileerror",
    "process_type": "update",
}
# Parameters of an objective that also configure a metric under any other.
_METRIC_ARGUMENTS = {"mphe": "huber_slope", "quantile": "quantile_alpha"}
# XGBoost weighs labels of 1 under these too, which the engine refuses.
_WEIGHING_REGRESSIONS = ("reg:squarederror", "reg:linear", "reg:gamma")
_SEEDS = 1 << 64


def pairs_of(params: Given) -> list[tuple[str, Any]]:
    return list(params.items() if isinstance(params, Mapping) else params)


def merged(params: dict[str, Any], changes: Given) -> dict[str, Any]:
    """`params` with the changes, under the engine's names.

    As in XGBoost, metrics add up, and of two aliases the later in the alphabet wins.
    """
    result = dict(params)
    for name, value in sorted(pairs_of(changes), key=lambda pair: pair[0]):
        if hasattr(value, "tolist"):
            value = value.tolist()
        if value is None:
            continue
        if name == "eval_metric":
            added = [value] if isinstance(value, str) else list(value)
            if not all(isinstance(metric, str) for metric in added):
                raise TypeError("eval_metric takes names; pass a function as custom_metric")
            value = list(dict.fromkeys([*result.get(name, ()), *added]))
        result[_OWN_NAMES.get(name, name)] = value
    return result


def objective_of(params: Mapping[str, Any]) -> str:
    has_classes = int(params.get("num_class", 0)) > 1
    return str(params.get("objective", "multi:softmax" if has_classes else "reg:squarederror"))


def threads_of(params: Mapping[str, Any]) -> int:
    """The most threads to use; 0 is one for each core."""
    threads = int(params.get("threads", 0))
    return threads if threads > 0 else max(config.setting("nthread"), 0)


class Translated(NamedTuple):
    settings: _engine.Settings
    metrics: list[str]
    """What the evaluation log calls each metric."""
    warnings: list[str]


def translate(
    params: Mapping[str, Any], feature_names: list[str] | None, *, has_own_loss: bool = False
) -> Translated:
    """`has_own_loss` says that the program computes the gradients."""
    objective = objective_of(params)
    values = {**params, "objective": objective, "threads": threads_of(params)}
    _refuse_what_is_lacking(values)
    warnings = _replace_methods(values)
    metrics = values.pop("eval_metric", [])
    values["eval_metric"] = [_metric(name, params) for name in metrics]
    if isinstance(values.get("seed"), int):
        values["seed"] %= _SEEDS
    names = [] if feature_names is None else list(feature_names)
    for name, by_position in _CONSTRAINTS.items():
        if not isinstance(values.get(name, ""), str):
            values[name] = by_position(values[name], names)
    if isinstance(values.get("interaction_constraints"), str):
        values["interaction_constraints"] = values["interaction_constraints"].strip() or "[]"

    unused = [name for name in values if name not in _OWN_NAMES]
    if objective == "binary:hinge" and "scale_pos_weight" in values:
        unused.append("scale_pos_weight")
    pairs = [(name, _text(value)) for name, value in values.items() if name not in unused]
    settings = _engine.Settings(pairs)

    if "num_class" in settings.idle:
        raise XGBoostError(f"num_class needs a multi: objective, not {objective}")
    xgboost_would_weigh = objective in _WEIGHING_REGRESSIONS and not has_own_loss
    if "scale_pos_weight" in settings.idle and xgboost_would_weigh:
        raise lacking(f"scale_pos_weight under {objective}", "give those rows a weight")
    of_metrics = {_METRIC_ARGUMENTS.get(name) for name in metrics}
    if any(name.startswith("ndcg") for name in metrics):
        of_metrics.add("ndcg_exp_gain")
    unused += [name for name in settings.idle if name not in of_metrics]
    if unused:
        listed = ", ".join(f'"{name}"' for name in sorted(unused))
        warnings.append(f"Parameters: {{ {listed} }} are not used.")
    if int(params.get("verbosity", config.setting("verbosity"))) == 0:
        warnings = []
    defaults = [name.replace("ndcg_linear", "ndcg") for name in settings.metrics]
    return Translated(settings, metrics or defaults, warnings)


def _refuse_what_is_lacking(values: Mapping[str, Any]) -> None:
    for name, value in _LACKING_VALUES.items():
        if values.get(name) == value:
            raise lacking(f"{name}={value}")
    if values.get("updater", _HISTOGRAM_UPDATERS[0]) not in _HISTOGRAM_UPDATERS:
        raise lacking(f"updater={values['updater']}", "trees are always grown from histograms")


def _replace_methods(values: dict[str, Any]) -> list[str]:
    """Replaces the ways of training that the engine does not have, and says which."""
    warnings = []
    values.pop("updater", None)
    if values.get("tree_method") in ("exact", "approx"):
        warnings.append(
            f"boskage.xgboost lacks tree_method={values.pop('tree_method')} and trains with hist, "
            "which bins each feature once; a larger max_bin gives it more thresholds"
        )
    asks_by_old_name = values.get("tree_method") == "gpu_hist" or int(values.get("gpu_id", -1)) >= 0
    asks_for_gpu = values["device"] != "cpu" if "device" in values else asks_by_old_name
    if asks_for_gpu and not _engine.HAS_GPU:
        warnings.append("Device is changed from GPU to CPU: this build of Boskage has no GPU code")
        values["device"] = "cpu"
    return warnings


def _metric(name: str, params: Mapping[str, Any]) -> str:
    if name in _METRIC_ARGUMENTS and _METRIC_ARGUMENTS[name] in params:
        arguments = np.ravel(params[_METRIC_ARGUMENTS[name]])
        if len(arguments) == 1 and not str(arguments[0]).startswith(("[", "(")):
            return f"{name}@{arguments[0]}"
    is_linear = _text(params.get("ndcg_exp_gain", True)).lower() in ("0", "false")
    if is_linear and name.startswith("ndcg"):
        return name.replace("ndcg", "ndcg_linear").rstrip("-")
    return name


def _position(feature: Any, names: list[str]) -> int:
    if feature in names:
        return names.index(feature)
    if isinstance(feature, int | np.integer):
        return int(feature)
    raise ValueError(
        f"Constrained features are not a subset of training data feature names: {feature!r}"
    )


def _directions(given: Any, names: list[str]) -> list[Any]:
    if isinstance(given, Mapping):
        return [f"{_position(feature, names)}:{int(way)}" for feature, way in given.items()]
    return [int(way) for way in given]


def _groups(given: Any, names: list[str]) -> list[Any]:
    return [[_position(feature, names) for feature in group] for group in given]


_CONSTRAINTS = {"monotone_constraints": _directions, "interaction_constraints": _groups}


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_text, value))}]"
    return str(value)


def base_scores(params: Mapping[str, Any]) -> list[float]:
    """`base_score`, which may be a number, a list, or either as text."""
    given = params.get("base_score", [])
    try:
        return [float(score) for score in np.ravel(json.loads(_text(given)))]
    except ValueError:
        raise XGBoostError(f"base_score cannot be {given!r}: expected numbers") from None
