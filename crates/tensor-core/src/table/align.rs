//! Recasts a table in another schema, by the rule of each of that schema's columns.

use foldhash::{HashMap, HashSet};

use super::{Column, Field, Kind, Names, Schema, Table, TableError};
use crate::cell::{Cell, CellError, Encoder};

/// A table recast in another schema by [`Table::align`].
#[derive(Clone, Debug)]
pub struct Aligned {
    /// The schema's columns, in its order and with its codes.
    pub table: Table,
    /// The columns with categories that the schema lacks.
    pub unseen: Vec<Unseen>,
}

/// The cells of one column whose categories a schema lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unseen {
    /// The column's name in the schema.
    pub column: String,
    /// How many cells there are.
    pub cells: usize,
    /// The first of them.
    pub first: String,
}

/// [`Table::align`] for many tables, which indexes each column's levels once.
#[derive(Debug)]
pub struct Aligner {
    schema: Schema,
    encoders: Vec<Encoder>,
    unseen_code: f32,
}

impl Table {
    /// Picks the columns of `schema` by name, and encodes their cells by its rules. A category that
    /// it lacks becomes missing. As in a file, a column of text whose cells prove another decimal
    /// mark or order of day and month is read by its own.
    ///
    /// # Errors
    /// When a column is absent, or a cell is not of its column's kind.
    pub fn align(&self, schema: &Schema) -> Result<Aligned, TableError> {
        Aligner::new(schema.clone()).align(self)
    }
}

impl Aligner {
    /// The aligner to a schema.
    pub fn new(schema: Schema) -> Self {
        let encoders = schema.fields().iter().cloned().map(Encoder::new).collect();
        Self { schema, encoders, unseen_code: f32::NAN }
    }

    /// Gives an unseen category this value in place of NaN. It need not be the code of a level.
    #[must_use]
    pub fn unseen_as(self, unseen_code: f32) -> Self {
        Self { unseen_code, ..self }
    }

    /// The encoder of each column.
    pub fn encoders(&self) -> &[Encoder] {
        &self.encoders
    }

    /// As [`Table::align`].
    ///
    /// # Errors
    /// As [`Table::align`].
    pub fn align(&self, table: &Table) -> Result<Aligned, TableError> {
        let wanted = self.schema.names();
        if wanted.clone().eq(table.schema.names().take(wanted.len())) {
            return self.align_columns(table, 0..wanted.len());
        }
        let found = Names::new(table.schema.names()).find_all(wanted.clone());
        let absent = |name| TableError::no_such_column(name, &table.schema);
        let positions = wanted.zip(found).map(|(name, at)| at.ok_or_else(|| absent(name)));
        self.align_columns(table, positions.collect::<Result<Vec<_>, _>>()?)
    }

    /// Aligns the table's columns at these positions, one for each of the schema's.
    ///
    /// # Errors
    /// When a cell is not of its column's kind.
    ///
    /// # Panics
    /// When there is no such column, or the positions are too few.
    pub fn align_columns(
        &self,
        table: &Table,
        positions: impl IntoIterator<Item = usize>,
    ) -> Result<Aligned, TableError> {
        let (mut columns, mut unseen) = (Vec::with_capacity(self.encoders.len()), Vec::new());
        for (encoder, at) in self.encoders.iter().zip(positions) {
            let recoder = Recoder {
                encoder,
                from: &table.schema.fields()[at],
                column: &table.columns[at],
                unseen_code: self.unseen_code,
            };
            columns.push(recoder.recode(&mut unseen)?);
        }
        assert_eq!(columns.len(), self.encoders.len(), "each column needs a position");
        let table = Table { schema: self.schema.clone(), columns, rows: table.rows };
        Ok(Aligned { table, unseen })
    }
}

/// One column on its way from its own rule to another.
struct Recoder<'a> {
    encoder: &'a Encoder,
    from: &'a Field,
    column: &'a Column,
    unseen_code: f32,
}

impl Recoder<'_> {
    fn recode(&self, unseen: &mut Vec<Unseen>) -> Result<Column, TableError> {
        let (from, to) = (self.from, self.encoder.field());
        let is_alike = match (&from.kind, &to.kind) {
            (Kind::Number | Kind::Code, Kind::Number | Kind::Code) => {
                let markers = &to.notation.markers;
                from.coding == to.coding
                    && (!markers.has_numbers() || from.notation.markers == *markers)
            }
            (found, expected) => found == expected,
        };
        match (&from.kind, &to.kind) {
            _ if is_alike && from.notation.words == to.notation.words => Ok(self.column.clone()),
            (Kind::Number | Kind::Code, Kind::Category(_))
                if !self.encoder.takes_numbers() && self.has_values() =>
            {
                Err(self.wrong_kind())
            }
            (_, Kind::Category(_)) if to.notation.text.is_some() => self.with_texts(),
            (_, Kind::Category(_)) => self.codes(unseen),
            (_, Kind::Timestamp { .. }) => self.wide(Encoder::days),
            (_, Kind::Number | Kind::Code) => self.wide(|encoder, cell| {
                let value = encoder.number(cell)?;
                Ok(if to.notation.markers.is_missing_number(value) { f64::NAN } else { value })
            }),
        }
    }

    fn wide(
        &self,
        read: impl Fn(&Encoder, Cell<'_>) -> Result<f64, CellError>,
    ) -> Result<Column, TableError> {
        let adapted = self.adapted_encoder();
        let encoder = adapted.as_ref().unwrap_or(self.encoder);
        let values = self.map(|cell| {
            read(encoder, cell).or_else(|error| encoder.word(cell).map(f64::from).ok_or(error))
        })?;
        Ok(Column::wide(self.encoder.field(), values.into()))
    }

    /// The encoder for a column of text that departs from training's conventions. Only the texts in
    /// use count, since a slice of a table keeps the levels of the whole.
    fn adapted_encoder(&self) -> Option<Encoder> {
        let (texts, codes) = self.column.texts(&self.from.kind)?;
        let mut seen = HashSet::default();
        let codes = codes.iter().filter(|code| !code.is_nan()).map(|&code| code as usize);
        self.encoder.adapted_to(codes.filter(|&code| seen.insert(code)).map(|code| &texts[code]))
    }

    fn codes(&self, unseen: &mut Vec<Unseen>) -> Result<Column, TableError> {
        let codes = self.map(|cell| self.encoder.encode(cell))?;
        if let Some(row) = codes.iter().position(Option::is_none) {
            let cells = codes.iter().filter(|code| code.is_none()).count();
            let column = self.encoder.field().name.clone();
            unseen.push(Unseen { column, cells, first: self.text(row) });
        }
        Ok(Column::plain(codes.iter().map(|code| code.unwrap_or(self.unseen_code)).collect()))
    }

    /// The codes, beside every cell's text. A text that the levels lack is still read, so it does
    /// not count as unseen.
    fn with_texts(&self) -> Result<Column, TableError> {
        let rows = self.column.encoded.len();
        let texts = match (self.column.texts(&self.from.kind), &self.from.kind) {
            (Some((texts, codes)), _) => (texts.clone(), codes.clone()),
            (None, Kind::Timestamp { .. }) if self.has_values() => return Err(self.wrong_kind()),
            (None, _) => {
                let spelt = (0..rows).map(|row| Some(self.text(row)).filter(|own| !own.is_empty()));
                let table = Table::builder().categories("", spelt).build()?;
                let (levels, _) = table.texts(0).expect("they are categories");
                (levels.clone(), table.columns[0].encoded.clone())
            }
        };
        let codes = match &self.encoder.field().kind {
            Kind::Category(levels) if levels.is_empty() => {
                Column::plain(vec![f32::NAN; rows].into())
            }
            _ => self.codes(&mut Vec::new())?,
        };
        Ok(Column { texts: Some(texts), ..codes })
    }

    /// Reads every cell, and each distinct category or id only once.
    fn map<T: Copy>(
        &self,
        read: impl Fn(Cell<'_>) -> Result<T, CellError>,
    ) -> Result<Vec<T>, TableError> {
        let read = |row: usize| read(self.cell(row)).map_err(|fault| self.refusal(row, fault));
        let rows = self.column.encoded.iter().enumerate();
        let repeats = self.from.kind.is_categorical() || self.encoder.field().kind.is_categorical();
        if !repeats || self.column.exact.is_some() || self.column.texts.is_some() {
            return rows.map(|(row, _)| read(row)).collect();
        }
        let mut known = HashMap::default();
        let once = |(row, value): (usize, &f32)| match known.get(&value.to_bits()) {
            Some(&result) => Ok(result),
            None => read(row).inspect(|&result| _ = known.insert(value.to_bits(), result)),
        };
        rows.map(once).collect()
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'_> {
        if let Some((texts, codes)) = &self.column.texts {
            return Some(codes[row])
                .filter(|code| !code.is_nan())
                .map(|code| &texts[code as usize])
                .into();
        }
        let value = self.column.encoded[row];
        if let Some(word) = self.from.notation.word_of(value.into()) {
            return Cell::Text(word);
        }
        let exact = self.column.exact.as_ref().map(|exact| exact[row]);
        match (&self.from.kind, exact) {
            _ if value.is_nan() => Cell::Missing,
            (Kind::Category(levels), _) => Cell::Text(&levels[value as usize]),
            (Kind::Timestamp { .. }, Some(days)) => Cell::Days(days),
            (&Kind::Timestamp { origin }, None) => Cell::Days(f64::from(origin) + f64::from(value)),
            (_, Some(number)) => Cell::Number(number),
            // The level 0.1 is the decimal that this `f32` was rounded from.
            _ if value.fract() != 0.0 && matches!(self.encoder.field().kind, Kind::Category(_)) => {
                value.to_string().parse().map_or(Cell::Missing, Cell::Number)
            }
            _ => Cell::Number(value.into()),
        }
    }

    fn text(&self, row: usize) -> String {
        match self.cell(row) {
            Cell::Text(text) => text.to_owned(),
            Cell::Number(number) => number.to_string(),
            _ => String::new(),
        }
    }

    fn has_values(&self) -> bool {
        self.column.encoded.iter().any(|value| !value.is_nan())
    }

    fn refusal(&self, row: usize, fault: CellError) -> TableError {
        let name = self.encoder.field().name.clone();
        match self.cell(row) {
            Cell::Text(_) => TableError::Cell { name, row, value: self.text(row), fault },
            _ => self.wrong_kind(),
        }
    }

    fn wrong_kind(&self) -> TableError {
        let contents = |field: &Field| match field.kind {
            Kind::Number | Kind::Code => "numbers",
            Kind::Timestamp { .. } => "dates",
            Kind::Category(_) => "named categories",
        };
        let to = self.encoder.field();
        let (expected, found) = (contents(to), contents(self.from));
        TableError::WrongKind { name: to.name.clone(), expected, found }
    }
}
