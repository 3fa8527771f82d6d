//! The one span type that every format is read into. It borrows from the input.

use bumpalo::Bump;
use jiter::Peek;

use super::json::{Cursor, Parsed};
use super::layouts::{Around, List};
use super::{SpanId, TraceId, Value};
use crate::base::Nanos;

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    /// With its JSON escapes.
    pub key: &'a [u8],
    pub value: Value<'a>,
}

/// OTLP's status codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Status {
    #[default]
    Unset,
    Ok,
    Error,
}

impl Status {
    pub(super) fn read(value: Value<'_>) -> Self {
        // A dataframe turns the codes into floats.
        let text = value.bytes().strip_suffix(b".0").unwrap_or(value.bytes());
        let word = text
            .rsplit(|byte| matches!(byte, b'_' | b'.'))
            .next()
            .unwrap_or_default();
        let is_any = |words: &[&str]| {
            words
                .iter()
                .any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
        };
        if is_any(&["2", "error", "failed", "failure"]) {
            Self::Error
        } else if is_any(&["1", "ok", "success"]) {
            Self::Ok
        } else {
            Self::Unset
        }
    }
}

/// What an enclosing object says about the spans inside it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Surroundings<'a> {
    pub resource: Value<'a>,
    pub scope: Value<'a>,
    /// Jaeger's resources, by process id.
    pub processes: Value<'a>,
    /// Langfuse's trace, or its session id.
    pub session: Value<'a>,
    /// Inside OTLP's own lists, where unknown keys are ignored instead of being attributes.
    pub is_otlp: bool,
    pub is_log: bool,
}

impl<'a> Surroundings<'a> {
    pub(super) fn set(&mut self, member: Around, value: Value<'a>) {
        match member {
            Around::Resource => self.resource = value,
            Around::Scope => self.scope = value,
            Around::Processes => self.processes = value,
            Around::Session => self.session = value,
        }
    }

    pub(super) fn enter(&mut self, list: List) {
        self.is_otlp |= list == List::Scopes;
        self.is_log |= list == List::LogRecords;
        // Langfuse's trace may repeat all its observations, so it is searched once and not for each of them.
        if let Value::Json(_) = self.session {
            self.session = self.session.get(&["sessionId"]);
        }
    }
}

/// A span, a log record, or one of a span's events or links.
#[derive(Debug, Default)]
pub struct RawSpan<'a> {
    pub trace: TraceId,
    pub id: SpanId,
    pub parent: SpanId,
    pub name: Value<'a>,
    pub kind: Value<'a>,
    pub start: Nanos,
    /// 0 while unfinished.
    pub end: Nanos,
    pub status: Status,
    pub status_message: Value<'a>,
    pub attributes: Vec<Attribute<'a>>,
    pub dropped_attributes: u64,
    pub events: Value<'a>,
    pub links: Value<'a>,
    /// A log record's body.
    pub body: Value<'a>,
    pub around: Surroundings<'a>,
    /// OTLP members that mean nothing here, but that an export must keep.
    pub(super) kept: Vec<Attribute<'a>>,
    /// Members that no layout has a field for. What its layout leaves of them become attributes.
    pub(super) loose: Vec<Attribute<'a>>,
}

impl<'a> RawSpan<'a> {
    /// Empties the span, and keeps its allocations.
    #[inline]
    pub(super) fn reset(&mut self, around: Surroundings<'a>) {
        // Field by field: this runs for every span, and building a new one moves all of it.
        let Self {
            trace,
            id,
            parent,
            name,
            kind,
            start,
            end,
            status,
            status_message,
            attributes,
            dropped_attributes,
            events,
            links,
            body,
            around: own,
            kept,
            loose,
        } = self;
        (
            *trace,
            *id,
            *parent,
            *start,
            *end,
            *status,
            *dropped_attributes,
        ) = Default::default();
        [*name, *kind, *status_message, *events, *links, *body] = [Value::Null; 6];
        *own = around;
        [attributes, kept, loose].into_iter().for_each(Vec::clear);
    }

    /// Of several attributes with one key, the last counts, as in the SDKs.
    pub fn attribute(&self, key: &str) -> Value<'a> {
        self.attributes
            .iter()
            .rfind(|attribute| attribute.key == key.as_bytes())
            .map_or(Value::Null, |found| found.value)
    }

    pub(super) fn set(&mut self, key: &'a str, value: Value<'a>) {
        if value.is_set() {
            self.attributes.push(Attribute {
                key: key.as_bytes(),
                value,
            });
        }
    }

    pub(super) fn take_loose(&mut self, key: &str) -> Value<'a> {
        take(&mut self.loose, key)
    }

    pub(super) fn take_attribute(&mut self, key: &str) -> Value<'a> {
        take(&mut self.attributes, key)
    }

    /// Sets the scope from a format that spells it as two fields.
    pub(super) fn set_scope(&mut self, name: Value<'a>, version: Value<'a>, arena: &'a Bump) {
        if let Value::String(name) = name {
            self.around.scope = joined(
                &[
                    br#"{"name":""#,
                    name,
                    br#"","version":""#,
                    version.bytes(),
                    br#""}"#,
                ],
                arena,
            );
        }
    }
}

fn take<'a>(list: &mut Vec<Attribute<'a>>, key: &str) -> Value<'a> {
    list.iter()
        .position(|member| member.key == key.as_bytes())
        .map_or(Value::Null, |at| list.remove(at).value)
}

/// JSON put together from pieces.
pub(super) fn joined<'a>(pieces: &[&[u8]], arena: &'a Bump) -> Value<'a> {
    Value::Json(arena.alloc_slice_copy(&pieces.concat()))
}

/// The members of one attribute in a list of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Key,
    Value,
}

impl Part {
    #[inline(always)]
    pub fn of(key: &[u8]) -> Option<Self> {
        match key {
            b"key" | b"Key" => Some(Self::Key),
            b"value" | b"Value" => Some(Self::Value),
            _ => None,
        }
    }
}

/// Reads a list of `{key, value}` objects, or a map.
#[inline]
pub(super) fn read_attributes<'a>(
    cursor: &mut Cursor<'a>,
    into: &mut Vec<Attribute<'a>>,
    arena: &'a Bump,
) -> Parsed<()> {
    match cursor.peek()? {
        Peek::Array => cursor.elements(|cursor, peek| {
            if peek != Peek::Object {
                return cursor.value().map(drop);
            }
            let mut attribute = Attribute {
                key: b"",
                value: Value::Null,
            };
            cursor.members(|cursor, key| {
                match Part::of(key) {
                    Some(Part::Key) => match cursor.value()? {
                        // Its quotes are not escaped, so it could not be written as a key again.
                        Value::Json(_) => {}
                        key => attribute.key = key.bytes(),
                    },
                    Some(Part::Value) => attribute.value = Value::read_wrapped(cursor)?,
                    None => drop(cursor.value()?),
                }
                Ok(())
            })?;
            into.push(attribute);
            Ok(())
        }),
        Peek::Object => cursor.members(|cursor, key| {
            cursor
                .value()
                .map(|value| push_flattened(key, value, into, arena))
        }),
        _ => {
            // Databases export the map as JSON text.
            for (key, value) in cursor.value()?.structure(arena).members() {
                push_flattened(key, value, into, arena);
            }
            Ok(())
        }
    }
}

pub(super) fn attributes_of<'a>(value: Value<'a>, into: &mut Vec<Attribute<'a>>, arena: &'a Bump) {
    if let Value::Json(bytes) = value {
        read_attributes(&mut Cursor::new(bytes), into, arena).ok();
    }
}

/// Some stores nest dotted keys, as in `{"gen_ai": {"usage": {…}}}`; this joins them again.
pub(super) fn push_flattened<'a>(
    key: &'a [u8],
    value: Value<'a>,
    into: &mut Vec<Attribute<'a>>,
    arena: &'a Bump,
) {
    const NAMESPACES: [&str; 12] = [
        "gen_ai",
        "llm",
        "openinference",
        "tool",
        "agent",
        "input",
        "output",
        "session",
        "ai",
        "traceloop",
        "error",
        "mcp",
    ];
    const LEAVES: [&str; 7] = [
        ".arguments",
        ".args",
        ".result",
        ".value",
        ".parameters",
        ".input",
        ".output",
    ];
    const DEEPEST: usize = 5;
    let is_object = |value| matches!(value, Value::Json([b'{', ..]));
    if !is_object(value)
        || !NAMESPACES
            .iter()
            .any(|namespace| namespace.as_bytes() == key)
    {
        return into.extend((value != Value::Null).then_some(Attribute { key, value }));
    }
    let mut pending = vec![(key, value, 0)];
    while let Some((key, value, depth)) = pending.pop() {
        if is_object(value)
            && depth < DEEPEST
            && !LEAVES.iter().any(|leaf| key.ends_with(leaf.as_bytes()))
        {
            let members = value.members().into_iter().rev();
            pending.extend(members.map(|(name, value)| {
                (joined(&[key, b".", name], arena).bytes(), value, depth + 1)
            }));
        } else if value != Value::Null {
            into.push(Attribute { key, value });
        }
    }
}
