//! Applies the dialects to a span and interns the result.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use bumpalo::Bump;
use foldhash::HashMap;

use super::keys::{KeyTable, SLOTS, gen_ai_key};
use super::usage::Reported;
use super::vendors::DIALECTS;
use super::{
    ClassFacts, Emitter, EmitterFacts, Facts, Flags, Kind, Ordinal, Reading, Slot, SpanClass,
    Usage, content, keys_for, standard,
};
use crate::base::digest;
use crate::base::intern::{Interned, Name};
use crate::base::text::unquoted;
use crate::ingest::format::{Origin, RawSpan, SpanId, Status, Value};

/// Names and ids are cut to this many bytes; a longer one keeps a digest of the rest, and so its identity.
const NAME_LIMIT: usize = 512;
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

/// Which keys are read, and how.
#[derive(Clone, Debug, Default, Hash)]
pub struct Vocabulary {
    /// Only the conventions' own keys.
    pub strict: bool,
    pub conversation_key: Option<String>,
    pub ordinal_key: Option<String>,
}

pub struct Extracted<'a> {
    pub shape: SpanClass,
    pub facts: Facts<'a>,
    /// Set when this is the start record of its own parent: that span's parent.
    pub starts_child_of: Option<SpanId>,
}

/// One worker's view of the interned values, which spares it their locks.
#[derive(Clone)]
pub struct Extractor {
    vocabulary: Vocabulary,
    table: Arc<KeyTable>,
    /// For each first byte, the dialects with a span name that starts with it.
    by_initial: [u32; 256],
    emitters: HashMap<u64, Emitter>,
    shapes: HashMap<u64, SpanClass>,
    names: HashMap<u64, Name>,
    /// The addresses of the latest resource and scope in this chunk, and their emitter.
    latest: Option<([usize; 2], Emitter)>,
}

impl Extractor {
    pub fn new(vocabulary: Vocabulary) -> Self {
        let mut by_initial = [0; 256];
        for (index, dialect) in DIALECTS.iter().enumerate().filter(|_| !vocabulary.strict) {
            dialect
                .marker_names
                .iter()
                .for_each(|name| by_initial[usize::from(name.as_bytes()[0])] |= 1 << index);
        }
        let table = Arc::new(KeyTable::new(&vocabulary));
        Self {
            vocabulary,
            table,
            by_initial,
            emitters: HashMap::default(),
            shapes: HashMap::default(),
            names: HashMap::default(),
            latest: None,
        }
    }

    /// To be called between chunks, whose addresses are reused.
    pub fn begin_chunk(&mut self) {
        self.latest = None;
        if self.names.len() + self.shapes.len() + self.emitters.len() > 8192 {
            self.names.clear();
            self.shapes.clear();
            self.emitters.clear();
        }
    }

    pub fn span<'a>(&mut self, span: &RawSpan<'a>, arena: &'a Bump) -> Extracted<'a> {
        let emitter = self.emitter(span, arena);
        let mut reading = Reading::new(span, emitter.get(), arena);
        let keys = self.read(&mut reading);
        let kind = reading.kind;
        let mut conversation = reading.get(Slot::Conversation);
        if !conversation.is_set() {
            conversation = reading.get(Slot::Session);
            reading.flags.set(Flags::SESSION_ID, conversation.is_set());
        }
        let is_call = matches!(kind, Kind::Tool | Kind::Phase);
        if span.status == Status::Error
            || reading.get(Slot::ErrorType).is_set()
            || is_call && content::result_is_error(&reading)
        {
            reading.flags |= Flags::FAILED;
        }
        if reading.flags.contains(Flags::FAILED) && content::is_pause(&reading) {
            reading.flags = (reading.flags - Flags::FAILED) | Flags::PAUSED;
        }
        reading
            .flags
            .set(Flags::DROPPED_ATTRIBUTES, span.dropped_attributes > 0);
        reading.flags.set(
            Flags::CUT_BY_LENGTH,
            kind == Kind::Inference && content::is_cut_by_length(&reading),
        );
        let response = reading.get(Slot::ResponseId);
        let fingerprint = match kind {
            Kind::Tool => content::arguments_digest(&reading),
            _ if response.is_set() => response.digest(),
            _ => 0,
        };
        let conversation = conversation.is_set().then(|| {
            *self
                .names
                .entry(digest(conversation.bytes()))
                .or_insert_with(|| Name::new(&bounded(conversation)))
        });
        let ordinal = Some(reading.get(Slot::Ordinal))
            .filter(|value| value.is_set())
            .and_then(Value::whole)
            .and_then(Ordinal::new);
        let call_id = match bounded(if is_call {
            reading.get(Slot::CallId)
        } else {
            Value::Null
        }) {
            Cow::Borrowed(id) => id,
            Cow::Owned(id) => arena.alloc_str(&id),
        };
        Extracted {
            shape: self.shape(&reading, emitter, keys),
            facts: Facts {
                conversation,
                ordinal,
                usage: reported(&reading).normalised(),
                fingerprint,
                call_id: call_id.as_bytes(),
            },
            starts_child_of: reading.starts_child_of,
        }
    }

    /// A log record's emitter, and the counts that only it may have: cached tokens, and reasoning as `output`.
    pub fn log<'a>(&mut self, record: &RawSpan<'a>, arena: &'a Bump) -> (Emitter, Usage) {
        let emitter = self.emitter(record, arena);
        let mut reading = Reading::new(record, emitter.get(), arena);
        self.read(&mut reading);
        let Reported {
            usage, reasoning, ..
        } = reported(&reading);
        (
            emitter,
            Usage {
                input: 0,
                output: reasoning,
                ..usage
            },
        )
    }

    /// Returns the digest of the span's `gen_ai.*` keys.
    #[inline]
    fn read(&self, reading: &mut Reading<'_, '_>) -> u64 {
        let (span, flags) = (
            reading.span,
            if self.vocabulary.strict {
                Flags::STRICT
            } else {
                Flags::empty()
            },
        );
        reading.flags = flags;
        let (mut ranks, mut keys, mut dialects) = ([0; SLOTS], 0u64, reading.emitter.dialects);
        for attribute in span
            .attributes
            .iter()
            .filter(|attribute| attribute.value.is_set())
        {
            let Some(entry) = self.table.get(attribute.key) else {
                keys = keys.wrapping_add(gen_ai_key(attribute.key).map_or(0, digest));
                continue;
            };
            keys = keys.wrapping_add(entry.digest);
            dialects |= entry.dialects;
            if let Some(slot) = entry
                .slot
                .filter(|slot| entry.rank >= ranks[*slot as usize])
            {
                (reading.slots[slot as usize], ranks[slot as usize]) =
                    (attribute.value, entry.rank);
            }
        }
        if reading.get(Slot::Operation).is_set() {
            match standard::operation(reading.get(Slot::Operation)) {
                Some((name, kind)) => {
                    (reading.slots[Slot::Operation as usize], reading.kind) =
                        (Value::literal(name), kind)
                }
                None => {
                    (reading.kind, reading.flags) =
                        (Kind::Structure, flags | Flags::UNKNOWN_OPERATION)
                }
            }
        }
        let name = span.name.bytes();
        let by_name = name
            .first()
            .map_or(0, |initial| self.by_initial[usize::from(*initial)]);
        let mut candidates = dialects | by_name;
        while candidates != 0 {
            let index = candidates.trailing_zeros();
            let dialect = DIALECTS[index as usize];
            if dialects & 1 << index != 0
                || dialect
                    .marker_names
                    .iter()
                    .any(|start| name.starts_with(start.as_bytes()))
            {
                (dialect.refine)(reading);
            }
            candidates &= candidates - 1;
        }
        keys
    }

    #[inline]
    fn shape(&mut self, reading: &Reading<'_, '_>, emitter: Emitter, keys: u64) -> SpanClass {
        const NAMED: [Slot; 8] = [
            Slot::Operation,
            Slot::AgentId,
            Slot::AgentName,
            Slot::Tool,
            Slot::Model,
            Slot::Provider,
            Slot::ErrorType,
            Slot::CallIndex,
        ];
        let Reading {
            span,
            kind,
            flags,
            translated_from,
            ..
        } = *reading;
        let calls_asked = if kind == Kind::Inference {
            content::calls_asked(reading)
        } else {
            0
        };
        let mut identity = digest((
            span.name.bytes(),
            keys,
            emitter,
            kind,
            flags,
            calls_asked,
            translated_from,
        ));
        for slot in NAMED.into_iter().filter(|slot| reading.get(*slot).is_set()) {
            identity = digest((identity, slot as u8, reading.get(slot).bytes()));
        }
        let table = &self.table;
        let make = || {
            let name = |slot| {
                Some(reading.get(slot))
                    .filter(|value| value.is_set())
                    .map(|value| Name::new(&bounded(value)))
            };
            let span_name = Name::new(&bounded(span.name));
            // The conventions name a span after its operation and its subject.
            let subject = || {
                span_name
                    .as_str()
                    .strip_prefix(name(Slot::Operation)?.as_str())
                    .map(str::trim)
                    .filter(|rest| !rest.is_empty())
                    .map(Name::new)
            };
            let is_anonymous = kind == Kind::Agent && name(Slot::AgentId).is_none();
            ClassFacts {
                name: span_name,
                kind,
                flags,
                operation: name(Slot::Operation),
                translated_from,
                agent_id: name(Slot::AgentId),
                agent_name: name(Slot::AgentName)
                    .or_else(|| is_anonymous.then(|| subject().unwrap_or(span_name))),
                tool: name(Slot::Tool).or_else(|| subject().filter(|_| kind == Kind::Tool)),
                call_index: reading
                    .get(Slot::CallIndex)
                    .whole()
                    .and_then(|index| index.try_into().ok()),
                model: name(Slot::Model),
                provider: name(Slot::Provider),
                error_type: name(Slot::ErrorType),
                calls_asked,
                unread_usage: None,
                keys: Interned::by_digest(keys, || gen_ai_keys(span, table)),
                emitter,
                verdict: OnceLock::new(),
            }
        };
        *self
            .shapes
            .entry(identity)
            .or_insert_with(|| SpanClass::by_digest(identity, make))
    }

    #[inline]
    fn emitter<'a>(&mut self, span: &RawSpan<'a>, arena: &'a Bump) -> Emitter {
        let around = &span.around;
        let addresses = [around.resource, around.scope].map(|value| value.bytes().as_ptr().addr());
        if let Some((_, emitter)) = self
            .latest
            .filter(|(latest, _)| *latest == addresses && around.is_otlp)
        {
            return emitter;
        }
        // Flat records and Zipkin put the resource's attributes among the span's.
        let host = if around.is_otlp {
            Value::Null
        } else {
            span.attribute("host.name")
        };
        let identity = digest((
            around.resource,
            around.scope,
            around.is_otlp,
            host,
            &self.vocabulary,
        ));
        let vocabulary = &self.vocabulary;
        let make = || describe(Origin::of(around, arena), host, vocabulary);
        let emitter = *self
            .emitters
            .entry(identity)
            .or_insert_with(|| Emitter::by_digest(identity, make));
        self.latest = around.is_otlp.then_some((addresses, emitter));
        emitter
    }
}

#[inline]
fn reported(reading: &Reading<'_, '_>) -> Reported {
    let count = |slot| reading.count(slot);
    let usage = Usage {
        input: count(Slot::Input),
        output: count(Slot::Output),
        cache_read: count(Slot::CacheRead),
        cache_write: count(Slot::CacheWrite),
    };
    Reported {
        usage,
        reasoning: count(Slot::Reasoning),
        total: count(Slot::Total),
        ..reading.reported
    }
}

fn describe(origin: Origin, host: Value<'_>, vocabulary: &Vocabulary) -> EmitterFacts {
    let text = |key: &str| {
        let value = origin.resource.get(key).filter(|value| !value.is_null())?;
        Some(unquoted(value)).filter(|text| !text.is_empty())
    };
    let conversation = vocabulary
        .conversation_key
        .as_deref()
        .and_then(text)
        .or_else(|| {
            keys_for(Slot::Conversation)
                .chain(keys_for(Slot::Session).filter(|_| !vocabulary.strict))
                .find_map(text)
        });
    let machine = CLOCK_KEYS
        .into_iter()
        .find_map(text)
        .or_else(|| host.is_set().then(|| host.text().into_owned()));
    let speakers = DIALECTS.iter().enumerate().filter(|(_, dialect)| {
        dialect
            .marker_scopes
            .iter()
            .any(|scope| origin.scope_name.starts_with(scope))
    });
    let name = format!("{} {}", origin.scope_name, origin.scope_version);
    EmitterFacts {
        name: Some(name.trim())
            .filter(|name| !name.is_empty())
            .map(Name::new),
        conversation: conversation.as_deref().map(Name::new),
        clock: digest(machine.or_else(|| text("service.name"))),
        dialects: if vocabulary.strict {
            0
        } else {
            speakers.map(|(index, _)| 1 << index).sum()
        },
        origin,
    }
}

fn gen_ai_keys(span: &RawSpan<'_>, table: &KeyTable) -> Vec<Name> {
    let counted = span.attributes.iter().filter(|attribute| {
        attribute.value.is_set()
            && table
                .get(attribute.key)
                .is_none_or(|entry| entry.digest != 0)
    });
    let mut keys: Vec<_> = counted
        .filter_map(|attribute| gen_ai_key(attribute.key))
        .map(|key| Name::new(&bounded(Value::String(key))))
        .collect();
    keys.sort();
    keys.dedup();
    keys
}

#[inline]
fn bounded(value: Value<'_>) -> Cow<'_, str> {
    match value.text() {
        text if text.len() > NAME_LIMIT => format!(
            "{}…{:08x}",
            &text[..text.floor_char_boundary(NAME_LIMIT)],
            digest(&text) as u32
        )
        .into(),
        text => text,
    }
}
