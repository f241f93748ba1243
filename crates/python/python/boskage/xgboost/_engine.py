"""The native classes. `_engine.pyi` gives their types."""

from boskage._native.xgboost import *  # noqa: F403

Rows = tuple
