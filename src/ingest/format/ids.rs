//! Trace and span ids, as hex, base64, decimal integers or free text.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use parking_lot::RwLock;

use super::Value;
use crate::base::{digest, privacy};

/// Ids that are no number, such as `s1`, are kept as a digest; this gives their text back.
static SPELLINGS: RwLock<BTreeMap<u64, Box<str>>> = RwLock::new(BTreeMap::new());

/// All zeros for the records that name no trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(4))]
pub struct TraceId([u64; 2]);

/// Zero means none. Packed like the span that holds it, so that it can be borrowed there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(2))]
pub struct SpanId(u64);

impl TraceId {
    #[inline]
    pub fn read(value: Value<'_>) -> Self {
        let id = read_id::<16>(value);
        Self([(id >> 64) as u64, id as u64])
    }

    pub fn is_set(self) -> bool {
        self != Self::default()
    }

    pub fn bytes(self) -> [u8; 16] {
        (u128::from(self.0[0]) << 64 | u128::from(self.0[1])).to_be_bytes()
    }
}

impl SpanId {
    #[inline]
    pub fn read(value: Value<'_>) -> Self {
        Self(read_id::<8>(value) as u64)
    }

    /// An id, or an object with one. A root's parent may be spelled `"0"`, which elsewhere is a counter like any other.
    #[inline]
    pub fn read_parent(value: Value<'_>) -> Self {
        match value {
            Value::String(b"0") => Self::default(),
            Value::Json(_) => Self::read(value.get(&["span_id", "spanId"])),
            _ => Self::read(value),
        }
    }

    pub fn is_set(self) -> bool {
        self.0 != 0
    }

    pub fn bytes(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }
}

#[inline]
fn read_id<const BYTES: usize>(value: Value<'_>) -> u128 {
    let mut bytes = [0; 16];
    match value {
        Value::String(hex)
            if hex.len() == 2 * BYTES
                && const_hex::decode_to_slice(hex, &mut bytes[16 - BYTES..]).is_ok() =>
        {
            u128::from_be_bytes(bytes)
        }
        _ if value.is_set() => read_unusual_id(value, BYTES),
        _ => 0,
    }
}

/// `size` is in bytes.
fn read_unusual_id(value: Value<'_>, size: usize) -> u128 {
    // A dataframe turns an integer column with gaps into floats.
    if let Value::Double(_) = value {
        let Some(whole) = value.whole() else { return 0 };
        return read_unusual_id(Value::Int(whole.to_string().as_bytes()), size);
    }
    let text = value.text();
    // A short counter is read as its text, so that `7` and `"7"` are one id, and 0 is an id.
    let is_short = text.len() <= 9 && !text.starts_with("0x");
    let number = match value {
        _ if matches!(&*text, "None" | "null") => Some(0),
        _ if is_short => None,
        Value::Int(_) => from_decimal(&text, size),
        _ => from_hex(text.trim_start_matches("0x"), size)
            .or_else(|| from_hex(&text.replace('-', ""), size))
            .or_else(|| from_decimal(&text, size))
            .or_else(|| from_base64(&text, size)),
    };
    number.unwrap_or_else(|| from_free_text(&text).into())
}

fn from_hex(digits: &str, size: usize) -> Option<u128> {
    if digits.len() > 2 * size {
        return None;
    }
    u128::from_str_radix(digits, 16).ok()
}

fn from_decimal(digits: &str, size: usize) -> Option<u128> {
    let id: u128 = digits.parse().ok()?;
    (size == 16 || id <= u64::MAX.into()).then_some(id)
}

fn from_base64(text: &str, size: usize) -> Option<u128> {
    let bytes = BASE64_STANDARD
        .decode(text)
        .or_else(|_| BASE64_URL_SAFE.decode(text))
        .ok()?;
    (bytes.len() == size).then(|| bytes.iter().fold(0, |id, byte| id << 8 | u128::from(*byte)))
}

/// Every output prints ids, so one that is private text is not remembered, and shows as its digest.
fn from_free_text(text: &str) -> u64 {
    let id = digest(text) | 1;
    if !SPELLINGS.read().contains_key(&id) && privacy::is_id(text) {
        SPELLINGS.write().insert(id, text.into());
    }
    id
}

impl fmt::Display for TraceId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match SPELLINGS.read().get(&{ self.0[1] }) {
            Some(text) if self.0[0] == 0 => formatter.write_str(text),
            _ => formatter.write_str(const_hex::const_encode::<16, false>(&self.bytes()).as_str()),
        }
    }
}

impl fmt::Display for SpanId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match SPELLINGS.read().get(&{ self.0 }) {
            Some(text) => formatter.write_str(text),
            None => {
                formatter.write_str(const_hex::const_encode::<8, false>(&self.bytes()).as_str())
            }
        }
    }
}

impl serde::Serialize for TraceId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_set() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_none()
        }
    }
}

impl serde::Serialize for SpanId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_id_is_one_id() {
        let spellings = ["16c1973186d028f1", "0x16C1973186D028F1", "FsGXMYbQKPE="];
        for text in spellings {
            assert_eq!(SpanId::read(Value::literal(text)).to_string(), spellings[0]);
        }
        assert_eq!(
            SpanId::read(Value::Int(b"18446744073709551615")).to_string(),
            "ffffffffffffffff"
        );
        assert_eq!(
            SpanId::read(Value::literal("c1973186d028f1")).to_string(),
            "00c1973186d028f1"
        );
    }

    #[test]
    fn an_id_that_is_private_text_is_printed_as_its_digest() {
        let id = TraceId::read(Value::literal("bob@example.org"));
        assert!(!id.to_string().contains("bob"));
        assert_eq!(TraceId::read(Value::literal(&id.to_string())), id);
    }

    #[test]
    fn free_text_ids_keep_their_text() {
        assert_eq!(SpanId::read(Value::literal("s1")).to_string(), "s1");
        assert_eq!(
            SpanId::read(Value::Int(b"7")),
            SpanId::read(Value::literal("7"))
        );
        assert!(!SpanId::read(Value::literal("0000000000000000")).is_set());
    }
}
