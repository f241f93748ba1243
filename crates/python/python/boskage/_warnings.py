"""Warnings that point at the user's line."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

from boskage._native import BoskageWarning

_PACKAGE = os.path.dirname(__file__) + os.sep
_RECORD: ContextVar[list[str] | None] = ContextVar("record", default=None)


def warn(message: str) -> None:
    """Issue a BoskageWarning from the first frame outside this package."""
    if (record := _RECORD.get()) is not None:
        record.append(message)
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(message, BoskageWarning, stacklevel=level)


@contextmanager
def recorded() -> Iterator[list[str]]:
    """Collect this thread's warnings instead, for a worker to pass on to the user."""
    record: list[str] = []
    token = _RECORD.set(record)
    try:
        yield record
    finally:
        _RECORD.reset(token)
