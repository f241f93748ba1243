//! The body of a version 2 file: sections, each a name, whether it is required, and its bytes.
//!
//! All of it is postcard. A reader skips an optional section that it does not know and refuses a
//! required one, so whatever changes a prediction is required. Empty sections are left out.

use std::collections::BTreeMap;

use boskage_tensor_core::cell::Notation;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::damaged;
use super::derived::{self, Derived};
use super::vectors::LeafVectors;
use super::wire::{self, ColumnRule};
use crate::formats::unsupported;
use crate::inputs::are_numbered;
use crate::parts::MAX_MARKERS;
use crate::{Columns, Field, Kind, ModelError, ModelParts, Positions, RoleNotations, Schema};

const INPUTS: &str = "inputs";
const OUTPUTS: &str = "outputs";
const TREES: &str = "trees";
const VECTORS: &str = "leaf-vectors";
const DERIVED: &str = "derived";
const TEXTS: &str = "texts";
const NOTATIONS: &str = "notations";
const EXPOSURE: &str = "exposure";
const THRESHOLD: &str = "threshold";
const SETTINGS: &str = "settings";
const RECIPE: &str = "recipe";
const INTERVALS: &str = "intervals";
const HELD_OUT: &str = "held-out";
const SUMMARIES: &str = "summaries";
const ATTRIBUTES: &str = "attributes";
const REQUIRED: [&str; 9] =
    [INPUTS, OUTPUTS, TREES, VECTORS, DERIVED, TEXTS, NOTATIONS, EXPOSURE, THRESHOLD];

#[derive(Serialize, Deserialize)]
struct Inputs {
    names: Names,
    /// One for each input; `None` is a plain number.
    rules: Vec<Option<ColumnRule>>,
    absent: wire::Absent,
    origin: wire::Origin,
    zero_is_missing: Vec<u32>,
    exact_thresholds: Vec<(u32, Vec<f64>)>,
}

#[derive(Serialize, Deserialize)]
enum Names {
    Numbered,
    Listed(Vec<String>),
    Positions { columns: Vec<u32>, width: u64 },
}

#[derive(Serialize, Deserialize)]
struct Outputs {
    objective: wire::Objective,
    link: wire::Link,
    intercepts: Vec<f32>,
    label_origins: Vec<f64>,
    adds_intercept_to_offset: bool,
    columns: wire::Columns,
}

/// Each role's notation, as the rule of a column of numbers.
#[derive(Serialize, Deserialize)]
struct Notations {
    labels: Vec<ColumnRule>,
    weight: ColumnRule,
    offset: ColumnRule,
}

impl Notations {
    fn of(notations: &RoleNotations) -> Option<Self> {
        let rule = |notation: &Notation| {
            let mut field = Field::new("", Kind::Number);
            field.notation = notation.clone();
            ColumnRule::of(&field)
        };
        (*notations != RoleNotations::default()).then(|| Self {
            labels: notations.labels.iter().map(rule).collect(),
            weight: rule(&notations.weight),
            offset: rule(&notations.offset),
        })
    }

    fn read(self) -> Result<RoleNotations, ModelError> {
        if !self.labels.iter().chain([&self.weight, &self.offset]).all(has_few_markers) {
            return Err(damaged("a column has too many missing markers"));
        }
        let notation = |rule: ColumnRule| rule.named(String::new()).notation;
        Ok(RoleNotations {
            labels: self.labels.into_iter().map(notation).collect(),
            weight: notation(self.weight),
            offset: notation(self.offset),
        })
    }
}

fn has_few_markers(rule: &ColumnRule) -> bool {
    rule.added_markers.len() + rule.removed_markers.len() <= MAX_MARKERS
}

#[derive(Serialize, Deserialize)]
struct Trees {
    /// The most values that a leaf holds.
    leaf_width: u32,
    best_rounds: Option<usize>,
    rounds: Vec<Vec<wire::Tree>>,
}

pub(super) fn write(parts: &ModelParts) -> Vec<u8> {
    let outputs = Outputs {
        objective: parts.objective.clone().into(),
        link: parts.link.into(),
        intercepts: parts.intercepts.clone(),
        label_origins: parts.label_origins.clone(),
        adds_intercept_to_offset: parts.adds_intercept_to_offset,
        columns: parts.columns.clone().into(),
    };
    let rounds = parts.rounds.iter().map(|round| round.iter().map(Into::into).collect()).collect();
    let leaf_width = parts.trees().map(|tree| tree.width()).max().unwrap_or(1);
    let trees = Trees { leaf_width: leaf_width as u32, best_rounds: parts.best_rounds, rounds };
    let derived = Vec::from_iter(parts.derived_features().map(|(derived, features)| {
        let names = parts.schema.fields()[features].iter().map(|field| field.name.clone());
        Derived::new(names.collect(), derived.clone())
    }));
    let held_out: Option<wire::HeldOut> = wire::optional(parts.held_out.clone());
    let summaries: Vec<wire::ColumnSummary> = wire::each(parts.summaries.clone());

    let sections = [
        (INPUTS, encode(&inputs(parts))),
        (OUTPUTS, encode(&outputs)),
        (TREES, encode(&trees)),
        (VECTORS, encode(&LeafVectors::of(&parts.rounds))),
        (DERIVED, encode(&derived)),
        (TEXTS, encode(&derived::texts(&parts.schema))),
        (NOTATIONS, encode(&Notations::of(&parts.columns.notations))),
        (EXPOSURE, encode(&parts.columns.offset_is_exposure)),
        (THRESHOLD, encode(&parts.threshold)),
        (SETTINGS, encode(&parts.settings)),
        (RECIPE, encode(&parts.recipe)),
        (INTERVALS, encode(&wire::optional::<_, wire::Intervals>(parts.intervals.clone()))),
        (HELD_OUT, encode(&held_out)),
        (SUMMARIES, encode(&summaries)),
        (ATTRIBUTES, encode(&parts.attributes)),
    ];
    /// An empty list or map, `None` or `false`.
    const EMPTY: [u8; 1] = [0];
    let mut body = Vec::new();
    for (name, bytes) in sections.into_iter().filter(|(_, bytes)| *bytes != EMPTY) {
        body.extend(encode(&(name, REQUIRED.contains(&name), bytes.len())));
        body.extend(bytes);
    }
    body
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every length is known")
}

fn inputs(parts: &ModelParts) -> Inputs {
    let fields = &parts.schema.fields()[..parts.inputs()];
    let names = match parts.positions.clone() {
        Some(Positions { columns, width }) => Names::Positions { columns, width: width as u64 },
        None if are_numbered(fields) => Names::Numbered,
        None => Names::Listed(fields.iter().map(|field| field.name.clone()).collect()),
    };
    let rule = |field: &Field| {
        (*field != Field::new(&field.name, Kind::Number)).then(|| ColumnRule::of(field))
    };
    Inputs {
        names,
        rules: fields.iter().map(rule).collect(),
        absent: parts.absent.into(),
        origin: parts.origin.into(),
        zero_is_missing: parts.zero_is_missing.clone(),
        exact_thresholds: parts.exact_thresholds.clone(),
    }
}

pub(super) fn read(body: &[u8]) -> Result<ModelParts, ModelError> {
    let mut sections = Sections::new(body)?;
    let Trees { best_rounds, rounds, .. } = sections.require(TREES)?;
    let vectors: LeafVectors = sections.or_default(VECTORS)?;
    let (inputs, outputs): (Inputs, Outputs) =
        (sections.require(INPUTS)?, sections.require(OUTPUTS)?);
    let (mut fields, positions) = fields(inputs.names, inputs.rules)?;
    derived::mark_texts(sections.or_default(TEXTS)?, &mut fields)?;
    let mut derived = Vec::new();
    for stored in sections.or_default::<Vec<Derived>>(DERIVED)? {
        let (names, own) = stored.into_parts();
        if names.len() != own.width() {
            return Err(damaged("its derived features and their names differ in number"));
        }
        fields.extend(names.into_iter().map(|name| Field::new(name, Kind::Number)));
        derived.push(own);
    }
    let notations: Option<Notations> = sections.or_default(NOTATIONS)?;
    let notations = notations.map(Notations::read).transpose()?.unwrap_or_default();
    let offset_is_exposure = sections.or_default(EXPOSURE)?;
    Ok(ModelParts {
        schema: Schema::new(fields),
        positions,
        derived,
        objective: outputs.objective.into(),
        link: outputs.link.into(),
        intercepts: outputs.intercepts,
        label_origins: outputs.label_origins,
        adds_intercept_to_offset: outputs.adds_intercept_to_offset,
        rounds: vectors.restore(rounds.into_iter().map(wire::each).collect())?,
        columns: Columns { notations, offset_is_exposure, ..outputs.columns.into() },
        absent: inputs.absent.into(),
        origin: inputs.origin.into(),
        zero_is_missing: inputs.zero_is_missing,
        exact_thresholds: inputs.exact_thresholds,
        best_rounds,
        threshold: sections.or_default(THRESHOLD)?,
        settings: sections.or_default(SETTINGS)?,
        recipe: sections.or_default(RECIPE)?,
        intervals: wire::optional::<wire::Intervals, _>(sections.or_default(INTERVALS)?),
        held_out: wire::optional::<wire::HeldOut, _>(sections.or_default(HELD_OUT)?),
        summaries: wire::each::<wire::ColumnSummary, _>(sections.or_default(SUMMARIES)?),
        attributes: sections.or_default(ATTRIBUTES)?,
    })
}

fn fields(
    names: Names,
    rules: Vec<Option<ColumnRule>>,
) -> Result<(Vec<Field>, Option<Positions>), ModelError> {
    let (names, positions) = match names {
        Names::Numbered => ((0..rules.len()).map(|at| at.to_string()).collect(), None),
        Names::Listed(names) => (names, None),
        Names::Positions { columns, width } => {
            let width = usize::try_from(width).unwrap_or(usize::MAX);
            (columns.iter().map(u32::to_string).collect(), Some(Positions { columns, width }))
        }
    };
    if names.len() != rules.len() || !rules.iter().flatten().all(has_few_markers) {
        return Err(damaged("its inputs and their rules do not agree"));
    }
    let field = |(name, rule): (String, Option<ColumnRule>)| match rule {
        Some(rule) => rule.named(name),
        None => Field::new(name, Kind::Number),
    };
    Ok((names.into_iter().zip(rules).map(field).collect(), positions))
}

/// The bytes of each section, by name.
struct Sections<'a>(BTreeMap<&'a str, &'a [u8]>);

impl<'a> Sections<'a> {
    fn new(mut body: &'a [u8]) -> Result<Self, ModelError> {
        let mut sections = BTreeMap::new();
        while !body.is_empty() {
            let ((name, is_required, bytes), rest): ((&str, bool, &[u8]), _) =
                postcard::take_from_bytes(body).map_err(damaged)?;
            if is_required && !REQUIRED.contains(&name) {
                let what = format!("the section {name:?}, from a newer release of Boskage,");
                return Err(unsupported(what));
            }
            if sections.insert(name, bytes).is_some() {
                return Err(damaged(format!("it has two sections {name:?}")));
            }
            body = rest;
        }
        Ok(Self(sections))
    }

    fn require<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, ModelError> {
        let bytes = self.0.remove(name).ok_or_else(|| damaged(format!("it has no {name}")))?;
        match postcard::take_from_bytes(bytes) {
            Ok((value, [])) => Ok(value),
            Ok(_) => Err(damaged(format!("its section {name:?} is too long"))),
            Err(error) => Err(damaged(format!("its section {name:?} is unreadable ({error})"))),
        }
    }

    fn or_default<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T, ModelError> {
        if self.0.contains_key(name) { self.require(name) } else { Ok(T::default()) }
    }
}
