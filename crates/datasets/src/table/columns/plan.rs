//! The rules that turn a census into each column's type and conventions.

use super::census::{Census, FEW, Tally, Votes};
use super::{Job, Type};
use crate::table::cell::parse_date;
use crate::table::error::Fault;
use crate::table::{DateOrder, Decimal, ErrorKind, Note};

/// How one file spells one column. Without a convention, only cells that need none fit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spelling {
    pub decimal: Option<Decimal>,
    pub order: Option<DateOrder>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub types: Vec<Type>,
    /// For each file and column.
    pub spellings: Vec<Vec<Spelling>>,
    pub notes: Vec<Note>,
}

impl Plan {
    pub fn decide(job: Job<'_>, columns: &[Census]) -> Result<Self, Fault> {
        let mut plan = Self { types: Vec::new(), spellings: Vec::new(), notes: Vec::new() };
        for (census, (name, given)) in columns.iter().zip(&job.selection.columns) {
            let found = match given {
                Some(given) => given.clone(),
                None => plan.find_type(job, name, census).map_err(|fault| fault.in_column(name))?,
            };
            plan.types.push(found);
        }
        for part in 0..job.origin.parts.len() {
            plan.spellings.push(plan.find_spellings(job, part, columns)?);
        }
        plan.find_origins(job, columns);
        Ok(plan)
    }

    /// Times of day count from the day of the first, near which `f32` is fine enough for them.
    fn find_origins(&mut self, job: Job<'_>, columns: &[Census]) {
        for (at, census) in columns.iter().enumerate().filter(|&(at, _)| job.is_guessed(at)) {
            if let (Type::Date { origin }, Some(first)) =
                (&mut self.types[at], &census.moments.first)
            {
                let order = self.spellings[first.0.part][at].order.unwrap_or(DateOrder::DayFirst);
                *origin = parse_date(&first.1, order).map_or(0, |days| days as i32);
            }
        }
    }

    fn find_type(&mut self, job: Job<'_>, name: &str, census: &Census) -> Result<Type, Fault> {
        let total = |votes: &[Votes]| Tally {
            count: votes.iter().map(|votes| votes.all.count).sum(),
            first: votes.iter().find_map(|votes| votes.all.first.clone()),
        };
        let (numbers, dates) = (total(&census.numbers), total(&census.dates));
        let (found, expected, values, rivals) = if numbers.count >= dates.count {
            (Type::Number, "a number", numbers.count, dates)
        } else {
            (Type::Date { origin: 0 }, "a date", dates.count, numbers)
        };
        let others = census.words.count + rivals.count;
        let Some((mark, word)) = census.words.first.clone().or(rivals.first).map(|first| *first)
        else {
            return Ok(found);
        };

        let is_measure = census.distinct_values.len() > FEW;
        // As in 0, 1, 2, 3+: a few numbers, and a word too common to be a slip.
        let is_scale = !is_measure && others >= 5 && 50 * others >= values;
        let rare = 9 * others <= values || (others == 1 && values > 1);
        // One or two words among many numbers are someone's way to write "missing".
        let markers = is_measure && census.distinct_words.len() <= 2 && rivals.count == 0;
        let column = name.to_owned();
        if (rare && !is_scale) || markers {
            let problem =
                ErrorKind::Stray { value: word, expected, fitting: values, strays: others, column };
            return Err(Fault::new(mark, problem));
        }
        if values >= others {
            let place = job.origin.place(mark);
            self.notes.push(Note::Mixed { column, values, words: others, place, word });
        }
        Ok(Type::Category)
    }

    /// A column's own cells settle its convention; failing that the file's other columns do, and
    /// failing that its separator.
    fn find_spellings(
        &self,
        job: Job<'_>,
        part: usize,
        columns: &[Census],
    ) -> Result<Vec<Spelling>, Fault> {
        let of_type = |wanted: fn(&Type) -> bool| {
            self.types
                .iter()
                .zip(columns)
                .filter(move |(found, _)| wanted(found))
                .map(|pair| pair.1)
        };
        let numbers = of_type(|found| matches!(found, Type::Number | Type::Code));
        let file_decimal = agreed(numbers.map(|census| &census.numbers[part]));
        let dates = of_type(|found| matches!(found, Type::Date { .. }));
        let file_order = agreed(dates.map(|census| &census.dates[part]));
        let separator = job.origin.parts[part].layout().map_or(b',', |layout| layout.separator);

        let spelling = |found: &Type, census: &Census| {
            let (numbers, dates) = (&census.numbers[part], &census.dates[part]);
            let Spelling { mut decimal, mut order } =
                Spelling { decimal: job.options.decimal, order: job.options.date_order };
            match found {
                Type::Number | Type::Code if decimal.is_none() => {
                    let usual = usual_decimal(numbers, separator);
                    let ambiguous = |value| ErrorKind::AmbiguousNumber { value };
                    let choice =
                        settle(numbers, file_decimal.or(usual), "the decimal mark", ambiguous);
                    decimal = choice?.map(|at| Decimal::BOTH[at]);
                }
                Type::Date { .. } if order.is_none() => {
                    let ambiguous = |value| ErrorKind::AmbiguousDate { value };
                    let choice = settle(dates, file_order, "the order of day and month", ambiguous);
                    order = choice?.map(|at| DateOrder::BOTH[at]);
                }
                _ => decimal = decimal.or(file_decimal.map(|at| Decimal::BOTH[at])),
            }
            Ok(Spelling { decimal, order })
        };
        let columns = self.types.iter().zip(columns).zip(&job.selection.columns);
        columns
            .map(|((found, census), (name, _))| {
                spelling(found, census).map_err(|fault: Fault| fault.in_column(name))
            })
            .collect()
    }
}

/// The decimal mark of a column whose marks all stand before three digits.
fn usual_decimal(numbers: &Votes, separator: u8) -> Option<usize> {
    const POINT: usize = 0;
    const COMMA: usize = 1;
    let has_points = numbers.open.first.as_ref().is_some_and(|first| first.1.contains('.'));
    // A program that writes 29 for 29.000 would shorten one fraction in ten, so among a hundred
    // that all have three digits, the mark groups thousands.
    let groups = numbers.open.count >= 100 && numbers.all.count > numbers.open.count;
    match (separator, has_points) {
        (b',', _) => Some(POINT),
        (b';', true) => groups.then_some(COMMA),
        (_, true) => Some(POINT),
        (_, false) => groups.then_some(POINT),
    }
}

/// The convention that some cell needs, if no cell needs the other.
fn agreed<'a>(columns: impl Iterator<Item = &'a Votes> + Clone) -> Option<usize> {
    let needed = [0, 1].map(|at| columns.clone().any(|votes| votes.only[at].count > 0));
    (needed[0] != needed[1]).then_some(usize::from(needed[1]))
}

fn settle(
    votes: &Votes,
    fallback: Option<usize>,
    what: &'static str,
    ambiguous: fn(String) -> ErrorKind,
) -> Result<Option<usize>, Fault> {
    let rarer = usize::from(votes.only[1].count <= votes.only[0].count);
    if let (Some(odd), Some(usual)) = (&votes.only[rarer].first, &votes.only[1 - rarer].first) {
        let (value, other) = (odd.1.clone(), usual.1.clone());
        return Err(Fault::new(odd.0, ErrorKind::Inconsistent { value, other, what }));
    }
    match (agreed([votes].into_iter()).or(fallback), &votes.open.first) {
        (None, Some(open)) => Err(Fault::new(open.0, ambiguous(open.1.clone()))),
        (choice, _) => Ok(choice),
    }
}
