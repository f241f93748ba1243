//! The small facts that ranks settle together, by all-reduce and all-gather.

use std::fmt;

use boskage_tensor_core::collective::Ranks;

use crate::{Error, Result};

/// Refuses to go on unless every rank has the same `description`.
pub(crate) fn agree(description: &dyn fmt::Debug, ranks: Ranks<'_>) -> Result<()> {
    // A schema's category names can run to many megabytes, so only a checksum is kept and sent.
    struct Checksum(crc32fast::Hasher);
    impl fmt::Write for Checksum {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.update(text.as_bytes());
            Ok(())
        }
    }
    if ranks.is_alone() {
        return Ok(());
    }
    let mut checksum = Checksum(crc32fast::Hasher::new());
    fmt::write(&mut checksum, format_args!("{description:?}")).expect("a checksum takes any text");
    let all = ranks.gather(&[checksum.0.finalize()])?;
    let other = all.iter().position(|&other| other != all[0]);
    other.map_or(Ok(()), |rank| Err(Error::RanksDisagree { rank }))
}

/// The wrapping sum of all ranks' fingerprints.
pub(super) fn sum(value: u64, ranks: Ranks<'_>) -> Result<u64> {
    Ok(ranks.gather(&[value])?.into_iter().fold(0, u64::wrapping_add))
}

pub(super) fn least(value: usize, ranks: Ranks<'_>) -> Result<usize> {
    Ok(ranks.gather(&[value])?.into_iter().fold(value, usize::min))
}
