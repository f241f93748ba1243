//! The one tree loop, which every device, page store and rank count runs. It is XGBoost's tree
//! updater and `Driver`, and scikit-learn's `TreeGrower`.

mod driver;
mod features;
mod frontier;
mod grown;
mod quantize;
mod summary;
mod unseen;

pub(crate) use driver::Grower;
pub(crate) use grown::{GrownTree, to_binned};
pub(crate) use summary::{GradientSummary, PROBES};
