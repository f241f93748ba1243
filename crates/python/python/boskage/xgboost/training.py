"""The loop of rounds, evaluations and callbacks."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from . import _optuna
from ._booster import Booster, Metric, Objective, Path
from ._dmatrix import DMatrix
from ._parameters import Given
from .callback import EarlyStopping, EvalsLog, EvaluationMonitor, TrainingCallback

Model = TypeVar("Model")

_HOOKS = ("before_training", "before_iteration", "after_iteration", "after_training")


def train(
    params: Given,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    evals: Iterable[tuple[DMatrix, str]] | None = None,
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: EvalsLog | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Path | bytearray | Booster | None = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: Metric | None = None,
) -> Booster:
    """Trains a booster, or adds rounds to a copy of `xgb_model`.

    `evals` are named matrices, scored after every round into `evals_result` and printed every
    `verbose_eval` rounds. Early stopping watches the last metric on the last of them, and sets
    `best_iteration`; the later rounds stay in the model.

    `obj(margins, dtrain)` returns gradients and hessians. `custom_metric(predictions, matrix)`
    returns a name and a value, or a list of such pairs; beside `obj` it gets margins.
    """
    named = list(evals or ())
    booster = Booster(params, model_file=xgb_model)
    booster._watch([(dtrain, "train"), *named])
    hooks = all_callbacks(callbacks, verbose_eval, False, early_stopping_rounds, maximize)
    hooks = [_optuna.adapted(hook) for hook in hooks]

    def add_round(model: Booster, index: int) -> list[tuple[str, str, float]]:
        model.update(dtrain, index, obj)
        return model._scores(named, custom_metric, obj is not None) if named else []

    booster, log, _ = run_rounds(booster, num_boost_round, add_round, hooks)
    if evals_result is not None:
        evals_result.update(log)
    return booster.reset()


def all_callbacks(
    given: Sequence[TrainingCallback] | None,
    verbose_eval: bool | int | None,
    show_stdv: bool,
    early_stopping_rounds: int | None,
    maximize: bool | None,
) -> list[TrainingCallback]:
    """The program's callbacks, and then those that its other arguments stand for."""
    callbacks = list(dict.fromkeys(given or ()))
    for callback in callbacks:
        if not all(hasattr(callback, hook) for hook in _HOOKS):
            raise TypeError(f"a callback must derive from TrainingCallback, unlike {callback!r}")
    if verbose_eval:
        callbacks.append(EvaluationMonitor(period=int(verbose_eval), show_stdv=show_stdv))
    if early_stopping_rounds:
        callbacks.append(EarlyStopping(early_stopping_rounds, maximize=maximize))
    return callbacks


def run_rounds(
    model: Model,
    rounds: int,
    add_round: Callable[[Model, int], Iterable[tuple[str, str, Any]]],
    callbacks: list[TrainingCallback],
) -> tuple[Model, EvalsLog, bool]:
    """Returns the model, the log of what `add_round` scored, and whether a callback stopped it."""
    log: EvalsLog = {}
    was_stopped = False
    model = _through(callbacks, "before_training", model)
    for index in range(rounds):
        if any(callback.before_iteration(model, index, log) for callback in callbacks):
            break
        for name, metric, score in add_round(model, index):
            log.setdefault(name, {}).setdefault(metric, []).append(score)
        was_stopped = any(callback.after_iteration(model, index, log) for callback in callbacks)
        if was_stopped:
            break
    return _through(callbacks, "after_training", model), log, was_stopped


def _through(callbacks: list[TrainingCallback], hook: str, model: Any) -> Any:
    for callback in callbacks:
        model = getattr(callback, hook)(model)
        if model is None:
            raise TypeError(f"{type(callback).__name__}.{hook} must return the model")
    return model
