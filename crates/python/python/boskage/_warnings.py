"""Warnings that point at the user's line."""

import os
import sys
import warnings
from types import FrameType

from boskage._native import BoskageWarning

_PACKAGE = os.path.dirname(__file__) + os.sep


def warn(message: str) -> None:
    """Issue a BoskageWarning from the first frame outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(message, BoskageWarning, stacklevel=level)
