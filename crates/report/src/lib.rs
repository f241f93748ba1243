#![doc = include_str!("../README.md")]
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod description;
pub mod figures;
mod folds;
mod inspection;
mod monitoring;
mod page;
mod scores;
mod summary;

pub use boskage_pipeline as pipeline;
pub use description::Description;
pub use folds::FoldScores;
pub use inspection::SEPARATORS;
pub use page::{evaluation_html, html};
pub use summary::Summary;

/// A result that people and programs can read.
pub trait Report: serde::Serialize {
    /// Lines for a terminal, with about six significant digits.
    fn text(&self) -> String;

    /// One line of JSON, with every digit.
    fn json(&self) -> String {
        serde_json::to_string(self).expect("every key of a result is text")
    }
}
