//! Skims a row of JSON once, and notes where each of its values lies.
//!
//! Most of a journal is text that no figure needs. The skim finds where a string ends, and accepts whatever is
//! inside it. Text is decoded only when somebody reads it.

use crate::base::Nanos;
use crate::ingest::format::time::read_time;
use crate::ingest::format::{Value, string_end};

/// A row with more values than this is refused, since its index would be many times its size.
pub const VALUE_LIMIT: usize = 8 << 20;

/// One value, by offsets in its row.
#[derive(Clone, Copy, Default)]
struct JsonToken {
    key_start: u32,
    key_end: u32,
    start: u32,
    end: u32,
    /// The index of the first token that is not inside this one.
    after: u32,
}

#[derive(Default)]
pub struct JsonIndex {
    tokens: Vec<JsonToken>,
    /// The objects and arrays that have begun and not ended, each with its closing byte.
    open: Vec<(usize, u8)>,
}

impl JsonIndex {
    /// The value that `bytes` start with, unless its structure is broken or it is past the limit.
    pub fn skim<'a>(&'a mut self, bytes: &'a [u8]) -> Option<JsonNode<'a>> {
        let bytes = &bytes[..bytes.len().min(u32::MAX as usize)];
        self.tokens.clear();
        self.open.clear();
        let mut at = 0;
        while self.tokens.len() < VALUE_LIMIT {
            at = self.enter_value(bytes, at)?;
            at = self.leave_finished(bytes, at)?;
            if self.open.is_empty() {
                return Some(JsonNode {
                    bytes,
                    tokens: &self.tokens,
                    index: 0,
                });
            }
        }
        None
    }

    /// Moves past a key and then a scalar or an opening bracket.
    #[inline(always)]
    fn enter_value(&mut self, bytes: &[u8], from: usize) -> Option<usize> {
        let mut token = JsonToken::default();
        let (mut at, mut first) = next_byte(bytes, from)?;
        if let Some((_, b'}')) = self.open.last() {
            if first != b'"' {
                return None;
            }
            let quote = closing_quote(bytes, at + 1)?;
            token.key_start = at as u32 + 1;
            token.key_end = quote as u32;
            let (colon, b':') = next_byte(bytes, quote + 1)? else {
                return None;
            };
            (at, first) = next_byte(bytes, colon + 1)?;
        }
        let end = match first {
            b'"' => closing_quote(bytes, at + 1)? + 1,
            b'{' | b'[' => {
                let closer = if first == b'{' { b'}' } else { b']' };
                self.open.push((self.tokens.len(), closer));
                at + 1
            }
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
                let is_past = |byte: &u8| matches!(byte, b',' | b'}' | b']' | ..=b' ');
                at + bytes[at..].iter().position(is_past)?
            }
            _ => return None,
        };
        token.start = at as u32;
        token.end = end as u32;
        token.after = self.tokens.len() as u32 + 1;
        self.tokens.push(token);
        Some(end)
    }

    /// Moves past closing brackets, and past the comma before the next value.
    #[inline(always)]
    fn leave_finished(&mut self, bytes: &[u8], mut from: usize) -> Option<usize> {
        while let Some(&(index, closer)) = self.open.last() {
            let (at, byte) = next_byte(bytes, from)?;
            if byte != closer {
                let is_first = index + 1 == self.tokens.len();
                return if is_first {
                    Some(at)
                } else {
                    (byte == b',').then_some(at + 1)
                };
            }
            from = at + 1;
            self.tokens[index].end = from as u32;
            self.tokens[index].after = self.tokens.len() as u32;
            self.open.pop();
        }
        Some(from)
    }
}

/// The first byte from `at` on that is not white space, and where it is.
#[inline(always)]
fn next_byte(bytes: &[u8], mut at: usize) -> Option<(usize, u8)> {
    loop {
        match *bytes.get(at)? {
            ..=b' ' => at += 1,
            byte => return Some((at, byte)),
        }
    }
}

/// Where the string ends whose text starts at `from`.
#[inline(always)]
fn closing_quote(bytes: &[u8], from: usize) -> Option<usize> {
    Some(from + string_end::length(&bytes[from..])?)
}

/// A value in a skimmed row. One that is absent reads as null, so that lookups can be chained.
#[derive(Clone, Copy, Default)]
pub struct JsonNode<'a> {
    bytes: &'a [u8],
    tokens: &'a [JsonToken],
    index: usize,
}

impl<'a> JsonNode<'a> {
    /// The members of an object, or the elements of an array.
    #[inline]
    pub fn children(self) -> impl Iterator<Item = Self> {
        let end = self.tokens.get(self.index).map_or(0, |own| own.after) as usize;
        let mut next = self.index + 1;
        std::iter::from_fn(move || {
            let index = next;
            next = self.tokens[..end].get(index)?.after as usize;
            Some(Self { index, ..self })
        })
    }

    #[inline]
    pub fn get(self, key: &str) -> Self {
        let has_key = |child: &Self| {
            let token = &self.tokens[child.index];
            (token.key_end - token.key_start) as usize == key.len()
                && self.bytes[token.key_start as usize..].starts_with(key.as_bytes())
        };
        self.children().find(has_key).unwrap_or_default()
    }

    pub fn first(self) -> Self {
        self.children().next().unwrap_or_default()
    }

    /// Its JSON text.
    #[inline]
    pub fn source(self) -> &'a [u8] {
        self.tokens.get(self.index).map_or(b"", |token| {
            &self.bytes[token.start as usize..token.end as usize]
        })
    }

    #[inline]
    pub fn value(self) -> Value<'a> {
        match self.source() {
            [] | [b'n', ..] => Value::Null,
            [b'"', text @ .., _] => Value::String(text),
            json @ [b'{' | b'[', ..] => Value::Json(json),
            word @ [b't' | b'f', ..] => Value::Bool(word),
            number => Value::Double(number),
        }
    }

    /// A string's text with its escapes, which is enough to match on.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.value().bytes()
    }

    pub fn is_set(self) -> bool {
        self.value().is_set()
    }

    pub fn is_true(self) -> bool {
        self.source() == b"true"
    }

    pub fn is_array(self) -> bool {
        self.source().starts_with(b"[")
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    pub fn count(self) -> u32 {
        count(self.value())
    }

    pub fn time(self) -> Nanos {
        read_time(self.value())
    }
}

/// 0 for anything that is no count of tokens.
pub fn count(value: Value<'_>) -> u32 {
    match value {
        Value::Null => 0,
        _ => value
            .whole()
            .and_then(|count| count.try_into().ok())
            .unwrap_or(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_ends_where_a_parser_says_whatever_its_escapes() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut json_index = JsonIndex::default();
        for _ in 0..2000 {
            let text: String = (0..random.usize(..70))
                .map(|_| ['"', '\\', '\\', 'a', '}', 'é'][random.usize(..6)])
                .collect();
            let row = serde_json::json!({"a": [text, {}], "b": {"c": []}, "n": 7}).to_string();
            let node = json_index.skim(row.as_bytes()).unwrap();
            assert_eq!(node.get("a").first().value().text(), text);
            assert_eq!((node.get("n").count(), node.source().len()), (7, row.len()));
        }
    }

    #[test]
    fn a_row_that_is_cut_anywhere_is_refused() {
        let row = br#"{"a": [1, "x\"y"], "b": {"c": null}}"#;
        for length in 0..row.len() {
            assert!(
                JsonIndex::default().skim(&row[..length]).is_none(),
                "{length}"
            );
        }
    }
}
