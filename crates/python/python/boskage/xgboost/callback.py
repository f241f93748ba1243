"""Code that runs between the rounds of `train`, `cv` and an estimator's `fit`."""

import os
import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from . import _engine

EvalsLog = dict[str, dict[str, list[Any]]]
"""Scores by set, metric and round. Under `cv` each is a mean and a standard deviation."""

_RISING_METRICS = ("auc", "pre", "map", "ndcg")


class TrainingCallback:
    """The base of callbacks. One that derives from XGBoost's own class works too."""

    EvalsLog: TypeAlias = EvalsLog

    def before_training(self, model: Any) -> Any:
        """Returns the model to train."""
        return model

    def after_training(self, model: Any) -> Any:
        """Returns the model to hand out."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Returns whether to stop."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Returns whether to stop."""
        return False


class LearningRateScheduler(TrainingCallback):
    """After round `i`, sets the rate to `learning_rates[i]` or `learning_rates(i)`."""

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not callable(learning_rates) and not hasattr(learning_rates, "__getitem__"):
            raise TypeError("learning_rates must be a function of the round, or a list")
        self.learning_rates = (
            learning_rates if callable(learning_rates) else learning_rates.__getitem__
        )

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        model.set_param("learning_rate", self.learning_rates(epoch))
        return False


class EarlyStopping(TrainingCallback):
    """Stops once a metric has not improved by more than `min_delta` for `rounds` rounds.

    It watches the last metric on the last set, unless they are named. `maximize` follows from the
    metric's name unless given. The later rounds stay in the model, unless `save_best` is set.
    """

    def __init__(
        self,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        if min_delta < 0:
            raise ValueError("min_delta cannot be negative")
        self.rounds = rounds
        self.metric_name = metric_name
        self.data = data_name
        self.maximize = maximize
        self.save_best = save_best
        self.min_delta = min_delta
        self._start(0)

    def _start(self, starting_round: int) -> None:
        self.starting_round = starting_round
        self.current_rounds = 0
        self.stopping_history: EvalsLog = {}
        self._best: float | None = None
        self._maximized: Sequence[str] = ()

    def before_training(self, model: Any) -> Any:
        if self.save_best and hasattr(model, "cvfolds"):
            raise ValueError("`save_best` is not applicable to `cv`, which returns no model")
        self._start(model.num_boosted_rounds())
        # XGBoost's rule goes by name, and would minimise metrics that only we have, such as f1.
        self._maximized = getattr(model, "_maximized_metrics", tuple)()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if not evals_log:
            raise ValueError("Must have at least 1 validation dataset for early stopping.")
        name = self.data or next(reversed(evals_log))
        if name not in evals_log:
            raise ValueError(f"No dataset named: {name}")
        metric = self.metric_name or next(reversed(evals_log[name]))
        if metric not in evals_log[name]:
            raise ValueError(f"No metric named: {metric}")
        entry = evals_log[name][metric][-1]
        self.stopping_history.setdefault(name, {}).setdefault(metric, []).append(entry)

        score = entry[0] if isinstance(entry, tuple) else entry
        rises = metric in self._maximized or (
            metric.startswith(_RISING_METRICS) and metric != "mape"
        )
        sign = 1 if (rises if self.maximize is None else self.maximize) else -1
        if self._best is None or sign * score - self.min_delta > sign * self._best:
            self._best = score
            self.current_rounds = 0
            model.set_attr(best_score=score, best_iteration=self.starting_round + epoch)
        else:
            self.current_rounds += 1
        return self.current_rounds >= self.rounds

    def after_training(self, model: Any) -> Any:
        if not self.save_best or self._best is None:
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_iteration=model.best_iteration, best_score=model.best_score)
        return best


def _print_line(line: str) -> None:
    print(line.strip(), flush=True)


class EvaluationMonitor(TrainingCallback):
    """Prints the scores every `period` rounds, and those of the last round."""

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], None] = _print_line,
    ) -> None:
        if period < 1:
            raise ValueError("period must be at least 1")
        self.printer_rank = rank
        self.period = period
        self.show_stdv = show_stdv
        self._logger = logger
        self._unprinted = ""

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if evals_log and self.printer_rank == 0:
            scores = [
                f"\t{name}-{metric}:{self._format(log[-1])}"
                for name, metrics in evals_log.items()
                for metric, log in metrics.items()
            ]
            self._unprinted = f"[{epoch}]{''.join(scores)}\n"
            if epoch % self.period == 0:
                self._flush()
        return False

    def after_training(self, model: Any) -> Any:
        self._flush()
        return model

    def _format(self, entry: Any) -> str:
        if not isinstance(entry, tuple):
            return f"{entry:.5f}"
        return f"{entry[0]:.5f}+{entry[1]:.5f}" if self.show_stdv else f"{entry[0]:.5f}"

    def _flush(self) -> None:
        if self._unprinted:
            self._logger(self._unprinted)
        self._unprinted = ""


class TrainingCheckPoint(TrainingCallback):
    """Saves the model every `interval` rounds, as `name_ROUND.ubj` or `.pkl` in `directory`."""

    default_format = "ubj"

    def __init__(
        self,
        directory: str | os.PathLike[str],
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        if interval < 1:
            raise ValueError("interval must be at least 1")
        self._stem = os.path.join(directory, name)
        self._as_pickle = as_pickle
        self._interval = interval
        self._starting_round = 0

    def before_training(self, model: Any) -> Any:
        self._starting_round = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if epoch > 0 and epoch % self._interval == 0:
            stem = f"{self._stem}_{self._starting_round + epoch}"
            if self._as_pickle:
                _engine.write_file(f"{stem}.pkl", pickle.dumps(model))
            else:
                model.save_model(f"{stem}.{self.default_format}")
        return False
