//! Gives the ranks' shares of a frame the columns that the whole frame would have.

use boskage_tensor_core::cell::CodingSample;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Kind, Levels, Schema, Table};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::column::{Column, Dictionary, Usage};
use crate::error::OrRaise;

/// What each variant of a column holds, in the order of [`Column::variant`].
const CONTENTS: [&str; 7] =
    ["numbers", "numbers", "numbers", "truth values", "dates", "text", "categories"];

/// Refuses shares whose columns differ in their names or their order.
pub fn check_names(names: &[String], ranks: Ranks<'_>) -> PyResult<()> {
    let mut all = vec![Vec::new(); ranks.ranks()];
    ranks.for_each_text(names, |rank, name| all[rank].push(name.to_owned())).or_raise()?;
    let Some(rank) = all.iter().position(|names| *names != all[0]) else { return Ok(()) };
    Err(PyValueError::new_err(format!(
        "rank 0 has the columns {:?}, but rank {rank} has {:?}; give all the same, in one order",
        all[0], all[rank]
    )))
}

impl Column {
    fn variant(&self) -> usize {
        match self {
            Self::Floats(_) => 0,
            Self::Doubles(_) => 1,
            Self::LargeIntegers(_) => 2,
            Self::Bools(_) => 3,
            Self::Days(_) => 4,
            Self::Texts(..) => 5,
            Self::Categories(..) => 6,
        }
    }

    /// Each row's number or code.
    fn number(&self, row: usize) -> f64 {
        match self {
            Self::Floats(values) | Self::Bools(values) => values[row].into(),
            Self::Texts(_, codes) | Self::Categories(_, codes) => codes[row].into(),
            Self::Doubles(values) | Self::Days(values) => values[row],
            Self::LargeIntegers(values) => values[row].map_or(f64::NAN, |value| value as f64),
        }
    }

    /// The column in the type that holds all ranks' values. A share with none takes any type.
    pub(super) fn in_common_type(self, name: &str, ranks: Ranks<'_>) -> PyResult<Self> {
        let numbers = || (0..self.len()).map(|row| self.number(row));
        let has_values = numbers().any(|number| !number.is_nan());
        let all = ranks.gather(&[[self.variant(), has_values.into(), ranks.rank()]]).or_raise()?;
        let mut telling = all.iter().filter(|own| own[1] == 1);
        let [first, _, first_rank] = *telling.next().unwrap_or(&all[0]);
        if let Some(&[other, _, rank]) = telling.find(|own| CONTENTS[own[0]] != CONTENTS[first]) {
            return Err(PyValueError::new_err(format!(
                "column {name:?} holds {} on rank {first_rank}, but {} on rank {rank}; give it one \
                 type in every partition",
                CONTENTS[first], CONTENTS[other]
            )));
        }
        let alike = all.iter().map(|own| own[0]).filter(|&own| CONTENTS[own] == CONTENTS[first]);
        let mut widest = alike.fold(first, usize::max);
        if widest == 2
            && ranks.any(numbers().any(|number| number.fract().abs() > 0.0)).or_raise()?
        {
            widest = 1;
        }
        let floats = || numbers().map(|number| number as f32).collect();
        Ok(match widest {
            _ if widest == self.variant() => self,
            0 => Self::Floats(floats()),
            1 => Self::Doubles(numbers().collect()),
            2 => Self::LargeIntegers(
                numbers().map(|own| own.is_finite().then_some(own as i128)).collect(),
            ),
            3 => Self::Bools(floats()),
            4 => Self::Days(numbers().collect()),
            5 => Self::Texts(Levels::default(), floats()),
            _ => Self::Categories(Levels::default(), floats()),
        })
    }

    /// The column with the levels of all ranks, if it is to have any.
    pub(super) fn with_common_levels(self, usage: Usage, ranks: Ranks<'_>) -> PyResult<Self> {
        Ok(match self {
            Self::LargeIntegers(ids) if usage.names_integers => {
                let all =
                    distinct(ranks.gather(&distinct(ids.iter().flatten().copied())).or_raise()?);
                let code = |id: &Option<i128>| {
                    id.map_or(f32::NAN, |id| all.partition_point(|&own| own < id) as f32)
                };
                Self::Categories(
                    all.iter().map(i128::to_string).collect(),
                    ids.iter().map(code).collect(),
                )
            }
            Self::Texts(levels, codes) | Self::Categories(levels, codes) => {
                let (mut all, mut own) = (Dictionary::default(), Vec::new());
                let add = |rank, level: &str| {
                    let code = all.code(level);
                    own.extend((rank == ranks.rank()).then_some(code as f32));
                };
                ranks.for_each_text(levels.iter(), add).or_raise()?;
                let code = |&code: &f32| if code.is_nan() { code } else { own[code as usize] };
                Self::Categories(all.into_levels(), codes.iter().map(code).collect())
            }
            other => other,
        })
    }
}

pub fn distinct(ids: impl IntoIterator<Item = i128>) -> Vec<i128> {
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// A share's table with the codings and the origins of dates that all ranks' rows call for.
pub fn with_common_rules(table: &Table, ranks: Ranks<'_>) -> PyResult<Table> {
    let first_row = ranks.span(table.rows()).or_raise()?.first;
    let mut fields = table.schema().fields().to_vec();
    for (at, field) in fields.iter_mut().enumerate() {
        let Some(values) = table.exact(at) else { continue };
        if let Kind::Timestamp { origin } = &mut field.kind {
            *origin = ranks.first(Some(*origin).filter(|&own| own != 0)).or_raise()?.unwrap_or(0);
        } else {
            let mut sample = CodingSample::starting_at(first_row);
            sample.push(values);
            sample.join(ranks).or_raise()?;
            field.coding = sample.coding();
        }
    }
    Ok(table.align(&Schema::new(fields)).or_raise()?.table)
}
