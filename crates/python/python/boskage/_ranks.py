"""The ranks that share the rows of a fit. A lone process is a job of one."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boskage import _targets


class Collective(ABC):
    """What the ranks of one job do together. Implement it over the transport that you have.

    Every rank makes the same calls in the same order, one at a time but from any thread. A call
    must raise, and never wait for ever, once another rank has aborted or died. The ranks trust
    each other: some of what they send is pickled.
    """

    rank: int
    """This rank's number, from 0. The shares of the rows are taken in this order."""
    ranks: int
    """How many ranks the job has."""

    @abstractmethod
    def all_gather(self, data: bytes) -> Sequence[bytes]:
        """Every rank's bytes, in rank order. Their lengths may differ."""

    def all_to_all(self, parts: Sequence[bytes]) -> Sequence[bytes]:
        """Send each rank its own of the parts, and return what each sent this one, in rank order.

        Nearly all that a training sends goes this way. The default shows every rank every part,
        so replace it if your transport can do better.
        """
        received: Sequence[bytes] = []
        for rank, part in enumerate(parts):
            gathered = self.all_gather(part)
            received = gathered if rank == self.rank else received
        return received

    @abstractmethod
    def abort(self, reason: str) -> None:
        """End the job after a failure on this rank, so that the others do not wait for it."""


class Ranks:
    """Sums, ids and distinct values over the rows of all ranks."""

    def __init__(self, collective: Collective | None = None) -> None:
        self.collective = collective

    def gather(self, value: Any) -> list[Any]:
        """Every rank's value, in rank order."""
        if self.collective is None:
            return [value]
        return [pickle.loads(own) for own in self.collective.all_gather(pickle.dumps(value))]

    def sum(self, value: Any) -> Any:
        return sum(self.gather(value))

    def numbered(self, count: int) -> NDArray[np.int64]:
        """The numbers of this rank's `count` items among those of all ranks."""
        earlier = self.gather(count)[: self.collective.rank] if self.collective else []
        return sum(earlier) + np.arange(count, dtype=np.int64)

    def distinct(self, vector: NDArray[Any], what: str) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """The sorted distinct values of all ranks, and each row's position among them."""
        values, codes = _targets.distinct(vector, what)
        if self.collective is None:
            return values, codes
        parts = [own for own in self.gather(values) if len(own)] or [values]
        if len({own.dtype.kind in "biuf" for own in parts}) > 1:
            parts = [own.astype(object) for own in parts]
        joint, _ = _targets.distinct(np.concatenate(parts), what)
        return joint, np.searchsorted(joint, values.astype(joint.dtype))[codes]

    def ids(self, vector: NDArray[Any], what: str) -> NDArray[Any]:
        """Integer ids for the values, which agree across ranks."""
        # Whole numbers serve as they are, which spares every rank a list of them all.
        is_whole = vector.dtype.kind in "iu" and bool((np.abs(vector) < 2**53).all())
        if all(self.gather(is_whole or not len(vector))):
            return vector.astype(np.int64)
        return self.distinct(vector, what)[1]


ALONE = Ranks()
