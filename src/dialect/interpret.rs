//! Runs the dialects on a span: their keys first, then the rules of those that recognise it.

use smallvec::SmallVec;
use strum::EnumCount;

use super::catalog::DialectId;
use super::definition::{
    Declaration, Dialect, DialectRule, Location, Mark, OneOrMany, Operation, Pattern,
    RuleCondition, Source,
};
use super::keys::{CHOSEN, KeyTable, gen_ai_key};
use super::reading::unquoted;
use super::{Catalog, Flags, Kind, Reading, Slot, Vocabulary, literal, standard, usage};
use crate::base::digest;
use crate::ingest::format::{RawSpan, Reader, Value};

type Recognised = SmallVec<DialectId, 4>;

/// The catalog, indexed for one vocabulary.
pub struct Interpreter {
    dialects: &'static [Dialect],
    pub table: KeyTable,
    /// The starts of span names that dialects are recognised by, under their first byte.
    name_starts: ByByte,
    /// The ends of keys that dialects are recognised by, under their last byte.
    key_ends: ByByte,
}

type ByByte = [Vec<(&'static [u8], DialectId)>; 256];

impl Interpreter {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let dialects = Catalog::current().dialects(vocabulary.strict);
        let mut name_starts = [const { Vec::new() }; 256];
        let mut key_ends = [const { Vec::new() }; 256];
        for (id, dialect) in dialects.iter().enumerate() {
            for start in dialect.recognise.names.iter() {
                if let start @ [first, ..] = start.as_bytes() {
                    name_starts[usize::from(*first)].push((start, id));
                }
            }
            for key in dialect.recognise.keys.iter() {
                if let [b'*', end @ ..] = key.as_bytes()
                    && let Some(last) = end.last()
                {
                    key_ends[usize::from(*last)].push((end, id));
                }
            }
        }
        Self {
            dialects,
            table: KeyTable::new(vocabulary),
            name_starts,
            key_ends,
        }
    }

    #[inline]
    pub fn run(&self, reading: &mut Reading<'_, '_>) {
        let mut recognised = Recognised::new();
        self.read_keys(reading, &mut recognised);
        read_standard_operation(reading);
        let name = reading.span.name.bytes();
        if let Some(initial) = name.first() {
            for (start, id) in &self.name_starts[usize::from(*initial)] {
                if name.starts_with(start) {
                    recognised.push(*id);
                }
            }
        }
        let by_scope = &reading.emitter.get().dialects;
        if !recognised.is_empty() || !by_scope.is_empty() {
            recognised.extend(by_scope);
            self.run_rules(reading, recognised);
        }
    }

    #[inline]
    fn read_keys(&self, reading: &mut Reading<'_, '_>, recognised: &mut Recognised) {
        let mut priorities = [0; Slot::COUNT];
        let mut keys_digest = 0u64;
        for attribute in &reading.span.attributes {
            if !attribute.value.is_set() {
                continue;
            }
            let Some(meaning) = self.table.get(attribute.key) else {
                keys_digest = keys_digest.wrapping_add(gen_ai_key(attribute.key).map_or(0, digest));
                reading.is_unusual |= usage::may_be_in(attribute);
                self.recognise_by_end(attribute.key, recognised);
                continue;
            };
            keys_digest = keys_digest.wrapping_add(meaning.digest);
            if !meaning.dialects.is_empty() {
                recognised.extend(&meaning.dialects);
            }
            if let Some(slot) = meaning.slot
                && meaning.priority >= priorities[slot as usize]
            {
                reading.slots[slot as usize] = &attribute.value;
                priorities[slot as usize] = meaning.priority;
            }
        }
        reading.keys_digest = keys_digest;
        if priorities[Slot::Conversation as usize] == CHOSEN {
            reading.flags |= Flags::CHOSEN_ID;
        }
    }

    #[inline]
    fn recognise_by_end(&self, key: &[u8], recognised: &mut Recognised) {
        let Some(last) = key.last() else { return };
        for (end, id) in &self.key_ends[usize::from(*last)] {
            if key.ends_with(end) {
                recognised.push(*id);
            }
        }
    }

    fn run_rules(&self, reading: &mut Reading<'_, '_>, mut recognised: Recognised) {
        reading.is_unusual = true;
        recognised.sort_unstable();
        recognised.dedup();
        for id in recognised {
            let dialect = &self.dialects[id];
            if !dialect.advice.is_empty() {
                reading.adviser = Some(dialect);
            }
            for rule in &dialect.rules {
                if applies(rule, reading) {
                    apply(rule, reading);
                }
            }
        }
    }
}

#[inline]
fn read_standard_operation(reading: &mut Reading<'_, '_>) {
    if !reading.has(Slot::Operation) {
        return;
    }
    let written = reading.get(Slot::Operation);
    match standard::operation(written) {
        Some((name, kind)) => {
            reading.kind = kind;
            if written.bytes() != name.as_bytes() {
                reading.set(Slot::Operation, Value::literal(name));
            }
        }
        None => {
            reading.kind = Kind::Structure;
            reading.flags |= Flags::UNKNOWN_OPERATION;
        }
    }
}

fn applies(rule: &'static DialectRule, reading: &Reading<'_, '_>) -> bool {
    let holds = |condition: &'static RuleCondition| {
        fits(
            &condition.patterns,
            value_of(&condition.source, reading),
            reading,
        )
    };
    (rule.on.is_empty() || rule.on.contains(&reading.kind))
        && rule.when.iter().all(holds)
        && !rule.unless.iter().any(holds)
}

fn fits(patterns: &[Pattern], value: Value<'_>, reading: &Reading<'_, '_>) -> bool {
    let name = reading.span.name;
    if value.bytes().contains(&b'\\') {
        let (value, name) = (value.text(), name.text());
        return patterns
            .iter()
            .any(|pattern| pattern.fits(value.as_bytes(), name.as_bytes()));
    }
    patterns
        .iter()
        .any(|pattern| pattern.fits(value.bytes(), name.bytes()))
}

fn apply(rule: &'static DialectRule, reading: &mut Reading<'_, '_>) {
    match &rule.declaration {
        Some(Declaration::Fixed(operation)) => {
            let cause = rule
                .when
                .first()
                .map_or("its dialect", |condition| condition.source.place.label());
            declare(reading, cause, *operation, Value::Null);
        }
        Some(Declaration::Translated {
            sources,
            table,
            overrules,
        }) => {
            translate(reading, sources, table, *overrules);
        }
        None => {}
    }
    for slot in &rule.forget {
        reading.set(*slot, Value::Null);
    }
    for (slot, sources) in &rule.read {
        for source in sources.iter() {
            if !reading.has(*slot) {
                reading.set(*slot, value_of(source, reading));
            }
        }
    }
    for mark in &rule.marks {
        set_mark(*mark, reading);
    }
}

/// A value that the table lacks still declares the span, as structure, unless its source is ambiguous.
fn translate(
    reading: &mut Reading<'_, '_>,
    sources: &'static [Source],
    table: &[(Operation, OneOrMany<Pattern>)],
    overrules: bool,
) {
    for source in sources {
        let value = value_of(source, reading);
        if !value.is_set() {
            continue;
        }
        let cause = source.place.label();
        if let Some((operation, _)) = table
            .iter()
            .find(|(_, patterns)| fits(patterns, value, reading))
        {
            return declare(reading, cause, *operation, value);
        }
        if !source.place.is_ambiguous() && (overrules || reading.kind == Kind::Undeclared) {
            declare(reading, cause, Operation::STRUCTURE, value);
        }
    }
}

/// `own_word` is what the emitter calls the operation, and is kept if the conventions have no name for it.
fn declare<'a>(
    reading: &mut Reading<'_, 'a>,
    cause: &'static str,
    operation: Operation,
    own_word: Value<'a>,
) {
    reading.kind = operation.kind;
    reading.set(
        Slot::Operation,
        operation.name.map_or(own_word, Value::literal),
    );
    reading.translated_from = Some(cause);
    reading.flags.remove(Flags::UNKNOWN_OPERATION);
}

fn set_mark(mark: Mark, reading: &mut Reading<'_, '_>) {
    match mark {
        Mark::Failed => reading.flags |= Flags::FAILED,
        Mark::Mirror => reading.flags |= Flags::MIRROR,
        Mark::Mcp => reading.flags |= Flags::MCP,
        Mark::AsksCalls => reading.flags |= Flags::ASKS_CALLS,
        Mark::RunningTotal => reading.flags |= Flags::RUNNING_TOTAL,
        Mark::Incomplete => reading.flags |= Flags::TOTAL_UNREACHED,
        Mark::Remainder => reading.flags |= Flags::REMAINDER,
        Mark::InputExcludesCache => reading.habits.input_excludes_cache = Some(true),
        Mark::InputIncludesCache => reading.habits.input_excludes_cache = Some(false),
        Mark::OutputExcludesReasoning => reading.habits.output_excludes_reasoning = true,
        Mark::Normalised => {
            reading.habits.is_normalised = true;
            reading.flags |= Flags::NORMALISED;
        }
        Mark::StartOfParent => reading.starts_parent = true,
    }
}

fn value_of<'a>(source: &'static Source, reading: &Reading<'_, 'a>) -> Value<'a> {
    let span = reading.span;
    let whole = match &source.place {
        Location::SpanName => span.name,
        Location::Subject => {
            let rest = span.name.bytes().splitn(2, |byte| *byte == b' ').nth(1);
            rest.map_or(Value::Null, Value::String)
        }
        Location::Scope => Value::literal(&reading.emitter.get().origin.scope_name),
        Location::Slot(slot) => reading.get(*slot),
        Location::Text(text) => Value::literal(text),
        Location::Attribute(key) => match key.strip_prefix('*') {
            Some(end) => ending_with(span, end),
            None => span.attribute(key),
        },
        Location::Event { name, key } => in_event(reading, name, key.as_deref()),
    };
    if source.members.is_empty() {
        unquoted(whole)
    } else {
        literal::member(whole, &source.members, reading.arena)
    }
}

fn ending_with<'a>(span: &RawSpan<'a>, end: &str) -> Value<'a> {
    let mut attributes = span.attributes.iter();
    let found = attributes.find(|attribute| attribute.key.ends_with(end.as_bytes()));
    found.map_or(Value::Null, |attribute| attribute.value)
}

/// An attribute of the last event with this name, or the name itself.
fn in_event<'a>(reading: &Reading<'_, 'a>, name: &str, key: Option<&str>) -> Value<'a> {
    let mut found = Value::Null;
    if reading.span.events.contains(name) {
        Reader::entries(reading.span.events, reading.arena, |event| {
            if event.name.is(name) {
                found = key.map_or(event.name, |key| event.attribute(key));
            }
        });
    }
    found
}
