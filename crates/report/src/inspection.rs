//! How a table is read: its format, and a summary of each column.

use boskage_pipeline::table::{ColumnSummary, Contents, FileSummary, Summary};

use crate::{Report, figures};

/// The separators that have a name.
pub const SEPARATORS: [(&str, u8); 5] =
    [("comma", b','), ("semicolon", b';'), ("tab", b'\t'), ("pipe", b'|'), ("space", b' ')];

impl Report for Summary {
    fn text(&self) -> String {
        let files = self.files.iter().map(|file| format!("{}: {}\n", file.name, layout(file)));
        let width = match &self.sparse {
            Some(sparse) => {
                let queries = (sparse.queries > 0).then(|| format!(", {} queries", sparse.queries));
                let queries = queries.unwrap_or_default();
                format!(
                    "{} sparse columns, {} stored values{queries}",
                    sparse.columns, sparse.entries
                )
            }
            None => figures::count(self.columns.len(), "column"),
        };
        let mut lines = vec![["column", "type", "missing", "levels", "values"].map(String::from)];
        lines.extend(self.columns.iter().map(describe));
        let columns = figures::table(&lines, |column| matches!(column, 2 | 3));
        let rows = figures::count(self.rows, "row");
        format!("{}{rows}, {width}\n\n{columns}", String::from_iter(files))
    }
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
            // A narrow range far from zero, such as a few years, needs more digits in its mean.
            let extra = (mean.abs() / (max - min)).log10().clamp(0.0, 3.0) as i32;
            let [min, max] = [min, max].map(|end| figures::significant(end, 7));
            let mean = figures::significant(mean, 4 + extra);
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
    for (word, count) in &column.words {
        values.push_str(&format!(", {} ({count})", shown(word, 24)));
    }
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
