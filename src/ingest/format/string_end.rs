//! Finds where a JSON string ends, many bytes at a time.
//!
//! Prompts are JSON within strings, with an escape every few bytes, and a parser stops at each. Here the bytes of a
//! block become masks, with one bit for each byte and the first byte lowest, and the escapes fall out by arithmetic.

use wide::u8x16;

const LANES: usize = 16;
const BLOCK: usize = u64::BITS as usize;
/// Ids, names and numbers in quotes end within so many bytes.
const SHORT: usize = 48;

/// How many bytes come before the closing quote. `text` starts after the opening one.
#[inline(always)]
pub fn length(text: &[u8]) -> Option<usize> {
    short_length(text).or_else(|| any_length::<false>(text))
}

/// As [`length`], but `None` if JSON does not allow the string: it has a control character, or an unknown escape.
#[inline(always)]
pub fn valid_length(text: &[u8]) -> Option<usize> {
    short_length(text).or_else(|| any_length::<true>(text))
}

/// Of a string that is short, and has no escape.
#[inline(always)]
fn short_length(text: &[u8]) -> Option<usize> {
    let head = text.first_chunk::<SHORT>()?;
    let special = mask(head, |bytes| {
        equal(bytes, b'"') | equal(bytes, b'\\') | control(bytes)
    });
    let length = special.trailing_zeros() as usize;
    (head.get(length) == Some(&b'"')).then_some(length)
}

fn any_length<const MUST_BE_VALID: bool>(text: &[u8]) -> Option<usize> {
    let mut escapes = Escapes::default();
    let mut padded = [b' '; BLOCK];
    for start in (0..text.len()).step_by(BLOCK) {
        let rest = &text[start..];
        let block = match rest.first_chunk::<BLOCK>() {
            Some(block) => block,
            None => {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let quotes = mask(block, |bytes| equal(bytes, b'"'));
        let backslashes = mask(block, |bytes| equal(bytes, b'\\'));
        let escaped = escapes.escaped_by(backslashes);
        let closing = quotes & !escaped;
        if MUST_BE_VALID {
            // The bits below the lowest closing quote; all, if there is none.
            let inside = closing.wrapping_sub(1) & !closing;
            let usual = quotes | backslashes | mask(block, |bytes| equal(bytes, b'n'));
            let mut doubtful = (mask(block, control) | escaped & !usual) & inside;
            while doubtful != 0 {
                if !completes_an_escape(&rest[doubtful.trailing_zeros() as usize..]) {
                    return None;
                }
                doubtful &= doubtful - 1;
            }
        }
        if closing != 0 {
            return Some(start + closing.trailing_zeros() as usize);
        }
    }
    None
}

/// Whether these bytes may follow a backslash.
fn completes_an_escape(bytes: &[u8]) -> bool {
    match bytes {
        [b'/' | b'b' | b'f' | b'r' | b't', ..] => true,
        [b'u', a, b, c, d, ..] => [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit),
        _ => false,
    }
}

/// Tells, block after block, which bytes follow a backslash that is not itself escaped.
#[derive(Default)]
struct Escapes {
    /// 1 if the last block ended in such a backslash.
    carried: u64,
}

impl Escapes {
    /// In a run of backslashes the first, third and so on escape the byte after them.
    #[inline(always)]
    fn escaped_by(&mut self, backslashes: u64) -> u64 {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        let runs = backslashes & !self.carried;
        let run_starts = runs & !(runs << 1);
        // Adding a run's first bit clears the whole run.
        let runs_from_odd = runs.wrapping_add(run_starts & EVEN) & runs;
        let runs_from_even = runs & !runs_from_odd;
        let escaping = runs_from_even & EVEN | runs_from_odd & !EVEN;
        let escaped = escaping << 1 | self.carried;
        self.carried = escaping >> (u64::BITS - 1);
        escaped
    }
}

/// A bit for each byte that passes the test.
#[inline(always)]
fn mask<const SIZE: usize>(bytes: &[u8; SIZE], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let (vectors, _) = bytes.as_chunks::<LANES>();
    let mut bits = 0;
    for (index, vector) in vectors.iter().enumerate() {
        bits |= u64::from(test(u8x16::from_array(*vector)).to_bitmask()) << (index * LANES);
    }
    bits
}

#[inline(always)]
fn equal(bytes: u8x16, byte: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn control(bytes: u8x16) -> u8x16 {
    bytes.min(u8x16::splat(b' ' - 1)).simd_eq(bytes)
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::*;

    #[test]
    fn it_agrees_with_a_parser_wherever_the_escapes_fall() {
        let valid = [
            "a", "word ", "é", "\\\"", "\\\\", "\\n", "\\t", "\\/", "\\u00e9", "\\ud83d",
        ];
        let risky = ["\\", "\\x", "\\u12", "\n", "\0", "\""];
        let mut random = fastrand::Rng::with_seed(11);
        let mut refused = 0;
        for _ in 0..20_000 {
            let mut json = String::from('"');
            for _ in 0..random.usize(..90) {
                let pieces = if random.u8(..) == 0 {
                    &risky[..]
                } else {
                    &valid[..]
                };
                json += pieces[random.usize(..pieces.len())];
            }
            json += "\"";
            json += &" ".repeat(random.usize(..70));
            let mut parser = serde_json::Deserializer::from_str(&json).into_iter::<IgnoredAny>();
            let parsed = parser
                .next()
                .unwrap()
                .ok()
                .map(|_| parser.byte_offset() - 2);
            assert_eq!(valid_length(&json.as_bytes()[1..]), parsed, "{json}");
            refused += usize::from(parsed.is_none());
        }
        assert!(refused > 500, "{refused}");
    }

    #[test]
    fn an_invalid_string_has_its_end_too() {
        let text = b"a\\x\tb\" and more";
        assert_eq!((length(text), valid_length(text)), (Some(5), None));
        assert_eq!(length(b"cut short\\"), None);
    }
}
