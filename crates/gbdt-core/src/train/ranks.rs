//! The small facts that ranks settle before they train.

use std::fmt;

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::gather_values;

use crate::{Error, Result};

/// Refuses to go on unless every rank has the same `description`.
pub(super) fn agree(description: &dyn fmt::Debug, collective: &dyn Collective) -> Result<()> {
    // A schema's category names can run to many megabytes, so only a checksum is kept and sent.
    struct Checksum(crc32fast::Hasher);
    impl fmt::Write for Checksum {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.update(text.as_bytes());
            Ok(())
        }
    }
    let mut checksum = Checksum(crc32fast::Hasher::new());
    fmt::write(&mut checksum, format_args!("{description:?}")).expect("a checksum takes any text");
    let all = collective.all_gather(&checksum.0.finalize().to_le_bytes())?;
    all.iter()
        .position(|other| *other != all[0])
        .map_or(Ok(()), |rank| Err(Error::RanksDisagree { rank }))
}

/// It wraps, as fingerprints do.
pub(super) fn sum(value: u64, collective: &dyn Collective) -> Result<u64> {
    Ok(gather_values(collective, &[value])?.concat().into_iter().fold(0, u64::wrapping_add))
}

pub(super) fn least(value: usize, collective: &dyn Collective) -> Result<usize> {
    Ok(gather_values(collective, &[value])?.concat().into_iter().fold(value, usize::min))
}
