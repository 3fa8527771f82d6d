//! What many spans have in common. It is interned, so a span holds four bytes of it and the rules run once for each class.

use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use strum::IntoStaticStr;

use super::definition::Dialect;
use super::keys::{KeyTable, gen_ai_key};
use super::reading::as_name;
use super::{Emitter, EmitterFacts, Reading, Slot};
use crate::base::digest;
use crate::base::intern::{Interned, Name, Pool, Pooled};
use crate::ingest::format::{RawSpan, Value};

/// The slots whose values are part of a class.
const SHARED_SLOTS: [Slot; 11] = [
    Slot::Operation,
    Slot::AgentId,
    Slot::AgentName,
    Slot::Tool,
    Slot::CallIndex,
    Slot::Model,
    Slot::RequestModel,
    Slot::Provider,
    Slot::Server,
    Slot::ServiceTier,
    Slot::ErrorType,
];

/// The family of a span's declared operation.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Inference,
    Embeddings,
    Tool,
    Agent,
    Workflow,
    /// Retrieval, memory, planning and the conventions' other operations.
    Auxiliary,
    /// A declared part of a tool call, such as its wait for permission.
    Phase,
    /// Declared as something else: a step, a chain, an MCP method.
    Structure,
    #[default]
    Undeclared,
    /// A placeholder for a parent that is not in the input.
    #[serde(skip)]
    Missing,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_model(self) -> bool {
        matches!(self, Self::Inference | Self::Embeddings)
    }

    /// Whether its content is arguments and a result, and not messages.
    pub fn has_arguments(self) -> bool {
        matches!(self, Self::Tool | Self::Phase | Self::Auxiliary)
    }

    /// Whether this alone makes a trace a turn.
    pub fn is_work(self) -> bool {
        matches!(self, Self::Inference | Self::Tool | Self::Agent)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const FAILED = 1;
        /// Stopped to wait for approval, which is no failure.
        const PAUSED = 1 << 1;
        const DROPPED_ATTRIBUTES = 1 << 2;
        const CUT_BY_LENGTH = 1 << 3;
        /// The conversation id comes from a session key, which yields to `gen_ai.conversation.id`.
        const SESSION_ID = 1 << 4;
        const MCP = 1 << 5;
        /// The call id is one that descendants inherit.
        const INHERITED_CALL_ID = 1 << 6;
        /// A second record of a request, whose usage never counts.
        const MIRROR = 1 << 7;
        /// The emitter's roll-ups are known to add up over turns.
        const RUNNING_TOTAL = 1 << 8;
        /// The output count is known to leave out reasoning.
        const OUTPUT_EXCLUDES_REASONING = 1 << 9;
        /// The operation name is neither in the conventions nor translated.
        const UNKNOWN_OPERATION = 1 << 10;
        /// Read under the strict profile.
        const STRICT = 1 << 11;
        /// A model request that states only one of its input and its output.
        const HALF_USAGE = 1 << 12;
        /// The stated total is more than input and output, after every correction.
        const TOTAL_UNREACHED = 1 << 13;
        /// The tool keys of this model span are the calls that it asked for.
        const ASKS_CALLS = 1 << 14;
        /// A request whose usage is only in its agent's roll-up.
        const REMAINDER = 1 << 15;
        /// A [`Billing`] is packed after the span's facts.
        const HAS_BILLING = 1 << 16;
        /// The conversation id is under the key that the user chose, and wins wherever it stands.
        const CHOSEN_ID = 1 << 17;
        /// It has span events, so only its record tells all that it holds.
        const HAS_EVENTS = 1 << 18;
        /// Its numbers prove that its emitter leaves the cache out of this model's input.
        const CACHE_APART = 1 << 19;
        /// Its provider counts the cache apart, and nothing on the span shows whether the emitter has added it.
        const CACHE_UNDECIDED = 1 << 20;
        /// The input count is known to leave out the cache, whose size the span does not state.
        const INPUT_EXCLUDES_CACHE = 1 << 21;
        /// tracetail wrote it, with other usage than its emitter did.
        const NORMALISED = 1 << 22;
    }
}

#[derive(Debug)]
pub struct ClassFacts {
    pub name: Name,
    pub kind: Kind,
    pub flags: Flags,
    pub operation: Option<Name>,
    /// The dialect's key that declared the operation, or `span name`.
    pub translated_from: Option<&'static str>,
    pub agent_id: Option<Name>,
    pub agent_name: Option<Name>,
    pub tool: Option<Name>,
    pub call_index: Option<u32>,
    /// The model that answered, else the one that was asked for.
    pub model: Option<Name>,
    pub requested_model: Option<Name>,
    pub provider: Option<Name>,
    /// The host or URL that a request went to.
    pub server: Option<Name>,
    pub service_tier: Option<Name>,
    /// `error.type`, else the type of a failed span's last exception.
    pub error_type: Option<Name>,
    /// How many tool calls a model response is known to have asked for.
    pub calls_asked: u8,
    /// The keys that hold token counts which no dialect reads, on a span with no other usage.
    pub unread_usage: Option<Name>,
    /// Its `gen_ai.*` keys, sorted.
    pub keys: Interned<Vec<Name>>,
    pub emitter: Emitter,
    /// The last dialect that recognised the span and has advice.
    adviser: Option<&'static Dialect>,
    /// For the rules that look at the class alone, so that they run once for it.
    pub verdict: OnceLock<u32>,
}

pub type SpanClass = Interned<ClassFacts>;

impl ClassFacts {
    /// A digest of all that [`ClassFacts::new`] takes from a span.
    #[inline]
    pub(super) fn identity(reading: &Reading<'_, '_>, calls_asked: u8, unread_keys: &str) -> u64 {
        let mut identity = digest((
            reading.span.name.bytes(),
            reading.keys_digest,
            reading.emitter,
            reading.kind,
            reading.flags,
            calls_asked,
        ));
        if reading.is_unusual || !unread_keys.is_empty() {
            let adviser = reading.adviser.map(|dialect| &dialect.name);
            identity = digest((identity, reading.translated_from, unread_keys, adviser));
        }
        // A sum, so that no digest waits for the one before.
        for slot in SHARED_SLOTS {
            if reading.has(slot) {
                identity = identity.wrapping_add(digest((slot as u8, reading.get(slot).bytes())));
            }
        }
        identity
    }

    pub(super) fn new(
        reading: &Reading<'_, '_>,
        calls_asked: u8,
        unread_keys: &str,
        table: &KeyTable,
    ) -> Self {
        let named = |slot| {
            reading
                .has(slot)
                .then(|| Name::new(&as_name(reading.get(slot))))
        };
        let name = Name::new(&as_name(reading.span.name));
        let operation = named(Slot::Operation);
        // The conventions name a span after its operation and its subject.
        let subject = operation
            .and_then(|operation| name.as_str().strip_prefix(operation.as_str()))
            .map(str::trim)
            .filter(|rest| !rest.is_empty())
            .map(Name::new);
        let mut agent_name = named(Slot::AgentName);
        let mut tool = named(Slot::Tool);
        if reading.kind == Kind::Agent
            && (agent_name == Some(name) || agent_name.or(named(Slot::AgentId)).is_none())
        {
            agent_name = subject.or(Some(name));
        } else if reading.kind == Kind::Tool && tool.is_none_or(|tool| tool == name) {
            tool = subject.or(tool);
        }
        let mut flags = reading.flags;
        if !is_from_provider_with_cache_apart(reading) {
            flags.remove(Flags::CACHE_UNDECIDED);
        }
        Self {
            name,
            kind: reading.kind,
            flags,
            operation,
            translated_from: reading.translated_from,
            agent_id: named(Slot::AgentId),
            agent_name,
            tool,
            call_index: reading.count(Slot::CallIndex),
            model: named(Slot::Model).or(named(Slot::RequestModel)),
            requested_model: named(Slot::RequestModel),
            provider: named(Slot::Provider),
            server: named(Slot::Server),
            service_tier: named(Slot::ServiceTier),
            error_type: named(Slot::ErrorType),
            calls_asked,
            unread_usage: (!unread_keys.is_empty())
                .then(|| Name::new(&as_name(Value::literal(unread_keys)))),
            keys: Interned::by_digest(reading.keys_digest, || gen_ai_keys(reading.span, table)),
            emitter: reading.emitter,
            adviser: reading.adviser,
            verdict: OnceLock::new(),
        }
    }

    /// A class that says nothing but this.
    fn bare(name: Name, kind: Kind, flags: Flags, emitter: Emitter) -> Self {
        Self {
            name,
            kind,
            flags,
            operation: None,
            translated_from: None,
            agent_id: None,
            agent_name: None,
            tool: None,
            call_index: None,
            model: None,
            requested_model: None,
            provider: None,
            server: None,
            service_tier: None,
            error_type: None,
            calls_asked: 0,
            unread_usage: None,
            keys: Interned::by_digest(0, Vec::new),
            emitter,
            adviser: None,
            verdict: OnceLock::new(),
        }
    }

    /// The class of the same span, once it is known to repeat work that is recorded elsewhere.
    pub fn mirrored(&self) -> SpanClass {
        let make = || Self {
            adviser: self.adviser,
            ..Self::bare(self.name, Kind::Structure, Flags::MIRROR, self.emitter)
        };
        SpanClass::by_digest(digest((Flags::MIRROR, self.name, self.emitter)), make)
    }

    /// What this span's dialect says to do about a finding, in place of the general advice.
    pub fn advice(&self, code: &str) -> Option<Name> {
        let advice = &self.adviser?.advice;
        advice
            .get(code)
            .or(advice.get("default"))
            .map(|text| Name::new(text))
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.keys.iter().any(|known| known.as_str() == key)
    }

    pub fn is(&self, flag: Flags) -> bool {
        self.flags.contains(flag)
    }

    /// What to call the span: its tool, agent or model, else its own name.
    pub fn label(&self) -> &'static str {
        let subject = match self.kind {
            Kind::Tool => self.tool,
            Kind::Agent => self.agent_name,
            Kind::Inference | Kind::Embeddings => self.model,
            _ => None,
        };
        subject.unwrap_or(self.name).as_str()
    }
}

impl SpanClass {
    /// Of a span that is not in the input.
    pub fn missing() -> Self {
        static CLASS: LazyLock<SpanClass> = LazyLock::new(|| {
            let emitter = Emitter::by_digest(0, EmitterFacts::default);
            let class = ClassFacts::bare(
                Name::new("missing span"),
                Kind::Missing,
                Flags::empty(),
                emitter,
            );
            SpanClass::by_digest(0, || class)
        });
        *CLASS
    }
}

/// Of the providers, only Anthropic and Bedrock count the cache apart.
fn is_from_provider_with_cache_apart(reading: &Reading<'_, '_>) -> bool {
    [Slot::Model, Slot::RequestModel, Slot::Provider]
        .into_iter()
        .any(|slot| {
            let name = reading.get(slot).text().to_lowercase();
            ["claude", "anthropic", "bedrock", "amazon"]
                .iter()
                .any(|word| name.contains(word))
        })
}

fn gen_ai_keys(span: &RawSpan<'_>, table: &KeyTable) -> Vec<Name> {
    let mut keys = Vec::new();
    for attribute in &span.attributes {
        let is_exempt = table
            .get(attribute.key)
            .is_some_and(|meaning| meaning.digest == 0);
        if let Some(key) = gen_ai_key(attribute.key)
            && attribute.value.is_set()
            && !is_exempt
        {
            keys.push(Name::new(&as_name(Value::String(key))));
        }
    }
    keys.sort();
    keys.dedup();
    keys
}

macro_rules! pooled {
    ($($item:ty),*) => {$(
        impl Pooled for $item {
            fn pool() -> &'static Pool<Self> {
                static POOL: Pool<$item> = Pool::empty();
                &POOL
            }
        }
    )*};
}

pooled!(EmitterFacts, ClassFacts, Vec<Name>);
