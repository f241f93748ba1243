//! Sessions that are looked into, and changed, between their rounds.

use boskage_gbdt_core::{Dataset, Error, Options, Params, Session, Trainer};
use ndarray::Array2;

use super::{builder, train};

fn rows() -> Dataset<'static> {
    let x = Array2::from_shape_fn((300, 2), |(row, column)| (row * (7 + column) % 31) as f32);
    let y = Vec::from_iter(x.rows().into_iter().map(|row| row[0] * row[1] / 100.0));
    Dataset::new(x, y)
}

fn params(settings: &str) -> Params {
    builder(settings).build().unwrap()
}

/// After two rounds, with the training rows as its evaluation set.
fn started(params: &Params) -> Session<'static> {
    let (rows, trainer) = (rows(), Trainer::new(params));
    let binned = trainer.bin(&rows).unwrap().into_owned();
    let watched = trainer.bin_eval_set(&binned, "train", &rows).unwrap().into_owned();
    let mut session = Session::new(params, &binned, &[watched], Options::default()).unwrap();
    (0..2).for_each(|_| session.step().unwrap());
    session
}

#[test]
fn new_parameters_give_the_model_that_continuing_gives() {
    let (rows, later) = (rows(), params("eta=0.1 max_depth=2 subsample=0.5"));
    let mut session = started(&params(""));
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
    let mut session = started(&params(dropping));
    session.set_params(&params(dropping)).unwrap();
    for other in ["", "rate_drop=0.6 objective=reg:absoluteerror"] {
        assert!(matches!(session.set_params(&params(other)), Err(Error::CannotContinue { .. })));
    }
    (0..3).for_each(|_| session.step().unwrap());
    assert_eq!(session.model().unwrap(), train(dropping, &rows(), 5));
}
