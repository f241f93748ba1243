//! Decides what each column holds, and fills it.
//!
//! The first rows give a plan, by which most files are then read in a single pass. When a cell or a
//! finished column contradicts it, a census of every row gives the final plan or the error.

mod census;
mod column;
mod conventions;
mod convert;
mod dictionary;
mod levels;
mod pass;
mod plan;
mod precision;
mod ranks;
mod reordered_header;
mod run;
mod select;
mod sink;
mod sort;
mod totals;
mod types;

pub use column::Finished;
pub use convert::fingerprint;
pub use levels::Groups;
pub use pass::Pass;
pub use plan::{ColumnPlan, Plan};
pub use precision::Precision;
pub use select::{Reading, Selection, Type};
pub use sink::{Sink, Values};
