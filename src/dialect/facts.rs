//! What a span has of its own, beside its class. Most of it is absent or small, so it is stored packed.

use std::num::NonZeroU32;

use super::{Billing, ClassFacts, Flags, Usage};
use crate::base::intern::Name;
use crate::base::pack::{Unpacker, pack};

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

bitflags::bitflags! {
    /// Packed facts begin with this, and go on with those that are present, in this order.
    #[derive(Clone, Copy)]
    struct Present: u8 {
        const CONVERSATION = 1;
        const ORDINAL = 1 << 1;
        const USAGE = 1 << 2;
        const FINGERPRINT = 1 << 3;
        const CALL_ID = 1 << 4;
    }
}

/// A span's facts as they come from the extractor.
pub struct NewFacts<'a> {
    pub(super) facts: Facts<'a>,
    pub(super) billing: Option<&'a Billing>,
}

impl NewFacts<'_> {
    /// No facts take no bytes.
    #[inline]
    pub fn pack(&self, into: &mut Vec<u8>) {
        if self.facts != Facts::default() || self.billing.is_some() {
            self.facts.pack(into);
        }
        if let Some(billing) = self.billing {
            pack(billing, into);
        }
    }
}

impl<'a> Facts<'a> {
    #[inline]
    fn pack(&self, into: &mut Vec<u8>) {
        let (start, mut present) = (into.len(), Present::empty());
        into.push(0);
        if let Some(conversation) = self.conversation {
            present |= Present::CONVERSATION;
            pack(&conversation.slot(), into);
        }
        if let Some(Ordinal(ordinal)) = self.ordinal {
            present |= Present::ORDINAL;
            pack(&ordinal, into);
        }
        if self.usage != Usage::default() {
            present |= Present::USAGE;
            pack(&self.usage, into);
        }
        if self.fingerprint != 0 {
            present |= Present::FINGERPRINT;
            into.extend(self.fingerprint.to_le_bytes());
        }
        if !self.call_id.is_empty() {
            present |= Present::CALL_ID;
            pack(&self.call_id.len(), into);
            into.extend_from_slice(self.call_id);
        }
        into[start] = present.bits();
    }

    #[inline(always)]
    pub fn unpack(bytes: &'a [u8]) -> Self {
        Self::take_from(&mut Unpacker::new(bytes))
    }

    #[inline(always)]
    fn take_from(packed: &mut Unpacker<'a>) -> Self {
        let mut facts = Self::default();
        let present = Present::from_bits_retain(packed.take());
        if present.contains(Present::CONVERSATION) {
            facts.conversation = Name::from_slot(packed.take());
        }
        if present.contains(Present::ORDINAL) {
            facts.ordinal = NonZeroU32::new(packed.take()).map(Ordinal);
        }
        if present.contains(Present::USAGE) {
            facts.usage = packed.take();
        }
        if present.contains(Present::FINGERPRINT) {
            facts.fingerprint = u64::from_le_bytes(packed.take());
        }
        if present.contains(Present::CALL_ID) {
            facts.call_id = packed.take();
        }
        facts
    }
}

impl Billing {
    /// Of a span of this class, whose packed facts start `bytes`.
    pub fn unpack(class: &ClassFacts, bytes: &[u8]) -> Self {
        if !class.is(Flags::HAS_BILLING) {
            return Self::default();
        }
        let mut packed = Unpacker::new(bytes);
        Facts::take_from(&mut packed);
        packed.take()
    }
}
