//! A JSON or OTLP value that is decoded only if somebody asks.

use std::borrow::Cow;
use std::fmt;

use bumpalo::Bump;
use jiter::{Jiter, Peek};
use serde::de::{Deserializer, Visitor};
use serde_json::Value as Json;

use super::json::{Cursor, Parsed};

/// Below this depth a structured value is shown as its text.
const DEPTH_LIMIT: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value<'a> {
    #[default]
    Null,
    Bool(&'a [u8]),
    Int(&'a [u8]),
    Double(&'a [u8]),
    /// The bytes between the quotes, with their escapes.
    String(&'a [u8]),
    /// A plain JSON array or object.
    Json(&'a [u8]),
    /// An OTLP `AnyValue` object that holds an array, a key-value list or bytes.
    Any(&'a [u8]),
}

/// What a wrapper says of the value inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scalar {
    AsItIs,
    Int,
    Double,
}

impl Scalar {
    #[inline(always)]
    pub fn under(key: &[u8]) -> Option<Self> {
        match key {
            b"stringValue" | b"string_value" | b"boolValue" | b"bool_value" | b"Value" => {
                Some(Self::AsItIs)
            }
            b"intValue" | b"int_value" => Some(Self::Int),
            b"doubleValue" | b"double_value" => Some(Self::Double),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn of(self, value: Value<'_>) -> Value<'_> {
        match self {
            Self::AsItIs => value,
            Self::Int => Value::Int(value.bytes()),
            Self::Double => Value::Double(value.bytes()),
        }
    }
}

impl<'a> Value<'a> {
    /// For text that needs no escapes.
    pub const fn literal(text: &'a str) -> Self {
        Self::String(text.as_bytes())
    }

    /// For any text.
    pub fn of_text(text: &str, arena: &'a Bump) -> Self {
        let quoted = Json::from(text).to_string();
        Self::literal(arena.alloc_str(&quoted[1..quoted.len() - 1]))
    }

    /// Reads an attribute's value: an OTLP `AnyValue`, Go's `{Type, Value}`, or a plain one.
    #[inline(always)]
    pub(super) fn read_wrapped(cursor: &mut Cursor<'a>) -> Parsed<Self> {
        if cursor.peek()? != Peek::Object {
            return cursor.value();
        }
        let start = cursor.position();
        // An empty `Any` or `Json` stands for the whole object, whose end is not known yet.
        let mut found = Self::Null;
        cursor.members(|cursor, key| {
            let value = cursor.value()?;
            found = match key {
                _ if let Some(scalar) = Scalar::under(key) => scalar.of(value),
                b"arrayValue" | b"array_value" | b"kvlistValue" | b"kvlist_value"
                | b"bytesValue" | b"bytes_value" => Self::Any(&[]),
                _ if found == Self::Null && key != b"Type" => Self::Json(&[]),
                _ => found,
            };
            Ok(())
        })?;
        Ok(match found {
            Self::Any(_) => Self::Any(cursor.since(start)),
            Self::Json([]) => Self::Json(cursor.since(start)),
            scalar => scalar,
        })
    }

    /// As `read_wrapped`, for a value that was already consumed.
    pub(super) fn unwrapped(self) -> Self {
        match self {
            Self::Json(bytes) => Self::read_wrapped(&mut Cursor::new(bytes)).unwrap_or(self),
            _ => self,
        }
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Null => b"",
            Self::Bool(bytes)
            | Self::Int(bytes)
            | Self::Double(bytes)
            | Self::String(bytes)
            | Self::Json(bytes)
            | Self::Any(bytes) => bytes,
        }
    }

    /// Neither null nor an empty string.
    #[inline]
    pub fn is_set(self) -> bool {
        !self.bytes().is_empty()
    }

    #[inline]
    pub fn is_object(self) -> bool {
        matches!(self, Self::Json([b'{', ..]))
    }

    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    #[inline]
    pub fn is(self, text: &str) -> bool {
        self.bytes() == text.as_bytes() || self.bytes().eq_ignore_ascii_case(text.as_bytes())
    }

    pub fn contains(self, text: &str) -> bool {
        memchr::memmem::find(self.bytes(), text.as_bytes()).is_some()
    }

    /// Any value as text. Invalid UTF-8 and lone surrogates become U+FFFD.
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::String(bytes) if memchr::memchr(b'\\', bytes).is_some() => {
                Cow::Owned(unescape(bytes))
            }
            Self::Any(_) => Cow::Owned(self.to_json().to_string()),
            _ => lossy(self.bytes()),
        }
    }

    /// Equal for the same text, however it is escaped.
    #[inline]
    pub fn digest(self) -> u64 {
        let is_escaped = self.bytes().contains(&b'\\');
        if is_escaped {
            crate::base::digest(self.text().as_bytes())
        } else {
            crate::base::digest(self.bytes())
        }
    }

    /// A whole number that is not negative, however it is spelled: `7`, `"7"` or `7.0`.
    #[inline]
    pub fn whole(self) -> Option<u64> {
        let plain = atoi_simd::parse_pos::<u64, false>(self.bytes());
        plain.ok().or_else(|| self.whole_in_other_spelling())
    }

    #[cold]
    fn whole_in_other_spelling(self) -> Option<u64> {
        self.number()
            .filter(|number| *number >= 0.0 && number.fract() == 0.0)
            .map(|number| number as u64)
    }

    pub fn number(self) -> Option<f64> {
        str::from_utf8(self.bytes())
            .ok()?
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    }

    /// The array or object that this is, or that this string holds as JSON text; else null.
    pub fn structure(self, arena: &'a Bump) -> Self {
        let mut value = self;
        // Some exports encode their JSON twice.
        for _ in 0..3 {
            value = match value {
                Self::Json(_) => return value,
                Self::Any(_) | Self::String([b'{' | b'[' | b'\\' | b' ', ..]) => {
                    Cursor::new(arena.alloc_str(&value.text()).as_bytes())
                        .value()
                        .unwrap_or_default()
                }
                _ => break,
            };
        }
        Self::Null
    }

    /// The members of a JSON object; none for anything else.
    pub fn members(self) -> Vec<(&'a [u8], Self)> {
        let mut members = Vec::new();
        if let Self::Json(bytes @ [b'{', ..]) = self {
            Cursor::new(bytes)
                .members(|cursor, key| cursor.value().map(|value| members.push((key, value))))
                .ok();
        }
        members
    }

    /// The elements of a JSON array; none for anything else.
    pub fn elements(self) -> Vec<Self> {
        let mut elements = Vec::new();
        if let Self::Json(bytes @ [b'[', ..]) = self {
            Cursor::new(bytes)
                .elements(|cursor, _| cursor.value().map(|value| elements.push(value)))
                .ok();
        }
        elements
    }

    /// The first member of a JSON object that has one of these keys, in any letter case.
    pub fn get(self, keys: &[&str]) -> Self {
        let is_wanted = |key: &[u8]| {
            keys.iter()
                .any(|wanted| wanted.as_bytes().eq_ignore_ascii_case(key))
        };
        self.members()
            .into_iter()
            .find(|(key, _)| is_wanted(key))
            .map_or(Self::Null, |(_, value)| value)
    }

    pub fn to_json(self) -> Json {
        self.decode(DEPTH_LIMIT)
    }

    fn decode(self, depth: usize) -> Json {
        let text = || Json::String(String::from_utf8_lossy(self.bytes()).into_owned());
        let entry = |key: Self, value: Self| (key.text().into_owned(), value.decode(depth - 1));
        match self {
            Self::Null => Json::Null,
            Self::Bool(bytes) => Json::Bool(bytes == b"true"),
            Self::Int(bytes) | Self::Double(bytes) => {
                serde_json::from_slice(bytes).map_or_else(|_| text(), Json::Number)
            }
            Self::String(_) => Json::String(self.text().into_owned()),
            _ if depth == 0 => text(),
            Self::Json([b'[', ..]) => self
                .elements()
                .into_iter()
                .map(|element| element.decode(depth - 1))
                .collect(),
            Self::Json(_) => self
                .members()
                .into_iter()
                .map(|(key, value)| entry(Self::String(key), value))
                .collect(),
            Self::Any(bytes) => {
                let Some((kind, inner)) = Self::Json(bytes).members().pop() else {
                    return Json::Null;
                };
                let values = inner.get(&["values"]).elements().into_iter();
                match kind {
                    b"arrayValue" | b"array_value" => values
                        .map(|value| value.unwrapped().decode(depth - 1))
                        .collect(),
                    b"kvlistValue" | b"kvlist_value" => values
                        .map(|pair| entry(pair.get(&["key"]), pair.get(&["value"]).unwrapped()))
                        .collect(),
                    _ => inner.decode(depth - 1),
                }
            }
        }
    }
}

/// The check for valid text is much faster than the conversion.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => String::from_utf8_lossy(bytes),
    }
}

fn unescape(escaped: &[u8]) -> String {
    let quoted = [b"\"", escaped, b"\""].concat();
    match Jiter::new(&quoted).next_str() {
        Ok(text) => text.into(),
        Err(_) => unescape_faulty(&quoted).unwrap_or_else(|| lossy(escaped).into_owned()),
    }
}

/// `serde_json` is slower, but accepts lone surrogates and invalid UTF-8 when it is asked for bytes.
fn unescape_faulty(quoted: &[u8]) -> Option<String> {
    struct Lossy;

    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(lossy(bytes).into_owned())
        }
    }

    serde_json::Deserializer::from_slice(quoted)
        .deserialize_bytes(Lossy)
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(json: &str) -> Value<'_> {
        Value::read_wrapped(&mut Cursor::new(json.as_bytes())).unwrap()
    }

    #[test]
    fn counts_are_read_in_every_spelling() {
        for json in [
            r#"{"intValue":"42"}"#,
            r#"{"int_value":42}"#,
            r#"{"doubleValue":42.0}"#,
            r#""42""#,
            "4.2e1",
        ] {
            assert_eq!(wrapped(json).whole(), Some(42), "{json}");
        }
        for json in ["-1", "1.5", r#""many""#, "NaN", "null", "[]"] {
            assert_eq!(wrapped(json).whole(), None, "{json}");
        }
    }

    #[test]
    fn a_lone_surrogate_costs_only_itself() {
        let text = wrapped(r#"{"stringValue":"caf\u00e9 \ud83d end"}"#)
            .text()
            .into_owned();
        assert!(
            text.starts_with("café \u{fffd}") && text.ends_with(" end"),
            "{text}"
        );
    }

    #[test]
    fn structured_otlp_values_become_plain_json() {
        let json = r#"{"kvlistValue":{"values":[{"key":"a","value":{"arrayValue":{"values":[{"intValue":"1"}]}}}]}}"#;
        assert_eq!(wrapped(json).to_json(), serde_json::json!({"a": [1]}));
    }
}
