//! One page's margins, which forked learners share.
//!
//! Forks work on different outputs, so no lock here is ever waited for.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use ndarray::ArrayView2;

use crate::formulas::{exp, larger};

pub(super) struct Margins {
    outputs: Vec<RwLock<Vec<f32>>>,
    /// Each row's `top` and `total` for softmax.
    norms: RwLock<[Vec<f32>; 2]>,
}

impl Margins {
    /// `start` is rows by outputs.
    pub(super) fn new(start: ArrayView2<'_, f32>) -> Self {
        let outputs = start.columns().into_iter().map(|column| RwLock::new(column.to_vec()));
        Self { outputs: outputs.collect(), norms: RwLock::default() }
    }

    pub(super) fn of(&self, output: usize) -> RwLockReadGuard<'_, Vec<f32>> {
        self.outputs[output].read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn of_mut(&self, output: usize) -> RwLockWriteGuard<'_, Vec<f32>> {
        self.outputs[output].write().unwrap_or_else(PoisonError::into_inner)
    }

    /// As [`normalise`](Self::normalise) left them.
    pub(super) fn norms(&self) -> RwLockReadGuard<'_, [Vec<f32>; 2]> {
        self.norms.read().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline(always)]
    pub(super) fn normalise(&self) {
        let [tops, totals] = &mut *self.norms.write().unwrap_or_else(PoisonError::into_inner);
        tops.clone_from(&self.of(0));
        totals.clear();
        totals.resize(tops.len(), 0.0);
        for output in 1..self.outputs.len() {
            for (top, &margin) in tops.iter_mut().zip(self.of(output).iter()) {
                *top = larger(*top, margin);
            }
        }
        for output in 0..self.outputs.len() {
            for ((total, top), margin) in totals.iter_mut().zip(&*tops).zip(self.of(output).iter())
            {
                *total += exp(margin - top);
            }
        }
    }
}
