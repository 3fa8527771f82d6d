//! Reads attributes: from a list of keys and values, from a map, or from objects that nest the parts of their keys.

use bumpalo::Bump;
use jiter::Peek;

use super::json::{Cursor, Parsed};
use super::{Attribute, Value};

/// The first parts of dotted keys. An object under any other key is a value.
const NAMESPACES: &str = "agent ai deployment error exception gen_ai host input k8s langfuse langsmith llm mcp \
    mlflow openinference output service session telemetry tool traceloop";
/// The last parts of keys whose values may be objects.
const LEAVES: [&str; 7] = [
    ".arguments",
    ".args",
    ".result",
    ".value",
    ".parameters",
    ".input",
    ".output",
];
/// These end like leaves, and are the start of `gen_ai.input.messages` and its like.
const BRANCHES: [&str; 2] = ["gen_ai.input", "gen_ai.output"];
/// The most parts that are joined to a key.
const DEEPEST: usize = 10;

/// The members of one attribute in a list of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PairMember {
    Key,
    Value,
}

impl PairMember {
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
                match PairMember::of(key) {
                    Some(PairMember::Key) => match cursor.value()? {
                        // Its quotes are not escaped, so it could not be written as a key again.
                        Value::Json(_) => {}
                        key => attribute.key = key.bytes(),
                    },
                    Some(PairMember::Value) => attribute.value = Value::read_wrapped(cursor)?,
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
#[inline]
pub(super) fn push_flattened<'a>(
    key: &'a [u8],
    value: Value<'a>,
    into: &mut Vec<Attribute<'a>>,
    arena: &'a Bump,
) {
    if value.is_object() && NAMESPACES.split(' ').any(|own| own.as_bytes() == key) {
        push_nested(key, value, into, arena);
    } else if value != Value::Null {
        into.push(Attribute { key, value });
    }
}

/// As [`push_flattened`], whatever the key.
pub(super) fn push_nested<'a>(
    key: &'a [u8],
    value: Value<'a>,
    into: &mut Vec<Attribute<'a>>,
    arena: &'a Bump,
) {
    let is_leaf = |key: &[u8]| {
        LEAVES.iter().any(|leaf| key.ends_with(leaf.as_bytes()))
            && !BRANCHES.iter().any(|branch| key == branch.as_bytes())
    };
    let mut pending = vec![(key, value, 0)];
    while let Some((key, value, depth)) = pending.pop() {
        if value.is_object() && depth < DEEPEST && !is_leaf(key) {
            for (part, value) in value.members().into_iter().rev() {
                let key: &[u8] = arena.alloc_slice_copy(&[key, b".", part].concat());
                pending.push((key, value, depth + 1));
            }
        } else if value != Value::Null {
            into.push(Attribute { key, value });
        }
    }
}
