//! A tree's leaf values, whether a leaf holds one or a vector of them.

use std::ops::Range;

use super::{Node, Tree};
use crate::TreeFault;

impl Tree {
    /// How many values a leaf holds.
    pub fn width(&self) -> usize {
        self.vectors.iter().rev().find(|vector| !vector.is_empty()).map_or(1, Vec::len)
    }

    /// The outputs that it adds to.
    pub fn outputs(&self) -> Range<usize> {
        self.output as usize..self.output as usize + self.width()
    }

    /// What the leaf at this position adds to each of its [`outputs`](Self::outputs).
    #[inline]
    pub fn values(&self, leaf: usize) -> &[f32] {
        match self.vectors.get(leaf) {
            Some(vector) => vector,
            None => std::slice::from_ref(&self.nodes[leaf].value),
        }
    }

    /// Every value, node by node and then by output.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        let scalars = if self.vectors.is_empty() { &mut self.nodes[..] } else { &mut [] };
        scalars.iter_mut().map(|node| &mut node.value).chain(self.vectors.iter_mut().flatten())
    }

    /// A tree for each of its outputs, which together add what this one does.
    pub fn per_output(&self) -> impl Iterator<Item = Self> {
        self.outputs().enumerate().map(|(lane, output)| {
            let node = |(at, node): (usize, &Node)| Node {
                value: self.values(at).get(lane).copied().unwrap_or(0.0),
                ..node.clone()
            };
            Self::new(output as u32, self.nodes.iter().enumerate().map(node).collect())
        })
    }

    /// Finds the first node whose values do not suit a model with this many outputs.
    pub(crate) fn check_outputs(&self, outputs: usize) -> Result<(), (usize, TreeFault)> {
        if self.output as usize >= outputs {
            return Err((0, TreeFault::Output { output: self.output as usize, outputs }));
        } else if self.vectors.is_empty() {
            return Ok(());
        } else if self.output > 0 || outputs == 1 || self.vectors.len() != self.nodes.len() {
            return Err((0, TreeFault::Vector { outputs }));
        }
        for (at, (node, vector)) in self.nodes.iter().zip(&self.vectors).enumerate() {
            if vector.len() != if node.split.is_none() { outputs } else { 0 } {
                return Err((at, TreeFault::Vector { outputs }));
            } else if !vector.iter().fold(true, |so_far, value| so_far & value.is_finite()) {
                return Err((at, TreeFault::NotFinite));
            }
        }
        Ok(())
    }
}

/// The power of two of which the largest magnitude is from 64 to under 128 times.
fn step_of(vector: &[f32]) -> f32 {
    let largest = vector.iter().fold(0, |largest, value| value.abs().to_bits().max(largest));
    f32::from_bits((largest >> 23).saturating_sub(6).max(1) << 23)
}

/// Rounds a leaf's vector to whole steps of about a hundredth of its largest value. A model file
/// then holds each value in one byte.
pub fn round_to_steps(vector: &mut [f32]) {
    let step = step_of(vector);
    for value in vector {
        // Adding zero turns -0 into 0.
        *value = (*value / step).round().clamp(-127.0, 127.0) * step + 0.0;
    }
}

/// The step and each value's multiple of it, if they give the vector back to the bit.
pub(crate) fn as_steps(vector: &[f32]) -> Option<(f32, Vec<i8>)> {
    let step = step_of(vector);
    let count = |value: &f32| {
        let count = (value / step) as i8;
        ((f32::from(count) * step).to_bits() == value.to_bits()).then_some(count)
    };
    Some((step, vector.iter().map(count).collect::<Option<_>>()?))
}
