"""Fitting and predicting, as all estimators do it."""

import inspect
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.exceptions import NotFittedError

from .._booster import Booster, Metric, Objective, Path
from .._dmatrix import BorrowingDMatrix, DMatrix
from .._errors import XGBoostError
from .._features import Floats
from ..callback import EvalsLog
from ..training import train
from ._hyperparameters import Hyperparameters

Rounds = tuple[int, int] | None
EvalSet = Sequence[tuple[Any, Any]] | None
PerEvalSet = Sequence[Any] | None

_DEFAULT_ROUNDS = 100


class XGBModel(Hyperparameters):
    """The base of the estimators. It takes XGBoost's parameters, and these:

    - `n_estimators`: the number of rounds, 100 by default.
    - `objective`: a name, or `f(y_true, margins)` that returns gradients and hessians.
    - `eval_metric`: a name, `f(y_true, y_pred)`, or a list of those.
    - `early_stopping_rounds`: predictions then use the rounds up to `best_iteration`.
    - `callbacks`, `missing`, `feature_types`, `feature_weights`: as in `train` and `DMatrix`.
    - `importance_type`: what `feature_importances_` holds, "gain" by default.
    """

    _objective_beside_own_loss = "reg:squarederror"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: EvalSet = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: PerEvalSet = None,
        base_margin_eval_set: PerEvalSet = None,
        feature_weights: Any = None,
    ) -> Any:
        """Trains on `X` and `y`, or adds rounds to `xgb_model`, and returns the estimator.

        `eval_set` lists pairs of features and labels, which are scored after every round and
        printed every `verbose` rounds. Early stopping watches the last.
        """
        fields = {
            "weight": (sample_weight, sample_weight_eval_set),
            "base_margin": (base_margin, base_margin_eval_set),
        }
        return self._fit(X, y, fields, eval_set, verbose, xgb_model, feature_weights)

    def _fit(
        self,
        X: Any,
        y: Any,
        fields: dict[str, tuple[Any, PerEvalSet]],
        eval_set: EvalSet,
        verbose: bool | int | None,
        xgb_model: Any,
        feature_weights: Any,
    ) -> Any:
        """`fields` has, by its name in `DMatrix`, a field of the training rows and of each set."""
        if feature_weights is not None and self.feature_weights is not None:
            raise ValueError("feature_weights is given twice. Use the one in the constructor.")
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None; "
                "give it labels"
            )
        params = self.get_xgb_params()
        if callable(self.objective):
            params["objective"] = self._objective_beside_own_loss
        params["eval_metric"], metric = self._metrics()
        params |= self._params_for(y, params)

        own = {"data": X, "label": y} | {name: given for name, (given, _) in fields.items()}
        matrix = self._matrix(**own)
        matrix.set_info(
            feature_weights=self.feature_weights if feature_weights is None else feature_weights
        )
        pairs = list(eval_set or ())
        listed = {name: each for name, (_, each) in fields.items() if each is not None}
        for name, each in listed.items():
            if len(each) != len(pairs):
                raise ValueError(f"eval_set has {len(pairs)} sets, but {len(each)} have a {name}")
        evals = []
        for index, (data, label) in enumerate(pairs):
            other = dict.fromkeys(own) | {"data": data, "label": label}
            other |= {name: each[index] for name, each in listed.items()}
            is_training_set = all(other[name] is own[name] for name in own)
            evals.append(
                (matrix if is_training_set else self._matrix(**other), f"validation_{index}")
            )

        log: EvalsLog = {}
        self._Booster = train(
            params,
            matrix,
            self.get_num_boosting_rounds(),
            evals=evals,
            obj=_native_objective(self.objective) if callable(self.objective) else None,
            early_stopping_rounds=self.early_stopping_rounds,
            evals_result=log,
            verbose_eval=verbose,
            xgb_model=xgb_model.get_booster() if isinstance(xgb_model, XGBModel) else xgb_model,
            callbacks=self.callbacks,
            custom_metric=metric,
        )
        if log:
            self.evals_result_ = log
        elif hasattr(self, "evals_result_"):
            del self.evals_result_
        return self

    def _params_for(self, y: Any, params: dict[str, Any]) -> dict[str, Any]:
        """The parameters that follow from the labels."""
        return {}

    def _matrix(self, data: Any, **fields: Any) -> DMatrix:
        return BorrowingDMatrix(
            data,
            missing=self.missing,
            feature_types=self.feature_types,
            enable_categorical=self.enable_categorical,
            **fields,
        )

    def _metrics(self) -> tuple[list[str], Metric | None]:
        given = self.eval_metric
        listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
        names = [metric for metric in listed if isinstance(metric, str)]
        functions = [metric for metric in listed if not isinstance(metric, str)]
        if not all(map(callable, functions)):
            raise TypeError("Invalid type for the `eval_metric`: expected names and functions")
        if not functions:
            return names, None

        def evaluate(predictions: Floats, matrix: DMatrix) -> list[tuple[str, float]]:
            return [
                (_name_of(function), self._apply_metric(function, predictions, matrix))
                for function in functions
            ]

        return names, evaluate

    def _apply_metric(
        self, function: Callable[..., float], predictions: Floats, matrix: DMatrix
    ) -> float:
        return function(matrix.get_label(), predictions, **_weights_of(matrix))

    def get_num_boosting_rounds(self) -> int:
        """How many rounds `fit` trains, unless it is stopped."""
        return _DEFAULT_ROUNDS if self.n_estimators is None else self.n_estimators

    def set_params(self, **params: Any) -> Any:
        """Changes any of the constructor's arguments. A fitted model follows the thread count."""
        super().set_params(**params)
        if self.__sklearn_is_fitted__():
            self._Booster.set_param([(name, params.get(name)) for name in ("n_jobs", "nthread")])
        return self

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds = None,
    ) -> NDArray[Any]:
        """Predicts with the rounds up to the best one, unless `iteration_range` gives others."""
        values = self._predict(X, output_margin, validate_features, base_margin, iteration_range)
        return self._Booster._shaped(values, output_margin, strict_shape=False)

    def _predict(
        self, X: Any, as_margins: bool, validate_features: bool, base_margin: Any, rounds: Rounds
    ) -> Floats:
        return self.get_booster()._inplace_predict(
            X, self._rounds(rounds), as_margins, self.missing, validate_features, base_margin
        )

    def _rounds(self, given: Rounds) -> tuple[int, int]:
        if given is not None and given[1] != 0:
            return given
        best = self._Booster.attr("best_iteration")
        return (0, 0 if best is None else int(best) + 1)

    def apply(self, X: Any, iteration_range: Rounds = None) -> Floats:
        """The number of the leaf that each row reaches in each tree."""
        booster = self.get_booster()
        matrix = self._matrix(X)
        # As in `predict`, an array may stand for the frame that the model was fitted on.
        return booster.predict(
            matrix,
            pred_leaf=True,
            validate_features=matrix.feature_names is not None,
            iteration_range=self._rounds(iteration_range),
        )

    def get_booster(self) -> Booster:
        """The fitted model."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("need to call fit or load_model beforehand")
        return self._Booster

    def evals_result(self) -> EvalsLog:
        """The scores of `eval_set`, by set, metric and round."""
        if not hasattr(self, "evals_result_"):
            raise XGBoostError("No evaluation result: `fit` was given no `eval_set`")
        return self.evals_result_

    def save_model(self, fname: Path) -> None:
        """Writes XGBoost's model file, which holds no hyperparameters."""
        booster = self.get_booster().copy()
        kind = self.__sklearn_tags__().estimator_type
        booster.set_attr(scikit_learn=json.dumps({"_estimator_type": kind}))
        booster.save_model(fname)

    def load_model(self, fname: Path | bytearray) -> None:
        """Reads a model that was saved here or by XGBoost."""
        booster = Booster({"n_jobs": self.n_jobs}, model_file=fname)
        saved = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
        kind = self.__sklearn_tags__().estimator_type
        if saved not in (None, kind):
            raise TypeError(f"the file holds a {saved}, which {type(self).__name__} cannot load")
        booster.set_attr(scikit_learn=None)
        self._Booster = booster
        self.objective = booster._params["objective"]
        self.feature_types = booster.feature_types

    @property
    def best_iteration(self) -> int:
        """The round, from 0, that early stopping found best."""
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        """The watched metric in that round."""
        return self.get_booster().best_score

    @property
    def n_features_in_(self) -> int:
        """The number of features."""
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the frame's columns."""
        names = self.get_booster().feature_names
        if names is None:
            raise AttributeError("`feature_names_in_` is only defined after fitting on a frame")
        return np.array(names, dtype=object)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the importance; see `Booster.get_score`."""
        model = self.get_booster()._model()
        scores = np.zeros(model.width, dtype=np.float32)
        for column, score in model.importance(self.importance_type or "gain"):
            scores[column] = score
        return scores / scores.sum() if scores.any() else scores

    @property
    def intercept_(self) -> Floats:
        """The `base_score` of each output."""
        return np.array(self.get_booster()._model().base_score, dtype=np.float32)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_Booster")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.no_validation = True
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.categorical = self.enable_categorical
        return tags


class XGBRegressor(RegressorMixin, XGBModel):  # type: ignore[misc]
    """Predicts one number or several; see `XGBModel` for the parameters."""

    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _name_of(function: Any) -> str:
    """A `functools.partial` goes by the function inside it."""
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def _weights_of(matrix: DMatrix) -> dict[str, Floats]:
    weights = matrix.get_weight()
    return {"sample_weight": weights} if weights.size else {}


def _native_objective(function: Callable[..., tuple[Any, Any]]) -> Objective:
    takes_weights = "sample_weight" in inspect.signature(function).parameters

    def gradients(margins: Floats, matrix: DMatrix) -> tuple[Any, Any]:
        weights = _weights_of(matrix)
        if weights and not takes_weights:
            raise ValueError("the rows have weights, so the objective must take `sample_weight`")
        return function(matrix.get_label(), margins, **weights)

    return gradients
