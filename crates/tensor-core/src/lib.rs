//! The vocabulary that the Boskage crates share.
//!
//! ```
//! use boskage_tensor_core::Table;
//!
//! let table = Table::builder()
//!     .numbers("age", [31.0, f32::NAN, 58.0])
//!     .categories("city", [Some("Oslo"), Some("Lima"), None])
//!     .build()?;
//! assert_eq!(table.column("city")?[..2], [1.0, 0.0]); // levels are sorted
//! # Ok::<(), boskage_tensor_core::TableError>(())
//! ```

pub mod batch;
pub use batch::{Batch, BatchSource};

pub mod collective;
pub use collective::{Collective, CollectiveError};

mod csr;
pub use csr::{Csr, CsrError, CsrView};

mod exact_sum;
pub use exact_sum::ExactSum;

pub mod math;

pub mod random;

mod schema;
pub use schema::{Field, Kind, Levels, MAX_LEVELS, Schema};

pub mod simd;

mod table;
pub use table::{Aligned, Table, TableBuilder, TableError};

mod dtype;
pub use dtype::{DType, UnknownDType};

mod shape;
pub use shape::{MAX_RANK, Shape, ShapeError};

pub mod tensor;
pub use tensor::{AsTensor, Element, Tensor, TensorError};
