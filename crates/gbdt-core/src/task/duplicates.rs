//! Finds duplicate rows, which a hold-out must keep on one side.
//!
//! In a table of few values, rows are alike by chance, and new rows will be like them too. So equal
//! rows count as copies only if the columns vary too much to explain them, and their labels agree.
//! Copies may differ in columns that only tag them, such as a running number or an export's name.

use std::collections::BTreeMap;

use boskage_tensor_core::Kind;
use boskage_tensor_core::random::Key;
use rayon::prelude::*;

use super::{Scheme, Task, ordering};
use crate::data::visit_columns;
use crate::{Error, Features};

/// Chance explains the repeated rows unless there are this many times more than it would give.
const BEYOND_CHANCE: f64 = 10.0;
/// Of the rows that repeat another's features, this share must repeat its label too.
const LEAST_AGREEMENT: f64 = 0.9;
/// Fewer distinct rows than this cannot be divided among folds.
const FEWEST_ORIGINALS: usize = 10;
/// A smaller share of copies than this hardly changes a score.
const LEAST_SHARE: f64 = 0.01;
/// The rows from which chance is estimated.
const SAMPLE_ROWS: usize = 4096;
/// The rows among which tags are looked for.
const TAG_SAMPLE_ROWS: usize = 1 << 14;
/// Rows that differ in a tag count as copies only if their labels would disagree this often by
/// chance,
const ENOUGH_DISAGREEMENTS: f64 = 10.0;
/// and they do disagree at most this share of that number of times.
const MOST_DISAGREEMENT: f64 = 0.02;
/// A tag hides the copies if this many times more rows repeat without it.
const LEAST_TAG_GAIN: f64 = 1.5;
/// If more rows than this are equal but for a tag, they are a common kind of row and not copies.
const MOST_TAGGED_COPIES: usize = 10;
/// The rows that a thread hashes at a time.
const CHUNK_ROWS: usize = 1 << 13;

/// The rows of a task in which some are copies.
pub(super) struct Duplicates {
    /// Of each row's features, less any tags.
    pub(super) hashes: Vec<u64>,
    /// The share of the rows that repeat an earlier one, in the class where it is largest.
    pub(super) share: f64,
}

impl Task<'_> {
    /// The duplicate rows, unless there are none or the scheme keeps larger blocks together anyway.
    pub(super) fn copies(&self, scheme: Scheme) -> Result<Option<Duplicates>, Error> {
        if !matches!(scheme, Scheme::Random | Scheme::Stratified | Scheme::BySerialNumber) {
            return Ok(None);
        }
        self.dataset.targets().check(self.own_rows()).map_err(|error| self.relocated(error))?;
        let tags = self.tags()?;
        if !tags.is_empty()
            && let Some(copies) = self.copies_but_for(&tags)?
        {
            return Ok(Some(copies));
        }
        self.copies_but_for(&[])
    }

    /// The columns that hide copies: the serial number, and one other tag at most.
    fn tags(&self) -> Result<Vec<usize>, Error> {
        if matches!(self.dataset.features(), Features::Sparse(_)) {
            return Ok(Vec::new());
        }
        let serial = self.serial_number()?;
        let sample = self.sample(TAG_SAMPLE_ROWS, 0)?;
        let tags = sample.tags_in_memory(serial)?;
        if !tags.is_empty() || sample.rows() == self.rows() {
            return Ok(tags);
        }
        // An even sample misses the copies that follow their originals.
        self.first_rows(TAG_SAMPLE_ROWS)?.tags_in_memory(serial)
    }

    fn tags_in_memory(&self, serial: Option<usize>) -> Result<Vec<usize>, Error> {
        let labels = self.with_labels(&vec![0; self.rows()]);
        let chance_to_disagree = 1.0 - chance_of_equal(labels);
        let serial = Vec::from_iter(serial);
        let mut hashes = vec![0; self.rows()];
        hash_rows(self.dataset.features(), &serial, 0, &mut hashes);
        // The repeats, if their labels leave no doubt that they are copies.
        let copies = |hashes: Vec<u64>| {
            let equal_features = repeats(hashes.clone());
            let by_chance = equal_features as f64 * chance_to_disagree;
            let disagreeing = || equal_features.saturating_sub(repeats(self.with_labels(&hashes)));
            let is_certain = by_chance >= ENOUGH_DISAGREEMENTS
                && disagreeing() as f64 <= MOST_DISAGREEMENT * by_chance;
            if is_certain { equal_features } else { 0 }
        };
        let copies_without = |tag: Vec<usize>| {
            let mut rest = hashes.clone();
            for &at in &tag {
                let salt = salt(at);
                let cells = rest.iter_mut().zip(self.feature(at));
                cells.for_each(|(hash, value)| *hash = hash.wrapping_sub(cell(salt, value)));
            }
            (copies(rest), tag)
        };
        let best = self.possible_tags(&serial)?.into_par_iter().map(copies_without).max();
        let least = LEAST_TAG_GAIN * repeats(hashes.clone()) as f64;
        Ok(match best.filter(|&(copies, _)| copies as f64 > least) {
            Some((_, tag)) => [serial, tag].concat(),
            None if !serial.is_empty() && copies(hashes) > 0 => serial,
            None => Vec::new(),
        })
    }

    /// The columns that are not measurements. Those that divide the rows into the same few batches,
    /// such as an export's number and its file's name, count as one tag.
    fn possible_tags(&self, serial: &[usize]) -> Result<Vec<Vec<usize>>, Error> {
        let schema = self.dataset.schema()?;
        let mut by_batches = BTreeMap::<Vec<u8>, Vec<usize>>::new();
        let mut others = Vec::new();
        for at in (0..schema.len()).filter(|at| !serial.contains(at)) {
            let values = self.feature(at);
            let is_whole = || !values.iter().any(|value| value.fract().abs() > 0.0);
            if let Some(batches) = batches(&values) {
                by_batches.entry(batches).or_default().push(at);
            } else if schema.fields()[at].kind != Kind::Number || is_whole() {
                others.push(vec![at]);
            }
        }
        Ok(by_batches.into_values().chain(others).collect())
    }

    /// The rows' hashes with their labels mixed in.
    fn with_labels(&self, hashes: &[u64]) -> Vec<u64> {
        let labels = self.dataset.targets().labels();
        let rows = hashes.iter().zip(labels.rows());
        rows.map(|(&hash, labels)| labels.iter().copied().fold(hash, mix)).collect()
    }

    fn copies_but_for(&self, tags: &[usize]) -> Result<Option<Duplicates>, Error> {
        let mut hashes = vec![0; self.own_rows()];
        self.dataset.features.for_each_batch(|first, batch| {
            let chunks = hashes[first..first + batch.rows()].par_chunks_mut(CHUNK_ROWS);
            chunks
                .enumerate()
                .for_each(|(at, chunk)| hash_rows(batch, tags, at * CHUNK_ROWS, chunk));
            Ok(())
        })?;
        let equal_features = self.all_repeats(hashes.clone())?;
        let originals = self.rows() - equal_features;
        let are_kinds = !tags.is_empty() && self.rows() > MOST_TAGGED_COPIES * originals;
        if equal_features == 0 || originals < FEWEST_ORIGINALS || are_kinds {
            return Ok(None);
        }
        let equal_rows = self.all_repeats(self.with_labels(&hashes))? as f64;
        if equal_rows < LEAST_AGREEMENT * equal_features as f64 {
            return Ok(None);
        }
        let share =
            self.largest_share_of_repeats(&hashes)?.unwrap_or(equal_rows / self.rows() as f64);
        if share < LEAST_SHARE {
            return Ok(None);
        }
        let pairs = (self.rows() as f64).powi(2) / 2.0;
        let by_chance =
            pairs * chance_of_equal_rows(self.sample(SAMPLE_ROWS, 0)?.dataset.features(), tags);
        Ok((equal_rows > BEYOND_CHANCE * by_chance).then_some(Duplicates { hashes, share }))
    }

    /// The [`repeats`] among the rows of all ranks.
    fn all_repeats(&self, hashes: Vec<u64>) -> Result<usize, Error> {
        let originals = ordering::distinct(hashes, |&hash| hash, self.ranks)?.len();
        Ok(self.rows() - self.ranks.count(originals)?)
    }

    /// The largest share of repeated rows in any class, if there are classes. Oversampling copies
    /// few rows in all, but every row of a rare class.
    fn largest_share_of_repeats(&self, hashes: &[u64]) -> Result<Option<f64>, Error> {
        let Some(classes) = self.classes() else { return Ok(None) };
        let by_class = |rows: &[[u64; 2]]| {
            let mut counts = vec![0; classes.len()];
            rows.iter().for_each(|&[_, class]| counts[class as usize] += 1);
            self.ranks.add_counts(&mut counts).map(|()| counts)
        };
        let rows = hashes.iter().zip(self.dataset.targets().labels());
        let rows = Vec::from_iter(rows.map(|(&hash, &class)| [hash, class as u64]));
        let all = by_class(&rows)?;
        let originals = by_class(&ordering::distinct(rows, |row| row[0], self.ranks)?)?;
        let share = |(all, originals): (usize, usize)| (all - originals) as f64 / all.max(1) as f64;
        Ok(all.into_iter().zip(originals).map(share).reduce(f64::max))
    }
}

/// The values numbered by first appearance, if they are few enough to name batches of copies.
fn batches(values: &[f32]) -> Option<Vec<u8>> {
    let mut seen = Vec::new();
    let number = |&value: &f32| {
        let at = seen.iter().position(|&known| known == bits(value)).unwrap_or(seen.len());
        if at == seen.len() {
            seen.push(bits(value));
        }
        (at < MOST_TAGGED_COPIES).then_some(at as u8)
    };
    values.iter().map(number).collect()
}

/// Equal values have equal bits here, whatever the sign of a zero or the payload of a NaN.
pub(super) fn bits(value: f32) -> u32 {
    if value.is_nan() { u32::MAX } else { (value + 0.0).to_bits() }
}

#[inline]
fn mix(hash: u64, value: f32) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = (hash ^ u64::from(bits(value))).wrapping_add(ODD).wrapping_mul(ODD);
    product ^ product >> 29
}

fn salt(column: usize) -> u64 {
    Key::new(column as u64).bits(0)
}

/// What a cell adds to the hash of a dense row.
#[inline]
fn cell(salt: u64, value: f32) -> u64 {
    mix(mix(salt, value), 0.0)
}

/// Hashes the rows from `first` on, without their `tags`. Sparse rows have none.
fn hash_rows(features: Features<'_>, tags: &[usize], first: usize, hashes: &mut [u64]) {
    if let Features::Sparse(matrix) = features {
        for (row, hash) in (first..).zip(hashes) {
            let (columns, values) = matrix.row(row);
            let entry = |(&column, &value)| Key::new(u64::from(column)).bits(bits(value).into());
            *hash = columns.iter().zip(values).map(entry).fold(0, u64::wrapping_add);
        }
        return;
    }
    let columns = Vec::from_iter((0..features.columns()).filter(|at| !tags.contains(at)));
    let mut done = vec![0; columns.len()];
    visit_columns(features, first..first + hashes.len(), &columns, |column, run| {
        let salt = salt(columns[column]);
        for (hash, &value) in hashes[done[column]..].iter_mut().zip(run) {
            *hash = hash.wrapping_add(cell(salt, value));
        }
        done[column] += run.len();
    });
}

/// How many of the hashes equal an earlier one.
fn repeats(mut hashes: Vec<u64>) -> usize {
    hashes.par_sort_unstable();
    hashes.windows(2).filter(|pair| pair[0] == pair[1]).count()
}

/// The chance that two of the hashes are equal.
fn chance_of_equal(mut hashes: Vec<u64>) -> f64 {
    hashes.sort_unstable();
    let share = |same: &[u64]| same.len() as f64 / hashes.len() as f64;
    hashes.chunk_by(|a, b| a == b).map(|same| share(same).powi(2)).sum()
}

/// The chance that two rows are equal but for their tags, if the columns were independent.
fn chance_of_equal_rows(sample: Features<'_>, tags: &[usize]) -> f64 {
    let mut cells: Vec<(u32, u32)> = Vec::new();
    if let Features::Sparse(matrix) = sample {
        for (columns, values) in (0..matrix.rows()).map(|row| matrix.row(row)) {
            cells.extend(columns.iter().zip(values).map(|(&column, &value)| (column, bits(value))));
        }
    } else {
        let columns = Vec::from_iter((0..sample.columns()).filter(|at| !tags.contains(at)));
        visit_columns(sample, 0..sample.rows(), &columns, |column, run| {
            cells.extend(run.iter().map(|&value| (column as u32, bits(value))));
        });
    }
    cells.par_sort_unstable();
    let pairs = |rows: usize| (rows * rows.saturating_sub(1)) as f64;
    let chance = |column: &[(u32, u32)]| {
        let equal: f64 = column.chunk_by(|a, b| a == b).map(|same| pairs(same.len())).sum();
        let absent = sample.rows().saturating_sub(column.len());
        (equal + pairs(absent)) / pairs(sample.rows())
    };
    cells.chunk_by(|a, b| a.0 == b.0).map(chance).product()
}
