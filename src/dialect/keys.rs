//! One table of every dialect's attribute keys, so that each key of a span is looked up once.

use std::sync::LazyLock;

use serde::Deserialize;
use strum::{EnumCount, IntoStaticStr};

use super::catalog::DialectId;
use super::{Catalog, Vocabulary};
use crate::base::digest;
use crate::base::key_map::KeyMap;

/// One thing that a span can say. Dialect files call it a fact, and name it as `serde` does here.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, EnumCount, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Slot {
    Operation,
    Conversation,
    Session,
    Ordinal,
    AgentId,
    AgentName,
    Tool,
    CallId,
    /// A call id that the call's descendants carry too.
    InheritedCallId,
    CallIndex,
    /// The model that answered.
    Model,
    RequestModel,
    Provider,
    Server,
    ServiceTier,
    ResponseId,
    FinishReason,
    ErrorType,
    #[serde(rename = "input_tokens")]
    Input,
    #[serde(rename = "output_tokens")]
    Output,
    #[serde(rename = "cache_read_tokens")]
    CacheRead,
    #[serde(rename = "cache_write_tokens")]
    CacheWrite,
    #[serde(rename = "reasoning_tokens")]
    Reasoning,
    #[serde(rename = "total_tokens")]
    Total,
    /// An object that holds the span's usage, in any provider's shape.
    Usage,
    /// In dollars.
    Cost,
    /// Of a record that stands for the start of its own parent: that parent's parent.
    Grandparent,
    /// What went in: a model's messages, an agent's task, or a tool's arguments.
    Prompt,
    /// What came out.
    Reply,
    System,
    Definitions,
    Arguments,
    Result,
}

/// Every key that can fill a slot, best first.
pub fn keys_for(slot: Slot) -> impl Iterator<Item = &'static str> {
    static KEYS: LazyLock<[Vec<&str>; Slot::COUNT]> = LazyLock::new(|| {
        let mut keys = [const { Vec::new() }; Slot::COUNT];
        for (slot, key) in Catalog::current().keys(false) {
            keys[slot as usize].push(key);
        }
        keys
    });
    KEYS[slot as usize].iter().copied()
}

/// What a key holds. The model that was asked for counts as the model.
pub fn slot_of(key: &[u8]) -> Option<Slot> {
    static TABLE: LazyLock<KeyTable> = LazyLock::new(|| KeyTable::new(&Vocabulary::default()));
    match TABLE.get(key)?.slot? {
        Slot::RequestModel => Some(Slot::Model),
        slot => Some(slot),
    }
}

/// The priority of a key that the user names with a flag.
pub(super) const CHOSEN: u16 = u16::MAX;

#[derive(Default)]
pub(super) struct KeyMeaning {
    pub slot: Option<Slot>,
    /// Of two keys for one slot, the higher wins.
    pub priority: u16,
    /// Its share of the digest of a span's `gen_ai.*` keys.
    pub digest: u64,
    /// The dialects that are recognised by this key.
    pub dialects: Vec<DialectId>,
}

pub(super) struct KeyTable(KeyMap<KeyMeaning>);

impl KeyTable {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let catalog = Catalog::current();
        let mut table = Self(KeyMap::default());
        let priorities = (1..CHOSEN).rev();
        for ((slot, key), priority) in catalog.keys(vocabulary.strict).zip(priorities) {
            let meaning = table.meaning(key);
            if meaning.slot.is_none() && !(vocabulary.strict && slot == Slot::Session) {
                meaning.slot = Some(slot);
                meaning.priority = priority;
            }
        }
        for (id, dialect) in catalog.dialects(vocabulary.strict).iter().enumerate() {
            for key in dialect.recognise.keys.iter() {
                if !key.starts_with('*') {
                    table.meaning(key).dialects.push(id);
                }
            }
        }
        for (slot, key) in [
            (Slot::Conversation, &vocabulary.conversation_key),
            (Slot::Ordinal, &vocabulary.ordinal_key),
        ] {
            let Some(key) = key else { continue };
            let meaning = table.meaning(key);
            meaning.slot = Some(slot);
            meaning.priority = CHOSEN;
            // A key that the user chose is a correlation key, and no sign of a GenAI span.
            if !vocabulary.strict {
                meaning.digest = 0;
            }
        }
        table
    }

    fn meaning(&mut self, key: &str) -> &mut KeyMeaning {
        self.0.entry(key, || KeyMeaning {
            digest: gen_ai_key(key.as_bytes()).map_or(0, digest),
            ..KeyMeaning::default()
        })
    }

    #[inline(always)]
    pub fn get(&self, key: &[u8]) -> Option<&KeyMeaning> {
        self.0.get(key)
    }
}

/// The key if it is in the `gen_ai` namespace, cut before its first index: `gen_ai.prompt.3.role` is `gen_ai.prompt`.
#[inline]
pub(super) fn gen_ai_key(key: &[u8]) -> Option<&[u8]> {
    key.starts_with(b"gen_ai.").then(|| before_index(key))
}

#[inline]
pub(super) fn before_index(key: &[u8]) -> &[u8] {
    // `cache_write.1h` has no index.
    let is_index = |rest: &[u8]| {
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        digits > 0 && rest.get(digits).is_none_or(|next| *next == b'.')
    };
    let dot = (0..key.len()).find(|at| key[*at] == b'.' && is_index(&key[at + 1..]));
    &key[..dot.unwrap_or(key.len())]
}
