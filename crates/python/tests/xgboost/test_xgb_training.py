"""`train`, `cv` and callbacks mean what they mean in XGBoost."""

import json
import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest
import scipy.sparse
import xgboost
from xgb_samples import BINARY, BOTH, CLASSES, FRAME, SHALLOW, WEIGHTS, X, Y, assert_agree

from boskage import xgboost as xgb


@pytest.mark.parametrize(
    ("params", "labels"),
    [
        ({}, Y),
        ({}, np.column_stack([Y, -Y])),
        ({"base_score": [1, 2]}, np.column_stack([Y, -Y])),
        ({"objective": "binary:logistic", "scale_pos_weight": 2, "base_score": 0.4}, BINARY),
        ({"objective": "multi:softmax", "num_class": 3}, CLASSES),
        ({"objective": "multi:softprob", "num_class": 3}, CLASSES),
        ({"objective": "count:poisson"}, CLASSES),
        ({"monotone_constraints": (1, -1), "interaction_constraints": "[[0], [1, 2]]"}, Y),
    ],
)
def test_the_same_program_predicts_the_same(params, labels):
    def predictions(library):
        rows = library.DMatrix(X, labels, weight=WEIGHTS)
        return library.train(SHALLOW | params, rows, 4).predict(rows)

    assert_agree(predictions)


def test_absent_entries_and_the_marker_are_missing_for_that_matrix_only():
    def predictions(library):
        booster = library.train(SHALLOW, library.DMatrix(scipy.sparse.csr_matrix(X), Y), 4)
        marked = np.where(X == 0, -999, X)
        return [
            booster.inplace_predict(scipy.sparse.csr_matrix(X)),
            booster.predict(library.DMatrix(marked, missing=-999)),
            booster.inplace_predict(np.where(X == 0, np.inf, X), missing=np.inf),
        ]

    assert_agree(predictions)
    marked = np.where(X == 0, 99, X)
    booster = xgb.train(SHALLOW, xgb.DMatrix(marked, Y, missing=99), 4)
    assert (booster.inplace_predict(marked) != booster.inplace_predict(marked, missing=99)).any()


def test_early_stopping_maximises_a_metric_that_only_we_have():
    rows, log = xgb.DMatrix(X, BINARY), {}
    params = {"objective": "binary:logistic", "max_depth": 1, "eval_metric": "f1"}
    booster = xgb.train(
        params, rows, 30, [(rows, "all")], early_stopping_rounds=5, evals_result=log
    )
    assert booster.best_score == max(log["all"]["f1"]) > min(log["all"]["f1"])
    scores = xgb.cv(params, rows, 30, early_stopping_rounds=5)["test-f1-mean"]
    assert scores.iloc[-1] == scores.max() > scores.min()


def test_early_stopping_keeps_the_later_trees_and_the_log_matches():
    def outcome(library):
        log = {}
        rows, held = library.DMatrix(X[:80], Y[:80]), library.DMatrix(X[80:], Y[80:])
        booster = library.train(
            {"max_depth": 1, "eta": 1, "eval_metric": ["mae", "rmse"]},
            rows,
            200,
            evals=[(rows, "train"), (held, "held")],
            early_stopping_rounds=3,
            evals_result=log,
            verbose_eval=False,
        )
        assert booster.num_boosted_rounds() == booster.best_iteration + 4
        return [*log["train"]["mae"], *log["held"]["rmse"], booster.best_score]

    assert_agree(outcome)


def test_own_objective_and_metric_get_margins_from_a_start_of_one_half():
    def outcome(library):
        def squared(margins, rows):
            return margins - rows.get_label(), np.ones_like(margins)

        def bias(margins, rows):
            return "bias", float(np.mean(margins - rows.get_label()))

        log = {}
        rows, held = library.DMatrix(X, Y), library.DMatrix(X[:99], Y[:99])
        options = {"obj": squared, "custom_metric": bias, "evals_result": log}
        library.train(SHALLOW, rows, 4, evals=[(held, "held")], verbose_eval=False, **options)
        return [log["held"]["rmse"], log["held"]["bias"]]

    assert_agree(outcome)


def test_a_loop_of_ones_own_may_change_parameters_and_weights():
    def outcome(library):
        rows = library.DMatrix(X, Y)
        booster = library.Booster(SHALLOW, [rows])
        scores = []
        for index in range(4):
            booster.set_param({"eta": 0.1 * (index + 1), "max_depth": index + 1})
            if index == 2:
                rows.set_weight(WEIGHTS)
            booster.update(rows, index)
            scores.append(float(booster.eval(rows).rpartition(":")[2]))
        return [*scores, *booster.predict(rows)]

    assert_agree(outcome)


@pytest.mark.parametrize("params", [{"subsample": 0.5}, {"rate_drop": 0.5}])
def test_setting_the_rate_that_holds_already_changes_nothing(params):
    rows, logs = xgb.DMatrix(X, Y), [{}, {}]
    options = {"evals": [(rows, "train")], "verbose_eval": False}
    plain = xgb.train(params, rows, 6, evals_result=logs[0], **options)
    schedule = [xgb.callback.LearningRateScheduler([0.3] * 6)]
    scheduled = xgb.train(params, rows, 6, evals_result=logs[1], callbacks=schedule, **options)
    assert plain.save_raw() == scheduled.save_raw()
    assert logs[0] == logs[1]


@pytest.mark.parametrize("is_theirs", [False, True])
def test_continuing_copies_the_model_and_its_parameters(is_theirs):
    def predictions(library):
        rows, maker = library.DMatrix(FRAME, Y), xgboost if is_theirs else library
        first = maker.train(SHALLOW | {"eta": 0.1}, maker.DMatrix(FRAME, Y), 2)
        more = library.train({}, rows, 2, xgb_model=first)
        assert (first.num_boosted_rounds(), more.num_boosted_rounds()) == (2, 4)
        return more.predict(rows)

    assert_agree(predictions)


def test_a_matrix_is_binned_once_until_it_changes(monkeypatch):
    made, bins = [], xgb._engine.Bins
    monkeypatch.setattr(xgb._engine, "Bins", lambda *given: made.append(1) or bins(*given))
    rows = xgb.DMatrix(X, Y)
    for depth in (2, 3):
        xgb.train({"max_depth": depth}, rows, 2)
    assert len(made) == 1
    rows.set_label(-Y)
    assert np.corrcoef(xgb.train({}, rows, 5).predict(rows), Y)[0, 1] < -0.9


@pytest.mark.parametrize("options", [{}, {"stratified": True}, {"shuffle": False}])
def test_cross_validation_has_the_same_folds_and_columns(options):
    params = SHALLOW | {"objective": "binary:logistic"}
    ours, theirs = (
        library.cv(params, library.DMatrix(X, BINARY), 3, metrics=["error", "auc"], **options)
        for library in BOTH
    )
    assert list(ours.columns) == list(theirs.columns)
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_ranking_weighs_queries_and_cross_validates_by_them():
    qid = np.arange(len(X)) // 20
    rows = xgb.DMatrix(X, CLASSES, qid=qid, weight=WEIGHTS[:30])
    result = xgb.cv({"objective": "rank:ndcg", "eval_metric": "ndcg@5"}, rows, 8)
    assert result["test-ndcg@5-mean"].iloc[-1] > 0.9

    booster = xgb.train({"objective": "rank:ndcg"}, rows, 2)
    their_rows = xgboost.DMatrix(X, CLASSES, qid=qid, weight=WEIGHTS[:30])
    scores = booster.eval(rows), booster.to_xgboost().eval(their_rows)
    (our_name, ours), (their_name, theirs) = (score.split(":") for score in scores)
    assert (our_name, float(ours)) == (their_name, pytest.approx(float(theirs), abs=1e-3))


def test_survival_times_come_from_their_bounds():
    times = np.exp(Y / 4)
    bounds = {
        "label_lower_bound": np.where(X[:, 3] == 0, -np.inf, times),
        "label_upper_bound": np.where(X[:, 3] == 1, np.inf, times),
    }

    def predictions(library):
        rows = library.DMatrix(X, **bounds)
        params = SHALLOW | {"objective": "survival:aft", "base_score": 1}
        return library.train(params, rows, 4).predict(rows)

    assert_agree(predictions)


def test_feature_weights_steer_the_sampling_of_columns():
    rows = xgb.DMatrix(X, Y, feature_weights=[1e-6, 1e-6, 1, 1e-6])
    assert list(xgb.train({"colsample_bytree": 0.25}, rows, 8).get_score()) == ["f2"]


def test_optuna_prunes_through_its_own_callback():
    optuna = pytest.importorskip("optuna")
    integration = pytest.importorskip("optuna_integration.xgboost")
    rows = xgb.DMatrix(X, Y)
    trial = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(lower=2)).ask()
    pruning = integration.XGBoostPruningCallback(trial, "train-rmse")
    with pytest.raises(optuna.TrialPruned):
        xgb.train({}, rows, 50, evals=[(rows, "train")], callbacks=[pruning], verbose_eval=False)


def test_callbacks_of_xgboosts_own_classes_run(tmp_path, capsys):
    class StopAtFour(xgboost.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            return len(evals_log["train"]["rmse"]) == 4

    rows = xgb.DMatrix(X, Y)
    callbacks = [
        xgb.callback.TrainingCheckPoint(tmp_path, as_pickle=True, interval=2),
        StopAtFour(),
    ]
    booster = xgb.train({}, rows, 9, [(rows, "train")], verbose_eval=2, callbacks=callbacks)
    assert booster.num_boosted_rounds() == 4
    assert pickle.loads((tmp_path / "model_2.pkl").read_bytes()).num_boosted_rounds() == 3
    assert [line[:3] for line in capsys.readouterr().out.splitlines()] == ["[0]", "[2]"]


@pytest.mark.skipif(os.name != "posix", reason="sends itself a signal")
def test_ctrl_c_ends_a_long_round():
    rows = xgb.DMatrix(X, Y)
    # A script's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        xgb.train({"num_parallel_tree": 1_000_000}, rows, 1)
    assert time.monotonic() - started < 10


def test_unused_parameters_warn_and_lacking_ones_are_named():
    rows = xgb.DMatrix(X, Y)
    with pytest.warns(UserWarning, match='{ "colour", "tweedie_variance_power" } are not used'):
        xgb.train({"colour": "red", "tweedie_variance_power": 1.2}, rows, 1)
    with pytest.warns(UserWarning, match="lacks tree_method=exact and trains with hist"):
        xgb.train({"tree_method": "exact"}, rows, 1)
    lacking = {
        "booster": "gblinear",
        "process_type": "update",
        "updater": "prune",
        "scale_pos_weight": 2,
    }
    for name, value in lacking.items():
        with pytest.raises(NotImplementedError, match=name):
            xgb.train({name: value}, rows, 1)
    with pytest.raises(NotImplementedError, match="DataIter"):
        xgb.QuantileDMatrix(xgb.DataIter())
    with pytest.raises(xgb.core.XGBoostError, match="subsample"):
        xgb.train({"subsample": 2}, rows, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_aliases_the_one_that_xgboost_prefers_wins(order):
    params = dict([("eta", 0.05), ("learning_rate", 0.5)][::order]) | SHALLOW
    assert_agree(lambda library: library.train(params, library.DMatrix(X, Y), 3).inplace_predict(X))


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "binary:logistic", "scale_pos_weight": 9},
        {"objective": "count:poisson", "max_delta_step": 0.25},
        {"objective": "rank:ndcg", "ndcg_exp_gain": False, "lambdarank_num_pair_per_sample": 3},
    ],
)
def test_files_keep_the_settings_of_the_loss(params):
    def objective(booster):
        return json.loads(booster.save_config())["learner"]["objective"]

    queries = {"qid": np.arange(len(X)) // 20} if "rank" in params["objective"] else {}
    ours, theirs = (
        library.train(params, library.DMatrix(X, BINARY, **queries), 2) for library in BOTH
    )
    assert objective(xgboost.Booster(model_file=ours.save_raw())) == objective(theirs)
    assert objective(xgb.Booster(model_file=theirs.save_raw())) == objective(theirs)
