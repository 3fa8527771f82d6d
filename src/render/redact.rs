//! A span without its content. Any key may hold a prompt, so this lists what stays instead of what goes.

use bumpalo::Bump;

use super::otlp;
use crate::base::intern::Name;
use crate::dialect::{Flags, Kind, Slot, keys_for, slot_of};
use crate::ingest::format::{Attribute, RawSpan, Value};
use crate::trace::NodeRef;

/// A value of a few words is a name; a longer one may be a prompt that was used as a name.
fn is_name(text: &str, words: usize) -> bool {
    text.len() <= 96 && text.split_whitespace().count() <= words
}

pub fn span_name(site: NodeRef<'_>) -> &'static str {
    let operation = site
        .shape
        .operation
        .map(Name::as_str)
        .filter(|operation| is_name(operation, 1));
    Some(site.shape.name.as_str())
        .filter(|name| is_name(name, 3))
        .or(operation)
        .unwrap_or("span")
}

/// Some emitters put the whole message here.
pub fn error_type(site: NodeRef<'_>) -> Option<&'static str> {
    site.shape.error_type.map(|name| {
        if is_name(&name, 1) {
            name.as_str()
        } else {
            "error"
        }
    })
}

pub fn keeps_resource_key(key: &str) -> bool {
    ["service.", "telemetry.", "deployment.", "host.", "k8s."]
        .iter()
        .any(|namespace| key.starts_with(namespace))
        || matches!(
            slot_of(key.as_bytes()),
            Some(Slot::Conversation | Slot::Session)
        )
}

pub fn keeps_event_attribute(attribute: &Attribute<'_>) -> bool {
    attribute.key == b"exception.type" && is_name(&attribute.value.text(), 1)
}

/// The facts that the rules use, under the standard keys, so that the result gives the same figures.
pub fn attributes<'a>(
    site: NodeRef<'_>,
    span: &RawSpan<'a>,
    arena: &'a Bump,
) -> Vec<Attribute<'a>> {
    let is_harmless = |attribute: &&Attribute<'_>| match slot_of(attribute.key) {
        Some(
            Slot::ResponseId
            | Slot::FinishReason
            | Slot::CallId
            | Slot::Model
            | Slot::Provider
            | Slot::Tool,
        ) => attribute.key.starts_with(b"gen_ai."),
        _ => {
            (attribute.key.starts_with(b"gen_ai.request.")
                || attribute.key.starts_with(b"gen_ai.usage."))
                && attribute.value.number().is_some()
        }
    };
    // Without its dialect's keys, structure that carries `gen_ai.*` keys would seem to lack an operation.
    let is_bare = matches!(site.kind, Kind::Structure | Kind::Phase)
        && !site.shape.is(Flags::UNKNOWN_OPERATION);
    let mut kept: Vec<_> = span
        .attributes
        .iter()
        .filter(is_harmless)
        .filter(|_| !is_bare)
        .copied()
        .collect();
    let shape = site.shape;
    let own = |name: Option<Name>| name.map(Name::as_str).filter(|_| !is_bare);
    let error = if shape.is(Flags::PAUSED) {
        Some("ApprovalRequired")
    } else {
        error_type(site).or(shape.is(Flags::FAILED).then_some("error"))
    };
    let texts = [
        (Slot::Operation, own(shape.operation)),
        (
            if shape.is(Flags::SESSION_ID) {
                Slot::Session
            } else {
                Slot::Conversation
            },
            site.conversation.map(Name::as_str),
        ),
        (Slot::AgentId, own(shape.agent_id)),
        (
            Slot::AgentName,
            own(shape.agent_name).filter(|name| is_name(name, 4)),
        ),
        (
            Slot::Tool,
            own(shape.tool).filter(|_| site.kind == Kind::Tool),
        ),
        (
            Slot::CallId,
            site.analysis
                .trace
                .call_id(site.span())
                .filter(|_| !is_bare),
        ),
        (
            Slot::Model,
            own(shape.model).filter(|_| site.kind.is_model()),
        ),
        (
            Slot::Provider,
            own(shape.provider).filter(|_| site.kind.is_model()),
        ),
        (Slot::ErrorType, error),
    ];
    let key_for = |slot| keys_for(slot).next().unwrap_or_default();
    for (slot, text) in texts {
        if let Some(text) = text.filter(|_| {
            !kept
                .iter()
                .any(|attribute| slot_of(attribute.key) == Some(slot))
        }) {
            kept.push(otlp::text(key_for(slot), text, arena));
        }
    }
    let numbers = [
        (Slot::Ordinal, site.ordinal.map(|ordinal| ordinal.get())),
        (Slot::CallIndex, shape.call_index),
    ];
    kept.extend(
        numbers
            .into_iter()
            .filter_map(|(slot, number)| Some(otlp::number(key_for(slot), number?, arena))),
    );
    kept.extend(
        shape
            .is(Flags::MCP)
            .then(|| otlp::text("mcp.method.name", "tools/call", arena)),
    );
    if !is_bare {
        otlp::set_usage(&mut kept, site.usage, arena, |attribute| {
            attribute.value = Value::Null
        });
    }
    kept.retain(|attribute| attribute.value != Value::Null);
    kept
}
