//! The crate as its users see it.

#![allow(
    clippy::needless_borrows_for_generic_args,
    reason = "rows and labels are passed borrowed on purpose, as most users pass them"
)]

mod defaults;
mod findings;
mod inputs;
mod task;
mod training;

use boskage_gbdt_core::task::{Effort, Plan};

/// The plan of tests that are not about averages of models, which take several times as long.
fn low_effort() -> Plan<'static> {
    Plan { effort: Effort::Low, ..Plan::default() }
}
