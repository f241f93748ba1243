//! XGBoost's model document, in its two spellings: JSON and UBJSON.

mod dictionaries;
mod document;
mod export;
mod header;
mod import;
mod inputs;
mod objective;
mod splits;
mod ubjson;
mod value;

pub(super) use export::export;
pub use header::XgboostHeader;
pub(super) use import::import;
pub(super) use inputs::check_schema;

use crate::ModelError;

fn damaged(reason: impl ToString) -> ModelError {
    ModelError::Damaged { format: "XGBoost", reason: reason.to_string() }
}
