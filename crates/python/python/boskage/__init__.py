"""Gradient-boosted trees that choose their own settings.

>>> model = BoskageClassifier().fit(frame, labels)
>>> model.predict_proba(new_frame)

`boskage.xgboost` has XGBoost's own interface, with its defaults and meanings.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from boskage._native import BoskageWarning, __version__

if TYPE_CHECKING:
    from boskage._classifier import BoskageClassifier
    from boskage._explanation import Explanation
    from boskage._load import load
    from boskage._progress import Progress
    from boskage._ranker import BoskageRanker
    from boskage._regressor import BoskageRegressor

__all__ = [
    "BoskageClassifier",
    "BoskageRanker",
    "BoskageRegressor",
    "BoskageWarning",
    "Explanation",
    "Progress",
    "__version__",
    "load",
]


def __getattr__(name: str) -> Any:
    """Import each name on first use, so that the command does not wait for scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module 'boskage' has no attribute {name!r}")
    module = import_module(f"boskage._{name.removeprefix('Boskage').lower()}")
    globals()[name] = getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
