import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from boskage import BoskageClassifier, BoskageRanker, BoskageRegressor


@parametrize_with_checks([BoskageClassifier(), BoskageRegressor(), BoskageRanker()])
def test_every_check_passes_with_default_settings(estimator, check):
    check(estimator)


def test_a_grid_search_in_workers_tunes_parameters_that_the_constructor_does_not_name(matrix):
    pipeline = make_pipeline(StandardScaler(), BoskageRegressor(n_estimators=20))
    grid = {"boskageregressor__max_bin": [2, 64]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2).fit(*matrix)
    assert search.best_params_ == {"boskageregressor__max_bin": 64}


def test_a_clone_keeps_every_argument():
    given = BoskageClassifier(class_weight="balanced", max_depth=2, gamma=0.5)
    assert repr(clone(given)) == repr(given)
    assert clone(given).get_params() == given.get_params()
    with pytest.raises(ValueError, match="max_depth"):
        given.set_params(max_dept=3)


def test_calibration_and_inspection_take_a_frame(frame, amounts):
    labels = np.where(amounts > amounts.median(), "high", "low")
    classifier = BoskageClassifier(n_estimators=20)
    calibrated = CalibratedClassifierCV(classifier, cv=2).fit(frame, labels)
    assert calibrated.score(frame, labels) > 0.8
    classifier.fit(frame, labels)
    assert permutation_importance(classifier, frame, labels, n_repeats=1).importances_mean[4] > 0
    curve = partial_dependence(classifier, frame.dropna(), ["age"], grid_resolution=2).average[0]
    assert curve[0] > curve[1]


def test_weights_and_queries_are_routed(matrix):
    X, y = matrix
    queries = np.arange(len(X)) // 10
    with sklearn.config_context(enable_metadata_routing=True):
        weighted = BoskageRegressor(n_estimators=30).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(weighted).fit(X, y, sample_weight=y > 0)
        assert pipeline.predict(X).min() > -0.5
        routed = {"qid": queries, "groups": queries}
        ranker, grades = BoskageRanker(n_estimators=20), np.digitize(y, [-1, 1])
        assert cross_val_score(ranker, X, grades, cv=GroupKFold(2), params=routed).min() > 0.9
