//! A sum of floats that is rounded only when it is read.
//!
//! Invariant: the state is the true sum, as a long integer in units of the least subnormal, so
//! the order of terms and their division among threads and ranks cannot show in the result.

use serde::{Deserialize, Serialize};

use crate::collective::gather_values;
use crate::simd::vectorised;
use crate::{Collective, CollectiveError};

const LIMB_BITS: usize = 32;
const FRACTION_BITS: usize = 52;
/// Room for 2^128 terms of the greatest finite size.
const MAX_LIMBS: usize = 70;
/// Terms of a block become integers below 2^51, so this many add up within an `i64`.
const BLOCK: usize = 1024;
/// Below this many terms, a block costs more to set up than it saves.
const SHORT: usize = 16;

const POSITIVE_INFINITY: u8 = 1;
const NEGATIVE_INFINITY: u8 = 2;
const NAN: u8 = POSITIVE_INFINITY | NEGATIVE_INFINITY;

/// The exact sum of any number of `f64`s, whatever their order.
///
/// ```
/// use boskage_tensor_core::ExactSum;
///
/// let sum: ExactSum = [1e100, 0.25, -1e100].into_iter().collect();
/// assert_eq!(sum.value(), 0.25);
/// ```
///
/// [`add_slice`](Self::add_slice) and `extend` are vectorised, and several times as fast as
/// [`add`](Self::add). Infinities and NaN follow IEEE addition.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "Digits", try_from = "Digits")]
pub struct ExactSum {
    /// Limb `i` counts units of 2^(32 (first + i) - 1074). Limbs overlap, so carries can wait.
    limbs: Vec<i128>,
    first: u8,
    not_finite: u8,
}

impl ExactSum {
    /// Zero.
    pub const fn new() -> Self {
        Self { limbs: Vec::new(), first: 0, not_finite: 0 }
    }

    /// Adds one term.
    #[inline]
    pub fn add(&mut self, term: f64) {
        let bits = term.to_bits();
        let exponent = (bits >> FRACTION_BITS) as usize & 0x7ff;
        if exponent == 0x7ff {
            self.not_finite |= match term {
                f64::INFINITY => POSITIVE_INFINITY,
                f64::NEG_INFINITY => NEGATIVE_INFINITY,
                _ => NAN,
            };
        } else if term != 0.0 {
            let leading = u64::from(exponent > 0) << FRACTION_BITS;
            let units = (bits & ((1 << FRACTION_BITS) - 1) | leading) as i64;
            self.add_units(if term < 0.0 { -units } else { units }, exponent.max(1) - 1);
        }
    }

    /// Adds a whole number, however large.
    pub fn add_count(&mut self, count: u64) {
        self.add_units((count & 0xffff_ffff) as i64, 1074);
        self.add_units((count >> 32) as i64, 1074 + 32);
    }

    /// Adds every term of a slice.
    pub fn add_slice(&mut self, terms: &[f64]) {
        for block in terms.chunks(BLOCK) {
            if block.len() < SHORT || !self.add_block(block) {
                block.iter().for_each(|&term| self.add(term));
            }
        }
    }

    /// Adds every term of another sum.
    pub fn merge(&mut self, other: &Self) {
        self.not_finite |= other.not_finite;
        for (limb, &units) in (usize::from(other.first)..).zip(&other.limbs) {
            self.add_to_limb(limb, units);
        }
    }

    /// Takes away every term of another sum.
    pub fn subtract(&mut self, other: &Self) {
        self.not_finite |= (other.not_finite << 1 | other.not_finite >> 1) & NAN;
        for (limb, &units) in (usize::from(other.first)..).zip(&other.limbs) {
            self.add_to_limb(limb, -units);
        }
    }

    /// Replaces the sum by its total over all ranks.
    ///
    /// # Errors
    /// When another rank has stopped the job or is in another call.
    pub fn sync(&mut self, collective: &dyn Collective) -> Result<(), CollectiveError> {
        if collective.ranks() == 1 {
            return Ok(());
        }
        let Digits { first, not_finite, mut digits } = self.digits();
        digits.extend([i64::from(first), i64::from(not_finite)]);
        let mut total = Self::new();
        for words in gather_values(collective, &digits)? {
            let [digits @ .., first, not_finite] = &words[..] else {
                return Err(CollectiveError::OutOfStep);
            };
            let (first, not_finite) = (*first as u8, *not_finite as u8);
            let part = Self::try_from(Digits { first, not_finite, digits: digits.to_vec() });
            total.merge(&part.map_err(|_| CollectiveError::OutOfStep)?);
        }
        *self = total;
        Ok(())
    }

    /// The `f64` nearest to the sum.
    pub fn value(&self) -> f64 {
        match self.not_finite {
            0 => {}
            POSITIVE_INFINITY => return f64::INFINITY,
            NEGATIVE_INFINITY => return f64::NEG_INFINITY,
            _ => return f64::NAN,
        }
        let Digits { first, digits, .. } = self.digits();
        // Three digits hold at least 65 bits, so lower ones can only break a tie.
        let (lower, upper) = digits.split_at(digits.len().saturating_sub(3));
        let top =
            upper.iter().rfold(0, |top, digit| top << LIMB_BITS | u128::from(digit.unsigned_abs()));
        let rounded = (top | u128::from(!lower.is_empty())) as f64;
        let exponent = (LIMB_BITS * (usize::from(first) + lower.len())) as i64 - 1074;
        let size = rounded * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
        if upper.last().is_some_and(|&digit| digit < 0) { -size } else { size }
    }

    /// Splits each term into its part on a coarse grid, its part on a fine one and a rare
    /// remainder. The first two add up as integers. False if the terms are too extreme for that.
    fn add_block(&mut self, terms: &[f64]) -> bool {
        vectorised(
            #[inline(always)]
            || {
                let exponent_of = |term: &f64| (term.to_bits() >> FRACTION_BITS) as i64 & 0x7ff;
                let top = terms.iter().map(exponent_of).fold(0, i64::max);
                if !(64..2040).contains(&top) {
                    return terms.iter().fold(0, |any, term| any | term.to_bits() << 1) == 0;
                }
                let (coarse, fine) = (Grid::new(top + 2), Grid::new(top + 2 - 51));
                let (mut coarse_units, mut fine_units, mut any_left) = (0i64, 0i64, 0);
                for &term in terms {
                    let (units, left) = coarse.split(term);
                    coarse_units = coarse_units.wrapping_add(units);
                    let (units, left) = fine.split(left);
                    fine_units = fine_units.wrapping_add(units);
                    any_left |= left.to_bits() << 1;
                }
                self.add_units(coarse_units, coarse.position);
                self.add_units(fine_units, fine.position);
                if any_left != 0 {
                    terms.iter().for_each(|&term| self.add(fine.split(coarse.split(term).1).1));
                }
                true
            },
        )
    }

    /// Adds `units` times 2^(position - 1074).
    #[inline]
    fn add_units(&mut self, units: i64, position: usize) {
        self.add_to_limb(position / LIMB_BITS, i128::from(units) << (position % LIMB_BITS));
    }

    #[inline]
    fn add_to_limb(&mut self, limb: usize, units: i128) {
        match self.limbs.get_mut(limb.wrapping_sub(self.first.into())) {
            Some(total) => {
                *total += units;
                if total.unsigned_abs() >> 120 != 0 {
                    self.carry(limb);
                }
            }
            None if units == 0 => {}
            None => self.widen(limb, units),
        }
    }

    #[cold]
    fn carry(&mut self, limb: usize) {
        let total = &mut self.limbs[limb - usize::from(self.first)];
        let carried = *total >> LIMB_BITS;
        *total -= carried << LIMB_BITS;
        self.add_to_limb(limb + 1, carried);
    }

    #[cold]
    fn widen(&mut self, limb: usize, units: i128) {
        if self.limbs.is_empty() {
            self.first = limb as u8;
        }
        let first = usize::from(self.first);
        if limb < first {
            self.limbs.splice(..0, std::iter::repeat_n(0, first - limb));
            self.first = limb as u8;
        } else {
            self.limbs.resize(limb - first + 1, 0);
        }
        self.limbs[limb - usize::from(self.first)] = units;
    }

    fn digits(&self) -> Digits {
        // A limb is below 2^120, so three more digits take every carry; what is left is the sign.
        let carried = |sign: i128| {
            let (mut digits, mut carry) = (Vec::with_capacity(self.limbs.len() + 3), 0);
            for limb in self.limbs.iter().chain(&[0; 3]) {
                carry += sign * limb;
                digits.push(sign as i64 * i64::from(carry as u32));
                carry >>= LIMB_BITS;
            }
            (carry == 0).then_some(digits)
        };
        let mut digits = carried(1).or_else(|| carried(-1)).expect("a sum has one sign");
        digits.truncate(digits.iter().rposition(|&digit| digit != 0).map_or(0, |last| last + 1));
        let zeros = digits.iter().take_while(|&&digit| digit == 0).count();
        digits.drain(..zeros);
        let first = if digits.is_empty() { 0 } else { self.first + zeros as u8 };
        Digits { first, digits, not_finite: self.not_finite }
    }
}

fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << FRACTION_BITS)
}

/// The multiples of 2^(position - 1074).
#[derive(Clone, Copy)]
struct Grid {
    /// Adding this rounds a term to the grid, and leaves the multiple in the low bits.
    anchor: f64,
    position: usize,
}

impl Grid {
    /// A grid for terms whose biased exponent is at most `exponent - 2`.
    #[inline(always)]
    fn new(exponent: i64) -> Self {
        Self { anchor: 1.5 * power_of_two(exponent - 1023), position: exponent as usize - 1 }
    }

    /// The nearest multiple, and exactly what it leaves over.
    #[inline(always)]
    fn split(self, term: f64) -> (i64, f64) {
        let rounded = term + self.anchor;
        (
            rounded.to_bits().wrapping_sub(self.anchor.to_bits()) as i64,
            term - (rounded - self.anchor),
        )
    }
}

/// The one way to write a sum: base 2^32, least digit first, every digit with the sum's sign.
#[derive(PartialEq, Serialize, Deserialize)]
struct Digits {
    first: u8,
    digits: Vec<i64>,
    not_finite: u8,
}

impl From<ExactSum> for Digits {
    fn from(sum: ExactSum) -> Self {
        sum.digits()
    }
}

impl TryFrom<Digits> for ExactSum {
    type Error = &'static str;

    fn try_from(Digits { first, digits, not_finite }: Digits) -> Result<Self, Self::Error> {
        let digits_fit = digits.iter().all(|digit| digit.unsigned_abs() >> LIMB_BITS == 0);
        if !digits_fit || usize::from(first) + digits.len() > MAX_LIMBS || not_finite > NAN {
            return Err("the stored sum is damaged: its digits are out of range");
        }
        Ok(Self { limbs: digits.into_iter().map(i128::from).collect(), first, not_finite })
    }
}

impl PartialEq for ExactSum {
    fn eq(&self, other: &Self) -> bool {
        self.digits() == other.digits()
    }
}

impl Extend<f64> for ExactSum {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, terms: I) {
        let (mut block, mut filled) = ([0.0; BLOCK / 4], 0);
        terms.into_iter().for_each(|term| {
            block[filled] = term;
            filled += 1;
            if filled == block.len() {
                self.add_slice(&block);
                filled = 0;
            }
        });
        self.add_slice(&block[..filled]);
    }
}

impl FromIterator<f64> for ExactSum {
    fn from_iter<I: IntoIterator<Item = f64>>(terms: I) -> Self {
        let mut sum = Self::new();
        sum.extend(terms);
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collective::run_in_process;

    /// Terms of both signs whose biased exponents lie in a range.
    fn terms(count: usize, exponents: std::ops::Range<u64>) -> Vec<f64> {
        let mut state = exponents.start + 1;
        let term = |_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let exponent = exponents.start + (state >> 33) % (exponents.end - exponents.start);
            f64::from_bits(state & !(0x7ff << 52) | exponent << 52)
        };
        (0..count).map(term).collect()
    }

    fn one_by_one(terms: &[f64]) -> ExactSum {
        let mut sum = ExactSum::new();
        terms.iter().for_each(|&term| sum.add(term));
        sum
    }

    #[test]
    fn blocks_equal_single_terms_in_any_order() {
        for exponents in [1020..1024, 900..1100, 0..2047, 0..70, 60..66, 2030..2047, 2039..2040] {
            let mut terms = terms(3000, exponents);
            let mut blocks = ExactSum::new();
            blocks.add_slice(&terms);
            terms.reverse();
            assert_eq!(blocks, one_by_one(&terms));
            blocks.extend(terms.iter().map(|term| -term));
            assert_eq!(blocks, ExactSum::new());
        }
        let greatest_in_binade = [2.0f64.next_down(); BLOCK];
        assert_eq!(ExactSum::from_iter(greatest_in_binade), one_by_one(&greatest_in_binade));
    }

    #[test]
    fn two_terms_round_as_the_hardware_does() {
        for exponents in [1000..1060, 0..4, 2044..2047, 0..2047] {
            for pair in terms(2000, exponents).chunks(2) {
                assert_eq!(one_by_one(pair).value(), pair[0] + pair[1], "{pair:?}");
            }
        }
    }

    #[test]
    fn a_distant_term_breaks_a_tie() {
        let half_step = f64::EPSILON / 2.0;
        assert_eq!(one_by_one(&[1.0, half_step]).value(), 1.0);
        assert_eq!(one_by_one(&[1.0, half_step, 1e-300]).value(), 1.0f64.next_up());
        assert_eq!(one_by_one(&[f64::MAX, f64::MAX, -f64::MAX]).value(), f64::MAX);
    }

    #[test]
    fn limbs_carry_before_they_overflow() {
        let mut sum = one_by_one(&[-3.0]);
        (0..200).for_each(|_| sum.merge(&sum.clone()));
        assert_eq!(sum.value(), -3.0 * power_of_two(200));
    }

    #[test]
    fn infinities_follow_ieee_addition() {
        let value = |last: &[f64]| ExactSum::from_iter([&[1.0; 40], last].concat()).value();
        assert_eq!(value(&[f64::NEG_INFINITY]), f64::NEG_INFINITY);
        assert!(value(&[f64::INFINITY, f64::NEG_INFINITY]).is_nan() && value(&[f64::NAN]).is_nan());
    }

    #[test]
    fn counts_and_differences_are_exact() {
        let mut sum = ExactSum::new();
        sum.add_count(u64::MAX);
        sum.subtract(&one_by_one(&[power_of_two(64)]));
        assert_eq!(sum.value(), -1.0);
    }

    #[test]
    fn ranks_agree_on_the_total() {
        let terms = terms(100, 900..1100);
        let totals = run_in_process(3, |job| {
            let mut sum = one_by_one(terms.chunks(50).nth(job.rank()).unwrap_or_default());
            sum.sync(job).map(|()| sum)
        });
        assert_eq!(totals, vec![Ok(one_by_one(&terms)); 3]);
    }
}
