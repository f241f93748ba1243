//! Training that is stepped, changed, owned, failed and cancelled.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use boskage_gbdt_core::collective::run_in_process;
use boskage_gbdt_core::device::conformance::uniform;
use boskage_gbdt_core::{Dataset, Error, Options, Pair, Session, Trainer};
use boskage_tensor_core::random::Key;
use ndarray::{Zip, s};

use crate::common::{train, xgboost};

fn rows() -> Dataset<'static> {
    let x = uniform((400, 3), -1.0, 1.0, Key::new(1));
    let y = Vec::from_iter(x.rows().into_iter().map(|row| row[0] * row[1] + row[2]));
    Dataset::new(x, y)
}

/// A session that watches its training rows. Nothing that it was made from outlives this function.
fn stepped(settings: &str, rounds: usize) -> Session<'static> {
    let (rows, params) = (rows(), xgboost(settings));
    let trainer = Trainer::new(&params);
    let binned = trainer.bin(&rows).unwrap().into_owned();
    let watched = trainer.bin_eval_set(&binned, "train", &rows).unwrap().into_owned();
    let mut session = Session::new(&params, &binned, &[watched], Options::default()).unwrap();
    (0..rounds).for_each(|_| session.step().unwrap());
    session
}

#[test]
fn a_session_that_moves_between_threads_gives_what_fit_gives() {
    for settings in ["subsample=0.7", "rate_drop=0.4", "objective=reg:absoluteerror"] {
        let mut session = stepped(settings, 0);
        for _ in 0..6 {
            let step = std::thread::spawn(move || {
                session.step().unwrap();
                session.evaluate().unwrap();
                session
            });
            session = step.join().unwrap();
        }

        let (rows, params) = (rows(), xgboost(settings));
        let fit = Trainer::new(&params).watch("train", &rows).fit(&rows, 6).unwrap();
        assert_eq!(session.model().unwrap().to_bytes(), fit.model.to_bytes());
        assert_eq!(session.history(), fit.history);
    }
}

#[test]
fn given_gradients_of_squared_error_grow_its_trees_and_bad_ones_harm_nothing() {
    let (rows, mut session) = (rows(), stepped("", 0));
    for _ in 0..4 {
        let margins = session.margins().unwrap();
        let pairs = Zip::from(&margins)
            .and(rows.targets().labels())
            .map_collect(|m, y| Pair { grad: m - y, hess: 1.0 });
        assert!(matches!(session.step_with(pairs.slice(s![1.., ..])), Err(Error::Length { .. })));
        let mut bad = pairs.clone();
        bad[[7, 0]].hess = f32::NAN;
        assert!(matches!(session.step_with(bad.view()), Err(Error::BadTarget { row: 7, .. })));
        session.step_with(pairs.view()).unwrap();
    }
    assert_eq!(session.model().unwrap(), train("", &rows, 4));
}

#[test]
fn an_evaluation_set_of_other_cuts_is_refused() {
    let (rows, params) = (rows(), xgboost(""));
    let trainer = Trainer::new(&params);
    let [one, other] = [(); 2].map(|()| trainer.bin(&rows).unwrap());
    let set = trainer.bin_eval_set(&one, "valid", &rows).unwrap();
    let refusal = Session::new(&params, &other, &[set], Options::default()).err();
    assert!(matches!(refusal, Some(Error::EvalSet { .. })));
}

#[test]
fn a_failing_callback_ends_training_with_its_own_error() {
    let params = xgboost("");
    let mut trainer = Trainer::new(&params).try_on_round(|round| match round.index {
        2 => Err(std::fmt::Error.into()),
        _ => Ok(ControlFlow::Continue(())),
    });
    let error = trainer.fit(&rows(), 10).unwrap_err();
    assert!(matches!(error, Error::Callback { source } if source.is::<std::fmt::Error>()));
}

#[test]
fn cancelling_one_rank_ends_all_within_a_round() {
    let params = xgboost("threads=1");
    let outcomes = run_in_process(2, |job| {
        let own = Vec::from_iter(200 * job.rank()..200 * (job.rank() + 1));
        let cancel = AtomicBool::new(false);
        let mut rounds = 0;
        let outcome = Trainer::new(&params)
            .collective(job)
            .cancel_on(&cancel)
            .on_round(|round| {
                rounds += 1;
                cancel.store(job.rank() == 1 && round.index == 2, Ordering::Relaxed);
                ControlFlow::Continue(())
            })
            .fit(&rows().take(&own).unwrap(), 1000);
        (matches!(outcome, Err(Error::Cancelled)), rounds)
    });
    assert_eq!(outcomes, [(true, 3); 2]);
}

#[test]
fn new_parameters_give_the_model_that_continuing_gives() {
    let (rows, later) = (rows(), xgboost("eta=0.1 max_depth=2 subsample=0.5"));
    let mut session = stepped("", 2);
    let first = session.model().unwrap();
    session.set_params(&later).unwrap();
    (0..2).for_each(|_| session.step().unwrap());

    let expected = Trainer::new(&later).continuing(&first).fit(&rows, 2).unwrap().model;
    assert_eq!(session.model().unwrap(), expected);
    assert_eq!(session.eval_margins(0).unwrap(), expected.margins(rows.features()).unwrap());
    let scores = Trainer::new(&later).evaluate(&expected, &rows).unwrap();
    assert_eq!(session.evaluate().unwrap()[0].values, scores);
}

#[test]
fn dropout_keeps_its_trees_and_a_refusal_changes_nothing() {
    let dropping = "rate_drop=0.6";
    let mut session = stepped(dropping, 2);
    session.set_params(&xgboost(dropping)).unwrap();
    for other in ["", "rate_drop=0.6 objective=reg:absoluteerror"] {
        assert!(matches!(session.set_params(&xgboost(other)), Err(Error::CannotContinue { .. })));
    }
    (0..3).for_each(|_| session.step().unwrap());
    assert_eq!(session.model().unwrap(), train(dropping, &rows(), 5));
}
