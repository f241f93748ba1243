"""Optuna's pruning callback takes any model but XGBoost's own `Booster` for the folds of `cv`.

It then reads a mean out of each score, so it gets scores that can be read either way.
"""

from typing import Any

from .callback import EvalsLog, TrainingCallback


def adapted(callback: TrainingCallback) -> Any:
    is_optunas = any(kind.__module__.startswith("optuna") for kind in type(callback).__mro__)
    return _Adapter(callback) if is_optunas else callback


class _ScoreOrMean(float):
    def __getitem__(self, index: int) -> float:
        return (float(self), 0.0)[index]


class _Adapter:
    def __init__(self, callback: TrainingCallback) -> None:
        self._callback = callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._callback, name)

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        log = {
            name: {metric: [*own[:-1], _ScoreOrMean(own[-1])] for metric, own in metrics.items()}
            for name, metrics in evals_log.items()
        }
        return self._callback.after_iteration(model, epoch, log)
