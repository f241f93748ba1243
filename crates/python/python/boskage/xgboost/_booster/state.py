"""What a booster holds: parameters, attributes, names, and a model or a training under way."""

import itertools
import os
from typing import Any

from .. import _engine, _parameters
from .._dmatrix import DMatrix
from .._errors import XGBoostError, lacking
from . import configuration
from .session import Session

Path = str | os.PathLike[str]


class State:
    def __init__(self) -> None:
        self.feature_names: list[str] | None = None
        self.feature_types: list[str] | None = None
        self._params: dict[str, Any] = {}
        self._attributes: dict[str, str] = {}
        # While there is a session, it holds the model and `_forest` is out of date.
        self._forest: _engine.Forest | None = None
        self._session: Session | None = None
        self._cache: list[tuple[DMatrix, str]] = []

    def set_param(self, params: _parameters.Given | str, value: Any = None) -> None:
        """Sets one parameter by name, or several. They hold from the next round on."""
        changed = _parameters.merged(
            self._params, {params: value} if isinstance(params, str) else params
        )
        if changed.get("objective") != self._params.get("objective") and self.num_boosted_rounds():
            settings = _parameters.translate(changed, self.feature_names).settings
            if not self._model().has_link_of(settings):
                raise lacking(f"turning a trained model into one of {changed['objective']}")
        self._params = changed

    def save_config(self) -> str:
        """The parameters as JSON, in XGBoost's layout."""
        settings, metrics, _ = self._translated()
        forest = self._model() if self._session or self._forest else None
        return configuration.to_json(self._params, settings, metrics, forest)

    def load_config(self, config: str) -> None:
        """Takes the parameters from what `save_config` gave, here or in XGBoost."""
        self._params.pop("eval_metric", None)
        self.set_param(list(configuration.from_json(config)))

    def _translated(self) -> _parameters.Translated:
        """The parameters for work other than training, which has no use for `base_score`."""
        params = {name: value for name, value in self._params.items() if name != "base_score"}
        return _parameters.translate(params, self.feature_names, has_own_loss=True)

    def _maximized_metrics(self) -> list[str]:
        """Those of the built-in metrics in use for which a higher value is better."""
        settings, metrics, _ = self._translated()
        return list(itertools.compress(metrics, settings.maximized))

    def _predicts_class(self) -> bool:
        return _parameters.objective_of(self._params) == "multi:softmax"

    def attr(self, key: str) -> str | None:
        """The value of an attribute, which is text that is saved with the model."""
        return self._attributes.get(key)

    def attributes(self) -> dict[str, str]:
        """All the attributes."""
        return dict(self._attributes)

    def set_attr(self, **kwargs: Any) -> None:
        """Sets attributes, as text. `None` deletes one."""
        for key, value in kwargs.items():
            if value is None:
                self._attributes.pop(key, None)
            else:
                self._attributes[key] = str(value)

    def _early_stopping_attr(self, key: str) -> str:
        if key not in self._attributes:
            raise AttributeError(f"`{key}` is only defined when early stopping is used.")
        return self._attributes[key]

    @property
    def best_iteration(self) -> int:
        """The round, from 0, that early stopping found best. Later rounds stay in the model."""
        return int(self._early_stopping_attr("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        """The watched metric in that round."""
        return float(self._early_stopping_attr("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    def num_boosted_rounds(self) -> int:
        """How many rounds the model has."""
        holder = self._session or self._forest
        return holder.rounds if holder else 0

    def num_features(self) -> int:
        """How many columns it takes."""
        return self._model().width

    def _model(self) -> _engine.Forest:
        if self._session is not None:
            return self._session.model()
        if self._forest is not None:
            return self._forest
        if not self._cache:
            raise XGBoostError("the booster has no model yet; train it, or load one")
        # Before the first round nothing has been estimated, just as under a loss of one's own.
        matrix = self._cache[0][0]
        return Session(
            self._params, self.feature_names, matrix, [], None, has_own_loss=True
        ).model()

    def _live_session(self) -> Session | None:
        return self._session if self._session and self._session.is_current() else None

    def _check_names(self, names: list[str] | None) -> None:
        if self.feature_names is None:
            return
        if names is None:
            raise ValueError(f"data did not contain feature names; expected {self.feature_names}")
        if list(self.feature_names) != names:
            raise ValueError(f"feature_names mismatch: expected {self.feature_names}, got {names}")
