//! Users' types in configs, and the data sets made of other data sets.

use std::sync::Arc;

use boskage_datasets::dataset::{
    ConcatDataset, Dataset, InMemory, Key, Registry, RepeatDataset, Result, SharedDataset, Subset,
    random_split,
};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct ToyDataset {
    #[serde(default)]
    cnt: usize,
}

impl Dataset for ToyDataset {
    type Item = usize;

    fn len(&self) -> usize {
        100
    }

    fn get(&self, index: usize, _key: Key) -> Result<usize> {
        Ok(1000 * self.cnt + index)
    }
}

fn registry() -> Registry<usize> {
    let mut registry = Registry::default();
    registry.register("ToyDataset", Ok::<ToyDataset, _>).unwrap();
    registry
}

fn refusal(config: Value) -> String {
    registry().build(&config).expect_err("the config was accepted").to_string()
}

pub fn numbers(range: std::ops::Range<usize>) -> SharedDataset<usize> {
    Arc::new(InMemory(range.collect()))
}

fn items(dataset: &dyn Dataset<Item = usize>) -> Vec<usize> {
    (0..dataset.len()).map(|index| dataset.get(index, Key::new(0)).unwrap()).collect()
}

#[test]
fn a_users_type_takes_default_arguments_and_its_own_keys_beat_them() {
    let cnt = |config, defaults| {
        let dataset = registry().build_with(&config, &defaults).unwrap();
        dataset.downcast_ref::<ToyDataset>().unwrap().cnt
    };
    assert_eq!(cnt(json!({"type": "ToyDataset"}), json!({})), 0);
    assert_eq!(cnt(json!({"type": "ToyDataset"}), json!({"cnt": 1})), 1);
    assert_eq!(cnt(json!({"type": "ToyDataset", "cnt": 2}), json!({"cnt": 1})), 2);
    assert_eq!(cnt(json!({"cnt": 3}), json!({"type": "ToyDataset"})), 3);
}

#[test]
fn lists_concatenate_repeats_wrap_and_defaults_reach_inside() {
    let config = json!([
        {"type": "RepeatDataset", "times": 2, "dataset": {"type": "ToyDataset"}},
        {"type": "ConcatDataset", "datasets": [{"type": "ToyDataset", "cnt": 5}]},
    ]);
    let dataset = registry().build_with(&config, &json!({"cnt": 1})).unwrap();
    let members = dataset.downcast_ref::<ConcatDataset<usize>>().unwrap().members();
    assert!(members[0].downcast_ref::<RepeatDataset<usize>>().is_some());
    assert!(items(&*dataset).into_iter().eq((1000..1100).chain(1000..1100).chain(5000..5100)));
}

#[test]
fn a_preset_fills_in_keys() {
    let mut registry = registry();
    registry.register_preset("Seven", &json!({"type": "ToyDataset", "cnt": 7})).unwrap();
    let first = |config| registry.build(&config).unwrap().get(0, Key::new(0)).unwrap();
    assert_eq!(first(json!({"type": "Seven"})), 7000);
    assert_eq!(first(json!({"type": "Seven", "cnt": 1})), 1000);
}

#[test]
fn mistakes_are_located_and_the_nearest_name_is_offered() {
    assert_eq!(
        refusal(json!({"type": "toydatset"})),
        "unknown type `toydatset`; did you mean `ToyDataset`?"
    );
    let repeat = |times, inner| json!({"type": "RepeatDataset", "times": times, "dataset": inner});
    assert_eq!(
        refusal(repeat(1, json!([{"type": "ToyDataset"}, {"type": "ToyDataset", "cnts": 1}]))),
        "dataset[1]: unknown key `cnts`; did you mean `cnt`?"
    );
    assert!(refusal(json!({"type": "ToyDataset", "cnt": -1})).starts_with("cnt: invalid value"));
    assert!(refusal(json!({"cnt": 1})).contains("`type` is missing"));
    assert!(refusal(json!([])).contains("at least one"));
    assert_eq!(refusal(repeat(0, json!({"type": "ToyDataset"}))), "times: must be at least 1");
    assert!(refusal(repeat(u64::MAX, json!({"type": "ToyDataset"}))).contains("limit"));
    let twice = registry().register("ToyDataset", Ok::<ToyDataset, _>).unwrap_err();
    assert!(twice.to_string().contains("already registered"));
}

#[test]
fn wrappers_skip_empty_members_and_refuse_indices_past_the_end() {
    let joined =
        ConcatDataset::new(vec![numbers(0..0), numbers(0..2), numbers(0..0), numbers(7..9)]);
    let joined = Arc::new(joined.unwrap());
    assert_eq!(items(&*joined), [0, 1, 7, 8]);
    let error = joined.get(4, Key::new(0)).unwrap_err();
    assert_eq!(error.to_string(), "there is no sample 4 in a data set of 4");
    assert_eq!(items(&Subset::new(joined.clone(), vec![3, 0, 3]).unwrap()), [8, 0, 8]);
    assert!(Subset::new(joined, vec![4]).is_err());
    assert!(RepeatDataset::new(numbers(0..0), 3).unwrap().get(0, Key::new(0)).is_err());
}

#[test]
fn a_random_split_deals_every_sample_once() {
    let split = |seed| random_split(numbers(0..101), [0.7, 0.2, 0.1], seed).unwrap();
    let parts = split(0).map(|part| items(&part));
    assert_eq!(parts.each_ref().map(Vec::len), [71, 20, 10]);
    let mut all = parts.concat();
    all.sort_unstable();
    assert!(all.into_iter().eq(0..101));
    assert_eq!(split(0)[1].indices(), parts[1]);
    assert_ne!(split(1)[1].indices(), parts[1]);
    for shares in [[0.0, 0.0], [2.0, -1.0], [f64::NAN, 1.0]] {
        assert!(random_split(numbers(0..5), shares, 0).is_err());
    }
}
