"""The exceptions of this package."""


class XGBoostError(ValueError):
    """The engine refused some data, parameters or model."""


class Unsupported(XGBoostError, NotImplementedError):
    """XGBoost has this feature and Boskage does not."""


def lacking(feature: str, advice: str = "") -> Unsupported:
    return Unsupported(f"boskage.xgboost lacks {feature}" + (f"; {advice}" if advice else ""))
