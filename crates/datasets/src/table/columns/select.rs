//! Matches the columns that the options ask for with those of each file.

use std::collections::{HashMap, HashSet};

use boskage_tensor_core::cell::{Decimal, Notation, trim};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::table::{Names, fold_name};
use boskage_tensor_core::{Field, Kind, Levels};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::table::block::BlockReader;
use crate::table::error::{ErrorKind, Fault, excerpt};
use crate::table::file::DataFile;
use crate::table::locator::RowLocator;
use crate::table::note::Note;
use crate::table::place::Offset;
use crate::table::portions::Portion;
use crate::table::reader::TableReader;

/// How a column's cells are read.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Number,
    Date,
    /// Categories, with the levels that turn up.
    Category,
    /// Categories, with these levels only.
    Known(Levels),
}

impl Type {
    /// What a cell must be, for messages.
    pub fn expected(&self) -> &'static str {
        if *self == Self::Date { "a date" } else { "a number" }
    }
}

/// A column that is to be read.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub name: String,
    /// Its type, unless that is to be guessed.
    pub given: Option<Type>,
    /// Its field in the schema that the options give.
    pub stored: Option<Field>,
    /// What that field and the options say of its text.
    pub notation: Notation,
    /// Whether its levels will be matched to a schema's later, and so must keep each spelling.
    pub keeps_spellings: bool,
}

impl Wanted {
    fn new(name: &str, given: Option<Type>, options: &TableReader) -> Self {
        let (markers, date_format) = (options.markers.clone(), options.date_format.clone());
        let notation = Notation { markers, date_format, ..Notation::default() };
        Self { name: name.to_owned(), given, stored: None, notation, keeps_spellings: false }
    }

    /// Starts from the notation that training had for a column that is not in the schema.
    fn remember(&mut self, trained: &Notation, options: &TableReader) {
        self.notation = trained.clone();
        self.notation.markers.extend(&options.markers);
        if self.given == Some(Type::Category) {
            // Names such as `1.5` are canonical as they stand.
            let decimal = options.decimal.or(trained.decimal);
            self.notation.decimal = decimal.filter(|&mark| mark == Decimal::Comma);
        }
    }

    fn of_field(field: &Field, options: &TableReader) -> Self {
        let given = match &field.kind {
            Kind::Number | Kind::Code => Type::Number,
            Kind::Timestamp { .. } => Type::Date,
            Kind::Category(levels) => Type::Known(levels.clone()),
        };
        let mut notation = field.notation.clone();
        notation.markers.extend(&options.markers);
        notation.date_format = options.date_format.clone().or(notation.date_format);
        let (name, stored) = (field.name.clone(), Some(field.clone()));
        let mut wanted =
            Self { name, given: Some(given), stored, notation, keeps_spellings: false };
        if let (Kind::Category(levels), Some(_)) = (&field.kind, field.notation.text) {
            wanted.open_levels(levels, options);
        }
        wanted
    }

    /// Has a schema's categories read with the levels that turn up, of which none that it knows is
    /// taken for a missing value.
    fn open_levels(&mut self, known: &Levels, options: &TableReader) {
        let markers = &mut self.notation.markers;
        for level in known.iter().map(trim) {
            if markers.is_missing(level) {
                markers.remove(level.to_owned());
            }
        }
        markers.extend(&options.markers);
        self.given = Some(Type::Category);
        self.stored = None;
        self.keeps_spellings = true;
    }
}

/// The files, the options and the columns of one reading.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub locator: &'a RowLocator,
    pub options: &'a TableReader,
    pub selection: &'a Selection,
    /// What this rank reads of each file, or none for all of them whole.
    pub portions: &'a [Portion],
    pub ranks: Ranks<'a>,
}

impl<'a> Reading<'a> {
    pub fn files(self) -> &'a [DataFile] {
        &self.locator.files
    }

    pub fn blocks(self) -> BlockReader<'a> {
        let wanted = self.selection.positions.clone();
        BlockReader::of_columns(self.files(), self.portions, wanted, self.options)
    }

    /// Folds the `own` values of all ranks in rank order.
    pub fn fold<T: Serialize + DeserializeOwned>(
        self,
        own: T,
        mut merge: impl FnMut(&mut T, T),
    ) -> Result<T, Fault> {
        if self.ranks.is_alone() {
            return Ok(own);
        }
        let mut all = None;
        self.ranks.in_turn(
            &postcard::to_allocvec(&own).expect("summaries are plain"),
            |_, bytes| {
                let next = postcard::from_bytes(bytes).ok()?;
                match &mut all {
                    Some(all) => merge(all, next),
                    None => all = Some(next),
                }
                Some(())
            },
        )?;
        Ok(all.unwrap_or(own))
    }

    /// The reading of one process alone.
    pub fn whole(self) -> Self {
        Self { portions: &[], ranks: Ranks::default(), ..self }
    }
}

/// The columns to read, and where each file has them.
#[derive(Clone, Debug)]
pub struct Selection {
    pub columns: Vec<Wanted>,
    pub kept: Vec<String>,
    /// For each file, the positions of `columns` and then of `kept`.
    pub positions: Vec<Vec<usize>>,
    pub notes: Vec<Note>,
}

impl Selection {
    pub fn new(files: &[DataFile], options: &TableReader) -> Result<Self, Fault> {
        let fault = |file: usize, problem| {
            let header = files[file].layout().and_then(|layout| layout.header);
            let on_header = header.filter(|_| matches!(problem, ErrorKind::DuplicateName { .. }));
            Fault::new(Offset { file, position: on_header.map(|at| at as u64) }, problem)
        };
        let columns = match &options.schema {
            Some(schema) => from_schema(schema.fields(), options),
            None => from_files(files, options),
        };
        let columns = columns.map_err(|problem| fault(0, problem))?;
        let mut selection =
            Self { columns, kept: options.keep.clone(), positions: vec![], notes: vec![] };
        for (index, file) in files.iter().enumerate() {
            selection
                .notes
                .extend(file.layout().into_iter().flat_map(|layout| layout.notes.clone()));
            let positions = selection.locate(file).map_err(|problem| fault(index, problem))?;
            if index > 0 && options.schema.is_none() {
                selection.notes.extend(extra_columns(file, &positions, options));
            }
            selection.positions.push(positions);
        }
        Ok(selection)
    }

    pub fn name(&self, column: usize) -> &str {
        &self.columns[column].name
    }

    fn locate(&mut self, file: &DataFile) -> Result<Vec<usize>, ErrorKind> {
        let header = Header::new(file);
        let by_name = header.find_all(self.columns.iter().map(|column| column.name.as_str()));
        let (expected, found) = (self.columns.len(), file.names.len());
        let mut positions = match by_name {
            by_name if !file.lacks_header() => by_name?,
            Ok(positions) if expected != found || self.keeps_order(&positions) => positions,
            _ if expected == found => {
                self.notes.push(Note::ByPosition { file: file.input.name.clone() });
                (0..found).collect()
            }
            _ => return Err(ErrorKind::Unnamed { expected, found }),
        };
        for name in &self.kept {
            positions.push(header.find(name)?);
        }
        Ok(positions)
    }

    /// Column numbers ascend. A schema with the columns `2`, `0`, `1` has them as names.
    fn keeps_order(&self, positions: &[usize]) -> bool {
        let stored =
            positions.iter().zip(&self.columns).filter(|(_, column)| column.stored.is_some());
        stored.map(|(at, _)| at).is_sorted()
    }
}

/// The names of a file's columns.
struct Header<'a> {
    names: &'a [String],
    index: Names<'a>,
}

impl<'a> Header<'a> {
    fn new(file: &'a DataFile) -> Self {
        Self { names: &file.names, index: Names::new(file.names.iter().map(String::as_str)) }
    }

    fn find(&self, name: &str) -> Result<usize, ErrorKind> {
        self.index.find(name).ok_or_else(|| self.refusal(name))
    }

    fn find_all<'w>(
        &self,
        wanted: impl Iterator<Item = &'w str> + Clone,
    ) -> Result<Vec<usize>, ErrorKind> {
        let found = self.index.find_all(wanted.clone());
        wanted.zip(found).map(|(name, at)| at.ok_or_else(|| self.refusal(name))).collect()
    }

    fn refusal(&self, name: &str) -> ErrorKind {
        match *self.index.matches(name) {
            [first, second, ..] => {
                ErrorKind::DuplicateName { name: name.into(), first: first + 1, second: second + 1 }
            }
            _ => ErrorKind::NoSuchColumn { name: name.into(), hint: self.hint(name) },
        }
    }

    fn hint(&self, name: &str) -> String {
        const SHOWN: usize = 30;
        const LEAST_LIKENESS: f64 = 0.85;
        let wanted = fold_name(&excerpt(name));
        let likeness = |other: &str| strsim::jaro_winkler(&wanted, &fold_name(&excerpt(other)));
        let scored = self.names.iter().map(|other| (likeness(other), other));
        // A name that differs only in its case was passed over because it is another column's.
        let near = scored.filter(|near| near.0 > LEAST_LIKENESS && near.0 < 1.0);
        let nearest = near.max_by(|a, b| a.0.total_cmp(&b.0));
        let guess = nearest.map(|(_, other)| format!("did you mean {other:?}? "));
        let more = (self.names.len() > SHOWN).then(|| "...".to_owned());
        let shown = self.names.iter().take(SHOWN).map(|name| excerpt(name)).chain(more);
        format!("{}the columns are {}", guess.unwrap_or_default(), Vec::from_iter(shown).join(", "))
    }

    fn dropped(&self, options: &TableReader) -> HashSet<usize> {
        options.drop.iter().flat_map(|name| self.index.matches(name)).copied().collect()
    }
}

fn extra_columns(file: &DataFile, read: &[usize], options: &TableReader) -> Option<Note> {
    let mut known = Header::new(file).dropped(options);
    known.extend(read);
    let extra = file.names.iter().enumerate().filter(|(at, _)| !known.contains(at));
    let columns = Vec::from_iter(extra.map(|(_, name)| name.clone()));
    (!columns.is_empty()).then(|| Note::ExtraColumns { file: file.input.name.clone(), columns })
}

/// The columns that the options give a type; a later one overrides an earlier.
fn forced(options: &TableReader) -> impl Iterator<Item = (&String, Type)> {
    let numeric = options.numeric.iter().map(|name| (name, Type::Number));
    numeric.chain(options.categorical.iter().map(|name| (name, Type::Category)))
}

fn from_files(files: &[DataFile], options: &TableReader) -> Result<Vec<Wanted>, ErrorKind> {
    let header = Header::new(&files[0]);
    let mut columns =
        Vec::from_iter(header.names.iter().map(|name| Wanted::new(name, None, options)));
    for (name, given) in forced(options) {
        columns[header.find(name)?].given = Some(given);
    }
    for name in options.drop.iter().filter(|name| header.index.matches(name).is_empty()) {
        if files.iter().all(|file| Header::new(file).index.matches(name).is_empty()) {
            return Err(header.refusal(name));
        }
    }
    let dropped = header.dropped(options);
    let numbered = columns.into_iter().enumerate();
    Ok(numbered.filter(|(at, _)| !dropped.contains(at)).map(|(_, column)| column).collect())
}

fn from_schema(fields: &[Field], options: &TableReader) -> Result<Vec<Wanted>, ErrorKind> {
    let mut columns = Vec::from_iter(fields.iter().map(|field| Wanted::of_field(field, options)));
    for (name, given) in forced(options) {
        let mut afresh = Wanted::new(name, Some(given), options);
        if let Some((_, trained)) = options.notations.iter().rfind(|(column, _)| column == name) {
            afresh.remember(trained, options);
        }
        match columns.iter_mut().find(|column| column.name == *name) {
            Some(column) if column.given == afresh.given => {}
            Some(column) => match (column.given.clone(), &afresh.given) {
                (Some(Type::Known(levels)), Some(Type::Category)) => {
                    column.open_levels(&levels, options)
                }
                _ => *column = afresh,
            },
            None => columns.push(afresh),
        }
    }
    let mut positions = HashMap::new();
    for (Wanted { name, .. }, second) in columns.iter().zip(1..) {
        if let Some(first) = positions.insert(name, second) {
            return Err(ErrorKind::DuplicateName { name: name.clone(), first, second });
        }
    }
    Ok(columns)
}
