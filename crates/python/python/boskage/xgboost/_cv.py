"""Cross-validation. The same seed gives the folds that it gives in XGBoost."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._booster import Booster, Metric, Objective
from ._dmatrix import DMatrix
from ._parameters import Given, merged, pairs_of
from .callback import TrainingCallback
from .training import all_callbacks, run_rounds

Preprocessor = Callable[[DMatrix, DMatrix, dict[str, Any]], tuple[DMatrix, DMatrix, dict[str, Any]]]


# What callbacks may ask of the folds. The first one answers.
_SHARED = ("attr", "num_boosted_rounds", "best_iteration", "best_score", "_maximized_metrics")


class Fold:
    """One fold's rows and booster, which callbacks find in `model.cvfolds`."""

    def __init__(self, dtrain: DMatrix, dtest: DMatrix, params: Given) -> None:
        self.dtrain = dtrain
        self.dtest = dtest
        self.watchlist = [(dtrain, "train"), (dtest, "test")]
        self.bst = Booster(params)
        self.bst._watch([(dtrain, "train"), *self.watchlist])


class Folds:
    """What callbacks get as the model: it sets values on all folds, and reads the first's."""

    def __init__(self, cvfolds: list[Fold]) -> None:
        self.cvfolds = cvfolds

    def set_attr(self, **kwargs: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**kwargs)

    def set_param(self, params: Given | str, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    def __getattr__(self, name: str) -> Any:
        if name not in _SHARED:
            raise AttributeError(f"the folds have no {name!r}; see each one's `bst` in `cvfolds`")
        return getattr(self.cvfolds[0].bst, name)


def cv(
    params: Given,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Iterable[str] = (),
    obj: Objective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Preprocessor | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: Metric | None = None,
) -> Any:
    """Trains on each fold in step, and returns each metric's mean and deviation by round.

    `folds` is a scikit-learn splitter, or pairs of training and test positions. Without it, whole
    queries stay in one fold. `metrics` replace `eval_metric`. `fpreproc(dtrain, dtest, params)`
    may change each fold. After early stopping the result ends at the best round. The other
    arguments are those of `train`.
    """
    pairs = pairs_of(params)
    metrics = metrics or merged({}, pairs).get("eval_metric", ())
    shared = {name: value for name, value in pairs if name != "eval_metric"}
    if folds is None and stratified:
        from sklearn.model_selection import StratifiedKFold

        folds = StratifiedKFold(nfold, shuffle=True, random_state=seed)
    cvfolds = []
    for training, test in _split(dtrain, folds, nfold, seed if shuffle else None):
        own = dict(shared)
        if fpreproc is not None:
            training, test, own = fpreproc(training, test, own)
        cvfolds.append(Fold(training, test, [*own.items(), ("eval_metric", metrics)]))

    def add_round(model: Folds, index: int) -> Iterator[tuple[str, str, tuple[float, float]]]:
        scores = []
        for fold in model.cvfolds:
            fold.bst.update(fold.dtrain, index, obj)
            scores.append(fold.bst._scores(fold.watchlist, custom_metric, obj is not None))
        values = np.array([[value for _, _, value in own] for own in scores])
        summaries = zip(values.mean(axis=0).tolist(), values.std(axis=0).tolist(), strict=True)
        for (name, metric, _), summary in zip(scores[0], summaries, strict=True):
            columns.setdefault((name, metric), []).append(summary)
            yield name, metric, summary

    # The log is by set, but the result has custom metrics after the others of both sets.
    columns: dict[tuple[str, str], list[tuple[float, float]]] = {}
    hooks = all_callbacks(callbacks, verbose_eval, show_stdv, early_stopping_rounds, maximize)
    model = Folds(cvfolds)
    _, _, was_stopped = run_rounds(model, num_boost_round, add_round, hooks)
    has_best = was_stopped and model.attr("best_iteration") is not None
    end = model.best_iteration + 1 if has_best else None
    result = {}
    for (name, metric), summaries in columns.items():
        result[f"{name}-{metric}-mean"] = [mean for mean, _ in summaries[:end]]
        result[f"{name}-{metric}-std"] = [deviation for _, deviation in summaries[:end]]
    if as_pandas and find_spec("pandas"):
        import pandas as pd

        return pd.DataFrame(result)
    return result


def _split(
    matrix: DMatrix, folds: Any, count: int, seed: int | None
) -> Iterator[tuple[DMatrix, DMatrix]]:
    """Each fold's training and test rows. With no seed they are not shuffled."""
    if folds is not None:
        if hasattr(folds, "split"):
            folds = folds.split(matrix.get_label(), matrix.get_label())
        yield from ((matrix.slice(fold[0]), matrix.slice(fold[1])) for fold in folds)
        return

    sizes = matrix.get_group()
    units = len(sizes) or matrix.num_row()
    if not 2 <= count <= units:
        raise ValueError(f"nfold cannot be {count}: expected from 2 to {units}")
    order = np.arange(units) if seed is None else np.random.RandomState(seed).permutation(units)
    take = _queries if len(sizes) else DMatrix.slice
    parts = np.array_split(order, count)
    for index, test in enumerate(parts):
        training = np.concatenate(parts[:index] + parts[index + 1 :])
        yield take(matrix, training), take(matrix, test)


def _queries(matrix: DMatrix, queries: NDArray[Any]) -> DMatrix:
    bounds = matrix.get_uint_info("group_ptr").tolist()
    rows = np.concatenate([np.arange(bounds[query], bounds[query + 1]) for query in queries])
    part = matrix.slice(rows, allow_groups=True)
    part.set_group(matrix.get_group()[queries])
    return part
