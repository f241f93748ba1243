//! Matches the columns that the options ask for with those of each file.

use std::collections::{HashMap, HashSet};

use boskage_tensor_core::Kind;

use super::Type;
use crate::table::cell::tidy;
use crate::table::error::{Fault, excerpt};
use crate::table::origin::Mark;
use crate::table::part::Part;
use crate::table::{ErrorKind, Note, TableReader};

/// Finds a column by its exact name or, failing that, in any letter case and with `_` for a space.
struct Names<'a> {
    names: &'a [String],
    exact: HashMap<&'a str, Vec<usize>>,
    folded: HashMap<String, Vec<usize>>,
}

fn fold(name: &str) -> String {
    tidy(name.trim()).to_lowercase().replace('_', " ")
}

impl<'a> Names<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let (mut exact, mut folded) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (at, name) in names.iter().enumerate() {
            exact.entry(name.as_str()).or_default().push(at);
            folded.entry(fold(name)).or_default().push(at);
        }
        Self { names, exact, folded }
    }

    fn matches(&self, name: &str) -> &[usize] {
        self.exact.get(name).or_else(|| self.folded.get(&fold(name))).map_or(&[], Vec::as_slice)
    }

    pub fn find(&self, name: &str) -> Result<usize, ErrorKind> {
        match *self.matches(name) {
            [at] => Ok(at),
            [first, second, ..] => Err(ErrorKind::DuplicateName {
                name: name.into(),
                first: first + 1,
                second: second + 1,
            }),
            [] => Err(ErrorKind::NoSuchColumn { name: name.into(), hint: self.hint(name) }),
        }
    }

    fn hint(&self, name: &str) -> String {
        const SHOWN: usize = 30;
        let wanted = fold(&excerpt(name));
        let likeness = |other: &str| strsim::jaro_winkler(&wanted, &fold(&excerpt(other)));
        let scored = self.names.iter().map(|other| (likeness(other), other));
        let nearest = scored.filter(|near| near.0 > 0.85).max_by(|a, b| a.0.total_cmp(&b.0));
        let guess = nearest.map(|(_, other)| format!("did you mean {other:?}? "));
        let more = (self.names.len() > SHOWN).then(|| "...".to_owned());
        let shown = self.names.iter().take(SHOWN).map(|name| excerpt(name)).chain(more);
        format!("{}the columns are {}", guess.unwrap_or_default(), Vec::from_iter(shown).join(", "))
    }
}

/// The columns to read, and where each file has them.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Each column's name, and its type unless that is to be guessed.
    pub columns: Vec<(String, Option<Type>)>,
    pub kept: Vec<String>,
    /// For each file, the positions of `columns` and then of `kept`.
    pub positions: Vec<Vec<usize>>,
    pub notes: Vec<Note>,
}

impl Selection {
    pub fn new(parts: &[Part], options: &TableReader) -> Result<Self, Fault> {
        let fault = |part: usize, problem| {
            let header = parts[part].layout().and_then(|layout| layout.header);
            let on_header = header.filter(|_| matches!(problem, ErrorKind::DuplicateName { .. }));
            Fault::new(Mark { part, position: on_header.map(|at| at as u64) }, problem)
        };
        let columns = match &options.schema {
            Some(_) => from_schema(options),
            None => from_file(&parts[0], options),
        };
        let columns = columns.map_err(|problem| fault(0, problem))?;
        let mut selection =
            Self { columns, kept: options.keep.clone(), positions: vec![], notes: vec![] };
        for (index, part) in parts.iter().enumerate() {
            let file = &part.input.name;
            selection.notes.extend(part.layout().into_iter().flat_map(|layout| layout.notes(file)));
            let positions = selection.locate(part).map_err(|problem| fault(index, problem))?;
            selection.positions.push(positions);
        }
        Ok(selection)
    }

    pub fn name(&self, column: usize) -> &str {
        &self.columns[column].0
    }

    fn locate(&mut self, part: &Part) -> Result<Vec<usize>, ErrorKind> {
        let names = Names::new(&part.names);
        let by_name = self.columns.iter().map(|(name, _)| names.find(name)).collect();
        let headerless = part.layout().is_some_and(|layout| layout.header.is_none());
        let (expected, found) = (self.columns.len(), part.names.len());
        let mut positions: Vec<usize> = match by_name {
            Err(_) if headerless && expected == found => {
                self.notes.push(Note::ByPosition { file: part.input.name.clone() });
                (0..found).collect()
            }
            Err(_) if headerless => return Err(ErrorKind::Unnamed { expected, found }),
            by_name => by_name?,
        };
        for name in &self.kept {
            positions.push(names.find(name)?);
        }
        Ok(positions)
    }
}

/// The columns that the options give a type; a later one overrides an earlier.
fn forced(options: &TableReader) -> impl Iterator<Item = (&String, Type)> {
    let numeric = options.numeric.iter().map(|name| (name, Type::Number));
    numeric.chain(options.categorical.iter().map(|name| (name, Type::Category)))
}

fn from_file(part: &Part, options: &TableReader) -> Result<Vec<(String, Option<Type>)>, ErrorKind> {
    let names = Names::new(&part.names);
    let mut columns: Vec<_> = part.names.iter().map(|name| (name.clone(), None)).collect();
    for (name, wanted) in forced(options) {
        columns[names.find(name)?].1 = Some(wanted);
    }
    let mut dropped = HashSet::new();
    for name in &options.drop {
        match names.matches(name) {
            [] => dropped.extend([names.find(name)?]),
            all => dropped.extend(all),
        }
    }
    let numbered = columns.into_iter().enumerate();
    Ok(numbered.filter(|(at, _)| !dropped.contains(at)).map(|(_, column)| column).collect())
}

fn from_schema(options: &TableReader) -> Result<Vec<(String, Option<Type>)>, ErrorKind> {
    let fields = options.schema.iter().flat_map(|schema| schema.fields());
    let type_of = |kind: &Kind| match kind {
        Kind::Number => Type::Number,
        Kind::Code => Type::Code,
        &Kind::Timestamp { origin } => Type::Date { origin },
        Kind::Category(levels) => Type::Known(levels.clone()),
    };
    let mut columns: Vec<_> = fields.map(|f| (f.name.clone(), Some(type_of(&f.kind)))).collect();
    for (name, wanted) in forced(options) {
        match columns.iter_mut().find(|(column, _)| column == name) {
            Some((_, found)) => *found = Some(wanted),
            None => columns.push((name.clone(), Some(wanted))),
        }
    }
    let mut positions = HashMap::new();
    for ((name, _), second) in columns.iter().zip(1..) {
        if let Some(first) = positions.insert(name, second) {
            return Err(ErrorKind::DuplicateName { name: name.clone(), first, second });
        }
    }
    Ok(columns)
}
