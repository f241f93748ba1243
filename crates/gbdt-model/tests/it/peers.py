"""The peers' side of the exchange tests.

peers.py xgboost FOLDER    trains XGBoost models, and records what it makes of some rows
peers.py lightgbm FOLDER   the same for LightGBM
peers.py fixtures FOLDER   a few tiny models, with any release of XGBoost since 1.0
peers.py score FOLDER      has XGBoost score each NAME.json and NAME.ubj on NAME.rows

A model is NAME.model, and NAME.expected beside it is JSON with NaN as null.
"""

import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

RELEASE = tuple(int(part) for part in xgboost.__version__.split(".")[:2])
RANDOM = np.random.default_rng(0)
CITIES = ["Zürich", "Oslo", "東京", "Lima", 'Quote"d', "Pune", "Accra"]
SIZES = [100, 7, 35, -2]


def make_rows(count: int) -> Any:
    """Numbers with gaps, numbers with zeros, plain numbers, and two columns of codes."""
    x = RANDOM.standard_normal((count, 5)).astype(np.float32)
    x[:, 1] *= RANDOM.random(count) < 0.6
    x[:, 3], x[:, 4] = RANDOM.integers(len(CITIES), size=count), RANDOM.integers(70, size=count)
    for column in 0, 3:
        x[RANDOM.random(count) < 0.15, column] = np.nan
    return x


X = make_rows(600)
FILLED = np.nan_to_num(X, nan=2)
Y = FILLED[:, 0] + (X[:, 1] == 0) + X[:, 1] * X[:, 2] + FILLED[:, 3] % 2 + np.sin(X[:, 4] * 9)
POSITIVE, BINARY, CLASSES = np.exp(Y / 3), Y > 1.5, np.digitize(Y, [0.5, 2])
TYPES = ["float", "float", "float", "c", "c"]
QUERY = make_rows(24)
QUERY[:8, 4] = [31, 32, 63, 64, 70, 5000, -1, -0.5]
QUERY[8] = np.nan


def flat(values: Any) -> list[float | None]:
    return [None if np.isnan(v) else float(str(v)) for v in np.ravel(np.float32(values))]


def record(folder: Path, name: str, **expected: Any) -> None:
    lists = {key: flat(v) if isinstance(v, np.ndarray) else v for key, v in expected.items()}
    (folder / f"{name}.expected").write_text(json.dumps(lists, separators=(",", ":")) + "\n")


def frame(x: Any, ordered: bool = False, cities: list[str] = CITIES) -> Any:
    import pandas

    table = pandas.DataFrame({"gap": x[:, 0], "with zeros": x[:, 1], "plain": x[:, 2]})
    table["city"] = pandas.Categorical.from_codes(
        np.nan_to_num(x[:, 3], nan=-1).astype(int), cities
    )
    sizes = np.nan_to_num(x[:, 4]).astype(int) % len(SIZES)
    table["size"] = pandas.Categorical.from_codes(sizes, SIZES, ordered=ordered)
    return table


def columns(table: Any) -> dict[str, list[Any]]:
    """A frame as numbers, and categories as text."""
    return {
        name: [None if code < 0 else str(column.cat.categories[code]) for code in column.cat.codes]
        if column.dtype == "category"
        else flat(column)
        for name, column in table.items()
    }


def matrix(x: Any, label: Any = None, categories: bool = True) -> Any:
    typed: dict[str, Any] = {"feature_types": TYPES, "enable_categorical": True}
    return xgboost.DMatrix(x, label, **(typed if categories else {}))


def save_xgboost(booster: Any, folder: Path, name: str, spelling: str) -> None:
    booster.save_model(str(folder / f"{name}.{spelling}"))
    (folder / f"{name}.{spelling}").rename(folder / f"{name}.model")


def xgboost_cases() -> Iterator[tuple[str, dict[str, Any], Any]]:
    for label, names in [
        (Y, "reg:squarederror reg:pseudohubererror reg:absoluteerror"),
        (POSITIVE, "reg:squaredlogerror count:poisson reg:gamma reg:tweedie survival:cox"),
        (POSITIVE, "survival:aft"),
        (BINARY, "binary:logistic reg:logistic binary:logitraw binary:hinge"),
        (BINARY, "rank:ndcg rank:map rank:pairwise"),
    ]:
        for name in names.split():
            yield name.replace(":", "-"), {"objective": name}, label
    classes = {"objective": "multi:softprob", "num_class": 3}
    vectors = {"multi_strategy": "multi_output_tree"}
    yield "classes", classes, CLASSES
    yield "forest", classes | {"num_parallel_tree": 2, "subsample": 0.7}, CLASSES
    yield "quantiles", {"objective": "reg:quantileerror", "quantile_alpha": [0.48, 0.5, 0.52]}, Y
    yield "expectile", {"objective": "reg:expectileerror", "expectile_alpha": 0.3}, Y
    yield "targets", {}, np.c_[Y, POSITIVE]
    yield "labels", {"objective": "binary:logistic"}, np.c_[BINARY, Y < 0]
    yield "vector-targets", vectors, np.c_[Y, POSITIVE]
    yield "vector-classes", classes | vectors, CLASSES
    yield "dart", {"booster": "dart", "rate_drop": 0.5}, Y
    yield "pruned", {"tree_method": "exact", "gamma": 30, "max_depth": 6}, Y
    yield "lopsided", {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 90}, Y
    yield "stumps", {"gamma": 1e9}, Y


def train_xgboost(folder: Path) -> None:
    from scipy.sparse import csr_matrix

    for index, (name, params, label) in enumerate(xgboost_cases()):
        data, query = matrix(X, label, name != "pruned"), matrix(QUERY, None, name != "pruned")
        if name == "survival-aft":
            data.set_info(label_lower_bound=label, label_upper_bound=label)
        booster = xgboost.train({"max_depth": 4, "nthread": 1} | params, data, 6)
        save_xgboost(booster, folder, name, ["json", "ubj"][index % 2])
        record(
            folder,
            name,
            rows=QUERY,
            margins=booster.predict(query, output_margin=True),
            predictions=booster.predict(query),
            middle_rounds=booster.predict(query, output_margin=True, iteration_range=(2, 4)),
            sparse_margins=booster.inplace_predict(csr_matrix(QUERY), predict_type="margin"),
            shap=booster.predict(query, pred_contribs=True),
            interactions=booster.predict(query, pred_interactions=True),
            leaves=booster.predict(query, pred_leaf=True),
            gains=booster.get_score(importance_type="total_gain"),
            covers=booster.get_score(importance_type="cover"),
        )
    for spelling in "json", "ubj":
        train_named(folder, f"named-{spelling}", spelling, CITIES, 6)


def train_named(folder: Path, name: str, spelling: str, cities: list[str], rounds: int) -> None:
    data = xgboost.DMatrix(frame(X, cities=cities), Y, enable_categorical=True)
    booster = xgboost.train({"max_depth": 4, "nthread": 1}, data, rounds)
    save_xgboost(booster, folder, name, spelling)
    table = frame(QUERY, cities=cities)
    record(folder, name, table=columns(table), predictions=booster.inplace_predict(table))


def train_fixtures(folder: Path) -> None:
    cases = {
        "dart": ({"booster": "dart", "rate_drop": 0.9, "objective": "binary:logistic"}, BINARY),
        "logitraw": ({"objective": "binary:logitraw", "base_score": 0.3}, BINARY),
        "classes": ({"objective": "multi:softprob", "num_class": 3, "max_depth": 1}, CLASSES),
        "categories": ({"tree_method": "hist"}, Y),
        "vectors": ({"multi_strategy": "multi_output_tree"}, np.c_[Y, POSITIVE]),
    }
    # What each release writes differently from the next.
    wanted = {
        (1, 2): ["dart", "logitraw", "classes"],
        (1, 7): ["categories", "logitraw"],
        (2, 1): ["vectors"],
        (3, 2): ["dart", "vectors"],
        (3, 3): ["dart"],
    }
    for case in wanted[RELEASE]:
        (params, label), name = cases[case], f"xgboost-{xgboost.__version__}-{case}"
        data, query = (
            matrix(*given, case == "categories") for given in [(X, label), (QUERY[8:], None)]
        )
        booster = xgboost.train({"max_depth": 2} | params, data, 2)
        save_xgboost(booster, folder, name, "ubj" if RELEASE == (2, 1) else "json")
        record(folder, name, rows=QUERY[8:], predictions=booster.predict(query))
    if RELEASE == (3, 2):
        train_named(folder, f"xgboost-{xgboost.__version__}-named", "ubj", list("gfedcba"), 1)


def lightgbm_cases() -> Iterator[tuple[str, dict[str, Any], Any]]:
    for label, names in [
        (Y, "regression regression_l1 huber fair quantile mape"),
        (POSITIVE, "poisson gamma tweedie"),
        (BINARY, "binary cross_entropy cross_entropy_lambda lambdarank rank_xendcg"),
    ]:
        for name in names.split():
            yield name, {"objective": name}, label
    yield "multiclass", {"objective": "multiclass", "num_class": 3}, CLASSES
    yield "one-against-all", {"objective": "multiclassova", "num_class": 3}, CLASSES
    yield "scaled", {"objective": "binary", "sigmoid": 2}, BINARY
    yield "sqrt", {"reg_sqrt": True}, Y
    yield "custom", {"objective": lambda margins, _: (margins - Y, np.ones(len(Y)))}, Y
    yield "zero-as-missing", {"zero_as_missing": True}, Y
    yield "no-missing", {"use_missing": False}, Y
    yield "dart", {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}, Y
    yield "forest", {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}, Y
    yield "stumps", {"min_gain_to_split": 1e9}, Y


def train_lightgbm(folder: Path) -> None:
    import lightgbm
    from scipy.sparse import csr_matrix

    common = {"verbose": -1, "num_threads": 1, "num_leaves": 12, "min_data_per_group": 5}
    for name, params, label in lightgbm_cases():
        data = lightgbm.Dataset(X, label, group=[20] * 30, categorical_feature=[3, 4])
        booster = lightgbm.train(common | {"cat_smooth": 1} | params, data, 6)
        booster.save_model(folder / f"{name}.model")
        rows = np.concatenate([QUERY, *beside_thresholds(booster.dump_model()["tree_info"][0])])
        # LightGBM's raw score for a forest is the sum of its trees, and ours is their mean.
        trees = 6 if name == "forest" else 1
        # It takes a tiny dense value for zero but not a tiny stored one; we always do.
        stored = csr_matrix(np.where(abs(rows) <= np.float32(1e-35), 0, rows))
        record(
            folder,
            name,
            rows=rows,
            margins=booster.predict(rows, raw_score=True) / trees,
            predictions=booster.predict(rows),
            sparse_margins=booster.predict(stored, raw_score=True) / trees,
            shap=booster.predict(rows, pred_contrib=True) / trees,
        )
    for ordered in False, True:
        booster = lightgbm.train(common, lightgbm.Dataset(frame(X, ordered), Y), 6)
        booster.save_model(folder / f"named-{ordered}.model")
        table = frame(QUERY, ordered, [*CITIES[:-1], "Unseen"])
        record(folder, f"named-{ordered}", table=columns(table), predictions=booster.predict(table))

    # Thresholds fall halfway between tenths, which is where the rows to score lie.
    tenths, twentieths = np.round(np.float64(X), 1), np.round(np.float64(X) * 20) / 20
    booster = lightgbm.train(common, lightgbm.Dataset(tenths, Y), 6)
    booster.save_model(folder / "decimals.model")
    record(folder, "decimals", rows=twentieths, decimal_predictions=booster.predict(twentieths))

    # Unix seconds, days spelt as 20240131, latitudes, and ordinary numbers.
    units = RANDOM.random((3600, 4))
    wide = units * [600, 30, 0.01, 1] + [1.7e9, 20240101, 47.5, 0]
    wide[:, 1] = wide[:, 1].round()
    label = np.sin(units[:600] * 20).sum(axis=1)
    booster = lightgbm.train(common, lightgbm.Dataset(wide[:600], label), 20)
    booster.save_model(folder / "beyond-f32.model")
    record(folder, "beyond-f32", rows_f64=wide.tolist(), predictions=booster.predict(wide))

    table = frame(X)
    table["size"] = table["size"].cat.rename_categories([3.0, 1.0, 4.5, 2.0])
    booster = lightgbm.train(common, lightgbm.Dataset(table, Y + table["size"].cat.codes), 6)
    booster.save_model(folder / "float-categories.model")
    numbers = columns(table.astype({"size": float}))
    record(folder, "float-categories", table=numbers, predictions=booster.predict(table))


def beside_thresholds(tree: dict[str, Any]) -> Iterator[Any]:
    """Rows on each numeric threshold of the tree, and one float32 to either side."""
    nodes = [tree["tree_structure"]]
    for node in nodes:
        nodes += [node[side] for side in ("left_child", "right_child") if side in node]
        if node.get("decision_type") == "<=" and abs(node["threshold"]) < 1e30:
            rows, on = make_rows(9), np.float32(node["threshold"])
            rows[:, node["split_feature"]] = np.tile(np.nextafter(on, [on - 1, on, on + 1]), 3)
            yield rows


def score_exports(folder: Path) -> None:
    import pandas

    for path in [*folder.glob("*.json"), *folder.glob("*.ubj")]:
        booster = xgboost.Booster({"nthread": 1}, model_file=path)
        given = json.loads(path.with_suffix(".rows").read_text())
        if given.get("table"):
            table = pandas.DataFrame(given["table"])
            table = table[booster.feature_names].astype({"city": "category", "size": int})
            data = xgboost.DMatrix(table.astype({"size": "category"}), enable_categorical=True)
        else:
            rows = np.array(given["rows"], dtype=np.float32).reshape(-1, booster.num_features())
            data = xgboost.DMatrix(rows, feature_names=booster.feature_names)
        shap = booster.predict(data, pred_contribs=True)
        record(folder, path.name, predictions=booster.predict(data), shap=shap, **given)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    commands = {
        "xgboost": train_xgboost,
        "lightgbm": train_lightgbm,
        "fixtures": train_fixtures,
        "score": score_exports,
    }
    commands[sys.argv[1]](Path(sys.argv[2]))
