//! In a tiny table, the order of the rows decides their folds and samples, and so the model. So the
//! rows are sorted first, and a row of weight 2 is replaced by two rows.

use crate::data::cells;
use crate::task::duplicates::bits;
use crate::task::{Plan, Scheme, Task};
use crate::{Params, Result};

/// The most rows of a tiny table, each counted as often as its weight says.
const MOST_ROWS: usize = 100;

impl Task<'_> {
    /// The rows sorted and repeated by their weights, if they are few and nothing orders them.
    pub(super) fn in_canonical_form(
        &self,
        params: &Params,
        plan: &Plan<'_>,
    ) -> Result<Option<Task<'static>>> {
        let targets = self.dataset.targets();
        let is_ordered = self.times().is_some()
            || targets.groups().is_some()
            || plan.scheme == Some(Scheme::ByTime);
        let is_ours = params.are_ours() && plan.valid.is_none();
        if !is_ours || is_ordered || self.rows() > MOST_ROWS {
            return Ok(None);
        }
        let ones = vec![1.0; self.own_rows()];
        let weights = self.ranks.gather(targets.weights().unwrap_or(&ones))?;
        let Some(counts) = counts(&weights, params) else { return Ok(None) };
        let all = self.in_memory(&Vec::from_iter(0..self.rows()))?;
        let mut order = Vec::from_iter(0..self.rows());
        order.sort_by_cached_key(|&row| all.contents(row));
        let repeated = order.into_iter().flat_map(|row| std::iter::repeat_n(row, counts[row]));
        let mut task = all.select(repeated)?;
        if targets.weights().is_some() {
            let ones = vec![1.0_f32; task.rows()];
            task.dataset = task.dataset.weights(ones);
        }
        Ok(Some(task))
    }

    /// A row's features that are not zero, with their columns, and then its labels and offsets.
    fn contents(&self, row: usize) -> (Vec<(usize, u32)>, Vec<u32>) {
        let cells = cells(self.dataset.features(), row).into_iter().filter(|cell| cell.1 != 0.0);
        let targets = self.dataset.targets();
        let others = [targets.labels()].into_iter().chain(targets.base_margins());
        let others = others.flat_map(|values| values.row(row).to_vec());
        (cells.map(|(at, value)| (at, bits(value))).collect(), others.map(bits).collect())
    }
}

/// The weights as whole multiples of the least one, or of 1, if they add up to a tiny table.
fn counts(weights: &[f32], params: &Params) -> Option<Vec<usize>> {
    let is_whole = |value: &f32| value.fract() == 0.0;
    let least = match params.ignores_scale_of_weights() {
        true => weights.iter().copied().fold(f32::INFINITY, f32::min),
        false => 1.0,
    };
    let multiples = Vec::from_iter(weights.iter().map(|weight| weight / least));
    let counts = [&multiples[..], weights].into_iter().find(|all| all.iter().all(is_whole))?;
    let is_tiny = counts.iter().sum::<f32>() <= MOST_ROWS as f32;
    is_tiny.then(|| counts.iter().map(|&count| count as usize).collect())
}
