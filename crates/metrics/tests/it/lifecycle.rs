//! States, caching and `forward`, on metrics that a user defines.

use boskage_metrics::collective::run_in_process;
use boskage_metrics::*;
use ndarray::{ArrayD, arr0, array};
use serde::{Deserialize, Serialize};

/// Adds its inputs up in `x`, which has no reduction.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Total;

impl Definition for Total {
    type Input<'a> = f64;
    type Output = f64;

    fn declare(&self, states: &mut States) -> Result<(), Error> {
        states.add("x", arr0(0.0), Reduction::None)
    }

    fn update(&self, states: &mut States, amount: &f64) -> Result<(), Error> {
        states["x"] += *amount;
        Ok(())
    }

    fn compute(&self, states: &States) -> f64 {
        states["x"].sum()
    }
}

fn total() -> Cached<Custom<Total>> {
    Cached::new(Custom::new(Total).unwrap())
}

fn x(metric: &Cached<Custom<Total>>) -> f64 {
    metric.inner().states()["x"].sum()
}

/// Keeps its last input under each reduction, and every input in a list. It refuses a negative
/// one, but only after writing it down.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Last;

const REDUCTIONS: [&str; 6] = ["sum", "mean", "cat", "min", "max", "none"];

impl Definition for Last {
    type Input<'a> = f64;
    type Output = Vec<Vec<f64>>;

    fn declare(&self, states: &mut States) -> Result<(), Error> {
        REDUCTIONS.iter().try_for_each(|name| states.add(name, arr0(0.0), name.parse()?))?;
        states.add(
            "count",
            arr0(1.0),
            Reduction::Custom(|all| arr0(all.len() as f64).into_dyn()),
        )?;
        states.add_list("list")?;
        states.set_persistent("list", false)
    }

    fn update(&self, states: &mut States, &value: &f64) -> Result<(), Error> {
        states.push("list", &[value])?;
        REDUCTIONS.iter().for_each(|name| states[name].fill(value));
        if value < 0.0 { Err(Error::Custom("negative".into())) } else { Ok(()) }
    }

    fn compute(&self, states: &States) -> Vec<Vec<f64>> {
        let names = REDUCTIONS.iter().chain(&["count", "list"]);
        names.map(|name| states[name].iter().copied().collect()).collect()
    }
}

fn last(value: f64) -> Custom<Last> {
    let mut metric = Custom::new(Last).unwrap();
    metric.update(&value).unwrap();
    metric
}

#[test]
fn a_metric_may_do_nothing_but_may_not_reshape_a_state() {
    #[derive(Clone)]
    struct Idle;
    impl Definition for Idle {
        type Input<'a> = Option<ArrayD<f64>>;
        type Output = ();
        fn declare(&self, states: &mut States) -> Result<(), Error> {
            Total.declare(states)
        }
        fn update(&self, states: &mut States, x: &Option<ArrayD<f64>>) -> Result<(), Error> {
            x.iter().for_each(|x| states["x"] = x.clone());
            Ok(())
        }
        fn compute(&self, _: &States) {}
    }
    let mut idle = Custom::new(Idle).unwrap();
    assert_eq!(idle.forward(&None), Ok(()));
    assert!(matches!(idle.update(&Some(array![1.0].into_dyn())), Err(Error::State { .. })));
    assert_eq!(idle.states()["x"], arr0(0.0).into_dyn());
}

#[test]
fn each_state_has_a_reduction_that_is_found_by_name() {
    let mut states = States::default();
    let minus_one = Reduction::Custom(|_| arr0(-1.0).into_dyn());
    for (name, reduction) in
        [("a", Reduction::Sum), ("b", Reduction::Mean), ("c", Reduction::Cat), ("e", minus_one)]
    {
        states.add(name, arr0(0.0), reduction).unwrap();
    }
    let reduce = |name, copies: [ArrayD<f64>; 2]| {
        states.reduction(name).unwrap().apply(&copies.each_ref().map(|copy| copy.view()))
    };
    let scalars = |values: [f64; 2]| values.map(|value| arr0(value).into_dyn());
    assert_eq!(reduce("a", scalars([1.0, 1.0])), Some(arr0(2.0).into_dyn()));
    assert_eq!(reduce("b", scalars([1.0, 2.0])), Some(arr0(1.5).into_dyn()));
    assert_eq!(reduce("c", [(); 2].map(|()| array![1.0].into_dyn())).unwrap().shape(), [2]);
    assert_eq!(reduce("e", scalars([1.0, 1.0])), Some(arr0(-1.0).into_dyn()));
    assert_eq!(reduce("a", [array![1.0].into_dyn(), array![1.0, 2.0].into_dyn()]), None);
}

#[test]
fn an_unknown_reduction_and_a_repeated_name_are_errors() {
    assert!(matches!("xyz".parse::<Reduction>(), Err(Error::UnknownReduction { .. })));
    let mut states = States::default();
    states.add_list("x").unwrap();
    assert!(matches!(Total.declare(&mut states), Err(Error::DuplicateName { .. })));
}

#[test]
fn only_persistent_states_are_in_the_state_dict() {
    let mut dict = last(4.0).state_dict();
    assert!(dict.contains_key("sum") && !dict.contains_key("list"));
    let mut other = last(9.0);
    other.load_state_dict(dict.clone()).unwrap();
    assert_eq!([other.states()["sum"].sum(), other.states()["list"].sum()], [4.0, 9.0]);
    dict.insert("sum".into(), array![1.0, 2.0].into_dyn());
    assert!(
        other.load_state_dict(dict).is_err() && other.load_state_dict(StateDict::new()).is_err()
    );
}

#[test]
fn reset_restores_defaults_and_empties_both_caches() {
    let mut metric = total();
    assert_eq!(metric.forward(&1.0), Ok(1.0));
    metric.inner_mut().load_state_dict([("x".into(), arr0(5.0).into_dyn())].into()).unwrap();
    assert_eq!(metric.compute(), 5.0);
    metric.reset();
    assert_eq!((x(&metric), metric.cached(), metric.last_batch()), (0.0, None, None));
    assert_eq!(metric.compute(), 0.0);
}

#[test]
fn updates_accumulate_and_leave_the_cache_empty() {
    let mut metric = total();
    assert_eq!((x(&metric), metric.cached()), (0.0, None));
    for (amount, sum) in [(1.0, 1.0), (2.0, 3.0)] {
        metric.update(&amount).unwrap();
        assert_eq!((x(&metric), metric.cached()), (sum, None));
    }
}

#[test]
fn compute_caches_and_never_changes_the_state() {
    let mut metric = total();
    assert_eq!((metric.compute(), x(&metric)), (0.0, 0.0));
    for (amount, sum) in [(1.0, 1.0), (2.0, 3.0)] {
        metric.update(&amount).unwrap();
        assert_eq!(metric.cached(), None);
        assert_eq!((metric.compute(), metric.cached()), (sum, Some(&sum)));
    }
}

#[test]
fn compute_and_reset_gives_each_stretch_alone() {
    let mut metric = total();
    let values =
        [1.0, 2.0].map(|amount| metric.update(&amount).map(|()| metric.compute_and_reset()));
    assert_eq!(values, [Ok(1.0), Ok(2.0)]);
}

#[test]
fn forward_gives_the_batch_alone_while_accumulating() {
    let mut metric = total();
    for amount in [5.0, 8.0] {
        assert_eq!(metric.forward(&amount), Ok(amount));
        assert_eq!(metric.last_batch(), Some(&amount));
    }
    assert_eq!((metric.compute(), x(&metric)), (13.0, 13.0));

    let mut error = Mean::mae();
    assert_eq!([5, 8].map(|label| error.forward(&Batch::new(&[0], &[label]))), [Ok(5.0), Ok(8.0)]);
    assert_eq!(error.compute(), 6.5);
}

#[test]
fn a_restored_copy_carries_on_from_where_it_was() {
    let mut original = total();
    original.update(&1.0).unwrap();
    let restore = || Cached::<Custom<Total>>::from_json(&original.to_json().unwrap()).unwrap();
    let [mut kept, mut emptied] = [restore(), restore()];
    assert_eq!([kept.compute(), emptied.compute_and_reset()], [1.0; 2]);
    kept.update(&5.0).and(emptied.update(&5.0)).unwrap();
    assert_eq!([kept.compute(), emptied.compute(), restore().compute()], [6.0, 5.0, 1.0]);
}

#[test]
fn nan_and_infinity_in_a_state_survive_saving() {
    for value in [f64::NAN, f64::INFINITY] {
        let restored = Custom::<Last>::from_json(&last(value).to_json().unwrap()).unwrap();
        assert_eq!(format!("{:?}", restored.compute()), format!("{:?}", last(value).compute()));
    }
}

#[test]
fn reductions_apply_over_all_ranks_at_once() {
    let all = vec![1.0, 2.0, 6.0];
    let expected = [
        vec![9.0],
        vec![3.0],
        all.clone(),
        vec![1.0],
        vec![6.0],
        all.clone(),
        vec![3.0],
        all.clone(),
    ];
    // The last rank sees nothing, so its defaults take no part.
    let synced = run_in_process(4, |job| {
        let metric = all.get(job.rank()).map_or(Custom::new(Last).unwrap(), |&value| last(value));
        metric.synced(job).unwrap().compute()
    });
    assert_eq!(synced, [(); 4].map(|()| expected.clone()));

    let (mut first, mut second) = (last(1.0), last(2.0));
    second.merge(&last(6.0)).and_then(|()| first.merge(&second)).unwrap();
    assert_eq!(Custom::<Last>::from_json(&first.to_json().unwrap()).unwrap().compute(), expected);
}

#[test]
fn a_failed_update_is_undone() {
    let mut metric = last(1.0);
    assert_eq!(metric.update(&-1.0), Err(Error::Custom("negative".into())));
    assert_eq!(metric.compute(), last(1.0).compute());
}
