//! What scoring has to assume where a model's file says too little.

use std::fmt;

use crate::error::listed;
use crate::{Kind, Model, Origin, Rule};

/// Something that the user should check, since a model cannot. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Assumption {
    /// The model has no names, so these columns are taken to be in the order of its training data.
    ColumnOrder(Vec<String>),
    /// The data has no names, so its columns are taken to be these inputs, in this order.
    InputOrder(Vec<String>),
    /// XGBoost before 3.1 stored no names of categories, so these columns' numbers are taken for
    /// the codes that it trained on.
    CategoryCodes(Vec<String>),
    /// A LIBSVM file is taken to number the model's first column so.
    FirstIndex(u32),
}

/// How a LIBSVM file numbers a model's columns, from [`Model::index_base`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexBase {
    /// The file's index of the model's first column, for [`Scorer::first_index`](crate::Scorer::first_index).
    pub first: u32,
    /// What was assumed, unless the file and the model settle it.
    pub assumption: Option<Assumption>,
}

impl Model {
    /// What scoring data with this header assumes. An array's header is empty.
    pub fn assumptions(&self, header: &[impl AsRef<str>]) -> Vec<Assumption> {
        let found = self.match_header(header);
        let mut all = Vec::new();
        if found.by_position && self.has_feature_names() {
            all.push(Assumption::InputOrder(self.schema().names().map(String::from).collect()));
        } else if found.by_position {
            let name = |&column: &usize| header[column].as_ref().to_owned();
            all.push(Assumption::ColumnOrder(found.columns.iter().flatten().map(name).collect()));
        }

        // Without names, it was trained on an array, whose numbers were the codes themselves.
        if self.parts().origin == Origin::Xgboost && self.has_feature_names() {
            let mut has_sets = vec![false; self.parts().schema.len()];
            for split in self.parts().splits() {
                has_sets[split.feature as usize] |= matches!(split.rule, Rule::OneOf(_));
            }
            let fields = self.schema().fields().iter().zip(has_sets);
            let coded = fields.filter(|(field, has_sets)| *has_sets && field.kind == Kind::Code);
            let coded = Vec::from_iter(coded.map(|(field, _)| field.name.clone()));
            all.extend((!coded.is_empty()).then_some(Assumption::CategoryCodes(coded)));
        }
        all
    }

    /// How a LIBSVM file whose indices run from `least` to `greatest` numbers the model's columns.
    ///
    /// Our reader, XGBoost's and LightGBM's keep a file's indices, so a model of a one-based file
    /// never uses column 0. scikit-learn's loader subtracts 1 from them, which no model records.
    pub fn index_base(&self, least: u32, greatest: u32) -> IndexBase {
        if least == 0 || self.parts().origin == Origin::Boskage {
            return IndexBase { first: 0, assumption: None };
        }
        let mut splits = self.parts().splits();
        let uses_zero = splits.any(|split| self.parts().column_of(split.feature) == 0);
        let fits_from = |first: usize| greatest as usize + 1 == self.width() + first;
        let first = u32::from(fits_from(1) || (uses_zero && !fits_from(0)));
        let is_settled = fits_from(usize::from(uses_zero));
        IndexBase { first, assumption: (!is_settled).then_some(Assumption::FirstIndex(first)) }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ColumnOrder(columns) => write!(
                f,
                "the model has no names for its inputs, so it is taken to have been trained on \
                 these columns in this order: {}",
                listed(columns)
            ),
            Self::InputOrder(inputs) => write!(
                f,
                "the columns have no names, so they are taken to be these, in this order: {}",
                listed(inputs)
            ),
            Self::CategoryCodes(columns) => write!(
                f,
                "the model's file has no names for the categories of {}, so their numbers are taken \
                 for the codes 0, 1, 2, ... of training (pandas' .cat.codes), not for the \
                 categories' own values",
                listed(columns)
            ),
            Self::FirstIndex(0) => f.write_str(
                "the file has no index 0; its indices are taken for the model's columns as they \
                 are, which is wrong if scikit-learn's loader read the training file as one-based",
            ),
            Self::FirstIndex(_) => f.write_str(
                "the file has no index 0; index 1 is taken for the model's first column, as \
                 scikit-learn's loader takes it, which is wrong if the training file was zero-based \
                 or was read by XGBoost or LightGBM themselves",
            ),
        }
    }
}
