//! Named columns of equal length.
//!
//! Every column is `f32`: a category is its code, and NaN is a missing value of any kind. A column
//! whose numbers or moments `f32` cannot hold also keeps them whole.

mod align;
mod buffer;
mod builder;
mod column;
mod error;
mod levels;
mod names;
mod schema;

use std::collections::HashSet;
use std::ops::Range;

use crate::CollectiveError;
use crate::cell::Cell;
use crate::collective::Route;
pub use align::{Aligned, Aligner, Unseen};
pub use buffer::Buffer;
pub use builder::{Category, Number, TableBuilder};
use column::Column;
pub use error::TableError;
pub use levels::Levels;
pub use names::{Names, fold_name};
pub use schema::{Field, Kind, MAX_LEVELS, Schema};

/// Named numeric or categorical columns. Clones and selections share their values.
#[derive(Clone, Debug, Default)]
pub struct Table {
    schema: Schema,
    columns: Vec<Column>,
    rows: usize,
}

impl Table {
    /// Starts a table with no columns.
    pub fn builder() -> TableBuilder {
        TableBuilder::default()
    }

    /// The names and kinds of the columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The values of the column at this position, rounded to `f32`.
    ///
    /// # Panics
    /// When there is no such column.
    #[inline]
    pub fn values(&self, column: usize) -> &[f32] {
        self.columns[column].rounded()
    }

    /// The column as trees see it: its [`values`](Self::values), unless its field has a
    /// [`Coding`](crate::cell::Coding) or [words](crate::cell::Notation::words).
    ///
    /// # Panics
    /// When there is no such column.
    #[inline]
    pub fn encoded(&self, column: usize) -> &[f32] {
        &self.columns[column].encoded
    }

    /// The column's numbers, or its moments as days since 1970, if it keeps them whole.
    ///
    /// # Panics
    /// When there is no such column.
    pub fn exact(&self, column: usize) -> Option<&[f64]> {
        self.columns[column].exact.as_deref()
    }

    /// A categorical column's texts, and each row's position among them or NaN. A column of
    /// [text](crate::cell::TextUse) keeps those that its levels lack.
    ///
    /// # Panics
    /// When there is no such column.
    pub fn texts(&self, column: usize) -> Option<(&Levels, &[f32])> {
        let (texts, codes) = self.columns[column].texts(&self.schema.fields()[column].kind)?;
        Some((texts, codes))
    }

    /// A cell's exact moment or its text, if the column keeps more than [`encoded`](Self::encoded).
    ///
    /// # Panics
    /// When there is no such cell.
    #[inline]
    pub fn original(&self, column: usize, row: usize) -> Option<Cell<'_>> {
        if matches!(self.schema.fields()[column].kind, Kind::Timestamp { .. }) {
            return self.exact(column).map(|days| Cell::Days(days[row]));
        }
        let (texts, codes) = self.columns[column].texts.as_ref()?;
        Some(if codes[row].is_nan() {
            Cell::Missing
        } else {
            Cell::Text(&texts[codes[row] as usize])
        })
    }

    /// The columns at these positions, in this order.
    ///
    /// # Panics
    /// When there is no such column.
    #[must_use]
    pub fn select(&self, positions: impl IntoIterator<Item = usize>) -> Self {
        let column = |at: usize| (self.schema.fields()[at].clone(), self.columns[at].clone());
        let (fields, columns) = positions.into_iter().map(column).unzip();
        Self { schema: Schema::new(fields), columns, rows: self.rows }
    }

    /// The position of the column of this name, as [`Schema::position`] finds it.
    ///
    /// # Errors
    /// When there is none.
    pub fn position(&self, name: &str) -> Result<usize, TableError> {
        self.schema.position(name).ok_or_else(|| TableError::no_such_column(name, &self.schema))
    }

    /// The values of the column of this name.
    ///
    /// # Errors
    /// When there is none.
    pub fn column(&self, name: &str) -> Result<&[f32], TableError> {
        Ok(self.values(self.position(name)?))
    }

    /// The table less the named columns.
    ///
    /// # Errors
    /// When a name matches no column.
    pub fn without(&self, names: &[impl AsRef<str>]) -> Result<Self, TableError> {
        let dropped: HashSet<usize> =
            names.iter().map(|name| self.position(name.as_ref())).collect::<Result<_, _>>()?;
        Ok(self.select((0..self.schema.len()).filter(|at| !dropped.contains(at))))
    }

    /// This table's columns and then another's.
    ///
    /// # Errors
    /// When a name repeats, or the tables differ in length.
    pub fn beside(&self, other: &Self) -> Result<Self, TableError> {
        for Field { name, .. } in other.schema.fields() {
            if self.schema.fields().iter().any(|field| field.name == *name) {
                return Err(TableError::DuplicateName { name: name.clone() });
            } else if other.rows != self.rows && !self.schema.is_empty() {
                let (name, expected, found) = (name.clone(), self.rows, other.rows);
                return Err(TableError::Length { name, expected, found });
            }
        }
        let schema = Schema::new([self.schema.fields(), other.schema.fields()].concat());
        let rows = if other.schema.is_empty() { self.rows } else { other.rows };
        Ok(Self { schema, columns: [&self.columns[..], &other.columns].concat(), rows })
    }

    /// A copy of the given rows, in the given order.
    ///
    /// # Panics
    /// When a row is past the last.
    #[must_use]
    pub fn take(&self, rows: &[usize]) -> Self {
        let columns = self.columns.iter().map(|column| column.take(rows)).collect();
        Self { schema: self.schema.clone(), columns, rows: rows.len() }
    }

    /// Sends this rank's rows by a route, and returns those that arrive. Every rank's table must have
    /// the same schema and the same [texts](Self::texts).
    ///
    /// # Errors
    /// When another rank has stopped the job.
    pub fn moved(&self, route: &Route<'_>) -> Result<Self, CollectiveError> {
        let columns = self.columns.iter().zip(self.schema.fields());
        let columns = columns.map(|(column, field)| column.moved(field, route));
        let columns = columns.collect::<Result<_, _>>()?;
        Ok(Self { schema: self.schema.clone(), columns, rows: route.arriving() })
    }

    /// A range of the rows, without copying.
    ///
    /// # Panics
    /// When a row is past the last.
    #[must_use]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let columns = self.columns.iter().map(|column| column.slice(rows.clone())).collect();
        Self { schema: self.schema.clone(), columns, rows: rows.len() }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;
    use crate::cell::word_code;

    fn training() -> Table {
        Table::builder().numbers("age", [1.0, 2.0]).categories("city", ["b", "d"]).build().unwrap()
    }

    #[test]
    fn align_matches_columns_and_categories_by_name() {
        let new = Table::builder()
            .categories("City", [Some("d"), Some("c"), None])
            .numbers("extra", [0.0; 3])
            .numbers("age", [7.0, 8.0, 9.0]);
        let aligned = new.build().unwrap().align(training().schema()).unwrap();
        assert_eq!(aligned.table.values(0), [7.0, 8.0, 9.0]);
        assert_eq!(format!("{:?}", aligned.table.values(1)), "[1.0, NaN, NaN]");
        assert_eq!(aligned.unseen, [Unseen { column: "city".into(), cells: 1, first: "c".into() }]);
    }

    #[test]
    fn align_moves_dates_to_the_schemas_origin() {
        let dates = |origin, days| {
            Table::builder().column("at", Kind::Timestamp { origin }, vec![days]).build().unwrap()
        };
        let aligned = dates(20_002, 0.25).align(dates(20_000, 0.0).schema()).unwrap();
        assert_eq!(aligned.table.values(0), [2.25]);
    }

    #[test]
    fn align_reads_cells_of_another_kind_by_the_schemas_rule() {
        let trained = Table::builder().categories("zip", ["10115", "80331"]).numbers("n", [1, 2]);
        let new = Table::builder().numbers("zip", [80331, 7]).categories("n", ["1,5", "TRUE"]);
        let aligned = new.build().unwrap().align(trained.build().unwrap().schema()).unwrap();
        assert_eq!(format!("{:?}", aligned.table.values(0)), "[1.0, NaN]");
        assert_eq!(aligned.table.values(1), [1.5, 1.0]);
    }

    #[test]
    fn numbers_past_f32_are_encoded_alike_from_any_table() {
        let seconds = |range: Range<i64>| {
            Table::builder().numbers("t", range.map(|at| 1_700_000_000 + at)).build().unwrap()
        };
        let trained = seconds(0..500);
        assert!(trained.encoded(0).is_sorted_by(|a, b| a < b));
        assert_eq!(trained.values(0)[0], 1.7e9);
        let one = seconds(301..302).align(trained.schema()).unwrap().table;
        assert_eq!(one.encoded(0), trained.slice(301..302).encoded(0));
    }

    #[test]
    fn the_builder_takes_ids_owned_names_and_moments() {
        let noon = UNIX_EPOCH + Duration::from_secs(20_000 * 86_400 + 43_200);
        let table = Table::builder()
            .categories("id", [Some((1_i64 << 53) + 1), Some(9), None])
            .categories("name", ["b", "a", "b"].map(String::from))
            .moments("at", [Some(noon), Some(noon + Duration::from_secs(1)), None]);
        let table = table.build().unwrap();
        let ids = Kind::Category(["9", "9007199254740993"].map(String::from).into());
        assert_eq!(table.schema().fields()[0].kind, ids);
        assert_eq!(table.values(1), [1.0, 0.0, 1.0]);
        assert_eq!(table.exact(2).unwrap()[0], 20_000.5);
        assert!(table.encoded(2)[0] < table.encoded(2)[1] && table.encoded(2)[2].is_nan());
    }

    #[test]
    fn a_word_among_numbers_is_no_number_but_trees_see_it() {
        let mut field = Field::new("n", Kind::Number);
        field.notation.words = vec!["few".into(), "some".into()];
        let text = Table::builder().categories("n", ["3", "some"]).build().unwrap();
        let table = text.align(&Schema::new(vec![field.clone()])).unwrap().table;
        assert_eq!(table.encoded(0), [3.0, word_code(1)]);
        assert!(table.values(0)[1].is_nan());
        field.notation.words.remove(0);
        assert_eq!(
            table.align(&Schema::new(vec![field])).unwrap().table.encoded(0)[1],
            word_code(0)
        );
    }

    #[test]
    fn a_column_does_not_serve_for_its_namesake_in_another_case() {
        let lower = Table::builder().numbers("t", [1.0]);
        let both = lower.clone().numbers("T", [2.0]).build().unwrap();
        let error = lower.build().unwrap().align(both.schema()).unwrap_err();
        assert!(matches!(error, TableError::NoSuchColumn { name, .. } if name == "T"));
    }

    #[test]
    fn align_names_an_absent_or_retyped_column() {
        let align = |table: TableBuilder| table.build().unwrap().align(training().schema());
        let ages = Table::builder().numbers("age", [1.0]);
        assert!(matches!(align(ages.clone()), Err(TableError::NoSuchColumn { .. })));
        assert!(matches!(align(ages.numbers("city", [0.0])), Err(TableError::WrongKind { .. })));
    }

    #[test]
    fn build_refuses_columns_that_do_not_fit() {
        let first = || Table::builder().numbers("a", [1.0]);
        let error = |table: TableBuilder| table.build().unwrap_err();
        assert!(matches!(error(first().numbers("a", [1.0])), TableError::DuplicateName { .. }));
        assert!(matches!(error(first().numbers("b", [0; 0])), TableError::Length { .. }));
        let stray = first().column("b", Kind::Category(["x".to_owned()].into()), vec![1.0]);
        assert!(matches!(error(stray), TableError::BadCode { .. }));
    }
}
