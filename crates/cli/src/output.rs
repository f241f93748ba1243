//! Notes on standard error, and JSON on standard output.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

/// Prints a line on standard error, once for all ranks.
pub fn say(line: impl Display) {
    if crate::ranks::is_first() {
        // There is nowhere left to report that standard error is closed.
        let _ = writeln!(io::stderr(), "{line}");
    }
}

/// Tells the user something that does not stop the command.
pub fn note(message: impl Display) {
    say(format_args!("note: {message}"));
}

/// Writes a report for `--json`.
pub fn json(out: &mut dyn Write, report: &impl Serialize) -> Result<()> {
    Ok(writeln!(out, "{}", serde_json::to_string(report)?)?)
}
