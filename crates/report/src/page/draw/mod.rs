//! Charts as inline SVG. Nothing here knows of models.
//!
//! Invariant: every string that is passed in is text, and is escaped where it is written.

mod axis;
mod plot;

use std::fmt;

pub use axis::{Axis, quantile};
pub use plot::{Plot, Point, Size, swarm};

use crate::figures::printable;

/// A class of the style sheet, which gives a mark its colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    /// One of [`Colour::SERIES`] colours that are easy to tell apart.
    Series(usize),
    /// One of [`Colour::STEPS`] colours from low to high.
    Ramp(usize),
    Muted,
    /// A dashed line to compare with.
    Guide,
}

impl Colour {
    pub const SERIES: usize = 6;
    pub const STEPS: usize = 7;
    pub const FIRST: Self = Self::Series(0);
    pub const SECOND: Self = Self::Series(1);
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Series(at) => write!(f, "s{at}"),
            Self::Ramp(at) => write!(f, "r{at}"),
            Self::Muted => f.write_str("muted"),
            Self::Guide => f.write_str("guide"),
        }
    }
}

/// Text that stays text in an element or a quoted attribute.
pub fn escape(text: &str) -> String {
    let replaced = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#39;")];
    replaced.iter().fold(printable(text), |text, (mark, entity)| text.replace(mark, entity))
}

/// About how many pixels a label takes, which only the browser knows exactly.
fn width(text: &str) -> f64 {
    let of = |c: char| match c {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ' ' | '\'' => 3.8,
        'm' | 'w' | 'M' | 'W' => 11.0,
        'A'..='Z' => 8.4,
        '\u{2e80}'.. => 12.5,
        _ => 7.0,
    };
    text.chars().map(of).sum()
}

/// The text, or as much of its two ends as fits.
pub fn fitted(text: &str, max_width: f64) -> String {
    let text = printable(text);
    if width(&text) <= max_width {
        return text;
    }
    let letters: Vec<char> = text.chars().collect();
    let cut = |kept: usize| -> String {
        let (head, tail) = (&letters[..kept - kept / 3], &letters[letters.len() - kept / 3..]);
        head.iter().chain(&['…']).chain(tail).collect()
    };
    let longest = letters.len().min(max_width as usize / 3);
    (1..longest).rev().map(cut).find(|cut| width(cut) <= max_width).unwrap_or_else(|| cut(0))
}
