"""Prints XGBoost's loss on test.csv after training on train.csv. Arguments: LABEL DROP METRIC."""

import sys

import pandas as pd
import xgboost

label, drop, metric = sys.argv[1:]
with open("train.csv") as file:
    separator = ";" if ";" in file.readline() else ","
options = {"sep": separator, "skipinitialspace": True, "na_values": "?"}
options["header"] = None if label.isdigit() else 0
table = pd.concat({part: pd.read_csv(f"{part}.csv", **options) for part in ("train", "test")})
table = table.rename(columns=str).drop(columns=list(filter(None, drop.split(","))))
table = table.dropna(subset=label)
table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
y = table.pop(label)

params = {"eta": 0.2, "eval_metric": metric, "nthread": 1}
if metric == "logloss":
    params["objective"], y = "binary:logistic", y.cat.codes
elif metric == "mlogloss":
    params["num_class"] = len(y.cat.categories)
    params["objective"], y = "multi:softprob", y.cat.codes
train, test = (
    xgboost.DMatrix(table.loc[part], y.loc[part], enable_categorical=True)
    for part in ("train", "test")
)
print(xgboost.train(params, train, 40).eval(test).split(":")[-1])
