from collections.abc import Callable
from os import PathLike
from typing import Any, Final, Literal, TypeAlias, final

from numpy.typing import NDArray

_Output: TypeAlias = Literal[
    "predictions_f64", "margins_f64", "probabilities", "classes", "leaves", "shap"
]
_Listener: TypeAlias = Callable[
    [str, int, int | None, list[tuple[str, float]], float | None], object
]

__version__: str

class BoskageWarning(UserWarning): ...

@final
class Model:
    best_rounds: Final[int | None]
    threshold: Final[float | None]
    features: Final[list[str]]
    has_feature_names: Final[bool]
    categories: Final[list[list[str] | None]]
    attributes: Final[dict[str, str]]
    settings: Final[dict[str, str]]
    predicts_shares: Final[bool]
    dates: Final[list[bool]]
    width: Final[int]
    outputs: Final[int]
    output_names: Final[list[str]]
    rounds: Final[int]
    objective: Final[str]
    classes: Final[list[str] | None]
    def __new__(cls, bytes: bytes) -> Model: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def to_bytes(self) -> bytes: ...
    def to_xgboost(self) -> bytes: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def score(
        self,
        data: Any,
        output: _Output,
        threads: int | None,
        offset: Any,
        exposure: Any = None,
        level: float | None = None,
    ) -> NDArray[Any]: ...
    def read(self, data: Any) -> NDArray[Any] | None: ...
    def find_class(self, spelling: str) -> int | None: ...
    def with_threshold(self, threshold: float) -> Model: ...
    def info(self) -> str: ...
    def recipe(self) -> list[tuple[str, str | None]]: ...
    def with_attribute(self, name: str, value: str) -> Model: ...
    def with_classes_in_order(self, order: list[int]) -> Model: ...
    def gain_shares(self) -> list[float]: ...

@final
class Rows:
    shape: Final[tuple[int, int]]
    names: Final[list[str]]
    def __new__(cls, features: Any) -> Rows: ...
    def attach(
        self,
        role: Literal["label", "weight", "offset", "exposure", "group", "by"],
        name: str,
        values: Any,
    ) -> None: ...

@final
class Training:
    model: Final[Model]
    def summary(self) -> tuple[str, str]: ...
    def report(self, path: str | PathLike[str] | None, threads: int | None) -> str: ...

def train(
    rows: Rows,
    settings: str,
    evaluation: Rows | float | None,
    earlier: Model | None,
    threads: int | None,
    listener: _Listener | None,
    interval: float,
    collective: object | None,
) -> Training: ...
def examine(
    model: Model,
    rows: Rows,
    metrics: list[str],
    report: str | PathLike[str] | None,
    threads: int | None,
) -> str: ...
def drift(model: Model, rows: Rows, threads: int | None) -> str: ...
def explanations(model: Model, rows: Rows, most: int, threads: int | None) -> str: ...
def check_parameter(name: str) -> None: ...
def run_command(arguments: list[str]) -> int: ...
