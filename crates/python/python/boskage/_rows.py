"""The rows of a fit."""

from typing import Any

import numpy as np

from boskage import _data, _native, _targets
from boskage._ranks import ALONE, Ranks

# A tree keeps sums of weights in float32.
_MOST_WEIGHT = 1e30


class Rows:
    """Features that have been checked, to which labels and the like are attached."""

    def __init__(self, X: Any, ranks: Ranks = ALONE) -> None:
        self.native, self.ranks = _native.Rows(X), ranks
        self.count, self.width = self.native.shape
        shape = ranks.sum(self.count), self.width
        if 0 in shape:
            what = "feature" if shape[0] else "sample"
            raise ValueError(f"X has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
        self.is_sparse = _data.is_sparse(X)
        self.names = self.native.names if _data.has_names(X) else []

    def attach_labels(self, name: str, labels: Any) -> None:
        self.native.attach("label", name, labels)

    def attach_weights(self, name: str, weights: Any) -> None:
        if weights is None:
            return
        weights = _targets.as_numbers(_targets.as_vector(weights, name), name)
        self.native.attach("weight", name, weights)
        if not self.ranks.sum(bool(weights.any())):
            raise ValueError(f"every weight in {name} is zero; give some rows a positive one")
        if _MOST_WEIGHT < self.ranks.sum(weights.sum(dtype=np.float64)) < np.inf:
            raise ValueError(f"{name} sums to more than {_MOST_WEIGHT}; divide it by its mean")

    def attach_offset(self, offset: Any) -> None:
        if offset is not None:
            self.native.attach("offset", "offset", offset)

    def attach_exposure(self, exposure: Any) -> None:
        """Attach a vector of exposures. A column's name is passed as a setting instead."""
        if exposure is not None and not isinstance(exposure, str):
            self.native.attach("exposure", "exposure", exposure)

    def attach_groups(self, name: str, groups: Any) -> None:
        if groups is not None:
            ids = self.ranks.ids(_targets.as_vector(groups, name), name)
            self.native.attach("group", name, ids)

    def attach_own_groups(self) -> None:
        """Make each row a group of its own."""
        self.attach_groups("groups", self.ranks.numbered(self.count))

    def matched(self, X: Any) -> Any:
        """Evaluation rows in a form whose columns are matched as scoring would match them."""
        if not self.names:
            return np.asarray(X) if _data.has_names(X) and hasattr(X, "shape") else X
        if _data.is_sparse(X):
            raise TypeError("X is a frame, so eval_set cannot be sparse; give a frame or an array")
        if _data.has_names(X):
            return X
        array = _data.as_matrix(X)
        if array.shape[1] != self.width:
            raise ValueError(f"X has {self.width} features, but eval_set has {array.shape[1]}")
        return dict(zip(self.names, array.T, strict=True))
