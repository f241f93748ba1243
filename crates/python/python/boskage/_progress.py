"""Progress reports during a fit."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """One finished round. A fit that chooses its settings trains several models in turn."""

    stage: str
    """Either "choosing", for a model that only serves to choose settings, or "training"."""
    round: int
    """The rounds that this model has had, from 1."""
    rounds: int | None
    """The rounds that it will have, unless it may stop early."""
    scores: dict[str, float]
    """The metrics on held-out rows, if there are any."""
    seconds_left: float | None = None
    """About how long a fit that chooses its settings will still take, if that is known yet."""


class Display:
    """Calls the user's callback, and keeps a line on standard error up to date."""

    _QUIET_SECONDS = 2.0
    _SECONDS_BETWEEN_LINES = 0.25

    def __init__(self, verbose: bool | None, callback: Callable[[Progress], object] | None) -> None:
        self._callback = callback
        self._is_shown = _is_interactive() if verbose is None else bool(verbose)
        self._stream = sys.stderr
        self._start = time.monotonic()
        self._next_line = self._start + (0.0 if verbose else self._QUIET_SECONDS)
        self._width = 0
        self.is_needed = self._is_shown or callback is not None
        self.interval = 0.0 if callback or verbose else self._SECONDS_BETWEEN_LINES

    def __call__(
        self,
        stage: str,
        round: int,
        rounds: int | None,
        scores: list[tuple[str, float]],
        seconds_left: float | None,
    ) -> None:
        if self._callback is not None:
            self._callback(Progress(stage, round, rounds, dict(scores), seconds_left))
        now = time.monotonic()
        if self._is_shown and now >= self._next_line:
            self._next_line = now + self._SECONDS_BETWEEN_LINES
            doing = "choosing settings" if stage == "choosing" else stage
            total = f" of {rounds}" if rounds else ""
            latest = "".join(f", {name} {score:.5g}" for name, score in scores)
            left = "" if seconds_left is None else f", about {seconds_left:.0f} s left"
            self._write(f"{doing}: round {round}{total}{latest} ({now - self._start:.0f} s{left})")

    def close(self) -> None:
        """Clear the line."""
        if self._width:
            self._write("")
            self._stream.write("\r")

    def _write(self, line: str) -> None:
        self._stream.write("\r" + line.ljust(self._width))
        self._stream.flush()
        self._width = len(line)


def _is_interactive() -> bool:
    """Whether standard error is a terminal or a notebook's cell."""
    stream = sys.stderr
    return stream is not None and (
        type(stream).__module__.startswith("ipykernel") or stream.isatty()
    )
