//! From the labels that a mask stores to the labels that a model learns.

use std::ops::Range;

use super::simd::vectorised;
use crate::dataset::{Error, Result};

pub(super) const DEFAULT_IGNORE_INDEX: u16 = 255;

/// `reduce_zero_label`, then a choice of classes, as one lookup: a label is never mapped twice.
#[derive(Debug)]
pub(super) struct LabelMap {
    pub ignore_index: u16,
    /// The highest label that may be stored, apart from the ignore index.
    highest: u16,
    /// Absent when every label stays as it is.
    table: Option<Box<[u16; 1 << 16]>>,
}

impl LabelMap {
    /// `classes` is how many the masks tell apart, and `chosen` lists those to keep, in their
    /// new order.
    pub fn new(
        ignore_index: u16,
        reduce_zero_label: bool,
        classes: Option<usize>,
        chosen: Option<&[usize]>,
    ) -> Result<Self> {
        let shift = u16::from(reduce_zero_label);
        let renumbered = chosen.map(<[usize]>::len).or(classes.filter(|_| reduce_zero_label));
        if let Some(count) = renumbered.filter(|&count| count > ignore_index.into()) {
            let problem = format!("{ignore_index} is also the label of one of the {count} classes");
            return Err(Error::config("ignore_index", problem + "; choose a higher one"));
        }
        let highest = match classes {
            Some(count) => u16::try_from(count - 1 + usize::from(shift)).unwrap_or(u16::MAX),
            // The next label up would be reduced to the ignore index.
            None if reduce_zero_label => ignore_index,
            None => u16::MAX,
        };
        let table = (reduce_zero_label || chosen.is_some()).then(|| {
            let mut table = Box::new([ignore_index; 1 << 16]);
            let all: Vec<usize> = (0..=highest.into()).collect();
            for (new, old) in chosen.unwrap_or(&all).iter().enumerate() {
                if let Some(entry) = table.get_mut(old + usize::from(shift)) {
                    *entry = new as u16;
                }
            }
            table[usize::from(ignore_index)] = ignore_index;
            table
        });
        Ok(Self { ignore_index, highest, table })
    }

    pub fn apply(&self, labels: &mut [u16]) -> Result<()> {
        let (ignored, highest) = (self.ignore_index, self.highest);
        let found = vectorised(
            #[inline(always)]
            || {
                let mut found = 0;
                for &label in labels.iter() {
                    found = found.max(if label == ignored { 0 } else { label });
                }
                found
            },
        );
        if found > highest {
            return Err(Error::other(format!(
                "holds the label {found}, but the classes end at {highest} and `ignore_index` is \
                 {ignored}; list every class that the masks use, or set `ignore_index`"
            )));
        }
        if let Some(table) = &self.table {
            labels.iter_mut().for_each(|label| *label = table[usize::from(*label)]);
        }
        Ok(())
    }
}

/// Pixels for each label.
#[derive(Default)]
pub(super) struct LabelCounts(Vec<u64>);

impl LabelCounts {
    /// Adds each run of equal labels with the weight of its positions. Masks are mostly long
    /// runs, which are skipped many labels at a time.
    pub fn add_runs(&mut self, labels: &[u16], weight: impl Fn(Range<usize>) -> u64) {
        const STRIDE: usize = 16;
        let mut start = 0;
        while let Some(&label) = labels.get(start) {
            let (blocks, _) = labels[start..].as_chunks::<STRIDE>();
            let differs = |block: &[u16; STRIDE]| block.iter().fold(0, |d, l| d | (l ^ label)) != 0;
            let mut end = start + STRIDE * blocks.iter().take_while(|b| !differs(b)).count();
            end += labels[end..].iter().take_while(|&&other| other == label).count();
            if self.0.len() <= label.into() {
                self.0.resize(usize::from(label) + 1, 0);
            }
            self.0[usize::from(label)] += weight(start..end);
            start = end;
        }
    }

    /// The labels that occur, with their pixels.
    pub fn counts(&self) -> impl Iterator<Item = (u16, u64)> + Clone {
        (0..=u16::MAX).zip(self.0.iter().copied()).filter(|&(_, pixels)| pixels > 0)
    }
}
