//! The library that wrote a span, as its resource and instrumentation scope describe it.

use super::catalog::DialectId;
use super::{Catalog, Slot, Vocabulary, keys_for};
use crate::base::digest;
use crate::base::intern::{Interned, Name};
use crate::base::text::unquoted;
use crate::ingest::format::{Origin, Value};
use crate::ingest::journal::{self, Program};

/// Resource attributes that tell one machine from another, best first.
const CLOCK_KEYS: [&str; 7] = [
    "host.id",
    "host.name",
    "k8s.node.name",
    "k8s.pod.name",
    "container.id",
    "faas.instance",
    "service.instance.id",
];

#[derive(Debug, Default)]
pub struct EmitterFacts {
    pub origin: Origin,
    /// The scope's name and version.
    pub name: Option<Name>,
    pub conversation: Option<Name>,
    /// Whether that id is under the key that the user chose.
    pub is_conversation_chosen: bool,
    pub is_coding_agent: bool,
    /// Equal for spans that were timed by one clock.
    pub clock: u64,
    /// The dialects that are recognised by this scope.
    pub(super) dialects: Vec<DialectId>,
}

pub type Emitter = Interned<EmitterFacts>;

impl EmitterFacts {
    /// `host` is the span's own `host.name`, in formats that have no resource.
    pub(super) fn new(origin: Origin, host: Value<'_>, vocabulary: &Vocabulary) -> Self {
        let text = |key: &str| {
            let value = origin.resource.get(key).filter(|value| !value.is_null())?;
            Some(unquoted(value)).filter(|text| !text.is_empty())
        };
        let chosen = vocabulary.conversation_key.as_deref().and_then(text);
        let is_conversation_chosen = chosen.is_some();
        let mut conversation = chosen.or_else(|| keys_for(Slot::Conversation).find_map(text));
        if !vocabulary.strict {
            conversation = conversation.or_else(|| keys_for(Slot::Session).find_map(text));
        }
        let machine = CLOCK_KEYS
            .into_iter()
            .find_map(text)
            .or_else(|| host.is_set().then(|| host.text().into_owned()))
            .or_else(|| text("service.name"));
        let mut dialects = Vec::new();
        for (id, dialect) in Catalog::current()
            .dialects(vocabulary.strict)
            .iter()
            .enumerate()
        {
            let mut starts = dialect.recognise.scopes.iter();
            if starts.any(|start| origin.scope_name.starts_with(start)) {
                dialects.push(id);
            }
        }
        let name = format!("{} {}", origin.scope_name, origin.scope_version);
        let name = name.trim();
        tracing::debug!(scope = name, dialects = dialects.len(), "met a new emitter");
        Self {
            name: (!name.is_empty()).then(|| Name::new(name)),
            conversation: conversation.as_deref().map(Name::new),
            is_conversation_chosen,
            is_coding_agent: origin.scope_name == journal::SCOPE
                || Program::of_origin(&origin).is_some(),
            clock: digest(machine),
            dialects,
            origin,
        }
    }
}
