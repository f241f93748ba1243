//! Users' rows, and the cuts that turn their values into bins.

mod cache;
mod check;
mod columns;
mod concat;
mod cut_search;
mod cuts;
mod dataset;
mod distinct;
mod feed;
mod fingerprint;
mod ids;
mod mapped;
mod moved;
mod occupied;
mod parsed_cache;
mod per_row;
mod quantiles;
mod sample;
mod storage;

mod streamed;
mod targets;

pub use boskage_gbdt_model::{Absent, FeatureData, Features, IntoFeatures};
pub(crate) use cache::{Cache, Directory, Extent};
pub(crate) use check::{cells, check_features};
pub(crate) use columns::{Transposed, visit_columns};
pub(crate) use cut_search::{CutSearch, most_bins};
pub(crate) use cuts::MAX_BINS;
pub use cuts::{Bin, Cuts, FeatureCuts};
pub use dataset::Dataset;
pub use feed::Feed;
pub(crate) use fingerprint::fingerprint;
pub(crate) use mapped::column;
#[cfg(feature = "conformance")]
pub(crate) use mapped::table_of_array;
pub use per_row::{Label, PerRow};
pub(crate) use sample::{one_from_each_stretch, sampled_rows};
pub(crate) use storage::Storage;
pub use streamed::Streamed;
pub use targets::Targets;
pub(crate) use targets::require;
