"""A booster's parameters as the JSON document of `save_config`, and back."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from .. import _engine
from .._parameters import objective_of
from ..config import FOLLOWED_RELEASE

# The parameters of each block, as paths below "learner". Programs read them from these places.
_BLOCKS = {
    "generic_param": "device fail_on_invalid_gpu_id n_jobs nthread random_state seed",
    "gradient_booster/dart_train_param": "normalize_type one_drop rate_drop sample_type skip_drop",
    "gradient_booster/gbtree_model_param": "num_parallel_tree",
    "gradient_booster/gbtree_train_param": "process_type tree_method",
    "gradient_booster/tree_train_param": (
        "alpha colsample_bylevel colsample_bynode colsample_bytree eta gamma grow_policy "
        "interaction_constraints lambda learning_rate max_bin max_cat_threshold max_cat_to_onehot "
        "max_delta_step max_depth max_leaves min_child_samples min_child_weight min_split_loss "
        "monotone_constraints reg_alpha reg_lambda sampling_method subsample"
    ),
    "learner_model_param": "boost_from_average",
    "learner_train_param": "booster disable_default_eval_metric multi_strategy objective",
}
# The block of the objectives whose names start so.
_OBJECTIVE_BLOCKS = {
    "multi:": ("softmax_multiclass_param", "num_class"),
    "count:poisson": ("poisson_regression_param", "max_delta_step"),
    "reg:tweedie": ("tweedie_regression_param", "tweedie_variance_power"),
    "reg:pseudohuber": ("pseudo_huber_param", "huber_slope"),
    "reg:quantile": ("quantile_loss_param", "quantile_alpha"),
    "survival:aft": ("aft_loss_param", "aft_loss_distribution aft_loss_distribution_scale"),
    "rank:": (
        "lambdarank_param",
        "lambdarank_bias_norm lambdarank_normalization lambdarank_num_pair_per_sample "
        "lambdarank_pair_method lambdarank_score_normalization lambdarank_unbiased ndcg_exp_gain",
    ),
    "": ("reg_loss_param", "scale_pos_weight"),
}
_OWN_NAMES = _engine.parameter_names()
# XGBoost's spellings of the defaults that the engine leaves open or spells otherwise.
_DEFAULTS = {
    "device": "cpu",
    "tree_method": "auto",
    "max_delta_step": "0",
    "interaction_constraints": "",
    "monotone_constraints": "()",
}
_POISSON_STEP = "0.7"
_UNSET_COUNT = str(2**32 - 1)


def to_json(
    params: Mapping[str, Any],
    settings: _engine.Settings,
    metrics: list[str],
    forest: _engine.Forest | None,
) -> str:
    objective = objective_of(params)
    defaults = _DEFAULTS | ({"max_delta_step": _POISSON_STEP} if "poisson" in objective else {})

    def block(names: str) -> dict[str, str]:
        entries = {}
        for name in names.split():
            own = _OWN_NAMES[name]
            value = params.get(own, defaults.get(own, settings.get(own)))
            if not isinstance(value, str | int | float):
                value = settings.get(own)
            text = _UNSET_COUNT if value is None else str(value)
            entries[name] = {"true": "1", "false": "0"}.get(text.lower(), text)
        return entries

    learner: dict[str, Any] = {"gradient_booster": {"name": params.get("booster", "gbtree")}}
    for path, names in _BLOCKS.items():
        parent, _, name = path.rpartition("/")
        (learner[parent] if parent else learner)[name] = block(names)
    name, names = next(b for start, b in _OBJECTIVE_BLOCKS.items() if objective.startswith(start))
    learner["objective"] = {"name": objective, name: block(names)}
    learner["learner_train_param"]["objective"] = objective
    learner["metrics"] = [{"name": metric} for metric in metrics]

    outputs = forest.outputs if forest else 1
    has_classes = objective.startswith("multi:")
    learner["learner_model_param"] |= {
        "base_score": str(forest.base_score if forest else [0.5]),
        "num_class": str(outputs if has_classes else 0),
        "num_feature": str(forest.width if forest else 0),
        "num_target": str(1 if has_classes else outputs),
    }
    trees = str(forest.trees if forest else 0)
    learner["gradient_booster"]["gbtree_model_param"]["num_trees"] = trees
    return json.dumps({"learner": learner, "version": FOLLOWED_RELEASE}, sort_keys=True)


def from_json(text: str) -> Iterator[tuple[str, Any]]:
    """The parameters in a document of either library, without what describes the model."""
    learner = json.loads(text)["learner"]
    objective = dict(learner["objective"])
    booster = learner["gradient_booster"]
    sections = {"gradient_booster": booster | booster.get("gbtree", {}), "": learner}
    for path, names in _BLOCKS.items():
        parent, _, name = path.rpartition("/")
        block = sections[parent].get(name, {})
        yield from ((name, block[name]) for name in names.split() if name in block)
    yield "objective", objective.pop("name")
    for block in objective.values():
        yield from ((name, value) for name, value in block.items() if value != _UNSET_COUNT)
    yield "eval_metric", [metric["name"] for metric in learner.get("metrics", ())]
