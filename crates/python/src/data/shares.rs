//! Gives the ranks' shares of a frame the columns that the whole frame would have.

use boskage_tensor_core::cell::CodingSample;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Kind, Levels, Schema, Table};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::column::{Column, Dictionary, Usage, distinct};
use crate::error::OrRaise;

/// The variants of [`Column`]. Of those that hold numbers, a later one is wider.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variant {
    Floats,
    Doubles,
    LargeIntegers,
    Bools,
    Days,
    Texts,
    Categories,
}

impl Variant {
    /// In the order of their numbers, by which ranks exchange them.
    const ALL: [Self; 7] = {
        use Variant::*;
        [Floats, Doubles, LargeIntegers, Bools, Days, Texts, Categories]
    };

    fn contents(self) -> &'static str {
        match self {
            Self::Floats | Self::Doubles | Self::LargeIntegers => "numbers",
            Self::Bools => "booleans",
            Self::Days => "dates",
            Self::Texts => "text",
            Self::Categories => "categories",
        }
    }
}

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
    fn variant(&self) -> Variant {
        match self {
            Self::Floats(_) => Variant::Floats,
            Self::Doubles(_) => Variant::Doubles,
            Self::LargeIntegers(_) => Variant::LargeIntegers,
            Self::Bools(_) => Variant::Bools,
            Self::Days(_) => Variant::Days,
            Self::Texts(..) => Variant::Texts,
            Self::Categories(..) => Variant::Categories,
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
        let all = ranks.gather(&[[self.variant() as usize, has_values.into()]]).or_raise()?;
        let variant = |rank: usize| Variant::ALL[all[rank][0]];
        let mut with_values = (0..all.len()).filter(|&rank| all[rank][1] == 1);
        let first = with_values.next().unwrap_or(0);
        let contents = variant(first).contents();
        if let Some(other) = with_values.find(|&rank| variant(rank).contents() != contents) {
            return Err(PyValueError::new_err(format!(
                "column {name:?} holds {contents} on rank {first}, but {} on rank {other}; give it \
                 one type in every partition",
                variant(other).contents()
            )));
        }
        let alike = (0..all.len()).map(variant).filter(|own| own.contents() == contents);
        let mut widest = alike.fold(variant(first), Variant::max);
        let has_fractions = || ranks.any(numbers().any(|number| number.fract().abs() > 0.0));
        if widest == Variant::LargeIntegers && has_fractions().or_raise()? {
            widest = Variant::Doubles;
        }
        let floats = || numbers().map(|number| number as f32).collect();
        Ok(match widest {
            _ if widest == self.variant() => self,
            Variant::Floats => Self::Floats(floats()),
            Variant::Doubles => Self::Doubles(numbers().collect()),
            Variant::LargeIntegers => Self::LargeIntegers(
                numbers().map(|own| own.is_finite().then_some(own as i128)).collect(),
            ),
            Variant::Bools => Self::Bools(floats()),
            Variant::Days => Self::Days(numbers().collect()),
            Variant::Texts => Self::Texts(Levels::default(), floats()),
            Variant::Categories => Self::Categories(Levels::default(), floats()),
        })
    }

    /// The column with the levels of all ranks, if it is to have any.
    pub(super) fn with_common_levels(self, usage: Usage, ranks: Ranks<'_>) -> PyResult<Self> {
        Ok(match self {
            Self::LargeIntegers(ids) if usage.ids_are_categories => {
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
