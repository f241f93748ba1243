//! Watches a numeric column for values that `f32` cannot hold.
//!
//! Nearly every decimal is rounded, and nearly always without harm. So only a *wide* column, whose
//! first rows are large or close together, pays for a sample and for its values as `f64`.

use boskage_tensor_core::cell::{Coding, CodingSample, compact_date};

/// From here on, neighbouring whole numbers can round to one `f32`.
const LARGE: f64 = (1 << f32::MANTISSA_DIGITS) as f64;

/// A table of so few rows says nothing of its columns, and may be scored by a model that codes them.
pub const FEW_ROWS: u64 = 64;

pub fn is_rounded(value: f64) -> bool {
    f64::from(value as f32) != value && !value.is_nan()
}

/// How far from zero a column's values lie.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Magnitudes {
    pub min: f64,
    pub max: f64,
    rows: u64,
    present: u64,
    /// How many are large, and lose digits as `f32`.
    large_rounded: u64,
    /// How many of the first values in a row spell dates, as 20240131 does.
    compact_dates: u64,
}

impl Default for Magnitudes {
    fn default() -> Self {
        let (min, max) = (f64::INFINITY, f64::NEG_INFINITY);
        Self { min, max, rows: 0, present: 0, large_rounded: 0, compact_dates: 0 }
    }
}

impl Magnitudes {
    pub fn add(&mut self, values: &[f64]) {
        // Separate lanes and no branches, so that this becomes vector code.
        const LANES: usize = 4;
        let (mut min, mut max) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
        let mut present = [0_u64; LANES];
        let (whole, rest) = values.as_chunks::<LANES>();
        let mut last = [f64::NAN; LANES];
        last[..rest.len()].copy_from_slice(rest);
        for chunks in [whole, &[last]] {
            for chunk in chunks {
                for (lane, &value) in chunk.iter().enumerate() {
                    min[lane] = if value < min[lane] { value } else { min[lane] };
                    max[lane] = if value > max[lane] { value } else { max[lane] };
                    present[lane] += u64::from(!value.is_nan());
                }
            }
        }
        let min = min.into_iter().fold(f64::INFINITY, f64::min);
        let max = max.into_iter().fold(f64::NEG_INFINITY, f64::max);
        if max >= LARGE || min <= -LARGE {
            let is_lost = |value: &&f64| value.abs() >= LARGE && is_rounded(**value);
            self.large_rounded += values.iter().filter(is_lost).count() as u64;
            if self.compact_dates == self.present {
                let present = values.iter().filter(|value| !value.is_nan());
                self.compact_dates +=
                    present.map_while(|&value| compact_date(value)).count() as u64;
            }
        }
        self.min = self.min.min(min);
        self.max = self.max.max(max);
        self.rows += values.len() as u64;
        self.present += present.iter().sum::<u64>();
    }

    /// Adds the rows that follow these.
    pub fn merge(&mut self, later: Self) {
        if self.compact_dates == self.present {
            self.compact_dates += later.compact_dates;
        }
        (self.min, self.max) = (self.min.min(later.min), self.max.max(later.max));
        self.rows += later.rows;
        self.present += later.present;
        self.large_rounded += later.large_rounded;
    }

    fn size(&self) -> f64 {
        self.max.max(-self.min)
    }

    /// Whether the values share their first three digits, as the latitudes of one town do.
    fn are_close(&self) -> bool {
        const SHARED: f64 = 1024.0;
        self.size() > SHARED * (self.max - self.min)
    }

    /// Whether a column that starts with these values may need more than `f32`.
    pub fn may_be_wide(&self) -> bool {
        const MARGIN: f64 = 16.0;
        self.present == 0 || MARGIN * self.size() >= LARGE || self.are_close()
    }

    pub fn are_compact_dates(&self) -> bool {
        self.present > 0 && self.compact_dates == self.present
    }
}

/// Whether some of a column's first values are so close that `f32` may merge many of the rest.
pub fn has_cluster(first_values: &[f64]) -> bool {
    /// Sixteen steps of `f32`, and how many gaps that small do not come by chance.
    const NEAR: f64 = 16.0 * f32::EPSILON as f64;
    const NEAR_PAIRS: usize = 5;
    let mut sorted = first_values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    let near = sorted.windows(2).filter(|pair| pair[1] - pair[0] <= NEAR * pair[1].abs());
    near.count() >= NEAR_PAIRS || Coding::choose(first_values.to_vec()) != Coding::Plain
}

/// What a pass learns of one column's precision.
#[derive(Clone, Debug, Default)]
pub struct Precision {
    pub magnitudes: Magnitudes,
    is_wide: bool,
    /// Of a wide column, whether any value is rounded.
    pub is_rounded: bool,
    pub sample: Option<CodingSample>,
}

impl Precision {
    pub fn new(is_wide: bool, chooses_coding: bool, first_row: usize) -> Self {
        let sample = (is_wide && chooses_coding).then(|| CodingSample::starting_at(first_row));
        Self { is_wide, sample, ..Self::default() }
    }

    pub fn add(&mut self, values: &[f64]) {
        self.magnitudes.add(values);
        if self.is_wide && !self.is_rounded {
            self.is_rounded = values.iter().copied().any(is_rounded);
        }
        if let Some(sample) = &mut self.sample {
            sample.push(values);
        }
    }

    /// Whether the column should have been wide. A few large outliers lose nothing that matters.
    pub fn was_misjudged(&self) -> bool {
        const OUTLIERS: u64 = 64;
        !self.is_wide && OUTLIERS * self.magnitudes.large_rounded > self.magnitudes.present
    }

    /// Whether its coding follows from its sample.
    pub fn needs_sample(&self) -> bool {
        self.is_rounded && self.sample.is_some()
    }

    pub fn coding(&self) -> Coding {
        let sample = self.sample.as_ref().filter(|_| self.is_rounded);
        sample.map(CodingSample::coding).unwrap_or_default()
    }

    /// Whether the values are kept as `f64`: for this coding, for a label far from zero, or for a
    /// model that the table may yet be aligned to.
    pub fn keeps_exact(&self, coding: &Coding) -> bool {
        let Magnitudes { min, max, rows, large_rounded, .. } = self.magnitudes;
        let is_far = large_rounded > 0 || (self.magnitudes.are_close() && min < max);
        *coding != Coding::Plain || (self.is_rounded && (is_far || rows <= FEW_ROWS))
    }
}
