//! A span while its dialects are being applied.

use bumpalo::Bump;

use super::keys::SLOTS;
use super::usage::Reported;
use super::{EmitterFacts, Flags, Kind, Slot, standard};
use crate::ingest::format::{RawSpan, SpanId, Value};

/// In a translation table: declared, but as nothing that the conventions have a name for.
pub const STRUCTURE: &str = "";
pub const SPAN_NAME: &str = "span name";

pub struct Reading<'s, 'a> {
    pub span: &'s RawSpan<'a>,
    pub emitter: &'static EmitterFacts,
    pub arena: &'a Bump,
    pub slots: [Value<'a>; SLOTS],
    pub kind: Kind,
    pub translated_from: Option<&'static str>,
    pub flags: Flags,
    pub reported: Reported,
    /// Set when this is the start record of its own parent: that span's parent.
    pub starts_child_of: Option<SpanId>,
}

impl<'s, 'a> Reading<'s, 'a> {
    #[inline(always)]
    pub fn new(span: &'s RawSpan<'a>, emitter: &'static EmitterFacts, arena: &'a Bump) -> Self {
        let (slots, kind, flags, reported) = (
            [Value::Null; SLOTS],
            Kind::Undeclared,
            Flags::empty(),
            Reported::default(),
        );
        Self {
            span,
            emitter,
            arena,
            slots,
            kind,
            translated_from: None,
            flags,
            reported,
            starts_child_of: None,
        }
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value<'a> {
        self.slots[slot as usize]
    }

    pub fn set(&mut self, slot: Slot, value: Value<'a>) {
        self.slots[slot as usize] = value;
    }

    /// Gives a fact that no standard key gave.
    pub fn fill(&mut self, slot: Slot, value: Value<'a>) {
        self.set(slot, self.get(slot).or(value));
    }

    /// As `fill`, for keys too common to mean anything outside their dialect.
    pub fn fill_from(&mut self, keys: &[(Slot, &str)]) {
        for (slot, key) in keys {
            self.fill(*slot, self.span.attribute(key));
        }
    }

    #[inline]
    pub fn count(&self, slot: Slot) -> u32 {
        match self.get(slot) {
            Value::Null => 0,
            value => value
                .whole()
                .and_then(|count| count.try_into().ok())
                .unwrap_or(0),
        }
    }

    pub fn has_standard_operation(&self) -> bool {
        self.kind != Kind::Undeclared && !self.flags.contains(Flags::UNKNOWN_OPERATION)
    }

    /// Records what `source` declared, over whatever was declared before.
    pub fn declare(&mut self, source: &'static str, operation: &'static str) {
        self.kind = standard::operation(Value::literal(operation))
            .map_or(Kind::Structure, |(_, kind)| kind);
        self.set(Slot::Operation, Value::literal(operation));
        self.translated_from = Some(source);
        self.flags.remove(Flags::UNKNOWN_OPERATION);
    }

    /// Translates a dialect's kind key, unless the span has an operation already. A value that the table
    /// lacks is structure.
    pub fn translate(&mut self, key: &'static str, table: &[(&str, &'static str)]) {
        self.translate_value(key, self.span.attribute(key), table);
    }

    pub fn translate_value(
        &mut self,
        source: &'static str,
        value: Value<'a>,
        table: &[(&str, &'static str)],
    ) {
        if !value.is_set() || self.has_standard_operation() && self.kind != Kind::Structure {
            return;
        }
        match table.iter().find(|(known, _)| value.is(known)) {
            Some((_, operation)) => self.declare(source, operation),
            None if self.kind == Kind::Undeclared => self.declare(source, STRUCTURE),
            None => return,
        }
        self.fill(Slot::Operation, value);
    }

    /// For dialects in which a tool or agent is named by its span.
    pub fn name_subject(&mut self, name: Value<'a>) {
        match self.kind {
            Kind::Tool => self.fill(Slot::Tool, name),
            Kind::Agent => self.fill(Slot::AgentName, name),
            _ => {}
        }
    }

    /// Gives the call id from a value that the call's descendants carry too.
    pub fn inherit_call_id(&mut self, id: Value<'a>) {
        if self.kind == Kind::Tool && !self.get(Slot::CallId).is_set() && id.is_set() {
            self.set(Slot::CallId, id);
            self.flags |= Flags::INHERITED_CALL_ID;
        }
    }

    /// An attribute that holds JSON, as text or as a structure.
    pub fn object(&self, key: &str) -> Value<'a> {
        self.span.attribute(key).structure(self.arena)
    }

    pub fn scope_has(&self, part: &str) -> bool {
        self.emitter.origin.scope_name.contains(part)
    }
}
