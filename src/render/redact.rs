//! A span without its content. Any key may hold a prompt, so this lists what stays instead of what goes, and all
//! text that stays passes [`privacy`].

use bumpalo::Bump;
use serde_json::Value as Json;

use super::otlp;
use crate::base::intern::Name;
use crate::base::privacy;
use crate::dialect::{Flags, Kind, Slot, keys_for, slot_of};
use crate::ingest::format::{Attribute, RawSpan, Value};
use crate::trace::NodeRef;

/// The numbers and flags under these keys stay.
const MEASURES: [&str; 4] = [
    "gen_ai.request.",
    "gen_ai.usage.",
    "tracetail.",
    "process.exit.code",
];

pub fn span_name(node: NodeRef<'_>) -> &'static str {
    privacy::name(node.class.name.as_str())
}

fn error_type(node: NodeRef<'_>) -> Option<&'static str> {
    let name = node.class.error_type?;
    Some(privacy::error_type(name.as_str()))
}

pub fn keeps_resource_key(key: &str) -> bool {
    const NAMESPACES: [&str; 5] = ["service.", "telemetry.", "deployment.", "host.", "k8s."];
    let names_conversation = matches!(
        slot_of(key.as_bytes()),
        Some(Slot::Conversation | Slot::Session)
    );
    names_conversation || NAMESPACES.iter().any(|own| key.starts_with(own))
}

pub fn keeps_event_attribute(attribute: &Attribute<'_>) -> bool {
    let text = attribute.value.text();
    attribute.key == b"exception.type" && privacy::error_type(&text) == text
}

/// The facts that the rules use, under the standard keys, so that the result gives the same figures.
pub fn attributes<'a>(
    node: NodeRef<'_>,
    span: &RawSpan<'a>,
    arena: &'a Bump,
) -> Vec<Attribute<'a>> {
    let mut kept = KeptAttributes {
        attributes: Vec::new(),
        arena,
    };
    // Without its dialect's keys, structure that carried `gen_ai.*` keys would seem to lack an operation.
    let is_structure = matches!(node.kind, Kind::Structure | Kind::Phase)
        && !node.class.is(Flags::UNKNOWN_OPERATION);
    if is_structure {
        let is_ours = |own: &&Attribute<'_>| own.key.starts_with(b"tracetail.");
        for attribute in span.attributes.iter().filter(is_ours) {
            kept.add_own(*attribute);
        }
    } else {
        for attribute in &span.attributes {
            kept.add_own(*attribute);
        }
        kept.add_work(node);
        otlp::set_usage(&mut kept.attributes, node.usage, arena, |displaced| {
            displaced.value = Value::Null
        });
        kept.attributes.retain(|own| own.value != Value::Null);
        kept.add_billing(node);
    }
    kept.add_unread_usage(node, span);
    otlp::mark_if_copy(node, &mut kept.attributes);
    kept.add_place(node);
    kept.add_outcome(node);
    kept.attributes
}

struct KeptAttributes<'a> {
    attributes: Vec<Attribute<'a>>,
    arena: &'a Bump,
}

impl<'a> KeptAttributes<'a> {
    /// Some keys stay as the emitter wrote them, since findings are about where they stand.
    fn add_own(&mut self, Attribute { key, value }: Attribute<'a>) {
        let is_standard = key.starts_with(b"gen_ai.");
        let hidden = |rule: fn(&str) -> &str| Value::of_text(rule(&value.text()), self.arena);
        let value = match slot_of(key) {
            Some(Slot::Tool) if is_standard => hidden(privacy::name),
            Some(
                Slot::ResponseId | Slot::CallId | Slot::Model | Slot::RequestModel | Slot::Provider,
            ) if is_standard => hidden(privacy::id),
            Some(Slot::FinishReason) if is_standard && are_names(value) => value,
            _ if is_measure(key, value) => value,
            _ => return,
        };
        self.attributes.push(Attribute { key, value });
    }

    /// What was done, and by whom.
    fn add_work(&mut self, node: NodeRef<'_>) {
        let class = node.class;
        let name = |name: Option<Name>| name.map(|name| privacy::name(name.as_str()));
        let id = |id: Option<Name>| id.map(|id| privacy::id(id.as_str()));
        self.add_text(Slot::Operation, name(class.operation));
        self.add_text(Slot::AgentId, id(class.agent_id));
        self.add_text(Slot::AgentName, name(class.agent_name));
        if node.kind == Kind::Tool {
            self.add_text(Slot::Tool, name(class.tool));
        }
        let call_id = node.analysis.trace.call_id(node.span());
        self.add_text(Slot::CallId, call_id.map(privacy::id));
        if node.kind.is_model() {
            self.add_text(Slot::Model, id(class.model));
            self.add_text(Slot::RequestModel, id(class.requested_model));
            self.add_text(Slot::Provider, id(class.provider));
        }
    }

    /// What the price depends on, beside the model and the usage.
    fn add_billing(&mut self, node: NodeRef<'_>) {
        let class = node.class;
        let billing = node.analysis.trace.billing(node.span());
        self.add_text(
            Slot::Server,
            class
                .server
                .map(|server| privacy::id(host(server.as_str()))),
        );
        self.add_text(
            Slot::ServiceTier,
            class.service_tier.map(|tier| privacy::name(tier.as_str())),
        );
        if let Some(nanodollars) = billing.stated_cost {
            let dollars = self
                .arena
                .alloc_str(&(nanodollars as f64 / 1e9).to_string());
            self.set(standard_key(Slot::Cost), Value::Double(dollars.as_bytes()));
        }
        for (key, count) in [
            (standard_key(Slot::Total), billing.stated_total),
            (
                "gen_ai.usage.cache_creation.ephemeral_1h_input_tokens",
                billing.cache_write_1h,
            ),
            ("gen_ai.usage.audio.input_tokens", billing.audio_input),
            (
                "gen_ai.usage.audio.cache_read.input_tokens",
                billing.audio_cache_read,
            ),
            ("gen_ai.usage.audio.output_tokens", billing.audio_output),
            ("gen_ai.usage.image.input_tokens", billing.image_input),
            ("gen_ai.usage.image.output_tokens", billing.image_output),
            ("gen_ai.usage.web_search_requests", billing.web_searches),
        ] {
            if count > 0 {
                self.set(key, otlp::number(key, count, self.arena).value);
            }
        }
    }

    /// Counts that no dialect reads make the total a lower bound, and so they stay.
    fn add_unread_usage(&mut self, node: NodeRef<'_>, span: &RawSpan<'a>) {
        let Some(keys) = node.class.unread_usage else {
            return;
        };
        for key in keys.as_str().split(',').map(str::trim) {
            let value = span.attribute(key);
            if privacy::is_name(key) && value.whole().is_some() {
                self.set(key, value);
            }
        }
    }

    fn set(&mut self, key: &'static str, value: Value<'a>) {
        let key = key.as_bytes();
        self.attributes.retain(|own| own.key != key);
        self.attributes.push(Attribute { key, value });
    }

    /// Where in which conversation it belongs.
    fn add_place(&mut self, node: NodeRef<'_>) {
        let slot = if node.class.is(Flags::SESSION_ID) {
            Slot::Session
        } else {
            Slot::Conversation
        };
        self.add_text(slot, node.conversation.map(|id| privacy::id(id.as_str())));
        self.add_number(Slot::Ordinal, node.ordinal.map(|ordinal| ordinal.get()));
        self.add_number(Slot::CallIndex, node.class.call_index);
        if node.class.is(Flags::MCP) {
            let method = otlp::text("mcp.method.name", "tools/call", self.arena);
            self.attributes.push(method);
        }
    }

    fn add_outcome(&mut self, node: NodeRef<'_>) {
        let error = if node.class.is(Flags::PAUSED) {
            Some("ApprovalRequired")
        } else {
            error_type(node).or(node.class.is(Flags::FAILED).then_some("error"))
        };
        self.add_text(Slot::ErrorType, error);
    }

    /// Unless one of the span's own keys gives that fact already.
    fn add_text(&mut self, slot: Slot, text: Option<&str>) {
        let gives_it = |own: &Attribute<'_>| slot_of(own.key) == Some(slot);
        if let Some(text) = text
            && !self.attributes.iter().any(gives_it)
        {
            let attribute = otlp::text(standard_key(slot), text, self.arena);
            self.attributes.push(attribute);
        }
    }

    fn add_number(&mut self, slot: Slot, number: Option<u32>) {
        if let Some(number) = number {
            let attribute = otlp::number(standard_key(slot), number, self.arena);
            self.attributes.push(attribute);
        }
    }
}

/// Of a URL, whose other parts may hold a key. A host stays as it is.
fn host(server: &str) -> &str {
    let rest = server.split_once("://").map_or(server, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    authority.rsplit('@').next().unwrap_or(authority)
}

fn standard_key(slot: Slot) -> &'static str {
    keys_for(slot).next().unwrap_or_default()
}

fn is_measure(key: &[u8], value: Value<'_>) -> bool {
    MEASURES
        .iter()
        .any(|start| key.starts_with(start.as_bytes()))
        && (matches!(value, Value::Bool(_)) || value.number().is_some())
        && privacy::is_name(&Value::String(key).text())
}

/// One name or a list of them, which may be JSON in a string.
fn are_names(value: Value<'_>) -> bool {
    let is_name = |json: &Json| json.as_str().is_some_and(privacy::is_name);
    match serde_json::from_str::<Vec<Json>>(&value.text()) {
        Ok(list) => list.iter().all(is_name),
        Err(_) => privacy::is_name(&value.text()),
    }
}
