//! Training that is stepped, owned, failed and cancelled.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use boskage_gbdt_core::collective::run_in_process;
use boskage_gbdt_core::device::conformance::uniform;
use boskage_gbdt_core::{Dataset, Error, Options, Pair, Params, Session, Trainer};
use boskage_tensor_core::random::Key;
use ndarray::{Array2, Zip, s};

use super::{builder, train};

fn rows() -> (Array2<f32>, Array2<f32>) {
    let x = uniform((400, 3), -1.0, 1.0, Key::new(1));
    let y = Array2::from_shape_fn((400, 1), |(row, _)| x[[row, 0]] * x[[row, 1]] + x[[row, 2]]);
    (x, y)
}

/// Nothing that it was made from outlives this function.
fn owned_session(settings: &str) -> Session<'static> {
    let (x, y) = rows();
    let rows = Dataset::new(&x, &y);
    let params = builder(settings).build().unwrap();
    let trainer = Trainer::new(&params);
    let binned = trainer.bin(&rows).unwrap().into_owned();
    let watched = trainer.bin_eval_set(&binned, "train", &rows).unwrap().into_owned();
    Session::new(&params, &binned, &[watched], Options::default()).unwrap()
}

#[test]
fn a_session_that_moves_between_threads_gives_what_fit_gives() {
    for settings in ["subsample=0.7", "rate_drop=0.4", "objective=reg:absoluteerror"] {
        let mut session = owned_session(settings);
        for _ in 0..6 {
            let step = std::thread::spawn(move || {
                session.step().unwrap();
                session.evaluate().unwrap();
                session
            });
            session = step.join().unwrap();
        }
        let (x, y) = rows();
        let (rows, params) = (Dataset::new(&x, &y), builder(settings).build().unwrap());
        let fit = Trainer::new(&params).watch("train", &rows).fit(&rows, 6).unwrap();
        assert_eq!(session.model().unwrap().to_bytes(), fit.model.to_bytes());
        assert_eq!(session.history(), fit.history);
    }
}

#[test]
fn given_gradients_of_squared_error_grow_its_trees_and_bad_ones_harm_nothing() {
    let (x, y) = rows();
    let mut session = owned_session("");
    for _ in 0..4 {
        let margins = session.margins().unwrap();
        let pairs = Zip::from(&margins).and(&y).map_collect(|m, y| Pair { grad: m - y, hess: 1.0 });
        assert!(matches!(session.step_with(pairs.slice(s![1.., ..])), Err(Error::Length { .. })));
        let mut bad = pairs.clone();
        bad[[7, 0]].hess = f32::NAN;
        assert!(matches!(session.step_with(bad.view()), Err(Error::BadTarget { row: 7, .. })));
        session.step_with(pairs.view()).unwrap();
    }
    assert_eq!(session.model().unwrap(), train("", &Dataset::new(&x, &y), 4));
}

#[test]
fn an_evaluation_set_of_other_cuts_is_refused() {
    let (x, y) = rows();
    let (rows, params) = (Dataset::new(&x, &y), Params::xgboost().build().unwrap());
    let trainer = Trainer::new(&params);
    let [one, other] = [(); 2].map(|()| trainer.bin(&rows).unwrap());
    let set = trainer.bin_eval_set(&one, "valid", &rows).unwrap();
    let refusal = Session::new(&params, &other, &[set], Options::default()).err();
    assert!(matches!(refusal, Some(Error::EvalSet { .. })));
}

#[test]
fn a_failing_callback_ends_training_with_its_own_error() {
    let (x, y) = rows();
    let params = Params::xgboost().build().unwrap();
    let mut trainer = Trainer::new(&params).try_on_round(|round| match round.index {
        2 => Err(std::fmt::Error.into()),
        _ => Ok(ControlFlow::Continue(())),
    });
    let error = trainer.fit(&Dataset::new(&x, &y), 10).unwrap_err();
    assert!(matches!(error, Error::Callback { source } if source.is::<std::fmt::Error>()));
}

#[test]
fn cancelling_one_rank_ends_all_within_a_round() {
    let (x, y) = rows();
    let params = builder("threads=1").build().unwrap();
    let outcomes = run_in_process(2, |job| {
        let own = s![200 * job.rank()..200 * (job.rank() + 1), ..];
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
            .fit(&Dataset::new(x.slice(own), y.slice(own)), 1000);
        (matches!(outcome, Err(Error::Cancelled)), rounds)
    });
    assert_eq!(outcomes, [(true, 3); 2]);
}
