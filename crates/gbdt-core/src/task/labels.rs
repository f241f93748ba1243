//! From label columns to a task, its classes, and the numbers that the learner takes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use boskage_tensor_core::Kind;
use boskage_tensor_core::cell::{Decimal, level_name, parse_bool, trim};
use boskage_tensor_core::collective::Ranks;

use super::input::Column;
use super::{CellFault, TaskError};
use crate::Objective;

/// The names of the classes, in the order of their numbers.
type Classes = Arc<[String]>;

/// Every class costs a tree a round and a margin a row, so more than this is a wrong column.
pub const MAX_CLASSES: usize = 10_000;

/// Up to this many distinct values are accepted as classes, however few rows each has.
const FEW_CLASSES: usize = 20;

/// The objective, and the classes by class number if the labels are classes.
pub(super) fn choose(
    labels: &[Column],
    asked: Option<&Objective>,
    positive: Option<&str>,
    ranks: Ranks<'_>,
) -> Result<(Objective, Option<Classes>), TaskError> {
    let mut classes = match labels {
        [label] => classes(label, asked, ranks)?,
        _ => None,
    };
    let objective = match (asked, classes.as_ref().map(Vec::len)) {
        (Some(Objective::Softmax { .. }), Some(classes)) | (None, Some(classes @ 3..)) => {
            Objective::Softmax { classes }
        }
        (Some(asked), _) => asked.clone(),
        (None, Some(_)) => Objective::Logistic,
        (None, None) if labels.len() > 1 && ranks.all(labels.iter().all(is_flag))? => {
            Objective::Logistic
        }
        (None, None) => Objective::SquaredError,
    };
    match (classes.as_deref_mut(), positive) {
        (Some([first, second]), _) => put_positive_second(first, second, positive)?,
        (_, Some(_)) => return Err(TaskError::NotTwoClasses),
        (_, None) => {}
    }
    Ok((objective, classes.map(Arc::from)))
}

fn classes(
    label: &Column,
    asked: Option<&Objective>,
    ranks: Ranks<'_>,
) -> Result<Option<Vec<String>>, TaskError> {
    let (column, named) = (label.name.clone(), label.kind.is_categorical());
    let is_softmax = matches!(asked, Some(Objective::Softmax { .. }));
    let is_binary = asked.is_some_and(Objective::has_two_classes);
    let found = distinct(label, if named || is_softmax { usize::MAX } else { 2 }, ranks)?;
    let all_numbers =
        |fit: &dyn Fn(f64) -> bool| found.iter().all(|name| number(name).is_some_and(fit));
    // Labels that are class numbers already keep them, even if a class has no rows.
    let numbered = |classes: usize| {
        let fits =
            all_numbers(&|value| value.fract() == 0.0 && (0.0..classes as f64).contains(&value));
        (fits && found.len() <= classes)
            .then(|| (0..classes).map(|class| class.to_string()).collect())
    };
    match asked {
        None if !named && found.len() != 2 => return Ok(None),
        None if !named => {}
        None => check_plausible(label, &found, ranks.count(label.rows())?)?,
        Some(&Objective::Softmax { classes: expected @ 1..=MAX_CLASSES })
            if found.len() != expected =>
        {
            let (found, shown) = (found.len(), listed(&found));
            let error = TaskError::ClassCount { column, expected, found, shown };
            return numbered(expected).map(Some).ok_or(error);
        }
        Some(Objective::Softmax { .. }) => {}
        Some(_) if is_binary && all_numbers(&|value| (0.0..=1.0).contains(&value)) => {
            return Ok(numbered(2));
        }
        Some(_) if found.len() == 2 && (is_binary || !all_numbers(&|_| true)) => {}
        Some(_) if is_binary && named => {
            let (found, shown) = (found.len(), listed(&found));
            return Err(TaskError::ClassCount { column, expected: 2, found, shown });
        }
        Some(_) => return Ok(None),
    }
    match found.len() {
        0 => Ok(None),
        1 => Err(TaskError::OneClass { column, class: found[0].clone() }),
        2..=MAX_CLASSES => Ok(Some(found)),
        found => Err(TaskError::TooManyClasses { column, found }),
    }
}

/// Refuses to guess classification from amounts with stray text among them, or from ids.
fn check_plausible(label: &Column, found: &[String], rows: usize) -> Result<(), TaskError> {
    let numbers = found.iter().filter(|name| number(name).is_some()).count();
    if numbers > FEW_CLASSES && numbers > found.len() / 2 {
        drop(encode(label, None)?);
    }
    if found.len() > FEW_CLASSES.max(rows / 2) {
        return Err(TaskError::TooManyClasses { column: label.name.clone(), found: found.len() });
    }
    Ok(())
}

/// The values that occur, in the order in which they first do. It stops once past `limit`.
fn first_values(values: impl IntoIterator<Item = f64>, limit: usize) -> Vec<f64> {
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    // Two classes are the common case, and remembering two values spares them the set.
    let mut recent = [f64::NAN; 2];
    for value in values {
        if (value == recent[0]) | (value == recent[1]) | value.is_nan() {
            continue;
        }
        recent = [value, recent[0]];
        // Adding 0 makes -0 and 0 one value.
        found.extend(seen.insert((value + 0.0).to_bits()).then_some(value + 0.0));
        if found.len() > limit {
            break;
        }
    }
    found
}

/// The names of the [`first_values`] of all ranks, sorted, numbers by value.
fn distinct(label: &Column, limit: usize, ranks: Ranks<'_>) -> Result<Vec<String>, TaskError> {
    let found = first_values(ranks.gather(&first_values(label.values(), limit))?, limit);
    let spelt = Vec::from_iter(found.into_iter().map(|value| label.text_of(value)));
    // A class has one name however the labels were saved, unless two would then share it.
    let canonical: BTreeSet<String> = spelt.iter().map(|name| canonical(name).into()).collect();
    let mut names = if canonical.len() == spelt.len() { Vec::from_iter(canonical) } else { spelt };
    names.sort();
    if names.iter().all(|name| number(name).is_some()) {
        names.sort_by(|a, b| number(a).partial_cmp(&number(b)).expect("numbers are finite"));
    }
    Ok(names)
}

fn canonical(name: &str) -> Cow<'_, str> {
    level_name(trim(name), Decimal::Point)
}

fn number(name: &str) -> Option<f64> {
    trim(name).parse().ok().filter(|value: &f64| value.is_finite())
}

fn truth(name: &str) -> Option<bool> {
    match trim(name).to_ascii_lowercase().as_str() {
        "yes" | "true" => Some(true),
        "no" | "false" => Some(false),
        _ => None,
    }
}

fn is_flag(label: &Column) -> bool {
    let is_flag = |value: f64| value == 0.0 || value == 1.0 || value.is_nan();
    encode(label, None).is_ok_and(|mut values| values.all(is_flag))
}

fn put_positive_second(
    first: &mut String,
    second: &mut String,
    positive: Option<&str>,
) -> Result<(), TaskError> {
    let classes = [first.clone(), second.clone()];
    let first_is_positive = match positive {
        None => truth(first) == Some(true) && truth(second) != Some(true),
        Some(name) => {
            let unknown = || TaskError::NoSuchClass { name: name.into(), shown: listed(&classes) };
            class_number(&classes, name).ok_or_else(unknown)? == 0
        }
    };
    if first_is_positive {
        std::mem::swap(first, second);
    }
    Ok(())
}

/// The class of this name or, failing that, of this spelling, number (`1.0` is `1`), truth value
/// (`true` is `1`) or these letters.
fn class_number(classes: &[String], name: &str) -> Option<usize> {
    let find = |is_it: &dyn Fn(&str) -> bool| classes.iter().position(|class| is_it(class));
    let value = |name: &str| number(name).or_else(|| parse_bool(trim(name)).map(f64::from));
    let spelling = canonical(name);
    find(&|class| class == name)
        .or_else(|| find(&|class| canonical(class) == spelling))
        .or_else(|| find(&|class| value(class).is_some_and(|class| Some(class) == value(name))))
        .or_else(|| find(&|class| class.eq_ignore_ascii_case(&spelling)))
}

/// How a column's values become what the learner takes. NaN is a value that has no meaning.
enum LabelMap {
    Themselves,
    ByCode(Vec<f64>),
    /// The class of each number, in ascending order of the numbers.
    ByNumber(Vec<(f64, f64)>),
}

impl LabelMap {
    fn new(column: &Column, classes: Option<&Classes>) -> Self {
        match (&column.kind, classes) {
            (Kind::Category(levels), _) => {
                let meaning = |level: &str| match classes {
                    Some(classes) => class_number(classes, level).map(|class| class as f64),
                    None => trim(level).parse().ok().or_else(|| truth(level).map(f64::from)),
                };
                Self::ByCode(levels.iter().map(|l| meaning(l).unwrap_or(f64::NAN)).collect())
            }
            (_, Some(classes)) => {
                let numbered = |(name, class): (&String, u32)| {
                    let value = number(name).or_else(|| parse_bool(name).map(f64::from))?;
                    Some((column.rounded_alike(value), class.into()))
                };
                let mut known = Vec::from_iter(classes.iter().zip(0..).filter_map(numbered));
                known.sort_by(|a: &(f64, f64), b| a.0.total_cmp(&b.0));
                Self::ByNumber(known)
            }
            (_, None) => Self::Themselves,
        }
    }

    #[inline]
    fn of(&self, value: f64) -> f64 {
        match self {
            Self::ByCode(map) if !value.is_nan() => map[value as usize],
            Self::ByNumber(known) => match known.get(known.partition_point(|k| k.0 < value)) {
                Some(&(number, class)) if number == value => class,
                _ => f64::NAN,
            },
            _ => value,
        }
    }
}

/// The column as class numbers or, with no classes, as amounts. Missing values stay NaN.
pub(super) fn encode<'c>(
    column: &'c Column,
    classes: Option<&Classes>,
) -> Result<impl Iterator<Item = f64> + use<'c>, TaskError> {
    if let Some((row, value)) = column.first_word() {
        let fault = CellFault::NotANumber { value };
        return Err(TaskError::Cell { row, column: column.name.clone(), fault });
    }
    let map = LabelMap::new(column, classes);
    let is_lost = |&(_, value): &(usize, f64)| !value.is_nan() && map.of(value).is_nan();
    let lost = column.values().enumerate().filter(is_lost);
    let Some((row, first)) = lost.clone().next() else {
        return Ok(column.values().map(move |value| map.of(value)));
    };
    let fault = match classes {
        None => CellFault::NotANumber { value: column.text_of(first) },
        Some(classes) => {
            let unknown = lost.map(|(_, value)| column.text_of(value).trim().to_owned());
            let unknown = BTreeSet::from_iter(unknown);
            let unknown = listed(&Vec::from_iter(unknown));
            CellFault::UnknownLabels { unknown, classes: listed(classes) }
        }
    };
    Err(TaskError::Cell { row, column: column.name.clone(), fault })
}

/// The first few names, quoted, for a message.
fn listed(names: &[String]) -> String {
    const SHOWN: usize = 10;
    let more = (names.len() > SHOWN).then(|| format!("and {} more", names.len() - SHOWN));
    let shown = names.iter().take(SHOWN).map(|name| format!("{name:?}"));
    shown.chain(more).collect::<Vec<_>>().join(", ")
}
