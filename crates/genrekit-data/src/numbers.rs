//! Numbers with a decimal point or a decimal comma.

use std::borrow::Cow;

/// A table's decimal mark. The other mark may then group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// The decimal mark of `cell`, if only one of the two makes it a number. `1,234` fits both.
    pub fn detect(cell: &str) -> Option<Self> {
        match (Self::Point.parse(cell), Self::Comma.parse(cell)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    /// The number in `cell` if it is written as programs write it, which is quicker to find.
    #[inline]
    pub fn parse_plain(self, cell: &str) -> Option<f32> {
        (self == Self::Point).then(|| cell.parse().ok())?.filter(|value: &f32| value.is_finite())
    }

    /// The finite number in `cell`.
    pub fn parse(self, cell: &str) -> Option<f32> {
        // Nobody groups the digits before an exponent, so either mark is decimal there.
        if cell.contains(['e', 'E']) {
            let text = cell.replace('\u{2212}', "-").replace(',', ".");
            return text.parse().ok().filter(|value: &f32| value.is_finite());
        }
        let (mark, separator) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let is_plain =
            |byte: u8| byte.is_ascii_digit() || b"+-".contains(&byte) || byte == mark as u8;
        let mut text = Cow::from(cell);
        if !cell.bytes().all(is_plain) {
            let cell = cell.replace('\u{2212}', "-");
            let (whole, fraction) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
            text = (ungroup(whole, separator)? + fraction).into();
        }
        if self == Self::Comma {
            text = text.replace(',', ".").into();
        }
        text.parse().ok().filter(|value: &f32| value.is_finite())
    }
}

/// Removes the thousands separators from an integer. Returns `None` if they are misplaced.
fn ungroup(whole: &str, separator: char) -> Option<String> {
    let groups: Vec<&str> = whole.split([separator, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    let first = groups[0].trim_start_matches(['+', '-']);
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..]
            .iter()
            .all(|group| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()));
    (groups.len() == 1 || is_grouped).then(|| groups.concat())
}

#[cfg(test)]
mod tests {
    use super::Decimal::{self, Comma, Point};

    #[test]
    fn decimal_marks_and_thousands_separators_are_parsed() {
        for (cell, point, comma) in [
            ("12", Some(12.0), Some(12.0)),
            ("1.5", Some(1.5), None),
            ("-4,5E-01", Some(-0.45), Some(-0.45)),
            ("0,125", None, Some(0.125)),
            ("1,250", Some(1250.0), Some(1.25)),
            ("1,234,567.5", Some(1_234_567.5), None),
            ("\u{2212}1\u{a0}234,5", None, Some(-1234.5)),
            ("1.5e2", Some(150.0), Some(150.0)),
            ("NaN", None, None),
            ("1e99", None, None),
            ("", None, None),
        ] {
            assert_eq!((Point.parse(cell), Comma.parse(cell)), (point, comma), "{cell}");
        }
        assert_eq!(Decimal::detect("1,250"), None);
    }
}
