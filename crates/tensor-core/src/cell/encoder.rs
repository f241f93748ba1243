//! Applies one column's rule to cells.

use std::sync::OnceLock;

use super::levels::{LevelIndex, MAX_EXACT};
use super::spelling::bool_name;
use super::{Cell, Coding, Date, DateOrder, Decimal};
use super::{compact_date, parse_bool, trim, word_code};
use crate::{Field, Kind};

/// A cell that does not suit its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum CellError {
    #[error("expected a number")]
    NotANumber,
    #[error("expected a date, such as 2024-01-31 or 2024-01-31T15:30:00Z")]
    NotADate,
    #[error("expected the name of a category")]
    NotACategory,
    #[error("the day or the month could be first; write it as YYYY-MM-DD")]
    AmbiguousDate,
}

/// Turns the cells of one column into what trees see. Build it once: it indexes the levels.
#[derive(Debug)]
pub struct Encoder {
    field: Field,
    index: OnceLock<LevelIndex>,
}

impl Encoder {
    /// The encoder of a column.
    pub fn new(field: Field) -> Self {
        Self { field, index: OnceLock::new() }
    }

    /// The column.
    pub fn field(&self) -> &Field {
        &self.field
    }

    /// The cell's value, which is NaN if it is missing, or `None` for a category that the column
    /// does not have.
    ///
    /// # Errors
    /// When the cell is not of the column's kind.
    #[inline]
    pub fn encode(&self, cell: Cell<'_>) -> Result<Option<f32>, CellError> {
        let value = match self.field.kind {
            Kind::Category(_) => return self.code(cell),
            Kind::Number | Kind::Code => self.number(cell).map(|value| self.encode_number(value)),
            Kind::Timestamp { origin } => {
                self.days(cell).map(|days| (days - f64::from(origin)) as f32)
            }
        };
        value.or_else(|error| self.word(cell).ok_or(error)).map(Some)
    }

    /// The code of a cell that is one of the column's words.
    pub(crate) fn word(&self, cell: Cell<'_>) -> Option<f32> {
        let Cell::Text(text) = cell else { return None };
        self.field.notation.find_word(trim(text)).map(word_code)
    }

    /// The value of a number in a column of numbers.
    #[inline]
    pub fn encode_number(&self, value: f64) -> f32 {
        if self.field.notation.markers.is_missing_number(value) {
            return f32::NAN;
        }
        self.field.coding.encode(value)
    }

    /// Whether [`encode_number`](Self::encode_number) does more than round to `f32`.
    pub fn alters_numbers(&self) -> bool {
        let Field { kind, notation, coding, .. } = &self.field;
        matches!(kind, Kind::Number | Kind::Code)
            && (notation.markers.has_numbers() || *coding != Coding::Plain)
    }

    /// The number that a cell spells, or NaN.
    ///
    /// # Errors
    /// When it is a word or a date.
    #[inline]
    pub fn number(&self, cell: Cell<'_>) -> Result<f64, CellError> {
        match cell {
            Cell::Missing => Ok(f64::NAN),
            Cell::Number(value) => Ok(value),
            Cell::Integer(value) => Ok(value as f64),
            Cell::Bool(truth) => Ok(u8::from(truth).into()),
            Cell::Text(text) => self.parse_number(trim(text)).ok_or(CellError::NotANumber),
            Cell::Days(_) => Err(CellError::NotANumber),
        }
    }

    /// Training's decimal mark decides a cell that both marks can read.
    fn parse_number(&self, text: &str) -> Option<f64> {
        let markers = &self.field.notation.markers;
        if markers.is_missing(text) {
            return Some(f64::NAN);
        }
        let mut marks = self.field.notation.decimal.into_iter().chain(Decimal::BOTH);
        (marks.find_map(|mark| self.field.notation.number(text, mark)))
            .or_else(|| markers.is_missing_value(text).then_some(f64::NAN))
            .or_else(|| self.field.notation.seconds(text))
            .or_else(|| {
                let truth = parse_bool(text).filter(|_| self.word(Cell::Text(text)).is_none())?;
                Some(u8::from(truth).into())
            })
    }

    /// The moment that a cell spells, as days since 1970, or NaN.
    ///
    /// # Errors
    /// When it is no date, or needs an order of day and month that the column does not have.
    pub fn days(&self, cell: Cell<'_>) -> Result<f64, CellError> {
        let markers = &self.field.notation.markers;
        let days = match cell {
            Cell::Missing => Some(f64::NAN),
            Cell::Days(days) => Some(days),
            Cell::Text(text) if markers.is_missing_value(trim(text)) => Some(f64::NAN),
            Cell::Text(text) => return self.parse_date(trim(text)),
            Cell::Bool(_) => None,
            Cell::Number(_) | Cell::Integer(_) => match self.number(cell)? {
                value if value.is_nan() => Some(f64::NAN),
                value => return self.parse_date(&value.to_string()),
            },
        };
        days.ok_or(CellError::NotADate)
    }

    fn parse_date(&self, text: &str) -> Result<f64, CellError> {
        let notation = &self.field.notation;
        let parse = |order| Date::parse(text, order, notation.first_year);
        let number = text.parse().ok();
        if number.is_some_and(|number| notation.markers.is_missing_number(number)) {
            return Ok(f64::NAN);
        }
        let as_trained = notation.formatted_date(text).or_else(|| parse(notation.date_order?));
        match as_trained.map_or_else(|| DateOrder::BOTH.map(parse), |date| [Some(date), None]) {
            [Some(one), Some(other)] if one != other => Err(CellError::AmbiguousDate),
            [Some(date), _] | [_, Some(date)] => Ok(date.days),
            [None, None] => number.and_then(compact_date).ok_or(CellError::NotADate),
        }
    }

    /// The encoder for cells that prove another decimal mark, or order of day and month, than the
    /// column's. Cell by cell, `01/02/2024` would be read by training's order and `01/13/2024` not.
    pub(crate) fn adapted_to<'t>(&self, cells: impl Iterator<Item = &'t str>) -> Option<Self> {
        let own = &self.field.notation;
        let cells = cells.map(trim).filter(|cell| !own.markers.is_missing_value(cell));
        let mut notation = own.clone();
        if matches!(self.field.kind, Kind::Timestamp { .. }) {
            let reads = |cell, order| Date::parse(cell, order, own.first_year).is_some();
            let cells = cells.filter(|cell| own.formatted_date(cell).is_none());
            notation.date_order = Some(proved(cells, DateOrder::BOTH, reads)?);
        } else {
            let reads = |cell, mark| own.number(cell, mark).is_some();
            let cells = cells.filter(|cell| cell.contains(['.', ',']));
            notation.decimal = Some(proved(cells, Decimal::BOTH, reads)?);
        }
        (notation != *own).then(|| Self::new(Field { notation, ..self.field.clone() }))
    }

    /// The texts that programs usually give for a column of categories, for a format that can only
    /// look text up: each level as it stands and in its canonical spelling, that also after a space,
    /// a whole number also with `.0`, truth values and missing markers. Some repeat, or are unseen.
    pub fn usual_spellings(&self) -> impl Iterator<Item = String> {
        let of_levels = self.field.kind.levels().iter().flat_map(|level| {
            let name = self.field.notation.level_name(level).into_owned();
            let fraction = name.parse::<i64>().is_ok().then(|| format!("{name}.0"));
            [level.to_owned(), format!(" {name}"), name].into_iter().chain(fraction)
        });
        let truths = ["True", "TRUE", "False", "FALSE"].map(String::from);
        of_levels.chain(truths).chain(self.field.notation.markers.usual_spellings())
    }

    /// Whether any of the column's levels spells a number.
    pub fn has_numeric_levels(&self) -> bool {
        self.index().has_numbers()
    }

    /// Whether a number can be a cell of this column of categories, and not just the code of one.
    pub fn takes_numbers(&self) -> bool {
        self.field.is_free_text() || self.has_numeric_levels()
    }

    #[inline]
    fn code(&self, cell: Cell<'_>) -> Result<Option<f32>, CellError> {
        Ok(match cell {
            Cell::Missing => Some(f32::NAN),
            Cell::Text(text) => self.code_of_text(text),
            Cell::Bool(truth) => self.code_of_text(bool_name(truth)),
            Cell::Integer(id) if (id as f64).abs() >= MAX_EXACT => {
                self.code_of_text(&id.to_string())
            }
            Cell::Integer(id) => self.code_of_number(id as f64),
            Cell::Number(value) => self.code_of_number(value),
            Cell::Days(_) => return Err(CellError::NotACategory),
        })
    }

    /// The exact text comes first, so that a level may look like a missing marker.
    #[inline]
    fn code_of_text(&self, text: &str) -> Option<f32> {
        let (index, markers) = (self.index(), &self.field.notation.markers);
        if let Some(code) = index.by_exact_text(text) {
            return Some(code as f32);
        }
        let name = self.field.notation.level_name(text);
        let is_missing = || markers.is_missing(trim(text)) || markers.is_missing(&name);
        let code = index.by_canonical_text(&name).map(|code| code as f32);
        code.or_else(|| is_missing().then_some(f32::NAN))
    }

    #[inline]
    fn code_of_number(&self, value: f64) -> Option<f32> {
        let is_missing = || value.is_nan() || self.field.notation.markers.is_missing_number(value);
        let code = self.index().by_value(value).map(|code| code as f32);
        code.or_else(|| is_missing().then_some(f32::NAN))
    }

    #[inline]
    fn index(&self) -> &LevelIndex {
        self.index.get_or_init(|| LevelIndex::new(self.field.kind.levels(), &self.field.notation))
    }
}

/// The convention that some cell needs, if no cell needs the other.
fn proved<'t, C: Copy>(
    cells: impl Iterator<Item = &'t str>,
    both: [C; 2],
    reads: impl Fn(&'t str, C) -> bool,
) -> Option<C> {
    let readings = cells.map(|cell| both.map(|convention| reads(cell, convention)));
    let mut needs = readings.filter(|[one, other]| one != other).map(|[_, other]| other);
    let first = needs.next()?;
    needs.all(|need| need == first).then_some(both[usize::from(first)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded<'a>(field: &Field, cells: impl IntoIterator<Item = Cell<'a>>) -> String {
        let encoder = Encoder::new(field.clone());
        let show = |cell| match encoder.encode(cell) {
            Ok(Some(value)) => value.to_string(),
            Ok(None) => "unseen".to_owned(),
            Err(error) => format!("{error:?}"),
        };
        Vec::from_iter(cells.into_iter().map(show)).join(" ")
    }

    #[test]
    fn a_level_is_found_by_its_exact_text_and_then_by_its_canonical_one() {
        let levels = [" Private", "NA", "True", "01234", "1234", "2.0", "9007199254740993"];
        let field = Field::new("c", Kind::Category(levels.map(String::from).into()));
        let texts = ["Private", "NA", "TRUE", "01234", "1234.0", "2", "n/a", "private"];
        assert_eq!(encoded(&field, texts.map(Cell::Text)), "0 1 2 3 4 5 NaN unseen");
        let typed = [true.into(), 1234.into(), 2.0.into(), 9_007_199_254_740_993_i64.into()];
        assert_eq!(encoded(&field, typed), "2 4 5 6");
    }

    #[test]
    fn numbers_follow_the_notation_of_training() {
        let mut field = Field::new("n", Kind::Number);
        field.notation.markers.add("-999".into());
        field.notation.decimal = Some(Decimal::Comma);
        let texts = ["1,250", "1.5", "-999,0", "true", "none", "many"].map(Cell::Text);
        assert_eq!(encoded(&field, texts), "1.25 1.5 NaN 1 NaN NotANumber");
        assert_eq!(encoded(&field, [(-999).into(), None::<f64>.into()]), "NaN NaN");
    }

    #[test]
    fn times_and_words_are_read_only_where_training_had_them() {
        let mut field = Field::new("n", Kind::Number);
        let texts = ["01:30", " Some", "7"].map(Cell::Text);
        assert_eq!(encoded(&field, texts), "NotANumber NotANumber 7");
        field.notation.clock = Some(crate::cell::Clock::HoursMinutes);
        field.notation.words = vec!["some".into()];
        assert_eq!(encoded(&field, texts), format!("5400 {} 7", word_code(0)));
    }

    #[test]
    fn dates_follow_the_order_of_training() {
        let mut field = Field::new("d", Kind::Timestamp { origin: 19_723 });
        let cells = ["02/01/2024".into(), "2024-01-03 12:00".into(), 20_240_105.into(), 7.into()];
        assert_eq!(encoded(&field, cells), "AmbiguousDate 2.5 4 NotADate");
        field.notation.date_order = Some(DateOrder::DayFirst);
        assert_eq!(encoded(&field, [cells[0]]), "1");
    }
}
