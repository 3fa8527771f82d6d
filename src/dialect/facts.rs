//! What a span has of its own, beside its class. Most of it is absent or small, so it is stored packed.

use std::num::NonZeroU32;

use super::{Billing, ClassFacts, Flags, Usage};
use crate::base::intern::Name;
use crate::base::pack::{pack, unpack};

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

/// The conversation, ordinal, usage, fingerprint and call id.
type Packed<'a> = (u32, u32, Option<[u32; 4]>, Option<[u8; 8]>, &'a [u8]);

/// A span's facts as they come from the extractor.
pub struct NewFacts<'a> {
    pub(super) facts: Facts<'a>,
    pub(super) billing: Option<&'a Billing>,
}

impl NewFacts<'_> {
    /// No facts take no bytes.
    #[inline]
    pub fn pack(&self, into: &mut Vec<u8>) {
        let facts = &self.facts;
        if *facts == Facts::default() && self.billing.is_none() {
            return;
        }
        let usage = facts.usage;
        let counts = [
            usage.input,
            usage.output,
            usage.cache_read,
            usage.cache_write,
        ];
        // The id is appended apart, as one copy instead of a byte at a time.
        let head = (
            facts.conversation.map_or(0, Name::slot),
            facts.ordinal.map_or(0, |ordinal| ordinal.0.get()),
            (counts != [0; 4]).then_some(counts),
            (facts.fingerprint != 0).then(|| facts.fingerprint.to_le_bytes()),
            facts.call_id.len(),
        );
        pack(&head, into);
        into.extend_from_slice(facts.call_id);
        if let Some(billing) = self.billing {
            pack(billing, into);
        }
    }
}

impl<'a> Facts<'a> {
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
