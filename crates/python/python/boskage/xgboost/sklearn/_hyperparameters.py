"""The arguments that all estimators take, and scikit-learn's way to read and set them."""

import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..callback import TrainingCallback


@dataclass(kw_only=True, eq=False, repr=False)
class _Named:
    """`None` leaves a parameter at XGBoost's default."""

    objective: Any = None
    n_estimators: int | None = None
    learning_rate: float | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    max_bin: int | None = None
    grow_policy: str | None = None
    gamma: float | None = None
    min_child_weight: float | None = None
    max_delta_step: float | None = None
    reg_alpha: float | None = None
    reg_lambda: float | None = None
    subsample: float | None = None
    sampling_method: str | None = None
    colsample_bytree: float | None = None
    colsample_bylevel: float | None = None
    colsample_bynode: float | None = None
    scale_pos_weight: float | None = None
    base_score: float | list[float] | None = None
    num_parallel_tree: int | None = None
    monotone_constraints: Any = None
    interaction_constraints: Any = None
    max_cat_to_onehot: int | None = None
    max_cat_threshold: int | None = None
    multi_strategy: str | None = None
    booster: str | None = None
    tree_method: str | None = None
    device: str | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbosity: int | None = None
    validate_parameters: bool | None = None
    eval_metric: Any = None
    early_stopping_rounds: int | None = None
    callbacks: Sequence[TrainingCallback] | None = None
    importance_type: str | None = None
    missing: float = math.nan
    enable_categorical: bool = True
    feature_types: Sequence[str] | None = None
    feature_weights: Any = None


_NAMES = frozenset(field.name for field in fields(_Named))
# The estimator acts on these itself, and gives the others to the booster.
_NOT_FOR_THE_BOOSTER = frozenset(
    {
        "n_estimators",
        "early_stopping_rounds",
        "callbacks",
        "importance_type",
        "missing",
        "enable_categorical",
        "feature_types",
        "feature_weights",
    }
)
_SEEDS = np.iinfo(np.int32).max


class Hyperparameters(_Named, BaseEstimator):  # type: ignore[misc]
    """An argument with no attribute of its own is kept in `kwargs`, and goes to the booster."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{name: kwargs.pop(name) for name in _NAMES & kwargs.keys()})
        if kwargs:
            self.kwargs = kwargs

    # `help` then lists the parameters.
    __init__.__signature__ = inspect.signature(_Named.__init__)  # type: ignore[attr-defined]

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """Those of every constructor, since each passes the rest on to its base class."""
        constructors = [vars(base)["__init__"] for base in cls.__mro__ if "__init__" in vars(base)]
        arguments = [
            argument
            for constructor in constructors
            for argument in list(inspect.signature(constructor).parameters.values())[1:]
        ]
        catch_alls = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
        return sorted({argument.name for argument in arguments if argument.kind not in catch_alls})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """All the constructor's arguments."""
        return {**super().get_params(deep), **getattr(self, "kwargs", {})}

    def set_params(self, **params: Any) -> Any:
        """Changes any of them, and returns the estimator."""
        named = self._get_param_names()
        for name, value in params.items():
            if name in named:
                setattr(self, name, value)
            else:
                self.kwargs = {**getattr(self, "kwargs", {}), name: value}
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters for `train`. A random generator becomes a seed, drawn from it."""
        params = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name not in _NOT_FOR_THE_BOOSTER and not callable(value)
        }
        if isinstance(self.random_state, np.random.RandomState):
            params["random_state"] = int(self.random_state.randint(_SEEDS))
        elif isinstance(self.random_state, np.random.Generator):
            params["random_state"] = int(self.random_state.integers(_SEEDS))
        return params
