"""Gradient-boosted trees that choose their own settings."""

from boskage._native import BoskageWarning, __version__

__all__ = ["BoskageWarning", "__version__"]
