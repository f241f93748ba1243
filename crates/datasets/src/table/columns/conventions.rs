//! Settles the decimal mark, or the order of day and month, for each column of each file.
//!
//! A convention is its position in `Decimal::BOTH` or `DateOrder::BOTH`.

use std::collections::HashMap;
use std::ops::BitOr;

use boskage_tensor_core::cell::Decimal;

use super::census::Votes;
use crate::table::error::{ErrorKind, Fault};
use crate::table::place::Offset;

/// A bit for each convention that some cell needs.
#[derive(Clone, Copy, Default)]
struct Proof(u8);

impl Proof {
    fn of(votes: &Votes) -> Self {
        Self(u8::from(votes.only[0].count > 0) | u8::from(votes.only[1].count > 0) << 1)
    }

    fn of_all(proofs: impl Iterator<Item = Self>) -> Self {
        Self(proofs.map(|proof| proof.0).fold(0, u8::bitor))
    }

    /// The convention that some cell needs, if no cell needs the other.
    fn agreed(self) -> Option<usize> {
        self.0.is_power_of_two().then(|| self.0.ilog2() as usize)
    }
}

/// What is known of one column.
pub struct Evidence<'a> {
    /// One for each file, if the column holds values that have this sort of convention.
    pub votes: Option<&'a [Votes]>,
    /// The convention that training had.
    pub stored: Option<usize>,
}

impl Evidence<'_> {
    fn proof(&self, file: usize) -> Proof {
        self.votes.map(|votes| Proof::of(&votes[file])).unwrap_or_default()
    }
}

/// For each file and column, the convention that the evidence shows. In falling order, that is
///
/// 1. the column's own cells;
/// 2. the file's other columns, where they depart from what was expected of them;
/// 3. what is expected of it: its cells in the files with the same separator, or else training;
/// 4. the file's other columns, and then all those of the files with the same separator.
pub fn shown(columns: &[Evidence<'_>], separators: &[u8]) -> Vec<Vec<Option<usize>>> {
    let mut across_files = HashMap::<u8, Vec<Proof>>::new();
    for (file, &separator) in separators.iter().enumerate() {
        let proofs =
            across_files.entry(separator).or_insert_with(|| vec![Proof::default(); columns.len()]);
        proofs.iter_mut().zip(columns).for_each(|(proof, column)| proof.0 |= column.proof(file).0);
    }
    let of_file = |(file, separator): (usize, &u8)| {
        let across = &across_files[separator];
        let expected = |at: usize| across[at].agreed().or(columns[at].stored);
        let proofs = || columns.iter().map(|column| column.proof(file));
        let is_departure =
            |(proof, column): &(Proof, &Evidence<'_>)| proof.agreed() != column.stored;
        let departure =
            Proof::of_all(proofs().zip(columns).filter(is_departure).map(|(proof, _)| proof));
        let in_file = Proof::of_all(proofs()).agreed();
        let anywhere = Proof::of_all(across.iter().copied()).agreed();
        let choose = |(at, own): (usize, Proof)| {
            own.agreed().or(departure.agreed()).or(expected(at)).or(in_file).or(anywhere)
        };
        proofs().enumerate().map(choose).collect()
    };
    separators.iter().enumerate().map(of_file).collect()
}

/// A cell that gave a file's column a convention other than training's, by the rules of [`shown`].
pub fn deciding_cell<'a>(
    columns: &[Evidence<'a>],
    column: usize,
    file: usize,
    convention: usize,
) -> Option<&'a (Offset, String)> {
    let proof = |votes: &'a Votes| votes.only[convention].first.as_deref();
    let own = columns[column].votes?;
    let departing = columns.iter().filter(|other| other.stored != Some(convention));
    let in_file = departing.filter_map(|other| Some(&other.votes?[file]));
    [&own[file]].into_iter().chain(in_file).chain(own).find_map(proof)
}

/// Whether only training's decimal comma would make thousands of a cell such as `2.345`, which the
/// file has or may have further down. Files with commas between fields nearly always mean a fraction.
pub fn doubts_stored_comma(columns: &[Evidence<'_>], column: usize, file: usize) -> bool {
    let Evidence { votes: Some(votes), stored: Some(stored) } = columns[column] else {
        return false;
    };
    Decimal::BOTH[stored] == Decimal::Comma
        && votes[file].open.first.as_ref().is_none_or(|first| first.1.contains('.'))
        && columns.iter().all(|column| column.proof(file).0 == 0)
}

/// Refuses cells that contradict each other, or that need a convention where there is none.
pub fn check(
    votes: &Votes,
    is_settled: bool,
    what: &'static str,
    ambiguous: fn(String) -> ErrorKind,
) -> Result<(), Fault> {
    let rarer = usize::from(votes.only[1].count <= votes.only[0].count);
    if let (Some(odd), Some(usual)) = (&votes.only[rarer].first, &votes.only[1 - rarer].first) {
        let (value, other) = (odd.1.clone(), usual.1.clone());
        return Err(Fault::new(odd.0, ErrorKind::Inconsistent { value, other, what }));
    }
    match &votes.open.first {
        Some(open) if !is_settled => Err(Fault::new(open.0, ambiguous(open.1.clone()))),
        _ => Ok(()),
    }
}

/// The decimal mark of a column whose marks all stand before three digits, by the file's separator.
pub fn usual_decimal(numbers: &Votes, separator: u8) -> Option<Decimal> {
    let has_points = numbers.open.first.as_ref().is_some_and(|first| first.1.contains('.'));
    // A program that writes 29 for 29.000 would shorten one fraction in ten, so among a hundred
    // that all have three digits, the mark groups thousands.
    let groups = numbers.open.count >= 100 && numbers.all.count > numbers.open.count;
    match (separator, has_points) {
        (b',', _) => Some(Decimal::Point),
        (b';', true) => groups.then_some(Decimal::Comma),
        (_, true) => Some(Decimal::Point),
        (_, false) => groups.then_some(Decimal::Point),
    }
}
