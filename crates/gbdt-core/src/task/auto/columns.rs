//! The columns that the trees use most, sorted by what can be derived from them.

use boskage_tensor_core::cell::Coding;
use boskage_tensor_core::{Kind, MAX_LEVELS};

use super::derive;
use super::trial::Trial;
use crate::task::Task;
use crate::{Features, Result};

const SAMPLE_ROWS: usize = 16_384;
/// No more columns than this are looked at.
const MOST_COLUMNS: usize = 64;
/// With fewer distinct values than this, numeric splits separate them well enough.
const FEWEST_CODES: usize = 8;
/// In a column of codes, a value is there this many times at least, on average.
const ROWS_TO_A_CODE: usize = 3;

/// Columns from which features may be derived. In each list, those with the most gain come first.
#[derive(Default)]
pub(super) struct Columns {
    /// Numbers of more than two values.
    pub(super) numbers: Vec<u32>,
    /// Those of them that are whole and recur, and so may name categories.
    pub(super) codes: Vec<u32>,
    /// Categories and codes.
    pub(super) discrete: Vec<u32>,
    /// Numbers, flags and few-valued categories.
    pub(super) linear: Vec<u32>,
}

impl Columns {
    pub(super) fn new(task: &Task<'_>, trial: &Trial) -> Result<Self> {
        let config = &trial.config;
        let mut open = derive::open_columns(&config.schema, &config.params)?;
        if open.is_empty() || matches!(task.dataset.features(), Features::Sparse(_)) {
            return Ok(Self::default());
        }
        let (importance, left_out) = (trial.model().importance(), config.left_out());
        let gain = |at: u32| importance[at as usize].total_gain;
        open.retain(|&at| gain(at) > 0.0 && !left_out.contains(&(at as usize)));
        open.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));

        let sample = task.sample(SAMPLE_ROWS, config.params.seed())?;
        let mut columns = Self::default();
        for at in open.into_iter().take(MOST_COLUMNS) {
            let field = &config.schema.fields()[at as usize];
            if field.kind.is_categorical() && !field.is_free_text() {
                columns.discrete.push(at);
                if config.many_valued.iter().all(|&(many, _)| many != at as usize) {
                    columns.linear.push(at);
                }
            } else if field.kind == Kind::Number {
                let is_plain = field.coding == Coding::Plain;
                columns.add_number(at, sample.feature(at as usize), is_plain);
            }
        }
        Ok(columns)
    }

    fn add_number(&mut self, at: u32, mut values: Vec<f32>, is_plain: bool) {
        values.retain(|value| !value.is_nan());
        let cells = values.len();
        values.sort_unstable_by(f32::total_cmp);
        values.dedup();
        self.linear.push(at);
        if values.len() > 2 {
            self.numbers.push(at);
        }
        let is_code =
            |value: &f32| value.fract() == 0.0 && (0.0..MAX_LEVELS as f32).contains(value);
        let recur = (FEWEST_CODES..=cells / ROWS_TO_A_CODE).contains(&values.len());
        if is_plain && recur && values.iter().all(is_code) {
            self.codes.push(at);
            self.discrete.push(at);
        }
    }
}

/// Every pair of these columns, each in ascending order. Pairs of early columns come first.
pub(super) fn pairs(columns: &[u32]) -> impl Iterator<Item = [u32; 2]> {
    let places = (1..columns.len()).flat_map(|later| (0..later).map(move |at| [at, later]));
    places.map(|[a, b]| [columns[a].min(columns[b]), columns[a].max(columns[b])])
}
