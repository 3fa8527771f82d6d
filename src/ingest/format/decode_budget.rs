//! Estimates the memory that a binary request needs before it is decoded. An empty span is two bytes on the wire
//! and hundreds in memory, so a limit on size alone bounds nothing.

use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};

/// Real requests weigh about three times their size.
const ALLOWANCE: usize = 6;
/// prost refuses anything deeper.
const DEPTH_LIMIT: usize = 100;

#[derive(Clone, Copy)]
enum MessageType {
    /// These three say whether they hold log records.
    Request(bool),
    ResourceGroup(bool),
    ScopeGroup(bool),
    Resource,
    Entity,
    Scope,
    Span,
    Event,
    Link,
    LogRecord,
    Attribute,
    Value,
    Array,
    Map,
    Text,
}

impl MessageType {
    /// What the field with this number holds, if that takes memory of its own.
    fn field(self, number: u32) -> Option<Self> {
        use MessageType::*;
        Some(match (self, number) {
            (Request(is_logs), 1) => ResourceGroup(is_logs),
            (ResourceGroup(_), 1) => Resource,
            (ResourceGroup(is_logs), 2) => ScopeGroup(is_logs),
            (ScopeGroup(_), 1) => Scope,
            (ScopeGroup(true), 2) => LogRecord,
            (ScopeGroup(_), 2) => Span,
            (Resource, 3) => Entity,
            (Entity, 3 | 4) => Text,
            (Span, 11) => Event,
            (Span, 13) => Link,
            (Resource | Map, 1) | (Scope | Event, 3) | (Link, 4) | (LogRecord, 6) | (Span, 9) => {
                Attribute
            }
            (Array, 1) | (Attribute, 2) | (LogRecord, 5) => Value,
            (Value, 5) => Array,
            (Value, 6) => Map,
            _ => return None,
        })
    }

    /// About the size of its decoded struct.
    fn weight(self) -> usize {
        match self {
            Self::Attribute | Self::Value | Self::Array | Self::Map | Self::Text => 40,
            _ => 280,
        }
    }
}

/// Whether it outweighs any real request of up to `size_limit` bytes.
pub fn is_excessive(message: &[u8], is_logs: bool, size_limit: usize) -> bool {
    let limit = ALLOWANCE * size_limit;
    // Each part takes at least two bytes, so everyday requests need no look.
    message.len() / 2 * MessageType::Span.weight() > limit
        && weigh(MessageType::Request(is_logs), message, 0, limit) > limit
}

/// Stops at bytes that are not protobuf, as the decoder will.
fn weigh(part: MessageType, mut bytes: &[u8], depth: usize, limit: usize) -> usize {
    let mut weight = part.weight();
    while depth <= DEPTH_LIMIT
        && weight <= limit
        && !bytes.is_empty()
        && let Ok((number, wire_type)) = decode_key(&mut bytes)
    {
        let start = bytes;
        if skip_field(wire_type, number, &mut bytes, DecodeContext::default()).is_err() {
            break;
        }
        let mut field = &start[..start.len() - bytes.len()];
        if wire_type == WireType::LengthDelimited
            && let Some(inner) = part.field(number)
            && prost::decode_length_delimiter(&mut field).is_ok()
        {
            weight = weight.saturating_add(weigh(inner, field, depth + 1, limit));
        }
    }
    weight
}
