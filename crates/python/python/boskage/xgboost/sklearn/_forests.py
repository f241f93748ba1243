"""Random forests, as one round of many trees."""

from typing import Any

from ._classifier import XGBClassifier
from ._model import XGBModel, XGBRegressor


class _Forest(XGBModel):
    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            learning_rate=learning_rate,
            subsample=subsample,
            colsample_bynode=colsample_bynode,
            reg_lambda=reg_lambda,
            **kwargs,
        )

    def get_xgb_params(self) -> dict[str, Any]:
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        if self.early_stopping_rounds is not None or self.callbacks is not None:
            raise NotImplementedError(
                "a forest is one round: it has no early stopping or callbacks"
            )
        return 1


class XGBRFClassifier(XGBClassifier, _Forest):
    """`XGBClassifier` as a random forest of `n_estimators` trees."""


class XGBRFRegressor(XGBRegressor, _Forest):
    """`XGBRegressor` as a random forest of `n_estimators` trees."""
