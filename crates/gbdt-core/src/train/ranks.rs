//! The small facts that ranks settle together, by all-reduce and all-gather.

use std::fmt;

use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::gather_values;

use crate::data::Shard;
use crate::{Error, Result, Targets};

/// The rows that a median or a spread is estimated from.
const SAMPLE_ROWS: usize = 1024;

/// Refuses to go on unless every rank has the same `description`.
pub(crate) fn agree(description: &dyn fmt::Debug, collective: &dyn Collective) -> Result<()> {
    // A schema's category names can run to many megabytes, so only a checksum is kept and sent.
    struct Checksum(crc32fast::Hasher);
    impl fmt::Write for Checksum {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.update(text.as_bytes());
            Ok(())
        }
    }
    if collective.ranks() == 1 {
        return Ok(());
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

/// Whether `is_true` holds on any rank.
pub(super) fn any(is_true: bool, collective: &dyn Collective) -> Result<bool> {
    let mut count = [i64::from(is_true)];
    collective.all_sum(&mut count)?;
    Ok(count[0] > 0)
}

/// The ascending values of a sample of all ranks' rows, however those are divided. Rows of weight 0
/// are never drawn, and adding some changes nothing.
pub(super) fn sorted_sample(
    targets: &Targets<'_>,
    value: impl Fn(usize) -> f64,
    collective: &dyn Collective,
) -> Result<Vec<f64>> {
    let weighted = targets.weighted_rows();
    let rows = weighted.as_ref().map_or(targets.labels().nrows(), Vec::len);
    let drawn = Shard::new(rows, collective)?.sample(SAMPLE_ROWS).into_iter();
    let own = drawn.map(|at| value(weighted.as_ref().map_or(at, |weighted| weighted[at])));
    let mut all = gather_values(collective, &Vec::from_iter(own))?.concat();
    all.sort_unstable_by(f64::total_cmp);
    Ok(all)
}
