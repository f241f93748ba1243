//! Numbers as people write them: `1.234,5`, `$ 1,200`, `12 %`, `(300)`.

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Decimal {
    /// Both conventions.
    pub const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    /// The mark as an ASCII character.
    pub fn mark(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }
}

const MINUS: [char; 2] = ['-', '\u{2212}'];

/// Percent and currency signs, which do not change the number.
pub(super) fn is_unit(c: char) -> bool {
    matches!(c, '%' | '$' | '¢'..='¥' | '\u{20a0}'..='\u{20c0}' | '฿' | '円' | '元' | '￥')
}

fn without_unit(text: &str) -> &str {
    let dollars = ["R$", "US$", "A$", "C$", "HK$", "NZ$"];
    let bare = (text.strip_prefix(is_unit).or_else(|| text.strip_suffix(is_unit)))
        .or_else(|| dollars.iter().find_map(|dollar| text.strip_prefix(dollar)));
    bare.map_or(text, str::trim)
}

/// The number in a trimmed cell. NaN is not a number, and `inf` is.
pub fn parse_number(cell: &str, decimal: Decimal) -> Option<f64> {
    // Longer cells are text, which is then never searched.
    if cell.len() > 400 {
        return None;
    }
    if (decimal == Decimal::Point || !cell.contains('.'))
        && let Ok(value) = cell.parse::<f64>()
    {
        return (!value.is_nan()).then_some(value);
    }
    let text = without_unit(cell);
    let negated = (text.strip_prefix(MINUS).or_else(|| text.strip_suffix(MINUS)))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let unsigned = negated.or_else(|| text.strip_prefix('+')).unwrap_or(text).trim();
    let digits = if text.len() == cell.len() { without_unit(unsigned) } else { unsigned };
    let size = parse_grouped(digits, decimal)?;
    Some(if negated.is_some() { -size } else { size })
}

fn parse_grouped(text: &str, decimal: Decimal) -> Option<f64> {
    let point = char::from(decimal.mark());
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == point) {
        return None;
    }
    let (whole, rest) = text.split_at(text.find([point, 'e', 'E']).unwrap_or(text.len()));
    if let Some(mark) = whole.chars().find(|c| !c.is_ascii_digit()) {
        let is_mark = matches!(mark, ',' | '.' | ' ' | '\u{a0}' | '\u{202f}' | '\'' | '\u{2019}');
        if !is_mark || !is_grouped(whole, mark) {
            return None;
        }
    }
    let fraction = rest.strip_prefix(point);
    if fraction.unwrap_or(rest).contains(['.', ',']) {
        return None;
    }
    let mut plain = String::with_capacity(text.len());
    plain.extend(whole.chars().filter(char::is_ascii_digit));
    plain.extend(fraction.map(|_| '.'));
    plain.push_str(fraction.unwrap_or(rest));
    plain.parse().ok()
}

/// Whether the digits stand in threes or, as in India's `12,34,567`, in twos before a three.
fn is_grouped(whole: &str, mark: char) -> bool {
    let Some((first, rest)) = whole.split_once(mark) else { return false };
    let is_group =
        |group: &str, len: usize| group.len() == len && group.bytes().all(|b| b.is_ascii_digit());
    let middle = |len| rest.rsplit(mark).skip(1).all(|group| is_group(group, len));
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.rsplit(mark).next().is_some_and(|last| is_group(last, 3))
        && (middle(3) || (mark == ',' && middle(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_value_under_each_mark() {
        let both = |value| [Some(value), Some(value)];
        let cases = [
            ("1.5", [Some(1.5), None]),
            ("1,5", [None, Some(1.5)]),
            ("1,234", [Some(1234.0), Some(1.234)]),
            ("0.123", [Some(0.123), None]),
            ("1,234,567.5", [Some(1_234_567.5), None]),
            ("12,34,567", [Some(1_234_567.0), None]),
            ("1.234,5 €", [None, Some(1234.5)]),
            ("1\u{a0}234,5", [None, Some(1234.5)]),
            ("1,5E+03", [None, Some(1500.0)]),
            ("1'234", both(1234.0)),
            ("-$5", both(-5.0)),
            ("$-5", both(-5.0)),
            ("($5)", both(-5.0)),
            ("5-", both(-5.0)),
            ("\u{2212}5 %", both(-5.0)),
            ("-inf", both(f64::NEG_INFINITY)),
        ];
        for (cell, expected) in cases {
            assert_eq!(Decimal::BOTH.map(|mark| parse_number(cell, mark)), expected, "{cell}");
        }
        for word in ["", "$", "-", "nan", "1,23,4", "1.2.3", "12 34", "$5%", "--5", "5-6", "3+"] {
            assert_eq!(Decimal::BOTH.map(|mark| parse_number(word, mark)), [None; 2], "{word}");
        }
    }
}
