//! Gradients: where they come from, which rows count, and their integer sums.

use std::ops::{Add, Sub};

use bytemuck::{Pod, Zeroable};

use crate::formulas;

/// One row's gradient and hessian, with its weight multiplied in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Pair {
    /// The first derivative of the loss by the margin.
    pub grad: f32,
    /// The second derivative; a negative one counts as zero.
    pub hess: f32,
}

/// Gradients and hessians of some rows, quantized to the integer units of one tree.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, serde::Serialize, serde::Deserialize,
)]
#[repr(C)]
pub struct Sum {
    /// The gradients' units.
    pub grad: i64,
    /// The hessians' units.
    pub hess: i64,
}

impl Add for Sum {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { grad: self.grad + other.grad, hess: self.hess + other.hess }
    }
}

impl Sub for Sum {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { grad: self.grad - other.grad, hess: self.hess - other.hess }
    }
}

/// A loss that a device evaluates itself, by the function of that name in `formulas`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the formulas describe them")]
pub enum Loss {
    SquaredError,
    SquaredLogError,
    PseudoHuber { slope: f32 },
    ScaleFreeLogError,
    ScaleFreeHuber { slope: f32 },
    Quantile { alpha: f32 },
    Logistic,
    Hinge,
    Poisson { max_delta_step: f32 },
    Tweedie { power: f32 },
    Softmax,
}

impl Loss {
    /// Sets one output's unweighted pairs on the host. Softmax needs the other outputs too.
    #[inline(always)]
    pub(crate) fn evaluate(self, margins: &[f32], labels: &[f32], pairs: &mut [Pair]) {
        macro_rules! fill {
            ($formula:ident $(, $setting:expr)?) => {
                for (pair, (&margin, &label)) in pairs.iter_mut().zip(margins.iter().zip(labels)) {
                    (pair.grad, pair.hess) = formulas::$formula(margin, label $(, $setting)?);
                }
            };
        }
        match self {
            Self::SquaredError => fill!(squared_error),
            Self::SquaredLogError => fill!(squared_log_error),
            Self::PseudoHuber { slope } => fill!(pseudo_huber, slope),
            Self::ScaleFreeLogError => fill!(scale_free_log_error),
            Self::ScaleFreeHuber { slope } => fill!(scale_free_huber, slope),
            Self::Quantile { alpha } => fill!(quantile, alpha),
            Self::Logistic => fill!(logistic),
            Self::Hinge => fill!(hinge),
            Self::Poisson { max_delta_step } => fill!(poisson, max_delta_step),
            Self::Tweedie { power } => fill!(tweedie, power),
            Self::Softmax => unreachable!("it is evaluated by whole rows"),
        }
    }
}

/// Where one output's pairs come from.
#[derive(Clone, Copy, Debug)]
pub enum Gradients<'a> {
    /// From the device's margins, labels and weights.
    Of(Loss),
    /// From the host, one for each row, already weighted.
    Given(&'a [Pair]),
}

/// What the tree loop needs to know about one rank's pairs to choose their scale.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GradientProbe {
    /// The largest magnitudes, compared by their bits so that NaN wins; zero with no rows.
    pub largest: Pair,
    /// The pairs of the job's probe rows.
    pub probes: Vec<Pair>,
}

impl GradientProbe {
    /// The probe of these rows followed by `later` ones.
    #[must_use]
    pub fn join(mut self, mut later: Self) -> Self {
        let larger = |a: f32, b: f32| f32::from_bits(a.to_bits().max(b.to_bits()));
        self.largest.grad = larger(self.largest.grad, later.largest.grad);
        self.largest.hess = larger(self.largest.hess, later.largest.hess);
        self.probes.append(&mut later.probes);
        self
    }
}

/// Which rows a tree learns from. A row is kept when its `row_draw` is below its chance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the formulas describe the fields")]
pub enum RowSample {
    /// Every row.
    All,
    /// The same chance for every row.
    Uniform { key: u32, chance: f32 },
    /// A `keep_chance` for each row, by which a kept row's gradient and hessian are divided.
    ByGradient { key: u32, hess_factor: f32, threshold: f32 },
}
