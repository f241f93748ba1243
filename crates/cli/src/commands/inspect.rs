//! `boskage inspect`.

use std::io::Write;
use std::path::PathBuf;

use boskage_datasets::table::{ColumnSummary, Contents, FileSummary, Summary};

use crate::figures;
use crate::output;
use crate::reading::{Reading, SEPARATORS};
use crate::threads::Threads;

/// Show how a table is understood: its layout, and each column's type, missing cells and range
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage inspect flights.csv
  boskage inspect 2023.csv.gz 2024.csv.gz --json
  boskage inspect export.txt --encoding windows-1252 --day-first --missing -999")]
pub struct Args {
    /// CSV, TSV, Parquet or LIBSVM files that hold one table; - is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,

    /// Columns to leave out
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    drop: Vec<String>,

    /// Columns to read as categories, whatever they hold
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    categorical: Vec<String>,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    reading: Reading,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        self.threads.start()?;
        crate::data::refuse_models(&self.data)?;
        let reader = self.reading.reader().drop(&self.drop).categorical(&self.categorical);
        let summary = reader.open(&self.data)?.summarize()?;
        summary.notes.iter().for_each(output::note);
        if self.json { output::json(out, &summary) } else { Ok(report(out, &summary)?) }
    }
}

fn report(out: &mut dyn Write, summary: &Summary) -> std::io::Result<()> {
    for file in &summary.files {
        writeln!(out, "{}: {}", file.name, layout(file))?;
    }
    write!(out, "{}, ", figures::count(summary.rows, "row"))?;
    match &summary.sparse {
        Some(sparse) => {
            write!(out, "{} sparse columns, {} stored values", sparse.columns, sparse.entries)?;
            if sparse.queries > 0 {
                write!(out, ", {} queries", sparse.queries)?;
            }
        }
        None => write!(out, "{}", figures::count(summary.columns.len(), "column"))?,
    }
    writeln!(out, "\n")?;

    let mut rows = vec![["column", "type", "missing", "levels", "values"].map(String::from)];
    rows.extend(summary.columns.iter().map(describe));
    figures::table(out, &rows, |column| matches!(column, 2 | 3))
}

fn layout(file: &FileSummary) -> String {
    let Some(separator) = file.separator else {
        let format = if file.format == "libsvm" { "LIBSVM" } else { "Parquet" };
        return format!("{}{format}", if file.gzip { "gzipped " } else { "" });
    };
    let named = SEPARATORS.iter().find(|&&(_, byte)| char::from(byte) == separator);
    let separator = named.map_or(format!("{separator:?}"), |(name, _)| (*name).to_owned());
    let facts = [
        file.gzip.then(|| "gzipped".to_owned()),
        Some(format!("{separator}-separated")),
        Some(if file.header { "with a header" } else { "no header" }.to_owned()),
        (file.skipped_lines > 0).then(|| format!("from line {}", file.skipped_lines + 1)),
        file.decimal_comma.then(|| "decimal commas".to_owned()),
    ];
    Vec::from_iter(facts.into_iter().flatten()).join(", ")
}

fn describe(column: &ColumnSummary) -> [String; 5] {
    let (kind, levels, mut values) = match &column.contents {
        Contents::Empty => ("empty", None, String::new()),
        Contents::Date { min, max } => ("date", None, format!("{min} to {max}")),
        &Contents::Number { min, max, mean, levels, infinite, .. } => {
            let [min, max, mean] =
                [(min, 7), (max, 7), (mean, 4)].map(|(n, digits)| figures::significant(n, digits));
            let infinite =
                if infinite > 0 { format!(", {infinite} infinite") } else { String::new() };
            ("number", levels, format!("{min} to {max}, mean {mean}{infinite}"))
        }
        Contents::Category { levels, estimated: true, .. } => {
            ("category", Some(*levels), "too many to count; the levels are an estimate".to_owned())
        }
        Contents::Category { levels, commonest, .. } => {
            let counted =
                |(name, count): &(String, usize)| format!("{} ({count})", shown(name, 24));
            let more = (*levels > 3).then(|| "...".to_owned());
            let names: Vec<String> = commonest.iter().take(3).map(counted).chain(more).collect();
            ("category", Some(*levels), names.join(", "))
        }
    };
    for (applies, remark) in [(column.constant, "  [constant]"), (column.id_like, "  [id-like]")] {
        values.push_str(if applies { remark } else { "" });
    }
    let levels = levels.map(|levels| levels.to_string()).unwrap_or_default();
    [column.name.clone(), kind.to_owned(), column.missing.to_string(), levels, values]
}

/// A file's text, cut to so many characters.
fn shown(text: &str, limit: usize) -> String {
    let cut = text.char_indices().nth(limit).map(|(end, _)| format!("{}...", &text[..end]));
    cut.unwrap_or_else(|| text.to_owned())
}
