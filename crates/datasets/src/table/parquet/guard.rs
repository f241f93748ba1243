//! The Parquet decoder panics on some damaged files, and those must be errors like any other.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, catch_unwind};

use parquet::errors::ParquetError;

use crate::table::error::ErrorKind;

thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });

pub fn guarded<T>(decode: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ErrorKind> {
    DECODING.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(false);
    let reason = match outcome {
        Ok(Ok(decoded)) => return Ok(decoded),
        Ok(Err(ParquetError::General(reason))) => reason,
        Ok(Err(ParquetError::External(cause))) => match cause.downcast::<ErrorKind>() {
            Ok(problem) => return Err(*problem),
            Err(other) => other.to_string(),
        },
        Ok(Err(other)) => other.to_string(),
        Err(_) => "it is damaged; write it again".to_owned(),
    };
    Err(ErrorKind::Parquet { reason })
}

/// Keeps the Parquet decoder's panics, which the reader turns into errors, from being printed too.
///
/// This wraps the process's panic hook, which is a program's to change and never a library's, so
/// call it once from `main`. Every other panic still reaches the hook.
pub fn silence_parquet_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !(cfg!(panic = "unwind") && DECODING.get()) {
            usual(info);
        }
    }));
}
