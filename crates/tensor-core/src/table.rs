//! Named columns of equal length.
//!
//! Every column is `f32`: a category is its code, and NaN is a missing value of any kind.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::{Field, Kind, Levels, MAX_LEVELS, Schema};

/// Columns that do not form a table, or do not fit a schema.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum TableError {
    #[error("column {name:?} has {found} rows, but the first column has {expected}")]
    Length { name: String, expected: usize, found: usize },
    #[error("two columns are named {name:?}; rename one")]
    DuplicateName { name: String },
    #[error("there is no column {name:?}; the columns are {present}")]
    NoSuchColumn { name: String, present: String },
    #[error("column {name:?} has {found} categories, more than the limit of {MAX_LEVELS}")]
    TooManyLevels { name: String, found: usize },
    #[error("column {name:?}, row {row}: {value} is not the code of one of its categories")]
    BadCode { name: String, row: usize, value: f32 },
    #[error("column {name:?} should hold {expected}, but holds {found}")]
    WrongKind { name: String, expected: &'static str, found: &'static str },
}

/// Named numeric or categorical columns. Clones and selections share their values.
#[derive(Clone, Debug, Default)]
pub struct Table {
    schema: Schema,
    columns: Vec<Arc<Vec<f32>>>,
    rows: usize,
}

/// A table recast in another schema by [`Table::align`].
#[derive(Clone, Debug)]
pub struct Aligned {
    /// The schema's columns, in its order and with its codes.
    pub table: Table,
    /// The columns with categories that the schema lacks, and how many cells became missing.
    pub unseen: Vec<(String, usize)>,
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

    /// The values of the column at this position.
    ///
    /// # Panics
    /// When there is no such column.
    #[inline]
    pub fn values(&self, column: usize) -> &[f32] {
        &self.columns[column]
    }

    /// The position of the column of this name, as [`Schema::position`] finds it.
    ///
    /// # Errors
    /// When there is none.
    pub fn position(&self, name: &str) -> Result<usize, TableError> {
        const SHOWN: usize = 30;
        self.schema.position(name).ok_or_else(|| {
            let names = self.schema.fields().iter().map(|field| field.name.as_str());
            let more = (self.schema.len() > SHOWN).then_some("...");
            let present = names.take(SHOWN).chain(more).collect::<Vec<_>>().join(", ");
            TableError::NoSuchColumn { name: name.to_owned(), present }
        })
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
        let (fields, columns) = (0..self.schema.len())
            .filter(|i| !dropped.contains(i))
            .map(|i| (self.schema.fields()[i].clone(), Arc::clone(&self.columns[i])))
            .unzip();
        Ok(Self { schema: Schema::new(fields), columns, rows: self.rows })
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
        let take = |column: &Arc<Vec<f32>>| Arc::new(rows.iter().map(|&row| column[row]).collect());
        let columns = self.columns.iter().map(take).collect();
        Self { schema: self.schema.clone(), columns, rows: rows.len() }
    }

    /// Picks the columns of `schema` by name, and gives categories its codes and dates its
    /// origins. A category that it lacks becomes missing.
    ///
    /// # Errors
    /// When a column is absent, or holds numbers in place of named categories or the reverse.
    pub fn align(&self, schema: &Schema) -> Result<Aligned, TableError> {
        let (mut columns, mut unseen) = (Vec::new(), Vec::new());
        // Most tables are in order already. The others must not cost a search for each column.
        let positions: LazyCell<HashMap<&String, usize>, _> =
            LazyCell::new(|| self.schema.fields().iter().map(|f| &f.name).zip(0..).collect());
        for (expected_at, Field { name, kind, .. }) in schema.fields().iter().enumerate() {
            let in_place = self.schema.fields().get(expected_at).is_some_and(|f| f.name == *name);
            let exact = if in_place { Some(expected_at) } else { positions.get(name).copied() };
            let at = exact.map_or_else(|| self.position(name), Ok)?;
            let values = &self.columns[at];
            columns.push(match (&self.schema.fields()[at].kind, kind) {
                (Kind::Category(from), Kind::Category(to)) if from != to => {
                    let (recoded, lost) = recode(values, from, to);
                    unseen.extend((lost > 0).then(|| (name.clone(), lost)));
                    Arc::new(recoded)
                }
                (&Kind::Timestamp { origin: from }, &Kind::Timestamp { origin: to })
                    if from != to =>
                {
                    let shift = f64::from(from) - f64::from(to);
                    Arc::new(values.iter().map(|&days| (f64::from(days) + shift) as f32).collect())
                }
                (found, _)
                    if contents(found) != contents(kind) && values.iter().any(|v| !v.is_nan()) =>
                {
                    let (expected, found) = (contents(kind), contents(found));
                    return Err(TableError::WrongKind { name: name.clone(), expected, found });
                }
                _ => Arc::clone(values),
            });
        }
        Ok(Aligned { table: Self { schema: schema.clone(), columns, rows: self.rows }, unseen })
    }
}

fn contents(kind: &Kind) -> &'static str {
    match kind {
        Kind::Number | Kind::Code => "numbers",
        Kind::Timestamp { .. } => "dates",
        Kind::Category(_) => "named categories",
    }
}

fn codes_by_name(levels: &Levels) -> HashMap<&str, f32> {
    levels.iter().enumerate().map(|(code, name)| (name.as_str(), code as f32)).collect()
}

/// The values in the codes of `to`, and how many of them it has no name for.
fn recode(values: &[f32], from: &Levels, to: &Levels) -> (Vec<f32>, usize) {
    let codes = codes_by_name(to);
    let map: Vec<f32> = from.iter().map(|name| *codes.get(&**name).unwrap_or(&f32::NAN)).collect();
    let recoded: Vec<f32> =
        values.iter().map(|&code| if code.is_nan() { code } else { map[code as usize] }).collect();
    let missing = |values: &[f32]| values.iter().filter(|value| value.is_nan()).count();
    let lost = missing(&recoded) - missing(values);
    (recoded, lost)
}

/// Collects the columns of a [`Table`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableBuilder {
    columns: Vec<(Field, Vec<f32>)>,
}

impl TableBuilder {
    /// Adds a column of any kind, as it is stored.
    pub fn column(mut self, name: impl Into<String>, kind: Kind, values: Vec<f32>) -> Self {
        self.columns.push((Field::new(name, kind), values));
        self
    }

    /// Adds a numeric column; NaN is missing.
    pub fn numbers(self, name: impl Into<String>, values: impl Into<Vec<f32>>) -> Self {
        self.column(name, Kind::Number, values.into())
    }

    /// Adds a categorical column; `None` is missing. Codes follow the sorted names.
    pub fn categories<'a>(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<Option<&'a str>>>,
    ) -> Self {
        let cells: Vec<Option<&str>> = values.into_iter().map(Into::into).collect();
        let names: BTreeSet<&str> = cells.iter().flatten().copied().collect();
        let levels: Levels = names.into_iter().map(String::from).collect();
        let codes = codes_by_name(&levels);
        let values = cells.iter().map(|cell| cell.map_or(f32::NAN, |name| codes[name])).collect();
        self.column(name, Kind::Category(levels), values)
    }

    /// Checks the columns against each other.
    ///
    /// # Errors
    /// When lengths differ, a name repeats, or a code has no category.
    pub fn build(self) -> Result<Table, TableError> {
        let rows = self.columns.first().map_or(0, |(_, values)| values.len());
        let mut names = HashSet::new();
        for (Field { name, kind, .. }, values) in &self.columns {
            if !names.insert(name) {
                return Err(TableError::DuplicateName { name: name.clone() });
            }
            if values.len() != rows {
                let (name, found) = (name.clone(), values.len());
                return Err(TableError::Length { name, expected: rows, found });
            }
            if let Kind::Category(levels) = kind {
                check_codes(name, values, levels.len())?;
            }
        }
        let (fields, columns) =
            self.columns.into_iter().map(|(field, values)| (field, Arc::new(values))).unzip();
        Ok(Table { schema: Schema::new(fields), columns, rows })
    }
}

fn check_codes(name: &str, values: &[f32], levels: usize) -> Result<(), TableError> {
    if levels > MAX_LEVELS {
        return Err(TableError::TooManyLevels { name: name.to_owned(), found: levels });
    }
    let is_code = |value: f32| (value as u32) as f32 == value && value < levels as f32;
    match values.iter().position(|&value| !value.is_nan() && !is_code(value)) {
        Some(row) => Err(TableError::BadCode { name: name.to_owned(), row, value: values[row] }),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert_eq!(aligned.unseen, [("city".to_owned(), 1)]);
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
        assert!(matches!(error(first().numbers("b", [])), TableError::Length { .. }));
        let stray = first().column("b", Kind::Category(["x".to_owned()].into()), vec![1.0]);
        assert!(matches!(error(stray), TableError::BadCode { .. }));
    }
}
