import pickle

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

from boskage import BoskageClassifier, BoskageRanker, BoskageRegressor, BoskageWarning, load


@pytest.mark.parametrize("file", ["parquet", "csv"])
@pytest.mark.parametrize("task", ["amounts", "two classes", "three classes"])
def test_an_estimator_scores_exactly_as_the_commands_model(
    frame, amounts, python, tmp_path, file, task
):
    X = frame.drop(columns="stay")
    y = {
        "amounts": amounts,
        "two classes": (amounts > 12).map({True: "yes", False: "no"}),
        "three classes": pd.qcut(amounts, 3, ["low", "mid", "high"]),
    }[task]
    getattr(X.assign(spend=y), f"to_{file}")(tmp_path / f"rows.{file}", index=False)
    python("-m", "boskage", "train", f"rows.{file}", "--label", "spend", "-o", "m.bsk")
    ours = (BoskageRegressor if task == "amounts" else BoskageClassifier)().fit(X, y)
    theirs = load(tmp_path / "m.bsk")
    method = "predict" if task == "amounts" else "predict_proba"
    assert_array_equal(getattr(ours, method)(X), getattr(theirs, method)(X))
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-7, 300], np.int16),
        np.array([False, True]),
        np.array([2.0, 10.0, 33.0], np.float32),
        np.array(["yes", "zero"]),
        np.array(["10", "9", "TRUE "], object),
        np.array(["10", "8", "9"]),
        np.array([2**60, 2**60 + 1]),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
    ids=str,
)
def test_labels_keep_their_values_and_type(classes):
    numbers = np.arange(120) % len(classes)
    X, y = numbers[:, np.newaxis], classes[numbers]
    model = BoskageClassifier(n_estimators=10).fit(X, y)
    assert_array_equal(model.classes_, classes, strict=True)
    assert_array_equal(model.predict(X), y, strict=True)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), numbers)
    margins, explanation = model.decision_function(X), model.explain(X)
    assert_array_equal(margins > 0 if margins.ndim == 1 else margins.argmax(axis=1), numbers)
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, margins, atol=1e-5)


@pytest.mark.parametrize("classes", [["Yes", "no"], ["10", "5"], ["10", "8", "9"]])
def test_the_model_has_its_classes_in_the_order_of_classes_(classes):
    numbers = np.arange(150) % len(classes)
    X, y = numbers[:, np.newaxis], np.array(classes)[numbers]
    rising = {"monotone_constraints": [1]} if len(classes) == 2 else {}
    model = BoskageClassifier(n_estimators=10, **rising).fit(X, y)
    assert_array_equal(model.predict(X), y)
    exported = model.to_xgboost().inplace_predict(X).reshape(len(X), -1)
    assert_allclose(exported, model.predict_proba(X)[:, -exported.shape[1] :], atol=1e-6)


@pytest.mark.parametrize("names", [("2", "10"), ("false", "True")])
def test_classes_that_were_text_are_loaded_as_text(matrix, tmp_path, names):
    X, y = matrix[0], np.where(matrix[1] > 0, *names)
    model = BoskageClassifier(n_estimators=5).fit(X, y)
    model.save_model(tmp_path / "m.bsk")
    loaded = load(tmp_path / "m.bsk")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_loaded_model_is_the_estimator_that_saved_it(matrix, tmp_path):
    X, shares = matrix[0], 1 / (1 + np.exp(-matrix[1]))
    for rows in (
        X,
        pd.DataFrame(X, columns=[2, 0, 3, 1]),
        pd.DataFrame(X, columns=range(2019, 2023)),
    ):
        model = BoskageRegressor(n_estimators=5, objective="binary:logistic", drop=[3])
        model.fit(rows, shares).save_model(tmp_path / "m.bsk")
        loaded = load(tmp_path / "m.bsk")
        assert_array_equal(loaded.predict(X), model.predict(rows))
        assert_array_equal(loaded.feature_importances_, model.feature_importances_)


def test_class_weights_are_row_weights(matrix):
    X, y = matrix[0], np.where(matrix[1] > 1, "rare", "usual")
    by_class = BoskageClassifier(n_estimators=5, class_weight={"rare": 4}).fit(X, y)
    by_row = BoskageClassifier(n_estimators=5).fit(X, y, np.where(y == "rare", 4, 1))
    assert_array_equal(by_class.predict_proba(X), by_row.predict_proba(X))


def test_evaluation_rows_stop_training(frame, amounts):
    noise = np.random.default_rng(0).permutation(amounts)
    rounds = []
    for labels in amounts, noise:
        model = BoskageRegressor(n_estimators=60, early_stopping_rounds=3)
        model.fit(frame[:300], amounts[:300], np.ones(300), eval_set=[(frame[300:], labels[300:])])
        assert model.summary_["validation"]["rows"] == 100
        rounds.append(model.n_estimators_)
    assert rounds[1] < 20 < rounds[0]


def test_settings_come_in_pythons_types(frame, amounts):
    model = BoskageRegressor(
        n_estimators=np.int64(20),
        monotone_constraints={"age": -1},
        interaction_constraints=[["age"], ["visits", "city"]],
        eval_metric=["mae", "rmse"],
        categorical=[1],
        random_state=np.random.default_rng(0),
    ).fit(frame, amounts, eval_set=0.2, groups=frame.visits)
    assert (model.predict(frame.assign(age=70)) <= model.predict(frame.assign(age=20))).all()
    assert model.summary_["categorical"] == 4
    assert list(model.summary_["validation"]["scores"]) == ["mae", "rmse"]


def test_quantiles_and_offsets(matrix):
    X, y = matrix
    quantiles = BoskageRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9])
    low, high = quantiles.set_params(n_estimators=10).fit(X, y).predict(X).T
    assert 0.7 < np.mean((low <= y) & (y <= high)) < 1
    offset = np.arange(len(y))
    model = BoskageRegressor(n_estimators=30)
    model.fit(X, y + offset, offset=offset, eval_set=(X, y - offset), eval_offset=-offset)
    assert model.summary_["validation"]["scores"]["rmse"] < 1
    assert np.abs(model.predict(X, offset=offset) - offset - y).mean() < 0.5
    with pytest.raises(ValueError, match="offset"):
        model.predict(X)


def test_a_ranker_takes_queries_in_either_form(matrix):
    X, grades = matrix[0], np.digitize(matrix[1], [-1, 1])
    queries = [f"q{row // 10}" for row in range(len(X))]
    ranker = BoskageRanker(n_estimators=20).fit(X, grades, qid=queries)
    by_sizes = BoskageRanker(n_estimators=20).fit(X, grades, group=[10] * 30)
    assert_array_equal(ranker.predict(X), by_sizes.predict(X))
    assert ranker.score(X, grades, queries) > 0.95 > ranker.score(X, 2 - grades, queries)
    ranker.set_params(ndcg_exp_gain=False).fit(X, 50 * grades, qid=queries)
    assert ranker.score(X, 50 * grades, queries) > 0.95
    with pytest.raises(ValueError, match="query_weight has 2"):
        ranker.fit(X, grades, qid=queries, query_weight=[1, 2])


@pytest.mark.parametrize("name", ["m.bsk", "m.json", "m.ubj"])
def test_a_saved_model_scores_the_same(frame, amounts, tmp_path, name):
    X = frame[["age", "visits", "plan"]]
    model = BoskageClassifier(n_estimators=10).fit(X, (amounts > 12).astype(int))
    model.save_model(tmp_path / name)
    loaded = load(tmp_path / name)
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X), atol=1e-6)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert list(loaded.feature_names_in_) == list(X)


def test_an_onnx_file_scores_the_frames_own_columns(frame, amounts, tmp_path):
    X = frame[["age", "city", "member", "joined"]]
    model = BoskageClassifier(n_estimators=30, for_format="onnx").fit(X, amounts > 12)
    model.save_model(tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    raw = X.assign(joined=(X.joined - pd.Timestamp(0)).dt.total_seconds())
    feed = {
        it.name: raw[[it.name]].astype("string").fillna("").to_numpy(object)
        if it.type == "tensor(string)"
        else raw[[it.name]].to_numpy(float)
        for it in session.get_inputs()
    }
    assert_allclose(session.run(["probabilities"], feed)[0], model.predict_proba(X), atol=1e-6)


def test_a_pickle_holds_the_model_and_no_rows(frame, amounts):
    model = BoskageRegressor(n_estimators=10).fit(frame, amounts)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict(frame), model.predict(frame))
    assert "regression of spend" in copy._repr_html_()
    assert "<svg" in model.report()
    with pytest.raises(ValueError, match="before saving"):
        copy.report()


def test_models_pass_to_and_from_the_peers(matrix, tmp_path):
    X, y = matrix
    ours = BoskageRegressor(n_estimators=10).fit(X, y)
    assert_allclose(ours.to_xgboost().inplace_predict(X), ours.predict(X), atol=1e-5)
    classes = np.digitize(y, [-1, 1])
    xgb = xgboost.XGBClassifier(n_estimators=5).fit(X, classes)
    xgb.save_model(tmp_path / "x.json")
    assert_array_equal(load(tmp_path / "x.json").predict(X), xgb.predict(X))
    lgb = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(X, y), 5)
    lgb.save_model(tmp_path / "l.txt")
    assert_allclose(load(tmp_path / "l.txt").predict(X), lgb.predict(X), atol=1e-5)


def test_loading_a_model_with_rounds_past_its_best_warns(matrix, tmp_path):
    X, y = matrix
    theirs = xgboost.XGBRegressor(early_stopping_rounds=2)
    theirs.fit(X, y, eval_set=[(X, -y)], verbose=False).save_model(tmp_path / "x.json")
    with pytest.warns(BoskageWarning, match="all 3 rounds, although early stopping found 1 best"):
        load(tmp_path / "x.json")


@pytest.mark.parametrize("mark", [",", "comma"])
def test_the_decimal_mark_is_given_as_the_command_takes_it(mark):
    X, y = pd.DataFrame({"price": ["1,234", "2,500", "3,750"] * 20}), np.arange(60) % 3
    model = BoskageRegressor(n_estimators=1, decimal=mark).fit(X, y)
    assert model.explain(X).data[0, 0] == pytest.approx(1.234)


def test_an_exposure_may_be_any_named_column_when_scoring(frame):
    X = frame[["age"]].assign(years=1.0, planned=2.0)
    model = BoskageRegressor(n_estimators=3, drop="planned")
    model.fit(X, frame.visits, exposure="years")
    assert_allclose(model.predict(X, exposure="planned"), 2 * model.predict(X), rtol=1e-5)
    by_name = model.evaluate(X, frame.visits, exposure="planned")
    assert by_name == model.evaluate(X, frame.visits, exposure=X.planned)
    assert by_name != model.evaluate(X, frame.visits)


def test_one_row_scores_as_it_does_in_a_batch(matrix):
    X, y = matrix
    for model, methods in [
        (BoskageRegressor(n_estimators=3, n_jobs=-2).fit(X, y), ["predict"]),
        (BoskageRegressor(n_estimators=3).fit(X, np.c_[y, -y]), ["predict"]),
        (
            BoskageClassifier(n_estimators=3, n_jobs=np.int64(1)).fit(X, y > 0),
            ["predict", "predict_proba", "decision_function"],
        ),
    ]:
        for score in (getattr(model, method) for method in methods):
            assert_array_equal(score(X[:1]), score(X)[:1], strict=True)


def test_a_note_is_a_warning_at_the_callers_line(frame, amounts):
    with pytest.warns(BoskageWarning, match='"leak" may leak the label') as caught:
        BoskageRegressor(n_estimators=20).fit(frame.assign(leak=amounts), amounts)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_dept": 3}, 'the nearest is "max_depth"'),
        ({"subsample": 2}, "subsample cannot be 2"),
        ({"n_estimators": -1}, "n_estimators cannot be -1"),
        ({"eta": 0.1, "learning_rate": 0.2}, "the same parameter"),
        ({"split": "even"}, "split cannot be"),
        ({"num_boost_round": 3}, "give it with `n_estimators`"),
        ({"n_jobs": "two"}, "n_jobs should be a whole number or None, not 'two'"),
        ({"drop": ["agee"]}, 'no column "agee"'),
        ({"objective": print}, "objective should be text"),
        ({"objective": "reg:absoluteerror"}, "does not predict"),
        ({"device": "cuda"}, "GPU|CUDA"),
    ],
)
def test_a_bad_setting_is_named(frame, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        BoskageClassifier(**{"n_estimators": 1} | settings).fit(frame, frame.visits % 3)


def test_bad_labels_and_files_are_named(matrix, tmp_path):
    X, y = matrix
    gap = np.where(np.arange(len(y)) == 5, np.nan, y.round())
    for estimator in BoskageClassifier(), BoskageRegressor():
        with pytest.raises(ValueError, match="row (index )?5"):
            estimator.fit(X, gap)
        with pytest.raises(ValueError, match="X has 300 rows, but y has 5"):
            estimator.fit(X, np.arange(5))
    with pytest.raises(ValueError, match="sample_weight sums to more"):
        BoskageRegressor().fit(X, y, np.full(len(y), 1e38))
    with pytest.raises(FileNotFoundError, match="absent.bsk"):
        load(tmp_path / "absent.bsk")
    with pytest.raises(ValueError, match="cannot be written as .csv"):
        BoskageRegressor(n_estimators=1).fit(X, y).save_model(tmp_path / "m.csv")
