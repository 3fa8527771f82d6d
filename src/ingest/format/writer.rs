//! Writes compact JSON lines member by member, without a tree of values.
//!
//! Every member and element is followed by a comma, and closing a bracket takes the last one back.

use super::Value;

#[derive(Default)]
pub(super) struct JsonWriter {
    pub bytes: Vec<u8>,
}

impl JsonWriter {
    /// Starts a member. The key needs no escapes.
    #[inline(always)]
    pub fn key(&mut self, key: &str) -> &mut Self {
        self.bytes.push(b'"');
        self.bytes.extend_from_slice(key.as_bytes());
        self.bytes.extend_from_slice(b"\":");
        self
    }

    #[inline(always)]
    pub fn open(&mut self, bracket: u8) {
        self.bytes.push(bracket);
    }

    #[inline(always)]
    pub fn close(&mut self, bracket: u8) {
        self.take_comma_back();
        self.bytes.extend_from_slice(&[bracket, b',']);
    }

    #[inline(always)]
    pub fn object(&mut self, members: impl FnOnce(&mut Self)) {
        self.open(b'{');
        members(self);
        self.close(b'}');
    }

    /// A list with one object for each item.
    #[inline]
    pub fn objects<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut members: impl FnMut(&mut Self, T),
    ) {
        self.open(b'[');
        for item in items {
            self.object(|out| members(out, item));
        }
        self.close(b']');
    }

    /// A value that is JSON already.
    #[inline(always)]
    pub fn raw(&mut self, json: &[u8]) {
        self.bytes.extend_from_slice(json);
        self.bytes.push(b',');
    }

    /// A string that needs no escapes, or has them already.
    #[inline(always)]
    pub fn quoted(&mut self, escaped: &[u8]) {
        self.bytes.push(b'"');
        self.bytes.extend_from_slice(escaped);
        self.bytes.extend_from_slice(b"\",");
    }

    pub fn serialized(&mut self, value: &(impl serde::Serialize + ?Sized)) {
        serde_json::to_writer(&mut self.bytes, value).expect("plain values fit in a vector");
        self.bytes.push(b',');
    }

    /// Any value as a string.
    #[inline(always)]
    pub fn text(&mut self, value: Value<'_>) {
        match value {
            Value::String(escaped) if is_portable(escaped) => self.quoted(escaped),
            _ => self.serialized(&value.text()),
        }
    }

    #[inline(always)]
    pub fn hex(&mut self, id: &[u8]) {
        self.bytes.push(b'"');
        let start = self.bytes.len();
        self.bytes.resize(start + 2 * id.len(), 0);
        const_hex::encode_to_slice(id, &mut self.bytes[start..]).expect("two digits for a byte");
        self.bytes.extend_from_slice(b"\",");
    }

    #[inline(always)]
    pub fn number(&mut self, number: impl itoa::Integer) {
        self.raw(itoa::Buffer::new().format(number).as_bytes());
    }

    /// As OTLP/JSON has integers of 64 bits.
    #[inline(always)]
    pub fn quoted_number(&mut self, number: impl itoa::Integer) {
        self.quoted(itoa::Buffer::new().format(number).as_bytes());
    }

    /// As OTLP/JSON has it: by name, if JSON has no number for it.
    pub fn double(&mut self, number: f64) {
        match number {
            f64::INFINITY => self.quoted(b"Infinity"),
            f64::NEG_INFINITY => self.quoted(b"-Infinity"),
            _ if number.is_nan() => self.quoted(b"NaN"),
            _ => self.serialized(&number),
        }
    }

    /// One object by itself.
    pub fn of_object(members: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut out = Self::default();
        out.object(members);
        out.take_comma_back();
        out.bytes
    }

    pub fn end_line(&mut self) {
        self.take_comma_back();
        self.bytes.push(b'\n');
    }

    #[inline(always)]
    fn take_comma_back(&mut self) {
        self.bytes.pop_if(|last| *last == b',');
    }
}

/// Whether a string is free of what other parsers refuse: bad UTF-8, or an escape that may be a lone surrogate.
#[inline(always)]
fn is_portable(escaped: &[u8]) -> bool {
    // With no early exit, this looks at many bytes at a time.
    let is_plain = escaped.iter().fold(true, |is_plain, byte| {
        is_plain & byte.is_ascii() & (*byte != b'\\')
    });
    let lacks = |escape: &[u8]| memchr::memmem::find(escaped, escape).is_none();
    is_plain || simdutf8::basic::from_utf8(escaped).is_ok() && lacks(br"\ud") && lacks(br"\uD")
}
