//! A worker's way from a span to its facts and its interned class.

use std::borrow::Cow;
use std::sync::Arc;

use bumpalo::Bump;
use foldhash::HashMap;

use super::facts::NewFacts;
use super::interpret::Interpreter;
use super::reading::{as_name, unquoted};
use super::usage::{self, Settled};
use super::{
    ClassFacts, Emitter, EmitterFacts, Facts, Flags, Kind, LoggedUsage, Ordinal, Reading, Slot,
    SpanClass, content, exit_code, model,
};
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::format::{Origin, RawSpan, SpanId, Status, Value};

/// A worker forgets what it has interned when it holds more than this.
const CACHE_LIMIT: usize = 8192;
/// The starts of the ids that LangChain and the Vercel AI SDK give a response that has none. They would keep two records
/// of one request apart.
const MADE_UP_IDS: [&str; 4] = ["lc_", "run-", "aitxt-", "aiobj-"];
/// What emitters write for a response with no id. They would make one request of parallel samples.
const PLACEHOLDER_IDS: [&str; 10] = [
    "none",
    "null",
    "nil",
    "<nil>",
    "undefined",
    "unknown",
    "n/a",
    "chatcmpl",
    "chatcmpl-",
    "__fake_id__",
];
/// None of them is longer.
const LONGEST_PLACEHOLDER: usize = 11;

/// Which keys are read, and how.
#[derive(Clone, Debug, Default, Hash)]
pub struct Vocabulary {
    /// Only the conventions' own keys.
    pub strict: bool,
    pub conversation_key: Option<String>,
    pub ordinal_key: Option<String>,
}

pub struct Extracted<'a> {
    pub class: SpanClass,
    pub facts: NewFacts<'a>,
    /// Set when this is the start record of its own parent: that span's parent.
    pub starts_child_of: Option<SpanId>,
}

/// One worker's view of the interned values, which spares it their locks.
#[derive(Clone)]
pub struct Extractor {
    vocabulary: Vocabulary,
    interpreter: Arc<Interpreter>,
    emitters: HashMap<u64, Emitter>,
    classes: HashMap<u64, SpanClass>,
    names: HashMap<u64, Name>,
    /// The addresses of the latest resource and scope in this chunk, and their emitter.
    latest: Option<([usize; 2], Emitter)>,
}

impl Extractor {
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self {
            interpreter: Arc::new(Interpreter::new(&vocabulary)),
            vocabulary,
            emitters: HashMap::default(),
            classes: HashMap::default(),
            names: HashMap::default(),
            latest: None,
        }
    }

    /// To be called between chunks, whose addresses are reused.
    pub fn begin_chunk(&mut self) {
        self.latest = None;
        if self.names.len() + self.classes.len() + self.emitters.len() > CACHE_LIMIT {
            self.names.clear();
            self.classes.clear();
            self.emitters.clear();
        }
    }

    pub fn span<'a>(&mut self, span: &RawSpan<'a>, arena: &'a Bump) -> Extracted<'a> {
        let mut reading = Reading::new(span, self.emitter(span, arena), arena);
        reading.flags.set(Flags::STRICT, self.vocabulary.strict);
        self.interpreter.run(&mut reading);
        note_outcome(&mut reading);
        let settled = usage::of_span(&mut reading, &self.interpreter.table);
        if !settled.usage.is_zero() {
            note_model(&mut reading);
        }
        let facts = Facts {
            conversation: self.conversation(&mut reading),
            ordinal: reading
                .count(Slot::Ordinal)
                .map(u64::from)
                .and_then(Ordinal::new),
            usage: settled.usage,
            fingerprint: fingerprint(&reading),
            call_id: call_id(&mut reading),
        };
        let starts_parent = reading.starts_parent && span.parent.is_set();
        Extracted {
            class: self.class(&mut reading, &settled),
            facts: NewFacts {
                facts,
                billing: settled.billing,
            },
            starts_child_of: starts_parent
                .then(|| SpanId::read_parent(reading.get(Slot::Grandparent))),
        }
    }

    /// A log record's emitter, and what it says of its span's usage.
    pub fn log<'a>(&mut self, record: &RawSpan<'a>, arena: &'a Bump) -> (Emitter, LoggedUsage) {
        let mut reading = Reading::new(record, self.emitter(record, arena), arena);
        reading.flags.set(Flags::STRICT, self.vocabulary.strict);
        self.interpreter.run(&mut reading);
        let mut logged = usage::of_log(&reading, &self.interpreter.table);
        logged.response = fingerprint(&reading);
        (reading.emitter, logged)
    }

    #[inline]
    fn conversation(&mut self, reading: &mut Reading<'_, '_>) -> Option<Name> {
        let id = if reading.has(Slot::Conversation) {
            reading.get(Slot::Conversation)
        } else if reading.has(Slot::Session) {
            reading.flags |= Flags::SESSION_ID;
            reading.get(Slot::Session)
        } else {
            return None;
        };
        let name = self.names.entry(digest(id.bytes()));
        Some(*name.or_insert_with(|| Name::new(&as_name(id))))
    }

    #[inline]
    fn class(&mut self, reading: &mut Reading<'_, '_>, settled: &Settled<'_>) -> SpanClass {
        let calls_asked = match reading.kind {
            Kind::Inference => content::calls_asked(reading),
            _ => 0,
        };
        // The server only tells who bills a request. On HTTP spans it would multiply the classes.
        if reading.has(Slot::Server) && !reading.kind.is_model() && settled.usage.is_zero() {
            reading.set(Slot::Server, Value::Null);
        }
        let identity = ClassFacts::identity(reading, calls_asked, settled.unread_keys);
        let table = &self.interpreter.table;
        let make = || ClassFacts::new(reading, calls_asked, settled.unread_keys, table);
        *self
            .classes
            .entry(identity)
            .or_insert_with(|| SpanClass::by_digest(identity, make))
    }

    #[inline]
    fn emitter<'a>(&mut self, span: &RawSpan<'a>, arena: &'a Bump) -> Emitter {
        let around = &span.around;
        let addresses = [around.resource, around.scope].map(|value| value.bytes().as_ptr().addr());
        if let Some((latest, emitter)) = self.latest
            && latest == addresses
            && around.is_otlp
        {
            return emitter;
        }
        // Flat records and Zipkin put the resource's attributes among the span's.
        let host = if around.is_otlp {
            Value::Null
        } else {
            span.attribute("host.name")
        };
        let vocabulary = &self.vocabulary;
        let identity = digest((
            around.resource,
            around.scope,
            around.is_otlp,
            host,
            vocabulary,
        ));
        let make = || EmitterFacts::new(Origin::of(around, arena), host, vocabulary);
        let emitter = *self
            .emitters
            .entry(identity)
            .or_insert_with(|| Emitter::by_digest(identity, make));
        self.latest = around.is_otlp.then_some((addresses, emitter));
        emitter
    }
}

#[inline]
fn note_outcome(reading: &mut Reading<'_, '_>) {
    let is_call = matches!(reading.kind, Kind::Tool | Kind::Phase);
    if reading.span.status == Status::Error
        || reading.has(Slot::ErrorType)
        || is_call && content::result_is_error(reading)
    {
        reading.flags |= Flags::FAILED;
    }
    if reading.flags.contains(Flags::FAILED) {
        note_failure(reading);
    } else if is_call && let Some(code) = exit_code::bad_one_in(content::result(reading)) {
        let error_type = reading.arena.alloc_str(&format!("exit {code}"));
        reading.set(Slot::ErrorType, Value::literal(error_type));
        reading.flags |= Flags::FAILED;
    }
    if reading.span.events.bytes().len() > b"[]".len() {
        reading.flags |= Flags::HAS_EVENTS;
    }
    if reading.span.dropped_attributes > 0 {
        reading.flags |= Flags::DROPPED_ATTRIBUTES;
    }
    if reading.kind == Kind::Inference && content::is_cut_by_length(reading) {
        reading.flags |= Flags::CUT_BY_LENGTH;
    }
}

#[inline]
fn note_model(reading: &mut Reading<'_, '_>) {
    let is_named = reading.has(Slot::Model) || reading.has(Slot::RequestModel);
    if !is_named && reading.kind.is_model() && !reading.flags.contains(Flags::STRICT) {
        reading.set(Slot::Model, model::find(reading));
    }
}

fn note_failure(reading: &mut Reading<'_, '_>) {
    let exceptions = content::exception_types(reading);
    let stated = [reading.get(Slot::ErrorType), reading.span.status_message];
    if stated
        .iter()
        .chain(&exceptions)
        .copied()
        .any(content::names_a_pause)
    {
        reading.flags.remove(Flags::FAILED);
        reading.flags |= Flags::PAUSED;
    } else if let Some(last) = exceptions.last()
        && !reading.has(Slot::ErrorType)
    {
        reading.set(Slot::ErrorType, *last);
    }
}

#[inline]
fn fingerprint(reading: &Reading<'_, '_>) -> u64 {
    if reading.kind == Kind::Tool {
        return content::arguments_digest(reading);
    }
    let id = reading.get(Slot::ResponseId);
    let is_made_up = || {
        MADE_UP_IDS
            .iter()
            .any(|start| id.bytes().starts_with(start.as_bytes()))
    };
    if id.is_set() && !is_made_up() && !is_placeholder(unquoted(id).bytes()) {
        id.digest()
    } else {
        0
    }
}

#[inline]
fn is_placeholder(id: &[u8]) -> bool {
    let is_word = |word: &&str| word.as_bytes().eq_ignore_ascii_case(id);
    id.iter().all(|byte| matches!(byte, b'0' | b'-'))
        || id.len() <= LONGEST_PLACEHOLDER && PLACEHOLDER_IDS.iter().any(is_word)
}

#[inline]
fn call_id<'a>(reading: &mut Reading<'_, 'a>) -> &'a [u8] {
    let id = match reading.kind {
        Kind::Tool | Kind::Phase if reading.has(Slot::CallId) => reading.get(Slot::CallId),
        Kind::Tool if reading.has(Slot::InheritedCallId) => {
            reading.flags |= Flags::INHERITED_CALL_ID;
            reading.get(Slot::InheritedCallId)
        }
        _ => return b"",
    };
    match as_name(id) {
        Cow::Borrowed(id) => id.as_bytes(),
        Cow::Owned(id) => reading.arena.alloc_str(&id).as_bytes(),
    }
}
