//! The types that model files hold, apart from the public ones so that those are free to change.
//!
//! Postcard stores a variant as its position and a struct as its fields in order, and version 1's
//! JSON stores their names. So variants may be appended, and nothing else here may change.

use std::sync::Arc;

use boskage_tensor_core::cell;
use serde::{Deserialize, Serialize};

use crate as public;

/// Declares an enum with the variants of a public one, and the conversions both ways.
macro_rules! mirror_enum {
    ($name:ident of $module:ident {
        $($variant:ident $(($inner:ident: $held:ty))? $({ $($field:ident: $type:ty),* })?),* $(,)?
    }) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum $name {
            $($variant $(($held))? $({ $($field: $type),* })?,)*
        }
        mirror_enum!(@from $module::$name, $name, $($variant $(($inner))? $({ $($field),* })?,)*);
        mirror_enum!(@from $name, $module::$name, $($variant $(($inner))? $({ $($field),* })?,)*);
    };
    (@from $from:ty, $to:ty, $($variant:ident $(($inner:ident))? $({ $($field:ident),* })?,)*) => {
        impl From<$from> for $to {
            #[inline]
            fn from(value: $from) -> Self {
                type Source = $from;
                match value {$(
                    Source::$variant $(($inner))? $({ $($field),* })? => {
                        Self::$variant $(($inner.into()))? $({ $($field: $field.into()),* })?
                    }
                )*}
            }
        }
    };
}

/// The same for a struct. `as` names the function that converts a field which `From` cannot.
macro_rules! mirror_struct {
    ($name:ident { $($field:ident: $type:ty $(as $convert:ident)?),* $(,)? }) => {
        #[derive(Serialize, Deserialize)]
        pub(super) struct $name {
            $($field: $type,)*
        }
        mirror_struct!(@from public::$name, $name, $($field $($convert)?,)*);
        mirror_struct!(@from $name, public::$name, $($field $($convert)?,)*);
    };
    (@from $from:ty, $to:ty, $($field:ident $($convert:ident)?,)*) => {
        impl From<$from> for $to {
            #[inline]
            fn from(value: $from) -> Self {
                Self { $($field: mirror_struct!(@field value.$field $(, $convert)?),)* }
            }
        }
    };
    (@field $value:expr) => { $value.into() };
    (@field $value:expr, $convert:ident) => { $convert($value) };
}

pub(super) fn each<A, B: From<A>>(values: Vec<A>) -> Vec<B> {
    values.into_iter().map(B::from).collect()
}

pub(super) fn optional<A, B: From<A>>(value: Option<A>) -> Option<B> {
    value.map(B::from)
}

// Inputs.
mirror_enum!(Kind of public { Number, Timestamp { origin: i32 }, Code, Category(levels: public::Levels), });
mirror_enum!(Coding of cell { Plain, Shift(origin: f64), Ranks(edges: Arc<[f64]>), });
mirror_enum!(Decimal of cell { Point, Comma, });
mirror_enum!(DateOrder of cell { DayFirst, MonthFirst, });
mirror_enum!(Clock of cell { HoursMinutes, MinutesSeconds });
mirror_enum!(Absent of public { Zero, Missing, });
mirror_enum!(Origin of public { Boskage, Xgboost, Lightgbm, });

/// A column's rule, which is its [`Field`](crate::Field) without the name.
#[derive(Serialize, Deserialize)]
pub(super) struct ColumnRule {
    kind: Kind,
    coding: Coding,
    pub added_markers: Vec<String>,
    pub removed_markers: Vec<String>,
    decimal: Option<Decimal>,
    date_order: Option<DateOrder>,
    date_format: Option<String>,
    first_year: Option<i32>,
    clock: Option<Clock>,
    unit: Option<String>,
    words: Vec<String>,
}

impl ColumnRule {
    pub fn of(field: &public::Field) -> Self {
        let cell::Notation {
            markers,
            decimal,
            date_order,
            date_format,
            first_year,
            clock,
            unit,
            words,
            // It has a section of its own.
            text: _,
        } = &field.notation;
        Self {
            kind: field.kind.clone().into(),
            coding: field.coding.clone().into(),
            added_markers: markers.added().to_vec(),
            removed_markers: markers.removed().to_vec(),
            decimal: optional(*decimal),
            date_order: optional(*date_order),
            date_format: date_format.clone(),
            first_year: *first_year,
            clock: optional(*clock),
            unit: unit.clone(),
            words: words.clone(),
        }
    }

    pub fn named(self, name: String) -> public::Field {
        let mut field = public::Field::new(name, self.kind.into());
        field.coding = self.coding.into();
        let notation = &mut field.notation;
        self.added_markers.into_iter().for_each(|marker| notation.markers.add(marker));
        self.removed_markers.into_iter().for_each(|word| notation.markers.remove(word));
        notation.decimal = optional(self.decimal);
        notation.date_order = optional(self.date_order);
        notation.date_format = self.date_format;
        notation.first_year = self.first_year;
        notation.clock = optional(self.clock);
        notation.unit = self.unit;
        notation.words = self.words;
        field
    }
}

// Outputs.
mirror_enum!(Objective of public {
    SquaredError,
    SquaredLogError,
    PseudoHuber { slope: f32 },
    AbsoluteError,
    Quantile { alphas: Vec<f32> },
    Logistic,
    LogisticRegression,
    LogitRaw,
    Hinge,
    Softmax { classes: usize },
    Poisson,
    Gamma,
    Tweedie { variance_power: f32 },
    Cox,
    Aft { distribution: AftDistribution, scale: f32 },
    Rank(gain: RankGain),
    Custom,
});
mirror_enum!(AftDistribution of public { Normal, Logistic, Extreme, });
mirror_enum!(RankGain of public { Ndcg, Map, Pairwise, });
mirror_enum!(Link of public {
    Identity,
    Sorted,
    Sigmoid,
    Softmax,
    Exp,
    Step,
    ScaledSigmoid(scale: f32),
    SignedSquare,
    Softplus,
    ExpMinusOne,
});

/// The columns without their notations, which have a section of their own.
#[derive(Serialize, Deserialize)]
pub(super) struct Columns {
    labels: Vec<String>,
    label_kind: Option<Kind>,
    classes: Option<Arc<[String]>>,
    weight: Option<String>,
    offset: Option<String>,
    group: Option<String>,
}

impl From<public::Columns> for Columns {
    fn from(columns: public::Columns) -> Self {
        let public::Columns { labels, label_kind, classes, weight, offset, group, .. } = columns;
        Self { labels, label_kind: optional(label_kind), classes, weight, offset, group }
    }
}

impl From<Columns> for public::Columns {
    fn from(columns: Columns) -> Self {
        let Columns { labels, label_kind, classes, weight, offset, group } = columns;
        let label_kind = optional(label_kind);
        Self { labels, label_kind, classes, weight, offset, group, ..Self::default() }
    }
}

// Trees.
/// A tree without any leaf vectors, which have a section of their own.
#[derive(Serialize, Deserialize)]
pub(super) struct Tree {
    output: u32,
    nodes: Vec<Node>,
}

impl From<&public::Tree> for Tree {
    fn from(tree: &public::Tree) -> Self {
        Self { output: tree.output, nodes: each(tree.nodes.clone()) }
    }
}

impl From<public::Tree> for Tree {
    fn from(tree: public::Tree) -> Self {
        Self::from(&tree)
    }
}

impl From<Tree> for public::Tree {
    fn from(tree: Tree) -> Self {
        Self::new(tree.output, each(tree.nodes))
    }
}

mirror_struct!(Node { split: Option<Split> as optional, value: f32, cover: f32, });
mirror_struct!(Split { feature: u32, rule: Rule, missing: Side, left: u32, right: u32, gain: f32 });
mirror_enum!(Rule of public { Below(threshold: f32), OneOf(set: CategorySet), });
mirror_enum!(Side of public { Left, Right, });
mirror_struct!(CategorySet { words: Box<[(u32, u32)]>, });

// Derived features.
mirror_struct!(TargetEncoding { sources: Vec<u32>, table: Lookup, });
mirror_struct!(Lookup { width: usize, keys: Vec<u64>, values: Vec<f32>, default: Vec<f32>, });
mirror_enum!(DatePart of public { TimeOfDay, Weekday, DayOfMonth, DayOfYear, });
mirror_enum!(Operation of public { Sum, Difference, Product, Ratio, });
mirror_struct!(Term { source: u32, level: Option<u32>, centre: f32, scale: f32, });
mirror_struct!(Linear { terms: Vec<Term> as each, width: usize, weights: Vec<f32>, });
mirror_enum!(TextUse of cell { Free, Category, });

// The record of training.
mirror_struct!(HeldOut { method: String, rows: u64, scores: Vec<(String, f64)>, });
mirror_struct!(ColumnSummary {
    input: u32,
    rows: u32,
    missing: f32,
    values: Vec<f32>,
    shares: Vec<f32>,
    unseen: f32,
});
mirror_struct!(Intervals {
    inputs: Vec<u32>,
    spread: Vec<Tree> as each,
    growth_from: Option<f64>,
    bands: Vec<ResidualBand> as each,
    bounds: [f64; 2],
    are_whole: bool,
});
mirror_struct!(ResidualBand { from: f64, residuals: Vec<f32>, pinned: [bool; 2] });
