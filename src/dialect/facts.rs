//! What is kept of a span. The part that many spans have in common is interned, as its shape.

use std::num::NonZeroU32;
use std::sync::{LazyLock, OnceLock};

use super::{Billing, Usage};
use crate::base::intern::{Interned, Name, Pool, Pooled};
use crate::base::pack::{pack, unpack};
use crate::ingest::format::Origin;

/// The family of a span's declared operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
    Missing,
}

impl Kind {
    pub fn name(self) -> &'static str {
        [
            "inference",
            "embeddings",
            "tool",
            "agent",
            "workflow",
            "auxiliary",
            "phase",
            "structure",
            "undeclared",
            "missing",
        ][self as usize]
    }

    pub fn is_model(self) -> bool {
        matches!(self, Self::Inference | Self::Embeddings)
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
        /// The model's finish reason says that it asked for no tool.
        const ASKED_NO_CALLS = 1 << 15;
        /// A [`Billing`] is packed after the span's facts.
        const HAS_BILLING = 1 << 16;
    }
}

/// A turn's explicit number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ordinal(NonZeroU32);

impl Ordinal {
    pub fn new(value: u64) -> Option<Self> {
        NonZeroU32::new(u32::try_from(value).ok()?.checked_add(1)?).map(Self)
    }

    pub fn get(self) -> u32 {
        self.0.get() - 1
    }
}

#[derive(Debug, Default)]
pub struct EmitterFacts {
    pub origin: Origin,
    /// The scope's name and version.
    pub name: Option<Name>,
    pub conversation: Option<Name>,
    /// Equal for spans that were timed by one clock.
    pub clock: u64,
    /// The dialects that this scope calls for, one bit each.
    pub(super) dialects: u32,
}

pub type Emitter = Interned<EmitterFacts>;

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
    pub model: Option<Name>,
    pub provider: Option<Name>,
    pub error_type: Option<Name>,
    /// How many tool calls a model response is known to have asked for.
    pub calls_asked: u8,
    /// The keys that hold token counts which no dialect reads, on a span with no other usage.
    pub unread_usage: Option<Name>,
    /// Its `gen_ai.*` keys, sorted.
    pub keys: Interned<Vec<Name>>,
    pub emitter: Emitter,
    /// For the rules that look at the shape alone, so that they run once per shape.
    pub verdict: OnceLock<u32>,
}

pub type SpanClass = Interned<ClassFacts>;

impl ClassFacts {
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

/// What a span has of its own, beside its shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts<'a> {
    pub conversation: Option<Name>,
    pub ordinal: Option<Ordinal>,
    pub usage: Usage,
    /// The digest of a tool's arguments, or of a model's response id; 0 if there is none.
    pub fingerprint: u64,
    /// Empty if there is none.
    pub call_id: &'a [u8],
}

/// Most of a span's facts are absent or small, so they are stored packed.
type Packed<'a> = (u32, u32, Option<[u32; 4]>, Option<[u8; 8]>, &'a [u8]);

impl<'a> Facts<'a> {
    /// No facts take no bytes.
    #[inline]
    pub fn pack(&self, into: &mut Vec<u8>) {
        if *self == Self::default() {
            return;
        }
        let Usage {
            input,
            output,
            cache_read,
            cache_write,
        } = self.usage;
        let usage =
            Some([input, output, cache_read, cache_write]).filter(|counts| *counts != [0; 4]);
        let (conversation, ordinal) = (
            self.conversation.map_or(0, Name::slot),
            self.ordinal.map_or(0, |ordinal| ordinal.0.get()),
        );
        // The id is appended apart, as one copy instead of a byte at a time.
        let head = (
            conversation,
            ordinal,
            usage,
            (self.fingerprint != 0).then(|| self.fingerprint.to_le_bytes()),
            self.call_id.len(),
        );
        pack(&head, into);
        into.extend_from_slice(self.call_id);
    }

    #[inline(always)]
    pub fn unpack(bytes: &'a [u8]) -> Self {
        let (conversation, ordinal, usage, fingerprint, call_id): Packed<'a> = unpack(bytes);
        let [input, output, cache_read, cache_write] = usage.unwrap_or_default();
        Self {
            conversation: Name::from_slot(conversation),
            ordinal: NonZeroU32::new(ordinal).map(Ordinal),
            usage: Usage {
                input,
                output,
                cache_read,
                cache_write,
            },
            fingerprint: fingerprint.map_or(0, u64::from_le_bytes),
            call_id,
        }
    }
}

impl Billing {
    /// Of a span of this class, whose packed facts start `bytes`.
    pub fn unpack(class: &ClassFacts, bytes: &[u8]) -> Self {
        if !class.is(Flags::HAS_BILLING) {
            return Self::default();
        }
        unpack::<(Packed<'_>, Self)>(bytes).1
    }
}

impl SpanClass {
    /// Of a span that is not in the input.
    pub fn missing() -> Self {
        static SHAPE: LazyLock<SpanClass> = LazyLock::new(|| {
            let shape = ClassFacts {
                name: Name::new("missing span"),
                kind: Kind::Missing,
                flags: Flags::empty(),
                operation: None,
                translated_from: None,
                agent_id: None,
                agent_name: None,
                tool: None,
                call_index: None,
                model: None,
                provider: None,
                error_type: None,
                calls_asked: 0,
                unread_usage: None,
                keys: Interned::by_digest(0, Vec::new),
                emitter: Emitter::by_digest(0, EmitterFacts::default),
                verdict: OnceLock::new(),
            };
            SpanClass::by_digest(0, || shape)
        });
        *SHAPE
    }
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
