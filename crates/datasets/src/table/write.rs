//! CSV output that is safe to open in a spreadsheet.

use std::io::{self, BufWriter, Write};

/// Writes comma-separated rows, a cell at a time.
///
/// ```
/// let mut csv = boskage_datasets::table::CsvWriter::new(Vec::new());
/// csv.text("=1+1")?;
/// csv.text("a, b")?;
/// csv.number(-0.5)?;
/// csv.end_row()?;
/// assert_eq!(csv.finish()?, b"'=1+1,\"a, b\",-0.5\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct CsvWriter<W: Write> {
    out: BufWriter<W>,
    cells: usize,
    row_is_blank: bool,
}

impl<W: Write> CsvWriter<W> {
    /// Starts a file. The writer has its own buffer.
    pub fn new(out: W) -> Self {
        Self { out: BufWriter::with_capacity(1 << 16, out), cells: 0, row_is_blank: true }
    }

    /// Adds a text cell, with an apostrophe before it if a spreadsheet would run it as a formula.
    ///
    /// # Errors
    /// When the output fails.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        self.guarded(if is_formula(text) { "'" } else { "" }, text)
    }

    /// Adds a text cell that reads back as it is, even if a spreadsheet would run it as a formula.
    ///
    /// # Errors
    /// When the output fails.
    pub fn verbatim(&mut self, text: &str) -> io::Result<()> {
        self.guarded("", text)
    }

    fn guarded(&mut self, guard: &str, text: &str) -> io::Result<()> {
        self.start_cell(text.is_empty())?;
        // Spreadsheets in many countries split at semicolons, which could uncover a formula.
        let splits = text.bytes().any(|byte| matches!(byte, b',' | b';' | b'"' | b'\t'..=b'\r'));
        if splits || text.trim() != text {
            write!(self.out, "\"{guard}{}\"", text.replace('"', "\"\""))
        } else {
            self.out.write_all(guard.as_bytes())?;
            self.out.write_all(text.as_bytes())
        }
    }

    /// Adds a number in the fewest digits that read back exactly. NaN is an empty cell.
    ///
    /// # Errors
    /// When the output fails.
    pub fn number(&mut self, value: f32) -> io::Result<()> {
        self.start_cell(value.is_nan())?;
        match value.abs() {
            size if size.is_nan() => Ok(()),
            // Several times as quick as `write!`, and in this range never with an exponent.
            1e-5..1e7 => {
                let mut buffer = zmij::Buffer::new();
                let digits = buffer.format_finite(value);
                self.out.write_all(digits.strip_suffix(".0").unwrap_or(digits).as_bytes())
            }
            0.0 | 1e7..1e16 => write!(self.out, "{value}"),
            _ => write!(self.out, "{value:e}"),
        }
    }

    /// Ends the row.
    ///
    /// # Errors
    /// When the output fails.
    pub fn end_row(&mut self) -> io::Result<()> {
        // Readers skip blank lines, which would shift every later row.
        let end: &[u8] = if self.row_is_blank { b"\"\"\n" } else { b"\n" };
        (self.cells, self.row_is_blank) = (0, true);
        self.out.write_all(end)
    }

    /// Flushes the rows and gives the output back.
    ///
    /// # Errors
    /// When the output fails.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.flush()?;
        self.out.into_inner().map_err(io::IntoInnerError::into_error)
    }

    fn start_cell(&mut self, empty: bool) -> io::Result<()> {
        self.cells += 1;
        self.row_is_blank &= empty && self.cells == 1;
        if self.cells > 1 { self.out.write_all(b",") } else { Ok(()) }
    }
}

fn is_formula(text: &str) -> bool {
    let bare = text.trim_start();
    let is_number = || {
        let digits = bare[1..].replacen(',', ".", 1);
        digits.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && digits.parse::<f64>().is_ok()
    };
    text.starts_with(['\t', '\r'])
        || bare.starts_with(['=', '@'])
        || (bare.starts_with(['+', '-']) && bare.len() > 1 && !is_number())
}
