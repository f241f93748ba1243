"""Predicting classes."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight

from boskage import _data, _native, _targets
from boskage._estimator import PARAMETERS, Callback, Earlier
from boskage._monitored import Monitored
from boskage._ranks import ALONE, Ranks
from boskage._rows import Rows


class BoskageClassifier(ClassifierMixin, Monitored):  # type: ignore[misc]
    __doc__ = f"""Gradient-boosted trees that predict classes, and choose their own settings.

    Labels may be of any type, and `classes_` holds them in sorted order. A matrix of zeros and ones
    is multi-label classification. `class_weight` is a dict from label to weight, or "balanced".

    With two classes, the `positive` one is `classes_[1]` unless you name the other. `predict` gives
    it at or above the probability `threshold`. If that is a metric such as "f1", or a goal such as
    "precision@0.8" or "recall@0.9", the probability is chosen on held-out rows, and `threshold_`
    holds it. Metrics, offsets and monotone constraints refer to the positive class too.
    {PARAMETERS}"""

    _KIND = "classifier"
    __metadata_request__fit = {"groups": False}

    def __init__(
        self,
        *,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        positive: Any = None,
        threshold: float | str | None = None,
        **parameters: Any,
    ) -> None:
        super().__init__(**parameters)
        self.class_weight = class_weight
        self.positive = positive
        self.threshold = threshold

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        eval_set: Any = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        eval_offset: ArrayLike | None = None,
        continue_from: Earlier = None,
        callback: Callback = None,
    ) -> "BoskageClassifier":
        """Train a model.

        Parameters
        ----------
        X : array, sparse matrix, or frame of pandas, polars or Arrow
            Columns may hold numbers, text, categories, dates and missing values.
        y : vector of labels, or matrix of zeros and ones
        sample_weight : vector, optional
            How much each row counts. It multiplies any `class_weight`.
        eval_set : (X, y), (X, y, sample_weight) or float, optional
            Rows to validate on, or the share of X to hold out. They are never trained on.
        groups : vector, optional
            Rows with the same value, such as one customer's, are held out together.
        offset : vector, optional
            Each row's base margin, in log-odds. Prediction then needs it too.
        eval_offset : vector, optional
            The same for the rows of `eval_set`.
        continue_from : fitted estimator or path, optional
            A model to add rounds to. The summary then shows the scores before and after.
        callback : function, optional
            Called with a `Progress` after each round. An exception in it ends the fit.
        """
        rows = self._rows(X, y)
        labels = _Labels(y, self._ranks)
        if len(labels.classes) < 2:
            raise ValueError(
                f"y has one class, {labels.names[0]!r}; a classifier needs two or more"
            )
        name = _targets.name_of(y)
        by_class = self._class_weights(labels)
        weights = self._weights(labels, by_class, sample_weight)
        rows.attach_labels(name, labels.column())
        rows.attach_weights("sample_weight", weights)
        rows.attach_offset(offset)
        rows.attach_groups("groups", groups)

        def validation(X: Any, y: Any, own_weights: Any = None) -> Rows:
            rows, labels = self._rows(X, y), _Labels(y, self._ranks)
            if own_weights is None and weights is not None:
                own_weights = np.ones(rows.count)
            rows.attach_labels(name, labels.column())
            rows.attach_weights("sample_weight", self._weights(labels, by_class, own_weights))
            rows.attach_offset(_targets.eval_offset(offset, eval_offset))
            if groups is not None:
                rows.attach_own_groups()
            return rows

        training = self._train(
            rows,
            eval_set,
            validation,
            callback,
            continue_from,
            class_weight=None,
            positive=self._positive_name(labels, continue_from),
        )
        model = training.model
        order = None if labels.is_multi_label else self._find_classes(model, labels.names)
        if order is not None and order != sorted(order) and model.outputs > 1:
            model, order = model.with_classes_in_order(order), sorted(order)
        are_text = all(isinstance(label, str) for label in labels.classes)
        for_load: dict[str, Any] = {"text_classes": labels.names if are_text else None}
        if by_class is not None:
            is_balanced = self.class_weight == "balanced"
            for_load["class_weight"] = (
                "balanced" if is_balanced else [*map(float, by_class.values())]
            )
        self._keep(training, model, rows, **for_load)
        self._set_classes(labels.classes, order)
        return self

    def _positive_name(self, labels: "_Labels", continue_from: Earlier) -> str | None:
        """The default is `classes_[1]`, as in scikit-learn, or a continued model's own."""
        is_binary = len(labels.classes) == 2 and not labels.is_multi_label
        if self.positive is None:
            return labels.names[1] if is_binary and continue_from is None else None
        name = _spelling(self.positive)
        if not is_binary or name not in labels.names:
            raise ValueError(
                f"positive should be one of two classes, but it is {self.positive!r} and y has "
                f"the classes {labels.names}"
            )
        return name

    def _class_weights(self, labels: "_Labels") -> dict[Any, float] | None:
        if self.class_weight is None or labels.is_multi_label:
            return None
        classes = labels.classes
        if self.class_weight == "balanced":
            counts = self._ranks.sum(np.bincount(labels.codes, minlength=len(classes)))
            weights = counts.sum() / (len(classes) * counts)
        else:
            weights = compute_class_weight(self.class_weight, classes=classes, y=classes)
        return dict(zip(labels.names, weights, strict=True))

    def _weights(self, labels: "_Labels", by_class: dict[Any, float] | None, given: Any) -> Any:
        if self.class_weight is None:
            return given
        if by_class is None and self._ranks.collective is not None:
            raise ValueError("on several ranks, weigh the rows of a multi-label y by sample_weight")
        if by_class is None:
            weights = compute_sample_weight(self.class_weight, labels.codes)
        else:
            weights = np.array([by_class.get(name, 1.0) for name in labels.names])[labels.codes]
        if given is None:
            return weights
        given = _targets.as_numbers(_targets.as_vector(given, "sample_weight"), "sample_weight")
        if len(given) != len(weights):
            raise ValueError(f"y has {len(weights)} rows, but sample_weight has {len(given)}")
        return weights * given

    def _find_classes(self, model: _native.Model, names: list[str]) -> list[int]:
        """The model's number for each of our classes."""
        found = {model.find_class(name) for name in names}
        if found != set(range(len(model.classes or ()))):
            raise ValueError(
                f"the objective {model.objective} with these settings does not predict the "
                f"{len(names)} classes of y; leave objective and num_class out"
            )
        return [model.find_class(name) or 0 for name in names]

    def _set_classes(self, classes: NDArray[Any], order: list[int] | None) -> None:
        """`order` has the model's number for each class, and is None for several labels."""
        self.classes_ = classes
        self._is_multi_label = order is None
        self._order = None if order is None or order == sorted(order) else order
        self._classes_by_number = classes if order is None else classes[np.argsort(order)]

    @property
    def threshold_(self) -> float | None:
        """The threshold that the model holds, or None if it gives the likeliest class."""
        return self._fitted_model().threshold

    @property
    def positive_class_(self) -> Any:
        """The positive one of two classes, for thresholds and for the metrics of `evaluate`.

        It is `classes_[1]`, unless the model was trained with the other as `positive`.
        """
        self._fitted_model()
        if self._is_multi_label or len(self.classes_) != 2:
            raise AttributeError("only a model of two classes has a positive one")
        return self._classes_by_number[1]

    def _truth(self, y: Any) -> Any:
        return _Labels(y).column()

    def _prediction(self, explained: dict[str, Any]) -> dict[str, Any]:
        number, values = explained["class"], explained["predictions"]
        if self._order is not None and len(values) == 1:
            for reason in explained["reasons"]:
                reason["shap"] = -reason["shap"]
        if number is None:
            return super()._prediction(explained)
        found = {"prediction": self._classes_by_number.tolist()[number]}
        found["shap_class"] = self.classes_.tolist()[1] if len(values) == 1 else found["prediction"]
        if self._model.objective in ("binary:logistic", "multi:softprob"):
            probabilities = [1 - values[0], *values] if len(values) == 1 else values
            found["probability"] = probabilities[number]
        return found

    def predict(
        self, X: Any, *, offset: ArrayLike | None = None, threshold: float | None = None
    ) -> NDArray[Any]:
        """Predict each row's class: the likeliest one, unless there is a threshold."""
        if threshold is not None:
            model = self._fitted_model().with_threshold(threshold)
            numbers = model.score(self._inputs(X), "classes", self.n_jobs, offset)
        elif getattr(self, "_is_multi_label", False):
            numbers = (self._score(X, "probabilities", offset) > 0.5).astype(np.intp)
        else:
            numbers = self._score(X, "classes", offset)
        labels: NDArray[Any] = self._classes_by_number.take(numbers)
        return labels

    def predict_proba(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[np.float64]:
        """Predict probabilities, with a column for each of `classes_` or of several labels."""
        probabilities = self._score(X, "probabilities", offset)
        return probabilities if self._order is None else probabilities[:, self._order]

    def decision_function(self, X: Any, *, offset: ArrayLike | None = None) -> NDArray[np.float64]:
        """Predict margins: the log-odds of `classes_[1]`, or a column for each of more classes."""
        margins, _ = self._by_output(self._score(X, "margins_f64", offset))
        return margins.ravel() if margins.shape[1] == 1 else margins

    def _by_output(self, margins: NDArray[Any]) -> tuple[NDArray[Any], list[str]]:
        if self._is_multi_label:
            return super()._by_output(margins)
        if self._order is not None:
            margins = -margins if margins.shape[1] == 1 else margins[:, self._order]
        if margins.shape[1] == 2:
            margins = margins[:, 1:] - margins[:, :1]
        return margins, [str(label) for label in self.classes_]


class _Labels:
    """The sorted classes, their spellings, and each row's position among them."""

    def __init__(self, y: Any, ranks: Ranks = ALONE) -> None:
        labels = _targets.as_array(y, "y")
        self.is_multi_label = labels.ndim == 2
        if self.is_multi_label:
            if labels.dtype.kind not in "biuf" or not np.isin(labels, (0, 1)).all():
                raise ValueError("a y of several columns must hold only zeros and ones")
            self.classes, self.codes = np.array([0, 1], labels.dtype), labels
        else:
            self.classes, self.codes = ranks.distinct(labels, "y")
        self.names = [_spelling(label) for label in self.classes]

    def column(self) -> Any:
        return self.codes if self.is_multi_label else _data.Categories(self.names, self.codes)


def _spelling(label: Any) -> str:
    if isinstance(label, float | np.floating):
        if not float(label).is_integer():
            raise ValueError(
                f"Unknown label type: continuous. y holds {label}; for regression, use "
                "BoskageRegressor, and for classes give whole numbers or text"
            )
        return str(int(label))
    return str(label)
