//! The fewest rows of a leaf, and the weights of features in column samples.

use boskage_gbdt_core::device::conformance::uniform;
use boskage_gbdt_core::{Dataset, Trainer};
use boskage_tensor_core::random::Key;

use crate::common::{train, xgboost};

#[test]
fn min_child_samples_counts_rows_whatever_they_weigh() {
    let x = uniform((600, 3), 0.0, 1.0, Key::new(1));
    let y = uniform((600, 1), 0.0, 1.0, Key::new(2));
    for weight in [1.0, 0.125, 64.0] {
        let rows = Dataset::new(&x, &y).weights(vec![weight; 600]);
        let model = train("min_child_samples=17 min_child_weight=0 max_depth=9", &rows, 10);
        let covers = model.trees().flat_map(|tree| &tree.nodes).map(|node| node.cover);
        assert_eq!(covers.fold(f32::MAX, f32::min), 17.0 * weight);
    }
}

#[test]
fn features_are_sampled_in_proportion_to_their_weights() {
    let x = uniform((50, 3), 0.0, 1.0, Key::new(1));
    let y = uniform((50, 1), 0.0, 1.0, Key::new(2));
    let rows = Dataset::new(&x, &y);
    for stage in ["bytree", "bylevel", "bynode"] {
        let settings =
            format!("feature_weights=0:3,2:0 colsample_{stage}=0.4 max_depth=1 eta=0.001");
        let mut uses = [0usize; 3];
        for split in train(&settings, &rows, 400).trees().flat_map(|tree| tree.splits()) {
            uses[split.feature as usize] += 1;
        }
        assert!(uses[0].abs_diff(300) < 35 && uses[1].abs_diff(100) < 35, "{stage}: {uses:?}");
        assert_eq!(uses[2], 0);
    }
    let negative = xgboost("feature_weights=1,-1");
    let error = Trainer::new(&negative).fit(&rows, 1).err().unwrap();
    assert!(error.to_string().contains("feature_weights"), "{error}");
}
