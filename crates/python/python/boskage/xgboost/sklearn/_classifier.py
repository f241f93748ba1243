"""Classes, which are numbered from 0."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from .._booster import Path
from .._features import Floats
from ._model import Rounds, XGBModel

_THRESHOLD = 0.5


class XGBClassifier(ClassifierMixin, XGBModel):  # type: ignore[misc]
    """Predicts a class, or several labels of 0 and 1; see `XGBModel` for the parameters."""

    _objective_beside_own_loss = "binary:logistic"

    def __init__(self, *, objective: Any = "binary:logistic", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def _params_for(self, y: Any, params: dict[str, Any]) -> dict[str, Any]:
        classes = np.unique(np.asarray(y))
        expected = np.arange(len(classes))
        if not np.array_equal(classes, expected):
            raise ValueError(
                f"Invalid classes in `y`: expected {expected}, got {classes}; "
                "number them from 0, as sklearn's LabelEncoder does"
            )
        self.n_classes_ = len(classes)
        if self.n_classes_ <= 2:
            return {}
        is_softmax = params["objective"] == "multi:softmax"
        objective = "multi:softmax" if is_softmax else "multi:softprob"
        return {"objective": objective, "num_class": self.n_classes_}

    def load_model(self, fname: Path | bytearray) -> None:
        """Reads a model that was saved here or by XGBoost."""
        super().load_model(fname)
        self.n_classes_ = self._Booster._model().outputs if self._is_multiclass() else 2

    def _is_multiclass(self) -> bool:
        return str(self._Booster._params.get("objective")).startswith("multi:")

    @property
    def classes_(self) -> NDArray[np.intp]:
        """The numbers of the classes."""
        self.get_booster()
        return np.arange(self.n_classes_)

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds = None,
    ) -> NDArray[Any]:
        """The likeliest class, or with several labels whether each is likelier than not."""
        values = self._predict(X, output_margin, validate_features, base_margin, iteration_range)
        is_single = values.shape[1] == 1
        if output_margin:
            return values[:, 0] if is_single else values
        if is_single:
            return (values[:, 0] > _THRESHOLD).astype(np.int64)
        if not self._is_multiclass():
            return (values > _THRESHOLD).astype(np.float64)
        dtype = np.int32 if self._Booster._predicts_class() else np.int64
        return np.asarray(values.argmax(axis=1), dtype=dtype)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Rounds = None,
    ) -> Floats:
        """The probability of each class or label, by row."""
        values = self._predict(X, False, validate_features, base_margin, iteration_range)
        return np.concatenate([1 - values, values], axis=1) if values.shape[1] == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
