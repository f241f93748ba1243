//! Prediction intervals by split conformal prediction.
//!
//! A few small trees say how large a row's error is likely to be. Each held-out residual was divided
//! by that spread, and the quantiles of these, times a new row's spread, bound its label. Rows with
//! low and high predictions have their own residuals (Mondrian conformal prediction).

use boskage_tensor_core::math::exp;

use crate::{Field, Kind, Model, ModelError, ModelParts, Objective, Rule, Schema, Tree};

/// What a model's held-out rows showed of its errors.
#[derive(Clone, Debug, PartialEq)]
pub struct Intervals {
    /// The inputs that the trees of `spread` test, after the [`Intervals::OWN_FEATURES`].
    pub inputs: Vec<u32>,
    /// Their sum is the logarithm of a row's spread.
    pub spread: Vec<Tree>,
    /// Above this prediction, the spread also grows in proportion to it. Trees level off beyond
    /// their rows, but a larger exposure takes predictions and their errors far past those.
    pub growth_from: Option<f64>,
    /// One at least, in the order of the predictions.
    pub bands: Vec<ResidualBand>,
    /// The least and the greatest possible label. Either may be infinite.
    pub bounds: [f64; 2],
    /// Whether every label was a whole number.
    pub are_whole: bool,
}

/// The held-out rows whose predictions lay in one range.
#[derive(Clone, Debug, PartialEq)]
pub struct ResidualBand {
    /// Where the range starts. The first one's is ignored.
    pub from: f64,
    /// Evenly spaced order statistics of the residuals over their spreads, ascending.
    pub residuals: Vec<f32>,
    /// For each of the [bounds](Intervals::bounds), whether so many labels lay on it that it is an
    /// end of every interval.
    pub pinned: [bool; 2],
}

impl ResidualBand {
    /// How many residuals may lie beyond an end that leaves out this share. With `n` of them, a new
    /// row takes each of `n + 1` places alike.
    fn rank(&self, tail: f64) -> usize {
        // 1 - 0.9 is a little below 0.1.
        const SLACK: f64 = 1e-6;
        ((self.residuals.len() + 1) as f64 * tail + SLACK) as usize
    }
}

impl Intervals {
    /// How many of the spread's features come from the predictions.
    pub const OWN_FEATURES: usize = 2;

    /// The centre of one row's predictions, and the spread's own features: that centre without the
    /// label origin, and the distance between the outer quantiles.
    pub fn centre(parts: &ModelParts, predictions: &[f64]) -> (f64, [f32; Self::OWN_FEATURES]) {
        let last = predictions.len() - 1;
        let centre = (predictions[last / 2] + predictions[last.div_ceil(2)]) / 2.0;
        let origin = parts.label_origins.first().unwrap_or(&0.0);
        let own = [centre - origin, predictions[last] - predictions[0]];
        (centre, own.map(|value| value as f32))
    }

    /// What [`Intervals::growth_from`] multiplies the spread by.
    pub fn growth(from: Option<f64>, centre: f64) -> f64 {
        from.map_or(1.0, |from| (centre / from).max(1.0))
    }

    /// The trees of the spread as a model of their own, whose margin is the spread's logarithm.
    fn spread_parts(&self) -> ModelParts {
        let tested = self.spread.iter().flat_map(Tree::splits);
        let mut kinds = vec![Kind::Number; Self::OWN_FEATURES + self.inputs.len()];
        for split in tested.filter(|split| matches!(split.rule, Rule::OneOf(_))) {
            kinds.get_mut(split.feature as usize).into_iter().for_each(|kind| *kind = Kind::Code);
        }
        let fields = (0..).zip(kinds).map(|(at, kind): (u32, _)| Field::new(at.to_string(), kind));
        let parts = ModelParts::new(Schema::new(fields.collect()), Objective::Gamma, vec![0.0]);
        ModelParts { rounds: vec![self.spread.clone()], ..parts }
    }

    /// Writes the spread's features of one row, given its encoded inputs and its predictions.
    pub(crate) fn spread_features(
        &self,
        parts: &ModelParts,
        inputs: &[f32],
        predictions: &[f64],
        features: &mut [f32],
    ) {
        // A prediction may overflow, but trees take no infinite value.
        let own = Self::centre(parts, predictions).1.map(|own| own.clamp(f32::MIN, f32::MAX));
        let values = own.into_iter().chain(self.inputs.iter().map(|&at| inputs[at as usize]));
        features.iter_mut().zip(values).for_each(|(feature, value)| *feature = value);
    }

    /// The lower and the upper end for one row.
    pub(crate) fn around(
        &self,
        parts: &ModelParts,
        predictions: &[f64],
        log_spread: f32,
        level: f64,
    ) -> [f64; 2] {
        let centre = Self::centre(parts, predictions).0;
        let spread = exp(log_spread.into()) * Self::growth(self.growth_from, centre);
        let band = &self.bands[self.bands[1..].partition_point(|band| band.from <= centre)];
        let end = |at: usize| centre + spread * f64::from(band.residuals[at]);

        let tail = (1.0 - level) / 2.0;
        let count = band.residuals.len();
        // No label lies beyond a bound, so all the misses are left to the other end.
        let one_sided = band.rank(2.0 * tail).min(count);
        let [mut lower, mut upper] = match band.pinned {
            [false, false] => [end(band.rank(tail) - 1), end(count - band.rank(tail))],
            [true, false] => [self.bounds[0], end(count - one_sided)],
            [false, true] => [end(one_sided - 1), self.bounds[1]],
            [true, true] => self.bounds,
        };
        if self.are_whole {
            (lower, upper) = (lower.ceil(), upper.floor());
        }
        // Adding 0 turns -0 into 0.
        [lower.max(self.bounds[0]).min(centre) + 0.0, upper.min(self.bounds[1]).max(centre) + 0.0]
    }

    /// The highest level that the held-out rows can support.
    pub fn highest_level(&self) -> f64 {
        let fewest = self.bands.iter().map(|band| band.residuals.len()).min().unwrap_or(0);
        (fewest as f64 - 1.0) / (fewest as f64 + 1.0)
    }

    fn is_valid(&self, inputs: usize) -> bool {
        let is_band_valid = |band: &ResidualBand| {
            band.residuals.is_sorted() && band.residuals.iter().all(|value| value.is_finite())
        };
        self.inputs.iter().all(|&input| (input as usize) < inputs)
            && self.spread_parts().check().is_ok()
            && self.bands.is_sorted_by(|a, b| a.from < b.from)
            && self.bands.iter().all(is_band_valid)
            && self.growth_from.is_none_or(|from| from > 0.0)
            && self.highest_level() > 0.0
            && self.bounds[0] <= self.bounds[1]
    }
}

impl ModelParts {
    /// Whether the model predicts one amount for a row, or several quantiles of one.
    pub fn predicts_one_amount(&self) -> bool {
        match self.objective {
            Objective::Quantile { .. } => true,
            Objective::Softmax { .. } | Objective::Rank(_) => false,
            Objective::Cox | Objective::Aft { .. } => false,
            ref other => self.intercepts.len() == 1 && !other.has_two_classes(),
        }
    }

    pub(crate) fn intervals_fault(&self) -> Option<String> {
        let is_valid = self.intervals.as_ref()?.is_valid(self.inputs());
        (!is_valid).then(|| "its prediction intervals are malformed".to_owned())
    }
}

impl Model {
    /// Checks that the model can give intervals that cover this share of new rows.
    ///
    /// # Errors
    /// When it does not predict an amount, no rows were held out in its training, or the level is
    /// not between 0 and 1 or is too high for the number of those rows.
    pub fn check_interval_level(&self, level: f64) -> Result<(), ModelError> {
        self.intervals_at(level).map(drop)
    }

    /// The model of the spread of its `intervals`.
    pub(crate) fn spread(&self, intervals: &Intervals) -> &Model {
        self.0.spread.get_or_init(|| Model::unchecked(intervals.spread_parts()))
    }

    pub(crate) fn intervals_at(&self, level: f64) -> Result<&Intervals, ModelError> {
        let parts = self.parts();
        let refuse = |reason| Err(ModelError::NoIntervals { reason });
        match &parts.intervals {
            _ if !(level > 0.0 && level < 1.0) => Err(ModelError::Level { level, highest: None }),
            Some(all) if all.bands.iter().any(|band| band.rank((1.0 - level) / 2.0) == 0) => {
                Err(ModelError::Level { level, highest: Some(all.highest_level()) })
            }
            Some(intervals) => Ok(intervals),
            None if !parts.predicts_one_amount() => refuse("it does not predict a single amount"),
            None if parts.held_out.is_some() => {
                refuse("too few rows were held out in its training")
            }
            None => Err(ModelError::NothingHeldOut),
        }
    }
}
