//! One column while it is being read, and its field afterwards.

use std::borrow::Cow;

use boskage_tensor_core::cell::{CodingSample, Decimal, Encoder, Markers, ShortYears, trim};
use boskage_tensor_core::{Field, Kind, Levels, MAX_LEVELS};

use super::dictionary::Dictionary;
use super::levels::Groups;
use super::plan::ColumnPlan;
use super::precision::Precision;
use super::select::{Type, Wanted};
use super::sink::Sink;
use crate::table::error::{ErrorKind, excerpt};
use crate::table::note::Note;
use crate::table::reader::TableReader;

/// The levels of a schema's column.
pub struct KnownLevels {
    /// Finds those that the dictionary of exact spellings does not.
    pub encoder: Encoder,
    /// Whether any looks like a missing value. If none does, such cells need no search.
    pub include_markers: bool,
    /// The codes of those that the options now call missing.
    pub hidden: Vec<f64>,
}

impl KnownLevels {
    fn new(levels: &Levels, plan: &ColumnPlan, options: &Markers) -> Self {
        let mut field = Field::new("", Kind::Category(levels.clone()));
        field.notation = plan.notation.clone();
        let names = || levels.iter().map(trim);
        let is_hidden = |name: &str| options.added().iter().any(|marker| marker == name);
        let hidden = names().zip(0_u32..).filter(|(name, _)| is_hidden(name));
        Self {
            encoder: Encoder::new(field),
            include_markers: names().any(|name| plan.notation.markers.is_missing(name)),
            hidden: hidden.map(|(_, code)| code.into()).collect(),
        }
    }
}

/// One column of one block.
pub struct Parsed<'a, N> {
    pub values: &'a [f64],
    /// The row, name and hash of each category that the column did not have.
    pub new_names: N,
    pub short_years: ShortYears,
}

/// A column while it is being read.
pub struct Column<S> {
    pub sink: S,
    pub dictionary: Dictionary,
    pub known: Option<KnownLevels>,
    pub precision: Precision,
    pub short_years: ShortYears,
    /// The day that times of day will count from, if `f32` rounds any.
    pub origin: Option<i32>,
    /// How many cells a known set of levels lacked, and the first of them.
    pub unseen: Option<(usize, String)>,
}

/// A column that has been read.
pub struct Finished<S> {
    pub field: Field,
    /// Whether a table keeps its values as `f64`.
    pub keeps_exact: bool,
    pub sink: S,
    pub note: Option<Note>,
}

impl<S: Sink> Column<S> {
    pub fn new(plan: &ColumnPlan, options: &TableReader, first_row: usize) -> Self {
        let levels = if let Type::Known(levels) = &plan.read_as { Some(levels) } else { None };
        let chooses_coding = plan.read_as == Type::Number && plan.coding.is_none();
        let dictionary = match levels {
            Some(levels) => Dictionary::of(levels),
            None if S::KEEPS_NAMES && options.memory_limit.is_none() => Dictionary::with_repeats(),
            None => Dictionary::default(),
        };
        Self {
            sink: S::new(plan),
            dictionary,
            known: levels.map(|levels| KnownLevels::new(levels, plan, &options.markers)),
            precision: Precision::new(plan.is_wide, chooses_coding, first_row),
            short_years: ShortYears::default(),
            origin: None,
            unseen: None,
        }
    }

    pub fn append<'a>(
        &mut self,
        plan: &ColumnPlan,
        parsed: Parsed<'a, impl ExactSizeIterator<Item = (usize, &'a str, u32)>>,
    ) {
        let Parsed { values, mut new_names, short_years } = parsed;
        match plan.read_as {
            Type::Category if new_names.len() > 0 => {
                if let Some(codes) = self.dictionary.merge_repeats(new_names.len()) {
                    self.sink.recode(&codes);
                }
                let mut codes = values.to_vec();
                for (row, name, hash) in new_names {
                    codes[row] = self.dictionary.intern(name, hash).into();
                }
                return self.sink.push(&codes);
            }
            Type::Category => {}
            Type::Known(_) => {
                if let Some((_, name, _)) = new_names.next() {
                    self.unseen.get_or_insert_with(|| (0, excerpt(trim(name)))).0 +=
                        1 + new_names.len();
                }
            }
            Type::Number | Type::Date => self.precision.add(&without_words(values, plan)),
        }
        if plan.read_as == Type::Date {
            self.short_years.merge(short_years);
            if self.origin.is_none() {
                self.origin = values.iter().find_map(|&days| Kind::origin_for(days));
            }
        }
        self.sink.push(values);
    }

    /// Draws its sample again from the sink's values, whose first row has this number.
    pub fn resample(&mut self, plan: &ColumnPlan, first_row: usize) {
        let sample = self.precision.sample.insert(CodingSample::starting_at(first_row));
        self.sink.replay(|values| sample.push(&without_words(values, plan)));
    }

    /// Takes the spellings that were found, as levels.
    pub fn take_groups(&mut self, plan: &ColumnPlan) -> Groups {
        let decimal = plan.notation.decimal.unwrap_or(Decimal::Point);
        let stay_apart = plan.keeps_spellings || self.known.is_some();
        Groups::new(std::mem::take(&mut self.dictionary).into_names(), decimal, stay_apart)
    }

    /// What the user should hear of a column, apart from its levels.
    pub fn note(&self, plan: &ColumnPlan, wanted: &Wanted) -> Option<Note> {
        let column = wanted.name.clone();
        if let Some((cells, example)) = self.unseen.clone() {
            return Some(Note::Unseen { column, cells, example });
        }
        let years = Vec::from_iter(self.short_years.years_from(plan.notation.first_year?));
        let (&first, &last) = years.first().zip(years.last())?;
        wanted.stored.is_none().then_some(Note::Century { column, first, last })
    }

    /// The column's field. Levels that were found are sorted, and the sink gets their new codes.
    pub fn finish(mut self, plan: &ColumnPlan, wanted: &Wanted) -> Result<Finished<S>, ErrorKind> {
        let mut note = self.note(plan, wanted);
        let mut field = Field::new(&wanted.name, Kind::Number);
        field.notation = plan.notation.clone();
        match (&wanted.stored, &plan.read_as) {
            (Some(stored), _) => field = stored.clone(),
            (None, Type::Number) => field.coding = self.precision.coding(),
            (None, Type::Date) => {
                let origin = self.origin.filter(|_| self.precision.is_rounded);
                field.kind = Kind::Timestamp { origin: origin.unwrap_or(0) };
                field.notation.first_year =
                    plan.notation.first_year.or(self.century_around_dates());
            }
            (None, Type::Category | Type::Known(_)) => {
                let found = self.dictionary.names().len();
                if found > MAX_LEVELS {
                    return Err(ErrorKind::TooManyLevels { found });
                }
                let groups = self.take_groups(plan);
                note = groups.lookalikes(&wanted.name).filter(|_| wanted.given.is_none());
                self.sink.recode(&groups.codes);
                field.kind = Kind::Category(groups.into_levels());
            }
        }
        let keeps_exact = match field.kind {
            Kind::Timestamp { origin } => origin != 0 || self.precision.is_rounded,
            _ => self.precision.keeps_exact(&field.coding),
        };
        Ok(Finished { field, keeps_exact, sink: self.sink, note })
    }

    /// Two-digit years that come at scoring belong near the full ones of training.
    fn century_around_dates(&self) -> Option<i32> {
        const DAYS_PER_YEAR: f64 = 365.2425;
        let magnitudes = &self.precision.magnitudes;
        let [first, last] =
            [magnitudes.min, magnitudes.max].map(|days| 1970.0 + days / DAYS_PER_YEAR);
        let fits = (0.0..99.0).contains(&(last - first)) && (100.0..9900.0).contains(&first);
        fits.then(|| f64::midpoint(first, last).round() as i32 - 50)
    }
}

/// The values, with NaN in place of each word.
fn without_words<'v>(values: &'v [f64], plan: &ColumnPlan) -> Cow<'v, [f64]> {
    if plan.notation.words.is_empty() {
        return values.into();
    }
    values.iter().map(|&value| plan.notation.word_of(value).map_or(value, |_| f64::NAN)).collect()
}
