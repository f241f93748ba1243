//! The century of years that are written with two digits.

/// Years lie in the hundred from this one on, unless that would cut a run of them in two.
const USUAL_FIRST_YEAR: i32 = 1940;

/// So many years without a date separate one end of a column from the other.
const CLEAR_GAP: usize = 10;

/// The two-digit years that a column holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ShortYears(u128);

impl ShortYears {
    /// Adds a year from 0 to 99.
    #[inline]
    pub fn add(&mut self, year: u8) {
        self.0 |= 1 << (year % 100);
    }

    /// Adds another part of the column.
    pub fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The first of a hundred years that hold these in one run, with room on both sides. `None` if
    /// there are no years, or no gap among them to show where the run starts.
    pub fn first_year(self) -> Option<i32> {
        let years = Vec::from_iter(self.years_from(USUAL_FIRST_YEAR));
        let (&first, &last) = years.first().zip(years.last())?;
        let inner = years.windows(2).map(|pair| (pair[0], pair[1]));
        let (before, after) = match (last - 100, first) {
            (before, after) if (after - before) as usize > CLEAR_GAP => (before, after),
            outer => inner.chain([outer]).max_by_key(|(before, after)| after - before)?,
        };
        // The run goes from `after` to a hundred years past `before`.
        let middle = (after + before + 100) / 2;
        let century = if middle >= USUAL_FIRST_YEAR + 100 { -100 } else { 0 };
        (after - before > 1).then_some((before + after) / 2 + 1 + century)
    }

    /// The full years, ascending, in the hundred from `first_year` on.
    pub fn years_from(self, first_year: i32) -> impl Iterator<Item = i32> {
        (first_year..first_year + 100).filter(move |year| self.0 >> year.rem_euclid(100) & 1 == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(years: impl IntoIterator<Item = i32>) -> Option<(i32, i32)> {
        let mut short = ShortYears::default();
        years.into_iter().for_each(|year| short.add((year % 100) as u8));
        let full = Vec::from_iter(short.years_from(short.first_year()?));
        Some((full[0], full[full.len() - 1]))
    }

    #[test]
    fn a_run_of_years_stays_in_one_piece() {
        for (first, last) in [(1950, 1989), (1925, 2005), (1995, 2024), (2024, 2054), (2024, 2024)]
        {
            assert_eq!(span(first..=last), Some((first, last)));
        }
        assert_eq!(span([1950, 2005]), Some((1950, 2005)));
        assert_eq!(span(1900..2000), None);
    }
}
