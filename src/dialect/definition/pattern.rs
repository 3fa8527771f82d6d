//! What a rule compares a value with.

use serde::Deserialize;

/// No pattern fits a value that is absent or empty.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub enum Pattern {
    /// `*`
    Anything,
    /// `$name`
    SpanName,
    /// `$digits`
    Digits,
    /// The pieces of text between the stars, in lower case.
    Glob(Vec<String>),
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        match text.as_str() {
            "*" => Self::Anything,
            "$name" => Self::SpanName,
            "$digits" => Self::Digits,
            _ => Self::Glob(text.split('*').map(str::to_ascii_lowercase).collect()),
        }
    }
}

impl Pattern {
    /// Letter case is ignored.
    #[inline]
    pub fn fits(&self, value: &[u8], span_name: &[u8]) -> bool {
        match self {
            _ if value.is_empty() => false,
            Self::Anything => true,
            Self::SpanName => value == span_name,
            Self::Digits => value.iter().all(u8::is_ascii_digit),
            Self::Glob(pieces) => fits_glob(pieces, value),
        }
    }

    /// The same test as a regular expression; `None` if that cannot say it.
    pub fn regex(&self) -> Option<String> {
        match self {
            Self::Anything => Some(".+".into()),
            Self::SpanName => None,
            Self::Digits => Some("[0-9]+".into()),
            Self::Glob(pieces) => {
                let pieces: Vec<_> = pieces.iter().map(|piece| regex::escape(piece)).collect();
                Some(pieces.join(".*"))
            }
        }
    }
}

fn fits_glob(pieces: &[String], value: &[u8]) -> bool {
    let is = |bytes: &[u8], piece: &str| bytes.eq_ignore_ascii_case(piece.as_bytes());
    let [first, middle @ .., last] = pieces else {
        return pieces.iter().all(|whole| is(value, whole));
    };
    let Some(between) = value.len().checked_sub(first.len() + last.len()) else {
        return false;
    };
    let (start, rest) = value.split_at(first.len());
    let (mut rest, end) = rest.split_at(between);
    if !is(start, first) || !is(end, last) {
        return false;
    }
    for piece in middle.iter().filter(|piece| !piece.is_empty()) {
        match rest.windows(piece.len()).position(|part| is(part, piece)) {
            Some(at) => rest = &rest[at + piece.len()..],
            None => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_fits_what_its_regular_expression_matches() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut text = |letters: &[char]| -> String {
            let length = random.usize(1..6);
            (0..length)
                .map(|_| letters[random.usize(..letters.len())])
                .collect()
        };
        for _ in 0..200 {
            let pattern = Pattern::from(text(&['a', 'B', '.', '*']));
            let regex = regex::Regex::new(&format!("(?i)^{}$", pattern.regex().unwrap())).unwrap();
            for _ in 0..20 {
                let value = text(&['A', 'b', '.']);
                let fits = pattern.fits(value.as_bytes(), b"");
                assert_eq!(fits, regex.is_match(&value), "{pattern:?} on {value}");
            }
        }
    }
}
