"""Models pass between the libraries, and read and score alike in both."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xgboost
from xgb_samples import BINARY, BOTH, CLASSES, FRAME, SHALLOW, X, Y, assert_agree

from boskage import xgboost as xgb

TASKS = {
    "regression": ({"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0}, Y),
    "binary": ({"objective": "binary:logistic"}, BINARY),
    "softmax": ({"objective": "multi:softmax", "num_class": 3, "num_parallel_tree": 2}, CLASSES),
    "vectors": ({"multi_strategy": "multi_output_tree"}, np.column_stack([Y, 10 + X[:, 3]])),
}


def trained(library, task):
    params, labels = TASKS[task]
    booster = library.train(SHALLOW | params, library.DMatrix(FRAME, labels), 3)
    booster.set_attr(note="é", best_iteration=1)
    return booster


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("writer", BOTH)
@pytest.mark.parametrize("extension", ["json", "ubj"])
def test_files_load_in_either_library(task, writer, extension, tmp_path):
    path = tmp_path / f"model.{extension}"
    trained(writer, task).save_model(path)
    ours, theirs = boosters = [library.Booster(model_file=path) for library in BOTH]
    assert ours.attributes() == theirs.attributes() == {"note": "é", "best_iteration": "1"}
    assert ours.feature_names == theirs.feature_names == list(FRAME)
    assert ours.feature_types == theirs.feature_types == ["float", "int", "c", "i"]

    outputs = ["training", "output_margin", "pred_leaf", "pred_contribs", "pred_interactions"]
    for output in outputs:
        for options in ({}, {"strict_shape": True}, {"iteration_range": (0, 1)}):
            if (task, output, options) == ("vectors", "pred_leaf", {"strict_shape": True}):
                for library, booster in zip(BOTH, boosters, strict=True):
                    with pytest.raises(library.core.XGBoostError, match="strict_shape"):
                        booster.predict(library.DMatrix(FRAME), pred_leaf=True, strict_shape=True)
                continue

            def predictions(library, options=options | {output: True}):
                return boosters[BOTH.index(library)].predict(library.DMatrix(FRAME[:50]), **options)

            assert_agree(predictions)
    assert_agree(lambda library: boosters[BOTH.index(library)][1:3].inplace_predict(FRAME))
    for kind in ("weight", "gain", "cover", "total_gain", "total_cover"):
        expected = theirs.get_score(importance_type=kind)
        assert ours.get_score(importance_type=kind) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("task", TASKS)
def test_dumps_are_xgboosts(task):
    ours = trained(xgb, task)
    theirs = ours.to_xgboost()
    for with_stats in (False, True):
        texts = [booster.get_dump(with_stats=with_stats) for booster in (ours, theirs)]
        assert "".join(texts[0]).split() == "".join(texts[1]).split()
        trees = [b.get_dump(with_stats=with_stats, dump_format="json") for b in (ours, theirs)]
        assert list(map(json.loads, trees[0])) == list(map(json.loads, trees[1]))
    pd.testing.assert_frame_equal(ours.trees_to_dataframe(), theirs.trees_to_dataframe())
    histograms = [booster.get_split_value_histogram("size") for booster in (ours, theirs)]
    pd.testing.assert_frame_equal(*histograms)


@pytest.mark.parametrize("task", TASKS)
def test_saving_copying_and_pickling_change_no_bit(task):
    booster, rows = trained(xgb, task), xgb.DMatrix(FRAME)
    kept = [pickle.loads(pickle.dumps(booster)), copy.deepcopy(booster)]
    assert all(other.save_config() == booster.save_config() for other in kept)
    for other in [*kept, xgb.Booster(model_file=booster.save_raw("json"))]:
        assert other.save_raw() == booster.save_raw()
        for output in ({"output_margin": True}, {"pred_leaf": True}):
            assert np.array_equal(other.predict(rows, **output), booster.predict(rows, **output))


@pytest.mark.parametrize("writer", BOTH)
@pytest.mark.filterwarnings("error")
def test_a_configuration_from_either_library_trains_alike(writer):
    params = SHALLOW | {"objective": "reg:tweedie", "tweedie_variance_power": 1.2, "eta": 0.5}
    configuration = writer.train(params, writer.DMatrix(X, CLASSES), 1).save_config()
    rows = xgb.DMatrix(X, CLASSES)
    booster = xgb.Booster(cache=[rows])
    booster.load_config(configuration)
    booster.update(rows, 0)
    expected = xgb.train(params, rows, 1).predict(rows)
    np.testing.assert_allclose(booster.predict(rows), expected, rtol=1e-5)


def test_every_form_of_the_rows_predicts_alike():
    booster = trained(xgb, "regression")
    expected = booster.predict(xgb.DMatrix(FRAME))
    codes = FRAME.assign(city=FRAME["city"].cat.codes).to_numpy(np.float64)
    reordered = FRAME.assign(city=FRAME["city"].cat.reorder_categories(sorted(set(FRAME["city"]))))
    nullable = FRAME.astype({"count": "Int64", "is_new": "boolean", "size": "float32[pyarrow]"})
    forms = [reordered, nullable, pl.from_pandas(FRAME), pa.table(FRAME), codes, codes.tolist()]
    for form in forms:
        assert np.array_equal(booster.inplace_predict(form), expected)
    assert np.array_equal(booster.inplace_predict(codes[::-1])[::-1], expected)
    for row in (codes[:1], codes[:1].astype(np.float32), FRAME[:1]):
        assert np.array_equal(booster.inplace_predict(row), expected[:1])


def test_rows_that_do_not_suit_the_model_are_refused():
    booster = trained(xgb, "regression")
    refused = {
        "feature_names mismatch": FRAME.iloc[:, ::-1],
        "category not in the training set": FRAME.assign(city=pd.Categorical(["Oslo"] * len(X))),
        "'city' was categorical": FRAME.assign(city=1),
        "'city' has the type": FRAME.assign(city="text"),
        "expected: 4, got 3": X[:, :3],
    }
    for message, rows in refused.items():
        with pytest.raises(ValueError, match=message):
            booster.inplace_predict(rows)


def test_a_very_wide_matrix_keeps_its_column_numbers():
    width, columns = 100_000, np.array([3, 70_000, 99_999, 5])
    entries = scipy.sparse.coo_matrix(X)
    wide = scipy.sparse.csr_matrix(
        (entries.data, (entries.row, columns[entries.col])), (600, width)
    )
    booster = xgb.train(SHALLOW, xgb.DMatrix(wide, Y), 3)
    assert {"f3", "f70000", "f99999"} <= booster.get_score().keys()
    boosters = (booster, booster.to_xgboost())
    assert_agree(
        lambda library: boosters[BOTH.index(library)].predict(
            library.DMatrix(wide[:3]), pred_contribs=True
        )
    )


def test_a_matrix_comes_from_files_and_keeps_its_own_copy(tmp_path):
    (tmp_path / "rows.svm").write_text("1 qid:4 1:2.5 3:1\n0 qid:4 2:7\n2 qid:9 1:1\n")
    rows = xgb.DMatrix(f"{tmp_path}/rows.svm?format=libsvm")
    rows.save_binary(tmp_path / "rows.buffer")
    for matrix in (rows, xgb.DMatrix(tmp_path / "rows.buffer")):
        assert matrix.get_data().toarray().tolist() == [[0, 2.5, 0, 1], [0, 0, 7, 0], [0, 1, 0, 0]]
        assert (matrix.get_label().tolist(), matrix.get_group().tolist()) == ([1, 0, 2], [2, 1])

    (tmp_path / "rows.csv").write_text("1,5,\n0,6,7\n")
    rows = xgb.DMatrix(f"{tmp_path}/rows.csv?format=csv&label_column=0")
    assert (rows.get_label().tolist(), rows.num_col(), rows.num_nonmissing()) == ([1, 0], 2, 3)

    values = X.copy()
    rows = xgb.DMatrix(values)
    values[:] = np.nan
    assert rows.num_nonmissing() == X.size

    xgboost.DMatrix(X).save_binary(tmp_path / "theirs.buffer")
    with pytest.raises(NotImplementedError, match="binary DMatrix"):
        xgb.DMatrix(tmp_path / "theirs.buffer")


def test_the_importance_chart_has_the_largest_bar_on_top():
    pytest.importorskip("matplotlib").use("Agg")
    booster = trained(xgb, "regression")
    axes = xgb.plot_importance(booster, importance_type="total_gain", max_num_features=2)
    gains = booster.get_score(importance_type="total_gain")
    assert [label.get_text() for label in axes.get_yticklabels()] == sorted(gains, key=gains.get)[
        -2:
    ]
    assert [bar.get_width() for bar in axes.patches] == sorted(gains.values())[-2:]
