import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, metrics

from boskage import BoskageClassifier, BoskageRegressor, BoskageWarning, load


def policies(seed, rows=3000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 70, rows),
            "region": rng.choice(["north", "south"], rows),
            "years": rng.uniform(0.1, 1, rows),
        }
    )
    return X, rng.poisson(X.years * np.where(X.age < 30, 2.0, 0.5))


def test_intervals_cover_a_real_table_and_survive_saving(tmp_path):
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
    model = BoskageRegressor(effort="low").fit(X[::2], y[::2])
    ends = model.predict_interval(X[1::2], 0.9)
    assert 0.84 < ((ends[:, 0] <= y[1::2]) & (y[1::2] <= ends[:, 1])).mean() < 0.97
    model.save_model(tmp_path / "m.bsk")
    assert_array_equal(load(tmp_path / "m.bsk").predict_interval(X[1::2]), ends)
    assert_array_equal(model.predict_interval(X[1:2].to_numpy()), ends[:1])
    with pytest.raises(ValueError, match="held out.*n_estimators"):
        BoskageRegressor(n_estimators=3).fit(X, y).predict_interval(X)


def test_a_threshold_governs_classes_and_scores():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = BoskageClassifier(threshold="precision@0.995", effort="low").fit(X[::2], y[::2])
    model, probabilities = pickle.loads(pickle.dumps(model)), model.predict_proba(X)[:, 1]
    assert model.threshold_ > 0.5
    assert_array_equal(model.predict(X), probabilities >= model.threshold_)
    assert_array_equal(model.predict(X, threshold=0.1), probabilities >= 0.1)
    scores = model.evaluate(X, y, metrics="f1,gini")["scores"]
    assert scores["f1"] == pytest.approx(metrics.f1_score(y, model.predict(X)))
    assert scores["gini"] == pytest.approx(2 * metrics.roc_auc_score(y, probabilities) - 1, 1e-4)
    with pytest.raises(ValueError, match="precision@0.8"):
        BoskageClassifier(threshold="auc").fit(X, y)


def test_an_exposure_is_a_column_or_a_vector():
    X, y = policies(0)
    by_name = BoskageRegressor(n_estimators=30).fit(X, y, exposure="years")
    rest = X.drop(columns="years")
    apart = BoskageRegressor(n_estimators=30).fit(rest, y, exposure=X.years)
    expected = by_name.predict(X)
    assert by_name.summary_["objective"] == "count:poisson"
    assert_array_equal(apart.predict(rest, exposure=X.years), expected)
    assert_allclose(by_name.predict(X.assign(years=X.years / 12)), expected / 12, rtol=1e-5)
    scores = apart.evaluate(rest, y, exposure=X.years)["scores"]
    assert scores == by_name.evaluate(X, y)["scores"]
    assert scores["poisson-deviance"] == pytest.approx(metrics.mean_poisson_deviance(y, expected))
    assert scores["actual_over_expected"] == pytest.approx(y.sum() / expected.sum())
    with pytest.raises(ValueError, match="exposure"):
        apart.predict(rest)
    with pytest.raises(ValueError, match="exposure"):
        apart.predict(rest, offset=X.years)


def test_the_log_scale_and_a_continued_model(frame, amounts):
    y = np.exp(amounts / 4)
    first = BoskageRegressor(log_label=True, n_estimators=10).fit(frame, y)
    assert first.predict(frame).sum() == pytest.approx(y.sum(), 1e-4)
    second = BoskageRegressor(n_estimators=20).fit(frame, y, continue_from=first)
    both = second.summary_["continued"]
    assert both["before"]["rmse"] == pytest.approx(first.evaluate(frame, y)["scores"]["rmse"])
    assert both["after"]["rmse"] < both["before"]["rmse"]
    assert second.info()["log_label"] and second.info()["rounds"] == 30


def test_drift_segments_and_a_report(tmp_path):
    X, y = policies(0)
    model = BoskageRegressor(n_estimators=10).fit(X, y)
    new, truth = policies(1)
    assert model.drift(new)["drifted"] == []
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(new)
    in_months = new.assign(age=12 * new.age, region=new.region.replace("north", "east"))
    assert model.drift(in_months)["drifted"] == ["age", "region"]
    with pytest.warns(BoskageWarning, match='"age" has drifted'):
        model.predict(new.assign(age=12 * new.age))

    found = model.evaluate(new, truth, by="region", report=tmp_path / "r.html")
    north = (new.region == "north").to_numpy()
    segment = found["by"]["segments"][0]
    assert (segment["value"], segment["rows"]) == ("north", north.sum())
    rmse = metrics.root_mean_squared_error(truth[north], model.predict(new[north]))
    assert segment["scores"]["rmse"] == pytest.approx(rmse)
    assert len(model.evaluate(new, truth, by=new.years.to_numpy())["by"]["segments"]) == 10
    assert "By region" in (tmp_path / "r.html").read_text()


def test_the_top_reasons_are_the_largest_shap_values(frame, amounts):
    labels = np.where(amounts > amounts.median(), "high", "low")
    model = BoskageClassifier(n_estimators=20).fit(frame, labels)
    rows, shap = model.explain_top(frame[:3], 2), model.explain(frame[:3])
    assert [row["prediction"] for row in rows] == list(model.predict(frame[:3]))
    assert_allclose([row["probability"] for row in rows], model.predict_proba(frame[:3]).max(1))
    for row, values in zip(rows, shap.values, strict=True):
        order = np.argsort(-abs(values))[:2]
        assert [own["feature"] for own in row["reasons"]] == list(frame.columns[order])
        assert_allclose([own["shap"] for own in row["reasons"]], values[order])


def test_a_loaded_model_keeps_its_positive_class_and_explains_towards_the_second(
    python, tmp_path, frame, amounts
):
    X = frame[["age", "visits"]]
    X.assign(y=np.where(amounts > amounts.median(), "yes", "no")).to_csv(
        tmp_path / "d.csv", index=False
    )
    command = "-m boskage train d.csv --label y --positive no --rounds 9 -o m.bsk"
    python(*command.split())
    model = load(tmp_path / "m.bsk")
    assert list(model.classes_) == ["no", "yes"] and model.positive_class_ == "no"
    flagged = model.predict(X, threshold=0.45) == "no"
    assert np.array_equal(flagged, model.predict_proba(X)[:, 0] >= 0.45)
    [reason] = model.explain_top(X[:1], 1)[0]["reasons"]
    own = model.explain(X[:1]).values[0, list(X).index(reason["feature"])]
    assert reason["shap"] == pytest.approx(own) and own != 0
    assert model.explain_top(X[:1], 1)[0]["shap_class"] == "yes"
    y = pd.read_csv(tmp_path / "d.csv").y
    assert BoskageClassifier(n_estimators=2).fit(X, y, continue_from=model).positive_class_ == "no"


def test_a_threshold_for_the_common_class_warns_and_the_rare_one_can_be_chosen():
    X, counts = policies(0)
    y = np.where(counts > 1, "claim", "quiet")
    settings = {"threshold": "recall@0.8", "effort": "low"}
    with pytest.warns(BoskageWarning, match='class "quiet".*`positive="claim"`'):
        common = BoskageClassifier(**settings).fit(X, y)
    with pytest.warns(BoskageWarning, match="the threshold applies"):
        common.predict(X, threshold=0.1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rare = BoskageClassifier(positive="claim", **settings).fit(X, y)
    assert 0.75 < metrics.recall_score(y, rare.predict(X), pos_label="claim") < 0.95
    assert_array_equal(rare.predict(X) == "claim", rare.predict_proba(X)[:, 0] >= rare.threshold_)
    with pytest.raises(ValueError, match="positive should be one of two classes"):
        BoskageClassifier(positive="storm").fit(X, y)


def test_the_weight_column_of_the_commands_model_is_used_where_a_frame_has_it(python, tmp_path):
    X, y = policies(0, 500)
    X.assign(y=y).to_csv(tmp_path / "d.csv", index=False)
    command = "-m boskage train d.csv --label y --weight years --rounds 5 -o m.bsk"
    python(*command.split())
    model = load(tmp_path / "m.bsk")
    weighted = metrics.root_mean_squared_error(y, model.predict(X), sample_weight=X.years)
    assert model.evaluate(X, y)["scores"]["rmse"] == pytest.approx(weighted)
    plain = model.evaluate(X.drop(columns="years"), y)["scores"]["rmse"]
    assert plain == pytest.approx(metrics.root_mean_squared_error(y, model.predict(X)))
    more = BoskageRegressor(n_estimators=2).fit(X, y, continue_from=model)
    assert more.summary_["continued"]["before"]["rmse"] == pytest.approx(weighted)


@pytest.mark.parametrize(
    "estimator",
    [
        BoskageClassifier(
            positive=False, threshold=0.3, class_weight={True: 2}, n_estimators=4, drop="stay"
        ),
        BoskageClassifier(threshold="f1", effort="low", for_format="xgboost", random_state=3),
        BoskageRegressor(log_label=True, time="joined", effort="low", categorical="visits"),
        BoskageRegressor(
            n_estimators=4, preset="xgboost", subsample=0.5, missing=3, monotone_constraints={0: 1}
        ),
    ],
    ids=str,
)
def test_a_loaded_estimator_trains_the_same_model_again(frame, amounts, tmp_path, estimator):
    y = amounts > 12 if isinstance(estimator, BoskageClassifier) else amounts
    estimator.fit(frame, y).save_model(tmp_path / "m.bsk")
    again = load(tmp_path / "m.bsk").fit(frame, y)
    assert_array_equal(again.apply(frame), estimator.apply(frame))
    assert_array_equal(again.predict(frame), estimator.predict(frame))
