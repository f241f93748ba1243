"""Training on rows that lie in several processes, joined by any transport.

`boskage.dask` and `boskage.spark` are thin layers over this, and torchrun or Ray can use it too.
"""

from typing import Any, TypeVar

from sklearn.base import clone

from boskage._estimator import Estimator
from boskage._ranks import Collective, Ranks

__all__ = ["Collective", "train_share"]

Fitted = TypeVar("Fitted", bound=Estimator)


def train_share(
    estimator: Fitted, X: Any, y: Any, collective: Collective, **arguments: Any
) -> Fitted:
    """Train on this rank's share of the rows, together with the other ranks.

    Every rank calls this with the same estimator, and gets a fitted copy of it. Its model is the
    one that `fit` makes of all the shares in rank order, byte for byte. A share may be empty, but
    has the columns of the others.

    Parameters
    ----------
    estimator : BoskageClassifier, BoskageRegressor or BoskageRanker
    X, y
        This rank's rows and labels, in any form that `fit` takes.
    collective : Collective
        This rank's handle on the job. If the fit fails here, its `abort` is called.
    **arguments
        Those of `fit`. Weights, groups and an `eval_set` are this rank's share too.
    """
    try:
        if not isinstance(estimator, Estimator):
            raise TypeError(f"expected one of Boskage's own estimators, not {estimator!r}")
        if not 0 <= collective.rank < collective.ranks:
            raise ValueError(f"there is no rank {collective.rank} among {collective.ranks}")
        fitted: Any = clone(estimator)
        fitted._ranks = Ranks(collective)
        fitted.fit(X, y, **arguments)
        del fitted._ranks
    except BaseException as error:
        collective.abort(str(error) or type(error).__name__)
        raise
    trained: Fitted = fitted
    return trained
