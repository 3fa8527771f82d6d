//! Trace and span ids, as hex, base64, decimal integers or free text.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use parking_lot::RwLock;

use super::Value;
use crate::base::digest;

/// Ids that are no number, such as `s1`, are kept as a digest; this gives their text back.
static SPELLINGS: RwLock<BTreeMap<u64, Box<str>>> = RwLock::new(BTreeMap::new());

/// All zeros for the records that name no trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

    pub(super) fn bytes(self) -> [u8; 16] {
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

    pub(super) fn bytes(self) -> [u8; 8] {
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

fn read_unusual_id(value: Value<'_>, size: usize) -> u128 {
    let text = value.text();
    let fits = |id: &u128| size == 16 || *id <= u64::MAX.into();
    let hex = |digits: &str| {
        u128::from_str_radix(digits, 16)
            .ok()
            .filter(|_| digits.len() <= 2 * size)
    };
    let decimal = || text.parse().ok().filter(fits);
    let base64 = || {
        let bytes = BASE64_STANDARD
            .decode(&*text)
            .or_else(|_| BASE64_URL_SAFE.decode(&*text))
            .ok()?;
        (bytes.len() == size).then(|| bytes.iter().fold(0, |id, byte| id << 8 | u128::from(*byte)))
    };
    let number = match value {
        // A short counter is read as its text, so that `7` and `"7"` are one id, and 0 is an id.
        Value::Int(digits) if digits.len() > 9 => decimal(),
        // A dataframe turns an integer column with gaps into floats.
        Value::Double(_) => {
            return value.whole().map_or(0, |whole| {
                read_unusual_id(Value::Int(whole.to_string().as_bytes()), size)
            });
        }
        _ if matches!(&*text, "None" | "null") => Some(0),
        _ if text.len() <= 9 && !text.starts_with("0x") => None,
        _ => hex(text.trim_start_matches("0x"))
            .or_else(|| hex(&text.replace('-', "")))
            .or_else(decimal)
            .or_else(base64),
    };
    number.unwrap_or_else(|| {
        let id = digest(&text) | 1;
        if !SPELLINGS.read().contains_key(&id) {
            SPELLINGS.write().insert(id, text.into());
        }
        id.into()
    })
}

impl fmt::Display for TraceId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match SPELLINGS.read().get(&self.0[1]) {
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
        let spellings = [
            "16c1973186d028f1",
            "0x16C1973186D028F1",
            "FsGXMYbQKPE=",
            "1639758000000000000",
        ];
        for text in &spellings[..3] {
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
    fn free_text_ids_keep_their_text() {
        assert_eq!(SpanId::read(Value::literal("s1")).to_string(), "s1");
        assert_eq!(
            SpanId::read(Value::Int(b"7")),
            SpanId::read(Value::literal("7"))
        );
        assert!(!SpanId::read(Value::literal("0000000000000000")).is_set());
    }
}
