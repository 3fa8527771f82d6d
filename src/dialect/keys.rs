//! One table of every dialect's attribute keys, so that each key of a span is looked up once.

use super::Vocabulary;
use super::vendors::DIALECTS;
use crate::base::digest;
use crate::base::key_map::KeyMap;

/// A fact that an attribute can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Operation,
    Conversation,
    Session,
    Ordinal,
    AgentId,
    AgentName,
    Tool,
    CallId,
    CallIndex,
    Model,
    Provider,
    ResponseId,
    FinishReason,
    ErrorType,
    Input,
    Output,
    CacheRead,
    CacheWrite,
    Reasoning,
    Total,
    /// What went in: a model's messages, an agent's task, or a tool's arguments.
    Prompt,
    /// What came out.
    Reply,
    System,
    Definitions,
    Arguments,
    Result,
}

pub(super) const SLOTS: usize = Slot::Result as usize + 1;

fn all_keys(dialects: usize) -> impl Iterator<Item = (Slot, &'static str)> {
    let groups = DIALECTS[..dialects].iter().flat_map(|dialect| dialect.keys);
    groups.flat_map(|(slot, keys)| keys.iter().map(|key| (*slot, *key)))
}

/// Every key that can give a fact, best first.
pub fn keys_for(slot: Slot) -> impl Iterator<Item = &'static str> {
    all_keys(DIALECTS.len())
        .filter(move |(given, _)| *given == slot)
        .map(|(_, key)| key)
}

pub fn slot_of(key: &[u8]) -> Option<Slot> {
    static TABLE: std::sync::LazyLock<KeyTable> =
        std::sync::LazyLock::new(|| KeyTable::new(&Vocabulary::default()));
    TABLE.get(key)?.slot
}

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub slot: Option<Slot>,
    /// Higher wins.
    pub rank: u16,
    /// The dialects that this key calls for, one bit each.
    pub dialects: u32,
    /// Its share of the digest of a span's `gen_ai.*` keys.
    pub digest: u64,
}

pub(super) struct KeyTable(KeyMap<Entry>);

impl KeyTable {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let mut table = Self(KeyMap::default());
        let dialects = if vocabulary.strict { 1 } else { DIALECTS.len() };
        for (position, (slot, key)) in all_keys(dialects).enumerate() {
            let entry = table.entry(key);
            if entry.slot.is_none() && !(vocabulary.strict && slot == Slot::Session) {
                (entry.slot, entry.rank) = (Some(slot), u16::MAX - 1 - position as u16);
            }
        }
        for (index, dialect) in DIALECTS[..dialects].iter().enumerate() {
            dialect
                .marker_keys
                .iter()
                .for_each(|key| table.entry(key).dialects |= 1 << index);
        }
        for (slot, key) in [
            (Slot::Conversation, &vocabulary.conversation_key),
            (Slot::Ordinal, &vocabulary.ordinal_key),
        ] {
            if let Some(key) = key {
                // A key that the user chose is a correlation key, and no sign of a GenAI span.
                let entry = table.entry(key);
                (entry.slot, entry.rank, entry.digest) = (
                    Some(slot),
                    u16::MAX,
                    if vocabulary.strict { entry.digest } else { 0 },
                );
            }
        }
        table
    }

    fn entry(&mut self, key: &str) -> &mut Entry {
        self.0.entry(key, || Entry {
            digest: gen_ai_key(key.as_bytes()).map_or(0, digest),
            ..Entry::default()
        })
    }

    #[inline(always)]
    pub fn get(&self, key: &[u8]) -> Option<&Entry> {
        self.0.get(key)
    }
}

/// The key if it is in the `gen_ai` namespace, cut before its first index: `gen_ai.prompt.3.role` is `gen_ai.prompt`.
#[inline]
pub(super) fn gen_ai_key(key: &[u8]) -> Option<&[u8]> {
    let index = || {
        key.windows(2)
            .position(|pair| pair[0] == b'.' && pair[1].is_ascii_digit())
    };
    key.starts_with(b"gen_ai.")
        .then(|| &key[..index().unwrap_or(key.len())])
}
