//! Tells LIBSVM text from a table.

/// Whether the first rows of a file are LIBSVM.
pub fn is_libsvm(head: &str) -> bool {
    let lines = head.split(['\n', '\r']).map(without_comment).filter(|line| !line.is_empty());
    let is_pair = |token: &str| {
        token.split_once(':').is_some_and(|(key, value)| {
            (key == "qid" || key.parse::<u64>().is_ok()) && value.parse::<f64>().is_ok()
        })
    };
    // A few rows may have a label alone. A broken one is reported when it is read.
    let mut rows = lines.take(100).map(|line| line.split_ascii_whitespace().skip(1));
    let first_line = head.trim_start().split(['\n', '\r']).next().unwrap_or_default();
    let starts_right = without_comment(first_line)
        .split_ascii_whitespace()
        .next()
        .is_none_or(|label| label.split([',', ':']).all(|number| number.parse::<f64>().is_ok()));
    starts_right && rows.find_map(|mut tokens| tokens.next()).is_some_and(is_pair)
}

/// A line less its comment.
pub fn without_comment(line: &str) -> &str {
    line.split_once('#').map_or(line, |(content, _)| content).trim()
}
