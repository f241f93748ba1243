"""What the classifier, the regressor and the ranker share."""

import html
import importlib
import inspect
import json
import numbers
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from boskage import _data, _explanation, _native, _settings
from boskage._progress import Display, Progress
from boskage._ranks import ALONE
from boskage._rows import Rows

Columns: TypeAlias = str | int | Sequence[str | int] | None
Callback: TypeAlias = Callable[[Progress], object] | None
Self = TypeVar("Self", bound="Estimator")

# The attribute in which a model file keeps the kind of its estimator and the columns of its fit.
FITTED = "python_estimator"

PARAMETERS = """
    Parameters
    ----------
    n_estimators : int, optional
        Train exactly this many rounds, or at most this many with `early_stopping_rounds`. By
        default, held-out rows choose the rounds, the learning rate and the size of the trees, and
        the model is then trained on all rows.
    effort : {"low", "medium", "high"}, optional
        How much work goes into that tuning, and into averaging different models. The default is
        "medium". "low" is several times as fast, and gives one small model.
    learning_rate, max_depth, max_leaves, min_child_weight, subsample, colsample_bytree, \
reg_alpha, reg_lambda : optional
        As in XGBoost. A parameter that is None has Boskage's default, or is tuned on the data.
    objective : str, optional
        The loss, by XGBoost's name.
    eval_metric : str or list of str, optional
        The metrics to compute on held-out rows. Tuning and early stopping use the last one.
    early_stopping_rounds : int, optional
        Stop after this many rounds without improvement on the held-out rows.
    categorical : list of names or positions, optional
        Numeric columns to treat as categorical. Text and `category` columns already are.
    text : list of names or positions, optional
        Columns to treat as free text. By default, those that look like it.
    drop : list of names or positions, optional
        Columns to leave out.
    time : name or position, optional
        The column that orders the rows in time. The latest rows are then held out.
    missing : value or list, optional
        Further values, such as -999, to treat as missing. NaN and None always are.
    preset : {"boskage", "xgboost"}, optional
        The set of default parameters to start from.
    device : str, optional
        Where to train: "cpu" or, in a GPU build, "cuda". It never changes the model.
    n_jobs : int, optional
        The number of threads, by default one for each core. It never changes the model.
    random_state : int or generator, optional
        The seed of every random draw. None means 0, so a fit is always repeatable.
    verbose : bool, optional
        Whether to show progress. By default a long fit does, in a terminal or a notebook.
    **parameters
        Any other parameter of docs/parameters.md, or option of docs/python.md.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : array of str
        The names of the columns. It is set only by a fit on named columns.
    feature_importances_ : array
        Each column's share of the trees' gain.
    n_estimators_ : int
        The model's number of boosting rounds.
    summary_ : dict
        What was read and chosen, and the held-out scores, as in `boskage train --json`.
"""


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Settings, fitting, and all that can be done with a model of any kind."""

    _KIND: ClassVar[str]
    _DEFAULT_OBJECTIVE: ClassVar[str | None] = None

    # An array of this width goes to the model unchanged. No array does before a fit.
    _direct_width = -1
    _training: _native.Training | None = None
    # The ranks that share the rows, while `train_share` runs a fit.
    _ranks = ALONE

    def __init__(
        self,
        *,
        n_estimators: int | None = None,
        effort: str | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_child_weight: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        objective: str | None = None,
        eval_metric: str | Sequence[str] | None = None,
        early_stopping_rounds: int | None = None,
        categorical: Columns = None,
        text: Columns = None,
        drop: Columns = None,
        time: str | int | None = None,
        missing: Any = None,
        preset: str | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | None = None,
        **parameters: Any,
    ) -> None:
        self.n_estimators = n_estimators
        self.effort = effort
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.objective = objective
        self.eval_metric = eval_metric
        self.early_stopping_rounds = early_stopping_rounds
        self.categorical = categorical
        self.text = text
        self.drop = drop
        self.time = time
        self.missing = missing
        self.preset = preset
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self._other_parameters = tuple(parameters)
        self.__dict__.update(parameters)

    # scikit-learn's protocols.

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """The named arguments of this constructor, and of those that it passes the rest on to."""
        names: set[str] = set()
        for constructor in (
            vars(own)["__init__"] for own in cls.__mro__ if "__init__" in vars(own)
        ):
            arguments = list(inspect.signature(constructor).parameters.values())[1:]
            names.update(own.name for own in arguments if own.kind != own.VAR_KEYWORD)
            passes_on = any(own.kind == own.VAR_KEYWORD for own in arguments)
            if constructor is Estimator.__init__ or not passes_on:
                break
        return sorted(names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor, by name."""
        others = {name: getattr(self, name) for name in self._other_parameters}
        return {**super().get_params(deep), **others}

    def set_params(self: Self, **params: Any) -> Self:
        """Change arguments of the constructor. An unknown name is a ValueError."""
        known = self.get_params(deep=False)
        added = [name for name in params if name not in known]
        for name in added:
            _settings.check_name(name)
        self._other_parameters += tuple(added)
        self.__dict__.update(params)
        return self

    def __repr__(self) -> str:
        given = (item for item in self.get_params(deep=False).items() if item[1] is not None)
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in given)})"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        """The model is stored as its file's bytes, and no training row is stored."""
        state = dict(super().__getstate__())
        state.pop("_training", None)
        if "_model" in state:
            state["_model"] = self._model.to_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            self._model = _native.Model(state["_model"])

    # Fitting.

    def _rows(self, X: Any, y: Any) -> Rows:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        return Rows(X, self._ranks)

    def _train(
        self,
        rows: Rows,
        eval_set: Any,
        prepare: Callable[..., Rows],
        callback: Callback,
        continue_from: "Earlier" = None,
        **replaced: Any,
    ) -> _native.Training:
        """`prepare` makes rows of `eval_set`'s items, and `replaced` overrides our arguments."""
        earlier = _model_of(continue_from)
        if earlier is not None and self.n_estimators is None and eval_set is None:
            # Rows that are held out at random might be those that the model has trained on.
            raise ValueError("continue_from needs n_estimators or an eval_set")
        objective = self.objective or (None if earlier else self._DEFAULT_OBJECTIVE)
        arguments: dict[str, Any] = {**self.get_params(False), "objective": objective, **replaced}
        n_jobs = arguments.pop("n_jobs")
        display = Display(arguments.pop("verbose"), callback)
        listener = display if display.is_needed else None
        settings = _settings.to_json(arguments, rows)
        evaluation = _evaluation(eval_set, rows, prepare)
        try:
            return _native.train(
                rows.native,
                settings,
                evaluation,
                earlier,
                n_jobs,
                listener,
                display.interval,
                self._ranks.collective,
            )
        finally:
            display.close()

    def _keep(
        self, training: _native.Training, model: _native.Model, rows: Rows, **for_load: Any
    ) -> None:
        fitted = {"estimator": self._KIND, "names": rows.names, "width": rows.width, **for_load}
        if self.drop is not None:
            fitted |= json.loads(_settings.to_json({"drop": self.drop}, rows))
        self._adopt(model.with_attribute(FITTED, json.dumps(fitted)), rows.names, rows.width)
        self._training = training
        self._summary, summary = training.summary()
        self.summary_: dict[str, Any] = json.loads(summary)

    def _adopt(self, model: _native.Model, names: list[str], width: int) -> None:
        """Set the fitted attributes. The model's inputs are among `names`, if there are any."""
        self.__dict__.pop("feature_names_in_", None)
        if any(name != str(at) for at, name in enumerate(names)):
            self.feature_names_in_ = np.array(names, dtype=object)
            position = {name.strip(): at for at, name in enumerate(names)}
            position |= {name: at for at, name in enumerate(names)}
            self._positions = [position[name] for name in model.features]
        else:
            self._positions = [int(name) for name in model.features]
        self._model = model
        self._matches_names = bool(names)
        self.n_features_in_ = width
        self.n_estimators_ = model.rounds
        self._reads_values = any(model.categories) or any(model.dates)
        self._direct_width = width if model.width == width and not self._reads_values else -1

    # Scoring.

    def _fitted_model(self) -> _native.Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._model

    def _inputs(self, X: Any) -> Any:
        """The rows in a form whose columns the model matches as they were matched in `fit`."""
        model = self._fitted_model()
        if _data.is_sparse(X):
            self._check_width(X)
            if self._reads_values:
                raise TypeError("the model has categories or dates, so X cannot be sparse")
            return X if model.width == self.n_features_in_ else X.tocsr()[:, self._positions]
        if not _data.has_names(X):
            X = _data.as_matrix(X)
            is_direct = True
        elif len(getattr(X, "shape", ())) != 2 or "feature_names_in_" in vars(self):
            return X
        else:
            # The model's inputs have only numbers for names, and so may the frame's columns.
            names = [str(name) for name in _data.column_names(X)]
            absent = set(model.features).difference(names)
            if self._matches_names and absent:
                raise ValueError(f"X has no column {min(absent)}, which it had in fit")
            if self._matches_names:
                return X
            is_direct = bool(absent) or names == model.features
        self._check_width(X)
        if is_direct and self._direct_width >= 0:
            return X
        # By name, so that categories are matched by value and columns that were left out may stay.
        columns = zip(model.features, self._positions, strict=True)
        return {name: _data.column_at(X, at) for name, at in columns}

    def _check_width(self, X: Any) -> None:
        if X.shape[-1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[-1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _score(
        self,
        X: Any,
        output: "_native._Output",
        offset: Any = None,
        exposure: Any = None,
        level: float | None = None,
    ) -> NDArray[Any]:
        # Scoring one row takes about a microsecond, so the usual case makes no further call here.
        if exposure is not None:
            exposure = _data.named_column(X, exposure)
        if type(X) is not np.ndarray or X.ndim != 2 or X.shape[1] != self._direct_width:
            X = self._inputs(X)
        return self._model.score(X, output, self.n_jobs, offset, exposure, level)

    def apply(self, X: Any) -> NDArray[np.uint32]:
        """Return the number of the leaf that each row reaches in each tree."""
        return self._score(X, "leaves")

    def explain(
        self, X: Any, *, offset: ArrayLike | None = None, exposure: ArrayLike | None = None
    ) -> Any:
        """Compute exact SHAP values: each feature's contribution to each row's margin.

        Returns
        -------
        shap.Explanation, or boskage.Explanation where shap is not installed
            `values` has the shape (rows, features), or (rows, features, outputs) if there are
            several outputs. A row's values and its `base_values` add up to its margin, which for
            a classifier is the log-odds. `feature_names` lists the columns that the model uses.
        """
        rows = self._inputs(X)
        if hasattr(rows, "__arrow_c_stream__") and not hasattr(rows, "shape"):
            rows = _native.Rows(rows)  # A stream can be read only once.
        values = self._model.score(
            rows, "shap", self.n_jobs, offset, _data.named_column(X, exposure)
        )
        return _explanation.explain(self._model, rows, *self._by_output(values))

    def _by_output(self, margins: NDArray[Any]) -> tuple[NDArray[Any], list[str]]:
        """Margins, or their parts, with the second axis in the user's order; and its names."""
        return margins, self._model.output_names

    # The model.

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the trees' total gain."""
        gain_shares = self._fitted_model().gain_shares()
        shares = np.zeros(self.n_features_in_)
        shares[self._positions] = gain_shares
        return shares

    def summary(self) -> str:
        """Describe the data, the chosen settings and the scores on held-out rows, as text."""
        model = self._fitted_model()
        facts = f"{model.rounds} rounds of {model.objective} on {len(model.features)} features\n"
        return str(vars(self).get("_summary", facts))

    def report(self, path: str | PathLike[str] | None = None) -> "Report":
        """Make an HTML report with charts of the model's accuracy and its important features.

        It is written to `path` if there is one, and a notebook shows the result. The charts are
        drawn from a sample of the training rows, which neither a pickle nor a model file holds.
        """
        self._fitted_model()
        if self._training is None:
            raise ValueError("a report needs the rows of the fit; make it before saving the model")
        return Report(self._training.report(path, self.n_jobs))

    def save_model(self, path: str | PathLike[str]) -> None:
        """Write a file that `boskage.load` and the command read.

        The extension .json or .ubj selects XGBoost's format, and any other, such as .bsk, selects
        Boskage's. The extension .onnx writes a graph for ONNX Runtime, which takes the frame's raw
        columns and cannot be loaded back. To be sure that a model can be exported, fit it with
        `for_format="onnx"` or `for_format="xgboost"`.
        """
        self._fitted_model().save(path)

    def to_xgboost(self) -> Any:
        """The model as a `Booster` of the xgboost package, which must be installed."""
        exported = bytearray(self._fitted_model().to_xgboost())
        return importlib.import_module("xgboost").Booster(model_file=exported)

    def _repr_mimebundle_(self, **options: Any) -> Mapping[str, str]:
        """A notebook shows a fitted estimator's summary."""
        if not self.__sklearn_is_fitted__():
            return dict(super()._repr_mimebundle_(**options))
        return {"text/plain": f"{self!r}\n{self.summary()}", "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        summary = self.summary() if self.__sklearn_is_fitted__() else ""
        return f"<pre><b>{html.escape(repr(self))}</b>\n{html.escape(summary)}</pre>"


Earlier: TypeAlias = Estimator | str | PathLike[str] | None


def _model_of(earlier: Earlier) -> _native.Model | None:
    if isinstance(earlier, Estimator):
        return earlier._fitted_model()
    return None if earlier is None else _native.Model.load(earlier)


def _evaluation(
    eval_set: Any, training: Rows, prepare: Callable[..., Rows]
) -> _native.Rows | float | None:
    if eval_set is None:
        return None
    if isinstance(eval_set, numbers.Real):
        return float(eval_set)
    if isinstance(eval_set, list) and len(eval_set) == 1:
        eval_set = eval_set[0]
    if not isinstance(eval_set, tuple) or len(eval_set) not in (2, 3):
        raise TypeError("eval_set should be one tuple such as (X, y), or a share such as 0.2")
    return prepare(training.matched(eval_set[0]), *eval_set[1:]).native


class Report(str):
    """A page of HTML, which a notebook shows in a frame of its own."""

    def __repr__(self) -> str:
        return f"<Boskage report of {len(self) // 1000} kB>"

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe sandbox srcdoc="{html.escape(self)}" style="{style}"></iframe>'
