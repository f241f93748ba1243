"""Settings that hold for all boosters of a thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ._errors import XGBoostError

FOLLOWED_RELEASE = (3, 4, 0)

# The last two choose XGBoost's GPU allocator, and change nothing here.
_DEFAULTS = {"verbosity": 1, "nthread": 0, "use_rmm": False, "use_cuda_async_pool": False}
_current: ContextVar[dict[str, Any]] = ContextVar("boskage.xgboost.config")


def setting(name: str) -> Any:
    """One entry of `get_config()`."""
    return _current.get(_DEFAULTS)[name]


def get_config() -> dict[str, Any]:
    """A copy of the settings."""
    return dict(_current.get(_DEFAULTS))


def set_config(**new_config: Any) -> None:
    """Changes settings: `verbosity=0` silences warnings, and `nthread` limits the threads."""
    if unknown := new_config.keys() - _DEFAULTS.keys():
        raise XGBoostError(f"there is no setting {min(unknown)!r}; there are {list(_DEFAULTS)}")
    given = {name: value for name, value in new_config.items() if value is not None}
    _current.set(get_config() | given)


@contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    """`set_config` for the length of a `with` block."""
    before = get_config()
    set_config(**new_config)
    try:
        yield
    finally:
        _current.set(before)
