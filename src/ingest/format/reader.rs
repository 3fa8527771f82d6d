//! Walks JSON of any layout, down through its lists, and hands over each span and log record.

use std::ops::Range;

use bumpalo::Bump;
use jiter::Peek;

use super::attributes::{push_flattened, read_attributes};
use super::container::{self, Around, DEPTH_LIMIT, List};
use super::json::{Cursor, Parsed, offset_in};
use super::layouts::{ENTRY, Field, LOG_RECORD, Layout, Nature, OTLP};
use super::object::Object;
use super::records::{self, RecordFault, Records, Suspicion, Unlocated};
use super::span::Surroundings;
use super::template::{Filling, Templates};
use super::walk::RunContext;
use super::{Attribute, Chunk, Origin, RawSpan, Value};
use crate::base::digest;

/// So many spans of a chunk are offered for templates.
const NOVELTIES: usize = 32;
const USUAL_ATTRIBUTES: usize = 24;
const NO_ID: &str = "a span with no id";
const UNKNOWN: &str = "JSON that is no span in any known format";

pub trait Visitor<'a> {
    /// A span or log record, with its own bytes and a tag that the spans of one write share.
    fn visit(&mut self, span: &RawSpan<'a>, bytes: &'a [u8], batch: u16);
    /// A log record that names no span. Returns whether it was kept, and so counts as a visit.
    fn visit_unattached(&mut self, _record: &RawSpan<'a>, _bytes: &'a [u8]) -> bool {
        false
    }
    /// Takes back the latest visits: their line turned out to be torn.
    fn retract(&mut self, visits: usize);
}

/// What reading a chunk found, beside its spans.
#[derive(Default)]
pub struct ReadOutcome {
    pub records: u64,
    pub log_records: u64,
    pub problems: Vec<RecordFault>,
    /// It is a program's console, so text between the spans is normal.
    pub is_console: bool,
    /// Where some spans lie that no template fitted.
    pub novelties: Vec<Range<usize>>,
}

/// What a value has turned out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Recognition {
    /// A record, a container of them, or another signal.
    Known,
    /// With what it is instead.
    Stranger(&'static str),
}

/// What the reader is inside of.
#[derive(Clone, Copy, Default)]
struct Nesting<'a> {
    around: Surroundings<'a>,
    depth: usize,
}

/// What one pass over an object of unknown kind has found.
#[derive(Default)]
struct Survey<'a> {
    members: Vec<Attribute<'a>>,
    /// With what the object adds.
    around: Surroundings<'a>,
    has_span_id: bool,
    is_container: bool,
    /// Lists that came before the member which they need, or that may belong to a record.
    postponed: Vec<(List, Value<'a>)>,
}

pub struct Reader<'a> {
    arena: &'a Bump,
    span: RawSpan<'a>,
    bytes: &'a [u8],
    batch: u16,
    visits: usize,
    /// Inside a broken record, where links and references can be mistaken for spans.
    is_salvaging: bool,
    faults: Vec<Unlocated>,
    outcome: ReadOutcome,
    templates: Option<&'a Templates>,
    /// How many more bytes may be tried against the templates in vain.
    template_budget: usize,
}

impl<'a> Reader<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self {
            arena,
            span: RawSpan::default(),
            bytes: &[],
            batch: 0,
            visits: 0,
            is_salvaging: false,
            faults: Vec::new(),
            outcome: ReadOutcome::default(),
            templates: None,
            template_budget: 0,
        }
    }

    /// It reads the same, and sooner.
    pub fn with(self, templates: &'a Templates) -> Self {
        Self {
            templates: Some(templates),
            ..self
        }
    }

    pub fn read(&mut self, chunk: &'a Chunk, visitor: &mut impl Visitor<'a>) -> ReadOutcome {
        self.bytes = &chunk.bytes;
        self.template_budget = chunk.bytes.len() / 8;
        match &chunk.context {
            Some(context) => self.run(0..self.bytes.len(), context, visitor),
            None => self.top_level(chunk.offset, visitor),
        }
        self.outcome.problems = records::locate(std::mem::take(&mut self.faults), chunk);
        std::mem::take(&mut self.outcome)
    }

    /// Reads the one record that `bytes` holds, as it was read before: a span under `origin`, or a log record.
    pub fn reread(&mut self, bytes: &'a [u8], origin: Option<&'a Origin>) -> Option<&RawSpan<'a>> {
        self.bytes = bytes;
        self.template_budget = bytes.len();
        self.span.attributes.reserve(USUAL_ATTRIBUTES);
        let around = origin.map(Origin::surroundings).unwrap_or_default();
        let mut cursor = Cursor::new(bytes);
        if origin.is_some() {
            if self.fit(&mut cursor, around).is_some() {
                return Some(&self.span);
            }
            self.offer_for_template(0..bytes.len());
        }
        if around.is_otlp {
            self.read_as(&OTLP, &mut cursor, around).ok()?;
            return Some(&self.span);
        }
        let nesting = Nesting {
            around,
            depth: DEPTH_LIMIT,
        };
        let members = self.survey(&mut cursor, nesting, &mut Nobody).ok()?.members;
        let layout = match Layout::of(&members) {
            // It was known for a log record by the list that it stood in.
            layout if origin.is_none() && layout.nature != Nature::Log => &LOG_RECORD,
            layout => layout,
        };
        self.read_members(layout, &members, around);
        Some(&self.span)
    }

    /// Whether a span that was read again fitted no template.
    pub fn has_novelty(&self) -> bool {
        !self.outcome.novelties.is_empty()
    }

    /// Calls `each` for every entry of a span's events or links.
    pub fn entries(list: Value<'a>, arena: &'a Bump, mut each: impl FnMut(&RawSpan<'a>)) {
        let Value::Json(bytes @ [b'[', _, _, ..]) = list.structure(arena) else {
            return;
        };
        let mut reader = Self::new(arena);
        let read = Cursor::new(bytes).elements(|cursor, peek| {
            if peek != Peek::Object {
                return cursor.value().map(drop);
            }
            reader.read_as(&ENTRY, cursor, Surroundings::default())?;
            each(&reader.span);
            Ok(())
        });
        debug_assert!(read.is_ok(), "the list was parsed once already");
    }

    /// Reads the values of a chunk that starts at `offset` of its stream, one after another.
    fn top_level(&mut self, offset: u64, visitor: &mut impl Visitor<'a>) {
        let mut records = Records::new(self.bytes);
        while let Some(start) = records.next(&mut self.faults) {
            // An array is one write, whose order says nothing about the order of export.
            self.batch = digest(offset + start as u64) as u16;
            self.visits = 0;
            self.is_salvaging = records.is_salvaging();
            let faults_before = self.faults.len();
            let mut cursor = Cursor::at(self.bytes, start);
            match self.value(&mut cursor, Nesting::default(), visitor) {
                Ok(recognition) => {
                    records.accept(cursor.position());
                    match recognition {
                        _ if self.is_salvaging => {}
                        Recognition::Known => self.outcome.records += 1,
                        Recognition::Stranger(cause) => {
                            self.faults
                                .push((start, Suspicion::OtherJson, cause.into()))
                        }
                    }
                }
                Err(fault) => {
                    visitor.retract(self.visits);
                    self.faults.truncate(faults_before);
                    match records.salvage(start, &fault, &mut self.faults) {
                        Some(runs) => {
                            for (run, context) in runs {
                                self.run(run, &context, visitor);
                            }
                        }
                        None => records.reject(start, &fault, &mut self.faults),
                    }
                }
            }
        }
    }

    /// Reads some elements of a list, which a walk has found whole.
    fn run(&mut self, run: Range<usize>, context: &RunContext, visitor: &mut impl Visitor<'a>) {
        let mut nesting = Nesting {
            depth: 1,
            ..Nesting::default()
        };
        for (member, json) in &context.members {
            let json = self.arena.alloc_slice_copy(json);
            nesting
                .around
                .set(*member, Cursor::new(json).value().unwrap_or_default());
        }
        for list in &context.lists {
            nesting.around.enter(*list);
        }
        let list = context.lists.last().copied().unwrap_or(List::Plain);
        let mut cursor = Cursor::at(&self.bytes[..run.end], run.start);
        let mut elements = Elements::of(list);
        while self
            .element(&mut cursor, nesting, &mut elements, visitor)
            .is_ok()
            && cursor.next_element().is_ok_and(|next| next.is_some())
        {}
        if let Recognition::Stranger(cause) = elements.conclude(&mut self.faults) {
            self.faults
                .push((run.start, Suspicion::OtherJson, cause.into()));
        }
    }

    fn value(
        &mut self,
        cursor: &mut Cursor<'a>,
        nesting: Nesting<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Recognition> {
        match cursor.peek()? {
            Peek::Array if nesting.depth < DEPTH_LIMIT => {
                self.list(cursor, List::Plain, nesting, visitor)
            }
            Peek::Object => self.object(cursor, nesting, visitor),
            _ => cursor.value().map(|_| Recognition::Stranger(UNKNOWN)),
        }
    }

    fn list(
        &mut self,
        cursor: &mut Cursor<'a>,
        list: List,
        mut nesting: Nesting<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Recognition> {
        nesting.around.enter(list);
        nesting.depth += 1;
        let mut elements = Elements::of(list);
        cursor.peek()?;
        cursor.elements(|cursor, _| self.element(cursor, nesting, &mut elements, visitor))?;
        Ok(elements.conclude(&mut self.faults))
    }

    #[inline]
    fn element(
        &mut self,
        cursor: &mut Cursor<'a>,
        nesting: Nesting<'a>,
        elements: &mut Elements,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<()> {
        let peek = cursor.peek()?;
        let start = cursor.position();
        let holds_records = matches!(elements.list, List::Spans | List::LogRecords);
        let recognition = if peek == Peek::Object && holds_records && nesting.around.is_otlp {
            self.otlp_record(cursor, nesting.around, visitor)?
        } else {
            self.value(cursor, nesting, visitor)?
        };
        elements.note(recognition, start, peek);
        Ok(())
    }

    #[inline]
    fn otlp_record(
        &mut self,
        cursor: &mut Cursor<'a>,
        around: Surroundings<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Recognition> {
        let start = cursor.position();
        let object = match self.fit(cursor, around) {
            Some(object) => object,
            None => {
                let object = self.read_as(&OTLP, cursor, around)?;
                self.offer_for_template(start..cursor.position());
                object
            }
        };
        Ok(self.hand_over(&object, cursor.since(start), visitor))
    }

    /// An object that may be a record of any layout, a container, or neither.
    fn object(
        &mut self,
        cursor: &mut Cursor<'a>,
        nesting: Nesting<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Recognition> {
        let start = cursor.position();
        if !nesting.around.is_otlp
            && let Some(object) = self.fit(cursor, nesting.around)
        {
            return self.record(&object, cursor.since(start), nesting, visitor);
        }
        let survey = self.survey(cursor, nesting, visitor)?;
        if self.read_lists(&survey, nesting, visitor)? {
            return Ok(Recognition::Known);
        }
        let layout = Layout::of(&survey.members);
        if let Nature::Lookalike(cause) = layout.nature {
            return Ok(Recognition::Stranger(cause));
        }
        let object = self.read_members(layout, &survey.members, nesting.around);
        match self.record(&object, cursor.since(start), nesting, visitor)? {
            Recognition::Known => {
                self.offer_for_template(start..cursor.position());
                Ok(Recognition::Known)
            }
            stranger if survey.has_span_id => Ok(stranger),
            stranger => Ok(self
                .read_wrapped(&survey, nesting, visitor)?
                .unwrap_or(stranger)),
        }
    }

    /// Collects the members of the object here. The lists of a container are read as they come, where they can be.
    fn survey(
        &mut self,
        cursor: &mut Cursor<'a>,
        nesting: Nesting<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Survey<'a>> {
        let mut survey = Survey {
            around: nesting.around,
            ..Survey::default()
        };
        let mut latest_around = None;
        cursor.members(|cursor, key| {
            let may_enter =
                nesting.depth < DEPTH_LIMIT && !survey.has_span_id && cursor.peek()? == Peek::Array;
            let list = if may_enter { List::under(key) } else { None };
            if let Some(list) = list
                && (list == List::Resources
                    || latest_around.is_some_and(|around| list.is_served_by(around)))
            {
                survey.is_container = true;
                let nesting = Nesting {
                    around: survey.around,
                    ..nesting
                };
                return self.list(cursor, list, nesting, visitor).map(drop);
            }
            let value = cursor.value()?;
            if let Some(list) = list {
                survey.postponed.push((list, value));
            } else if let Some(around) = Around::under(key) {
                survey.around.set(around, value);
                latest_around = Some(around);
            } else if key == b"trace" {
                survey
                    .around
                    .set(Around::Session, value.get(&["sessionId", "session_id"]));
            }
            survey.has_span_id |= container::gives_span_id(key, value);
            survey.is_container |= container::is_other_signal(key);
            survey.members.push(Attribute { key, value });
            Ok(())
        })?;
        Ok(survey)
    }

    /// Reads the lists that were postponed, and returns whether the object is a container.
    fn read_lists(
        &mut self,
        survey: &Survey<'a>,
        nesting: Nesting<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<bool> {
        let mut is_container = survey.is_container;
        if !survey.has_span_id {
            let nesting = Nesting {
                around: survey.around,
                ..nesting
            };
            for (list, value) in &survey.postponed {
                is_container |= self.list(&mut self.cursor_at(*value), *list, nesting, visitor)?
                    == Recognition::Known;
            }
        }
        Ok(is_container)
    }

    /// `None` if the object wraps nothing that is known.
    fn read_wrapped(
        &mut self,
        survey: &Survey<'a>,
        nesting: Nesting<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Option<Recognition>> {
        let nesting = Nesting {
            around: survey.around,
            depth: nesting.depth + 1,
        };
        let mut recognition = None;
        for Attribute { key, value } in &survey.members {
            if container::is_wrapper(key)
                && value.is_object()
                && nesting.depth < DEPTH_LIMIT
                && self.object(&mut self.cursor_at(*value), nesting, visitor)? == Recognition::Known
            {
                recognition = Some(Recognition::Known);
            }
        }
        Ok(recognition)
    }

    fn cursor_at(&self, value: Value<'a>) -> Cursor<'a> {
        Cursor::at(self.bytes, offset_in(self.bytes, value.bytes()))
    }

    /// Hands over the record that was just read, and then reads those that are nested in it.
    fn record(
        &mut self,
        object: &Object<'a>,
        bytes: &'a [u8],
        nesting: Nesting<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Recognition> {
        self.outcome.is_console |= object.is_printed && nesting.depth == 0;
        let recognition = self.hand_over(object, bytes, visitor);
        if let Value::Json([b'[', ..]) = object.children {
            let mut cursor = self.cursor_at(object.children);
            if nesting.depth < DEPTH_LIMIT {
                self.list(&mut cursor, List::Spans, nesting, visitor)?;
            } else {
                let cause = format!("spans that are nested more than {DEPTH_LIMIT} deep");
                self.faults
                    .push((cursor.position(), Suspicion::Span, cause));
            }
        }
        Ok(recognition)
    }

    #[inline]
    fn hand_over(
        &mut self,
        object: &Object<'a>,
        bytes: &'a [u8],
        visitor: &mut impl Visitor<'a>,
    ) -> Recognition {
        let span = &self.span;
        self.outcome.log_records += u64::from(span.around.is_log);
        let has_id = span.id.is_set()
            && (object.has_own_id || span.trace.is_set() || is_gen_ai(&span.attributes));
        if has_id {
            if !self.is_salvaging || span.start != 0 {
                visitor.visit(span, bytes, self.batch);
                self.visits += 1;
            }
        } else if span.around.is_log {
            self.visits += usize::from(visitor.visit_unattached(span, bytes));
        } else if span.trace.is_set() {
            return Recognition::Stranger(NO_ID);
        } else {
            return Recognition::Stranger(UNKNOWN);
        }
        Recognition::Known
    }

    fn offer_for_template(&mut self, record: Range<usize>) {
        if self.outcome.novelties.len() < NOVELTIES {
            self.outcome.novelties.push(record);
        }
    }

    /// Reads the record here into `self.span` if a template fits it, and otherwise leaves the cursor where it is.
    #[inline]
    fn fit(&mut self, cursor: &mut Cursor<'a>, around: Surroundings<'a>) -> Option<Object<'a>> {
        let templates = self.templates?;
        if self.template_budget == 0 {
            return None;
        }
        let (span, arena) = (&mut self.span, self.arena);
        let mut rest = cursor.rest();
        let mut object = Object::default();
        span.reset(around);
        let layout = templates.fit(
            &mut rest,
            around.is_otlp,
            |filling, key, value| match filling {
                Filling::Member(meaning) => object.take(meaning, key, value, span, arena),
                Filling::Entry => push_flattened(key, value, &mut span.attributes, arena),
                Filling::Wrapped => span.attributes.push(Attribute {
                    key,
                    value: value.unwrapped(),
                }),
                Filling::Scalar(scalar) => span.attributes.push(Attribute {
                    key,
                    value: scalar.of(value),
                }),
            },
        );
        let fitted = cursor.rest().len() - rest.len();
        let Some(layout) = layout else {
            self.template_budget = self.template_budget.saturating_sub(fitted);
            return None;
        };
        cursor.advance(fitted);
        object.complete(layout, span, arena);
        Some(object)
    }

    /// Reads the record here into `self.span` in one pass, as its layout is known.
    fn read_as(
        &mut self,
        layout: &Layout,
        cursor: &mut Cursor<'a>,
        around: Surroundings<'a>,
    ) -> Parsed<Object<'a>> {
        let (span, arena) = (&mut self.span, self.arena);
        let mut object = Object::default();
        span.reset(around);
        cursor.members(|cursor, key| {
            let meaning = layout.meaning(key);
            if meaning.field == Field::Attributes {
                return read_attributes(cursor, &mut span.attributes, arena);
            }
            let value = cursor.value()?;
            object.take(meaning, key, value, span, arena);
            Ok(())
        })?;
        object.complete(layout, span, arena);
        Ok(object)
    }

    fn read_members(
        &mut self,
        layout: &Layout,
        members: &[Attribute<'a>],
        around: Surroundings<'a>,
    ) -> Object<'a> {
        let mut object = Object::default();
        self.span.reset(around);
        for member in members {
            object.take(
                layout.meaning(member.key),
                member.key,
                member.value,
                &mut self.span,
                self.arena,
            );
        }
        object.complete(layout, &mut self.span, self.arena);
        object
    }
}

/// What the elements of one list have turned out to be.
struct Elements {
    list: List,
    has_known: bool,
    /// Where each that should have been a record starts, and what it is instead.
    strangers: Vec<(usize, &'static str)>,
}

impl Elements {
    fn of(list: List) -> Self {
        Self {
            list,
            has_known: list != List::Plain,
            strangers: Vec::new(),
        }
    }

    #[inline]
    fn note(&mut self, recognition: Recognition, start: usize, peek: Peek) {
        match (recognition, self.list) {
            (Recognition::Known, _) => self.has_known = true,
            (Recognition::Stranger(cause), List::Spans | List::Observations) => {
                self.strangers.push((start, cause))
            }
            (Recognition::Stranger(cause), List::Plain) if peek == Peek::Object => {
                self.strangers.push((start, cause))
            }
            (Recognition::Stranger(_), _) => {}
        }
    }

    /// Among spans, each stranger is a fault. A plain list of nothing but strangers is one stranger.
    fn conclude(self, faults: &mut Vec<Unlocated>) -> Recognition {
        if !self.has_known {
            return Recognition::Stranger(
                self.strangers.first().map_or(UNKNOWN, |(_, cause)| cause),
            );
        }
        for (start, cause) in self.strangers {
            let cause = if cause == UNKNOWN { NO_ID } else { cause };
            faults.push((start, Suspicion::Span, cause.into()));
        }
        Recognition::Known
    }
}

fn is_gen_ai(attributes: &[Attribute<'_>]) -> bool {
    attributes
        .iter()
        .any(|attribute| attribute.key.starts_with(b"gen_ai."))
}

/// For reading a single object, which has no lists to descend into.
struct Nobody;

impl<'a> Visitor<'a> for Nobody {
    fn visit(&mut self, _: &RawSpan<'a>, _: &'a [u8], _: u16) {}
    fn retract(&mut self, _: usize) {}
}
