"""The scikit-learn estimators, beside XGBoost's."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GridSearchCV
from xgb_samples import BINARY, BOTH, CLASSES, FRAME, SHALLOW, WEIGHTS, X, Y, assert_agree

from boskage import xgboost as xgb

SMALL = SHALLOW | {"n_estimators": 4}


@pytest.mark.parametrize(
    ("objective", "labels"),
    [
        ("binary:logistic", BINARY),
        ("binary:logistic", BINARY.astype(bool)),
        ("binary:logistic", np.column_stack([BINARY, CLASSES == 1])),
        ("binary:logistic", CLASSES),
        ("multi:softmax", CLASSES),
    ],
)
def test_a_classifier_answers_in_xgboosts_shapes_and_types(objective, labels):
    models = {
        library: library.XGBClassifier(objective=objective, **SMALL).fit(X, labels)
        for library in BOTH
    }
    for method in ("predict", "predict_proba"):
        assert_agree(lambda library, method=method: getattr(models[library], method)(X))
    for name in ("classes_", "n_features_in_", "feature_importances_", "intercept_"):
        assert_agree(lambda library, name=name: getattr(models[library], name), tolerance=2e-3)


def test_a_regressor_predicts_with_the_best_round_of_its_own_metric():
    def outcome(library):
        model = library.XGBRegressor(
            max_depth=1, learning_rate=1, eval_metric=mean_absolute_error, early_stopping_rounds=2
        )
        held = {"eval_set": [(X[80:], Y[80:])], "sample_weight_eval_set": [WEIGHTS[80:]]}
        model.fit(X[:80], Y[:80], sample_weight=WEIGHTS[:80], verbose=False, **held)
        assert model.apply(X).shape[1] == model.best_iteration + 1
        return [*model.evals_result()["validation_0"]["mean_absolute_error"], *model.predict(X)]

    assert_agree(outcome)


def test_an_objective_takes_labels_margins_and_weights():
    def logistic(labels, margins, sample_weight):
        chance = 1 / (1 + np.exp(-margins))
        return sample_weight * (chance - labels), sample_weight * chance * (1 - chance)

    def chances(library):
        model = library.XGBClassifier(objective=logistic, **SMALL)
        return model.fit(X, BINARY, sample_weight=WEIGHTS).predict_proba(X)

    assert_agree(chances)


@pytest.mark.parametrize("writer", BOTH)
def test_estimators_load_each_others_files(writer, tmp_path):
    writer.XGBClassifier(**SMALL).fit(FRAME, CLASSES).save_model(tmp_path / "model.ubj")

    def chances(library):
        model = library.XGBClassifier()
        model.load_model(tmp_path / "model.ubj")
        assert (model.n_classes_, list(model.feature_names_in_)) == (3, list(FRAME))
        return model.predict_proba(FRAME)

    assert_agree(chances, tolerance=1e-6)
    with pytest.raises(TypeError, match="classifier"):
        xgb.XGBRegressor().load_model(tmp_path / "model.ubj")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ["XGBRegressor", "XGBClassifier", "XGBRanker", "XGBRFClassifier"])
def test_the_parameters_and_their_defaults_are_xgboosts(name):
    ours, theirs = (getattr(library, name)(eta=0.1).get_params() for library in BOTH)
    assert np.isnan([ours.pop("missing"), theirs.pop("missing")]).all()
    assert ours == theirs


def test_a_subclass_is_searched_over_named_and_further_parameters():
    class Scaled(xgb.XGBRegressor):
        def __init__(self, *, scale=1, **kwargs):
            super().__init__(**kwargs)
            self.scale = scale

        def get_xgb_params(self):
            params = super().get_xgb_params()
            return params | {"eta": params["eta"] * params.pop("scale")}

    grid = {"eta": [0.001, 0.1], "scale": [1, 3], "max_depth": [3]}
    search = GridSearchCV(Scaled(n_estimators=4), grid, cv=2).fit(X, Y)
    assert search.best_params_ == {"eta": 0.1, "scale": 3, "max_depth": 3}


def test_a_forest_is_one_round_and_survives_pickling():
    model = xgb.XGBRFClassifier(n_estimators=7).fit(X, BINARY)
    booster = model.get_booster()
    assert (booster.num_boosted_rounds(), len(booster.get_dump())) == (1, 7)
    assert pickle.loads(pickle.dumps(model)).score(X, BINARY) > 0.85


def test_a_ranker_takes_queries_in_any_form():
    qid = np.arange(len(X)) // 20
    by_column = xgb.XGBRanker(**SMALL).fit(FRAME.assign(qid=qid), CLASSES)
    by_size = xgb.XGBRanker(**SMALL).fit(FRAME, CLASSES, group=[20] * 30)
    assert np.array_equal(by_column.predict(FRAME.assign(qid=qid)), by_size.predict(FRAME))
    assert by_size.score(FRAME.assign(qid=qid), CLASSES) > 0.9
    with pytest.raises(ValueError, match="sorted"):
        by_size.fit(FRAME, CLASSES, qid=qid[::-1])


def test_a_classifier_with_vector_leaves_has_one_tree_a_round():
    settings = {"multi_strategy": "multi_output_tree", "n_estimators": 40, "max_depth": 3}
    ours, theirs = (library.XGBClassifier(**settings).fit(X, CLASSES) for library in BOTH)
    assert ours.apply(X).shape == theirs.apply(X).shape == (len(X), 40)
    assert ours.score(X, CLASSES) > theirs.score(X, CLASSES) - 0.03
