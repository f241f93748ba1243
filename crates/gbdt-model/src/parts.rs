//! Everything that a model holds, before it is checked.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use boskage_tensor_core::cell::{Coding, MAX_WORDS, Notation};
use boskage_tensor_core::{Field, Kind, MAX_LEVELS, Schema};

use crate::{
    Absent, ColumnSummary, Derived, Intervals, Link, ModelError, Objective, Positions, Split, Tree,
};

/// LightGBM takes every value of at most this magnitude for zero.
pub const LIGHTGBM_ZERO: f32 = 1e-35;

/// The most missing markers that a column may add or remove. Every cell is compared with each.
pub(crate) const MAX_MARKERS: usize = 1024;

/// The columns of the training table that were not features.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    /// The label columns; none if the labels had no names.
    pub labels: Vec<String>,
    /// What the label column held, so that new files are read the same way.
    pub label_kind: Option<Kind>,
    /// The names of the classes by class number; of two, the positive one is second.
    pub classes: Option<Arc<[String]>>,
    /// The row weights.
    pub weight: Option<String>,
    /// The base margins, which scoring then needs too.
    pub offset: Option<String>,
    /// Whether that column is an exposure, whose logarithm is the base margin.
    pub offset_is_exposure: bool,
    /// The query groups.
    pub group: Option<String>,
    /// How they were written, so that new files are read the same way.
    pub notations: RoleNotations,
}

impl Columns {
    /// The rule for the cells of the offset column, if there is one.
    pub fn offset_field(&self) -> Option<Field> {
        let mut field = Field::new(self.offset.as_ref()?, Kind::Number);
        field.notation = self.notations.offset.clone();
        Some(field)
    }

    /// The base margin that a cell of the offset column stands for. That of an exposure which is
    /// not above 0 is not finite.
    pub fn base_margin(&self, cell: f32) -> f32 {
        if self.offset_is_exposure { Link::Exp.margin_of(cell.into()) as f32 } else { cell }
    }

    /// What a column's summary holds for a base margin: the offset or the exposure again, rounded so
    /// that the way through a logarithm does not show.
    pub fn summarised_offset(&self, margin: f32) -> f32 {
        if !self.offset_is_exposure {
            return margin;
        }
        let exposure = boskage_tensor_core::math::exp(margin.into());
        format!("{exposure:.3e}").parse().unwrap_or(f32::NAN)
    }
}

/// How the labels, weights and offsets of training were written. Each goes with its role, whichever
/// column has that role later.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoleNotations {
    /// One for each label, or none if they all had the usual notation.
    pub labels: Vec<Notation>,
    /// That of the weights.
    pub weight: Notation,
    /// That of the offsets.
    pub offset: Notation,
}

/// How the model's settings did on rows that training did not see.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeldOut {
    /// How the rows were held out, in words.
    pub method: String,
    /// How many rows were scored.
    pub rows: u64,
    /// Each metric's name and value, the one that guided training first.
    pub scores: Vec<(String, f64)>,
}

/// Which library trained a model, whose rules for unseen and invalid categories it keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// An unseen category is missing.
    #[default]
    Boskage,
    /// An unseen category is in no split's set, wherever missing values go.
    Xgboost,
    /// An unseen category is missing, and a code between -1 and 0 is category 0.
    Lightgbm,
}

/// The contents of a [`Model`](super::Model).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelParts {
    /// The features that trees test: those that rows have, then the derived ones in turn.
    pub schema: Schema,
    /// Where the inputs lie in a wide numbered matrix, if they are only some of its columns.
    pub positions: Option<Positions>,
    /// What the model computes from its inputs before the trees see a row.
    pub derived: Vec<Derived>,
    /// The loss that training minimised.
    pub objective: Objective,
    /// How margins become predictions: the objective's link, unless the model was imported.
    pub link: Link,
    /// The margin of each output before any tree.
    pub intercepts: Vec<f32>,
    /// For labels far from zero, what is added to each output's margin after the trees; else empty.
    pub label_origins: Vec<f64>,
    /// Whether base margins or an offset are added to the intercepts and label origins, or replace them.
    pub adds_intercept_to_offset: bool,
    /// The probability from which a row has the positive class. `None` is any above a half.
    pub threshold: Option<f32>,
    /// The trees of each boosting round.
    pub rounds: Vec<Vec<Tree>>,
    /// The columns that were not features.
    pub columns: Columns,
    /// What an entry that a sparse row lacks stands for.
    pub absent: Absent,
    /// Which library trained the model.
    pub origin: Origin,
    /// The features, ascending, whose zeros count as missing (LightGBM's `zero_as_missing`).
    pub zero_is_missing: Vec<u32>,
    /// LightGBM's `f64` thresholds, ascending, for each of some ascending features.
    pub(crate) exact_thresholds: Vec<(u32, Vec<f64>)>,
    /// How many rounds did best, in an imported model that stopped early but kept the later ones.
    pub best_rounds: Option<usize>,
    /// The parameters that trained it, each as its name and its value in text.
    pub settings: Vec<(String, String)>,
    /// The options and parameters that were given, by name, from which it can be trained again.
    pub recipe: Vec<(String, String)>,
    /// How it did on held-out rows.
    pub held_out: Option<HeldOut>,
    /// What those rows showed of its errors.
    pub intervals: Option<Intervals>,
    /// What its training columns held.
    pub summaries: Vec<ColumnSummary>,
    /// The user's own notes, by name.
    pub attributes: BTreeMap<String, String>,
}

impl ModelParts {
    /// A model with no trees yet. The intercepts are margins, one for each output.
    pub fn new(schema: Schema, objective: Objective, intercepts: Vec<f32>) -> Self {
        Self {
            schema,
            derived: Vec::new(),
            link: objective.link(),
            objective,
            intercepts,
            rounds: Vec::new(),
            columns: Columns::default(),
            absent: Absent::default(),
            origin: Origin::default(),
            zero_is_missing: Vec::new(),
            exact_thresholds: Vec::new(),
            best_rounds: None,
            positions: None,
            label_origins: Vec::new(),
            adds_intercept_to_offset: false,
            settings: Vec::new(),
            recipe: Vec::new(),
            held_out: None,
            intervals: None,
            threshold: None,
            summaries: Vec::new(),
            attributes: BTreeMap::new(),
        }
    }

    /// Whether the trees were fitted to the logarithm of the label, which the link undoes.
    pub fn has_log_label(&self) -> bool {
        matches!(self.link, Link::Exp | Link::ExpMinusOne)
            && self.objective.link() == Link::Identity
    }

    /// The value that the splits see, which differs from the given one only by LightGBM's rules.
    #[inline]
    pub fn value_seen(&self, feature: usize, value: f32) -> f32 {
        if self.origin != Origin::Lightgbm {
            value
        } else if self.schema.fields()[feature].kind == Kind::Code {
            value.trunc()
        } else if value.abs() <= LIGHTGBM_ZERO && self.is_zero_missing(feature) {
            f32::NAN
        } else {
            value
        }
    }

    /// Whether [`ModelParts::value_seen`] can change a value of this feature.
    pub fn alters(&self, feature: usize) -> bool {
        self.origin == Origin::Lightgbm
            && (self.schema.fields()[feature].kind == Kind::Code || self.is_zero_missing(feature))
    }

    fn is_zero_missing(&self, feature: usize) -> bool {
        self.zero_is_missing.binary_search(&(feature as u32)).is_ok()
    }

    pub(crate) fn trees(&self) -> impl Iterator<Item = &Tree> + Clone {
        self.rounds.iter().flatten()
    }

    pub(crate) fn splits(&self) -> impl Iterator<Item = &Split> {
        self.trees().flat_map(Tree::splits)
    }

    pub(crate) fn splits_mut(&mut self) -> impl Iterator<Item = &mut Split> {
        let nodes = self.rounds.iter_mut().flatten().flat_map(|tree| &mut tree.nodes);
        nodes.filter_map(|node| node.split.as_mut())
    }

    pub(crate) fn check(&self) -> Result<(), ModelError> {
        let checks = [
            Self::output_fault,
            Self::feature_fault,
            Self::derived_fault,
            Self::exact_thresholds_fault,
            Self::threshold_fault,
            Self::intervals_fault,
            Self::summaries_fault,
        ];
        if let Some(reason) = checks.iter().find_map(|fault| fault(self)) {
            return Err(ModelError::Inconsistent { reason });
        }
        let outputs = self.intercepts.len();
        self.rounds.iter().flatten().enumerate().try_for_each(|(index, tree)| {
            let checked = tree.check_outputs(outputs).and_then(|()| tree.check(&self.schema));
            checked.map_err(|(node, fault)| ModelError::Tree { tree: index, node, fault })
        })
    }

    fn output_fault(&self) -> Option<String> {
        let outputs = self.intercepts.len();
        let needed = match &self.objective {
            Objective::Softmax { classes } => *classes,
            Objective::Quantile { alphas } => alphas.len(),
            _ => outputs,
        };
        let classes = self.columns.classes.as_ref().map(|names| names.len());
        let is_softmax = matches!(self.objective, Objective::Softmax { .. });
        if outputs == 0 || outputs != needed {
            Some(format!("{outputs} intercepts do not suit the objective {:?}", self.objective))
        } else if !self.intercepts.iter().all(|intercept| intercept.is_finite()) {
            Some("an intercept is not finite".to_owned())
        } else if ![0, outputs].contains(&self.label_origins.len())
            || !self.label_origins.iter().all(|origin| (*origin as f32).is_finite())
        {
            Some("label_origins must be empty, or hold a finite number for each output".to_owned())
        } else if classes.is_some_and(|classes| classes != outputs && (is_softmax || classes != 2))
        {
            Some(format!("{} class names do not suit {outputs} outputs", classes?))
        } else {
            let best = self.best_rounds.filter(|&best| best > self.rounds.len())?;
            Some(format!("its best round is {best} of {}", self.rounds.len()))
        }
    }

    fn feature_fault(&self) -> Option<String> {
        let mut names = HashSet::with_capacity(self.schema.len());
        for field in self.schema.fields() {
            if !names.insert(&field.name) {
                return Some(format!("two features are named {:?}", field.name));
            }
            if let Some(fault) = rule_fault(field) {
                return Some(format!("{:?} has {fault}", field.name));
            }
        }
        let inputs = &self.schema.fields()[..self.inputs()];
        if self.positions.as_ref().is_some_and(|positions| !positions.suit(inputs)) {
            return Some("positions must ascend within their width, and name the inputs".into());
        }
        let listed = &self.zero_is_missing;
        let valid = (listed.is_empty() || self.origin == Origin::Lightgbm)
            && listed.is_sorted_by(|a, b| a < b)
            && listed.last().is_none_or(|&last| (last as usize) < self.schema.len());
        (!valid).then(|| "zero_is_missing must list a LightGBM model's features in order".into())
    }
}

fn rule_fault(field: &Field) -> Option<String> {
    let markers = &field.notation.markers;
    let is_coding_valid = match &field.coding {
        Coding::Plain => true,
        Coding::Shift(origin) => origin.is_finite(),
        Coding::Ranks(edges) => edges.is_sorted() && edges.iter().all(|edge| edge.is_finite()),
    };
    if matches!(&field.kind, Kind::Category(levels) if levels.len() > MAX_LEVELS) {
        Some(format!("over {MAX_LEVELS} categories"))
    } else if markers.added().len() + markers.removed().len() > MAX_MARKERS {
        Some(format!("over {MAX_MARKERS} missing markers"))
    } else if field.notation.text.is_some() && !matches!(field.kind, Kind::Category(_)) {
        Some("text among numbers or dates".to_owned())
    } else if field.notation.words.len() > MAX_WORDS {
        Some(format!("over {MAX_WORDS} words among its numbers"))
    } else if field.notation.first_year.is_some_and(|year| !(0..=9999).contains(&year)) {
        Some("a century that no date has".to_owned())
    } else {
        (!is_coding_valid).then(|| "a coding that does not keep the order of numbers".to_owned())
    }
}
