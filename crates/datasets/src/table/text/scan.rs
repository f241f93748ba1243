//! Tells the separators and line ends outside quotes from those inside.
//!
//! A quote opens only at the start of a field, spaces aside. Anywhere else it is a character, as
//! in `5" disk`. The text must begin at the start of a row.

use boskage_tensor_core::simd::Simd;

use super::masks::classify;

/// What separates and encloses fields.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub separator: u8,
    /// Whether `"` encloses a field.
    pub quotes: bool,
    /// Whether a run of spaces or tabs is one separator, as in columns that are lined up.
    pub aligned: bool,
}

/// What lies outside quotes in 64 bytes of text, a bit a byte.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub start: usize,
    /// The ends of fields: separators and line ends.
    pub field_ends: u64,
    pub line_ends: u64,
    /// Closing quotes that may have more of the field after them.
    pub early_closes: u64,
    pub has_quoted_line_end: bool,
}

pub struct Scanner<'a> {
    simd: Simd,
    text: &'a [u8],
    separator: u8,
    has_quotes: bool,
    position: usize,
    /// All ones while a quote is open.
    inside: u64,
    /// 1 if a quote may open at the next window's first byte.
    may_open: u64,
}

impl<'a> Scanner<'a> {
    #[inline(always)]
    pub fn new(simd: Simd, text: &'a [u8], dialect: Dialect) -> Self {
        let Dialect { separator, quotes: has_quotes, .. } = dialect;
        Self { simd, text, separator, has_quotes, position: 0, inside: 0, may_open: 1 }
    }

    pub fn is_inside_quotes(&self) -> bool {
        self.inside != 0
    }

    /// The quotes that open or close, and the bytes that they enclose. Each opening quote in an
    /// unusual place is looked at in turn, because dropping one flips all that follow.
    #[inline(always)]
    fn pair(&self, start: usize, delimiters: u64, mut quotes: u64) -> (u64, u64) {
        let mut cleared = 0;
        loop {
            let inside = running_parity(quotes) ^ self.inside;
            let usual = (delimiters | quotes) << 1 | self.may_open;
            let unusual = quotes & inside & !usual & !cleared;
            if unusual == 0 {
                return (quotes, inside);
            }
            let at = unusual.trailing_zeros();
            let before = self.text[..start + at as usize].iter().rfind(|&&byte| byte != b' ');
            if before.is_none_or(|byte| [self.separator, b'\n', b'\r'].contains(byte)) {
                cleared |= 1 << at;
            } else {
                quotes ^= 1 << at;
            }
        }
    }
}

impl Iterator for Scanner<'_> {
    type Item = Window;

    #[inline(always)]
    fn next(&mut self) -> Option<Window> {
        let start = self.position;
        let rest = self.text.get(start..).filter(|rest| !rest.is_empty())?;
        self.position += 64;
        let mut last = [0; 64];
        let window = rest.first_chunk().unwrap_or_else(|| {
            last[..rest.len()].copy_from_slice(rest);
            &last
        });
        let masks = classify(self.simd, window, self.separator);
        let delimiters = masks.separators | masks.line_ends;
        let (quotes, inside) = match masks.quotes {
            quotes @ 1.. if self.has_quotes => self.pair(start, delimiters, quotes),
            _ => (0, self.inside),
        };
        self.inside = (inside as i64 >> 63) as u64;
        self.may_open = (delimiters | quotes) >> 63;
        Some(Window {
            start,
            field_ends: delimiters & !inside,
            line_ends: masks.line_ends & !inside,
            early_closes: quotes & !inside & !((delimiters | quotes) >> 1),
            has_quoted_line_end: masks.line_ends & inside != 0,
        })
    }
}

/// Each bit becomes the exclusive or of itself and all lower bits.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

/// The positions of the set bits, ascending.
#[inline]
pub fn positions(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(at)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn field_ends_byte_by_byte(text: &[u8]) -> Vec<usize> {
        #[derive(Clone, Copy)]
        enum State {
            Start,
            Plain,
            Quoted,
            Closed,
        }
        let (mut state, mut ends) = (State::Start, Vec::new());
        for (at, byte) in text.iter().enumerate() {
            state = match (state, byte) {
                (State::Quoted, b'"') => State::Closed,
                (State::Quoted, _) | (State::Start | State::Closed, b'"') => State::Quoted,
                (_, b',' | b'\n' | b'\r') => {
                    ends.push(at);
                    State::Start
                }
                (State::Start, b' ') => State::Start,
                _ => State::Plain,
            };
        }
        ends
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            ..ProptestConfig::with_cases(2000)
        })]

        #[test]
        fn the_scanner_agrees_with_a_state_machine(
            text in prop::collection::vec(prop::sample::select(&b"a\"\", \n\r"[..]), 0..200),
        ) {
            let ends = Scanner::new(Simd::detect(), &text, Dialect { separator: b',', quotes: true, aligned: false })
                .flat_map(|window| positions(window.field_ends).map(move |at| window.start + at));
            prop_assert_eq!(ends.collect::<Vec<_>>(), field_ends_byte_by_byte(&text));
        }
    }
}
