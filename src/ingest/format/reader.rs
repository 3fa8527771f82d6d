//! Walks JSON of any layout, down through its lists, and hands over each span and log record.

use std::ops::Range;

use bumpalo::Bump;
use jiter::Peek;

use super::attributes::{push_flattened, read_attributes};
use super::container::{self, Around, DEPTH_LIMIT, List};
use super::json::{Cursor, Parsed, offset_in};
use super::layouts::{Content, ENTRY, Field, LOG_RECORD, Layout, OTLP};
use super::object::Object;
use super::records::{self, Problem, Records, Suspicion, Unlocated};
use super::span::Surroundings;
use super::template::{Role, Templates};
use super::walk::Context;
use super::{Attribute, Chunk, Origin, RawSpan, Value};
use crate::base::digest;

/// So many spans of a chunk are offered for templates.
const NOVELTIES: usize = 32;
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
pub struct Outcome {
    pub records: u64,
    pub problems: Vec<Problem>,
    /// It is a program's console, so text between the spans is normal.
    pub is_console: bool,
    /// Where some spans lie that no template fitted.
    pub novelties: Vec<Range<usize>>,
}

/// What a value has turned out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// A record, a container of them, or another signal.
    Known,
    /// With what it is instead.
    Stranger(&'static str),
}

/// Where in a chunk the reader stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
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
    outcome: Outcome,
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
            outcome: Outcome::default(),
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

    pub fn read(&mut self, chunk: &'a Chunk, visitor: &mut impl Visitor<'a>) -> Outcome {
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
        let around = origin.map(Origin::surroundings).unwrap_or_default();
        let mut cursor = Cursor::new(bytes);
        if origin.is_some() && self.fit(&mut cursor, around).is_some() {
            return Some(&self.span);
        }
        if around.is_otlp {
            self.read_as(&OTLP, &mut cursor, around).ok()?;
            return Some(&self.span);
        }
        let place = Place {
            around,
            depth: DEPTH_LIMIT,
        };
        let members = self.survey(&mut cursor, place, &mut Nobody).ok()?.members;
        let layout = match Layout::of(&members) {
            // It was known for a log record by the list that it stood in.
            layout if origin.is_none() && layout.content != Content::Log => &LOG_RECORD,
            layout => layout,
        };
        self.read_members(layout, &members, around);
        Some(&self.span)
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
            match self.value(&mut cursor, Place::default(), visitor) {
                Ok(verdict) => {
                    records.accept(cursor.position());
                    match verdict {
                        _ if self.is_salvaging => {}
                        Verdict::Known => self.outcome.records += 1,
                        Verdict::Stranger(cause) => {
                            self.faults.push((start, Suspicion::Stray, cause.into()))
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
                        None => drop(records.reject(start, &fault, &mut self.faults)),
                    }
                }
            }
        }
    }

    /// Reads some elements of a list, which a walk has found whole.
    fn run(&mut self, run: Range<usize>, context: &Context, visitor: &mut impl Visitor<'a>) {
        let mut place = Place {
            depth: 1,
            ..Place::default()
        };
        for (member, json) in &context.members {
            let json = self.arena.alloc_slice_copy(json);
            place
                .around
                .set(*member, Cursor::new(json).value().unwrap_or_default());
        }
        for list in &context.lists {
            place.around.enter(*list);
        }
        let list = context.lists.last().copied().unwrap_or(List::Plain);
        let mut cursor = Cursor::at(&self.bytes[..run.end], run.start);
        let mut elements = Elements::of(list);
        while self
            .element(&mut cursor, place, &mut elements, visitor)
            .is_ok()
            && cursor.next_element().is_ok_and(|next| next.is_some())
        {}
        if let Verdict::Stranger(cause) = elements.conclude(&mut self.faults) {
            self.faults
                .push((run.start, Suspicion::Stray, cause.into()));
        }
    }

    fn value(
        &mut self,
        cursor: &mut Cursor<'a>,
        place: Place<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Verdict> {
        match cursor.peek()? {
            Peek::Array if place.depth < DEPTH_LIMIT => {
                self.list(cursor, List::Plain, place, visitor)
            }
            Peek::Object => self.object(cursor, place, visitor),
            _ => cursor.value().map(|_| Verdict::Stranger(UNKNOWN)),
        }
    }

    fn list(
        &mut self,
        cursor: &mut Cursor<'a>,
        list: List,
        mut place: Place<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Verdict> {
        place.around.enter(list);
        place.depth += 1;
        let mut elements = Elements::of(list);
        cursor.peek()?;
        cursor.elements(|cursor, _| self.element(cursor, place, &mut elements, visitor))?;
        Ok(elements.conclude(&mut self.faults))
    }

    #[inline]
    fn element(
        &mut self,
        cursor: &mut Cursor<'a>,
        place: Place<'a>,
        elements: &mut Elements,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<()> {
        let peek = cursor.peek()?;
        let start = cursor.position();
        let holds_records = matches!(elements.list, List::Spans | List::LogRecords);
        let verdict = if peek == Peek::Object && holds_records && place.around.is_otlp {
            self.otlp_record(cursor, place.around, visitor)?
        } else {
            self.value(cursor, place, visitor)?
        };
        elements.note(verdict, start, peek);
        Ok(())
    }

    #[inline]
    fn otlp_record(
        &mut self,
        cursor: &mut Cursor<'a>,
        around: Surroundings<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Verdict> {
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
        place: Place<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Verdict> {
        let start = cursor.position();
        if !place.around.is_otlp
            && let Some(object) = self.fit(cursor, place.around)
        {
            return self.record(&object, cursor.since(start), place, visitor);
        }
        let survey = self.survey(cursor, place, visitor)?;
        if self.read_lists(&survey, place, visitor)? {
            return Ok(Verdict::Known);
        }
        let layout = Layout::of(&survey.members);
        if let Content::Lookalike(cause) = layout.content {
            return Ok(Verdict::Stranger(cause));
        }
        let object = self.read_members(layout, &survey.members, place.around);
        match self.record(&object, cursor.since(start), place, visitor)? {
            Verdict::Known => {
                self.offer_for_template(start..cursor.position());
                Ok(Verdict::Known)
            }
            stranger if survey.has_span_id => Ok(stranger),
            stranger => Ok(self
                .read_wrapped(&survey, place, visitor)?
                .unwrap_or(stranger)),
        }
    }

    /// Collects the members of the object here. The lists of a container are read as they come, where they can be.
    fn survey(
        &mut self,
        cursor: &mut Cursor<'a>,
        place: Place<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Survey<'a>> {
        let mut survey = Survey {
            around: place.around,
            ..Survey::default()
        };
        let mut latest_around = None;
        cursor.members(|cursor, key| {
            let may_enter =
                place.depth < DEPTH_LIMIT && !survey.has_span_id && cursor.peek()? == Peek::Array;
            let list = List::under(key).filter(|_| may_enter);
            if let Some(list) = list
                && (list == List::Resources
                    || latest_around.is_some_and(|around| list.is_served_by(around)))
            {
                survey.is_container = true;
                let place = Place {
                    around: survey.around,
                    ..place
                };
                return self.list(cursor, list, place, visitor).map(drop);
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
        place: Place<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<bool> {
        let mut is_container = survey.is_container;
        if !survey.has_span_id {
            let place = Place {
                around: survey.around,
                ..place
            };
            for (list, value) in &survey.postponed {
                is_container |= self.list(&mut self.cursor_at(*value), *list, place, visitor)?
                    == Verdict::Known;
            }
        }
        Ok(is_container)
    }

    /// `None` if the object wraps nothing that is known.
    fn read_wrapped(
        &mut self,
        survey: &Survey<'a>,
        place: Place<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Option<Verdict>> {
        let place = Place {
            around: survey.around,
            depth: place.depth + 1,
        };
        let mut verdict = None;
        for Attribute { key, value } in &survey.members {
            if container::is_wrapper(key)
                && value.is_object()
                && place.depth < DEPTH_LIMIT
                && self.object(&mut self.cursor_at(*value), place, visitor)? == Verdict::Known
            {
                verdict = Some(Verdict::Known);
            }
        }
        Ok(verdict)
    }

    fn cursor_at(&self, value: Value<'a>) -> Cursor<'a> {
        Cursor::at(self.bytes, offset_in(self.bytes, value.bytes()))
    }

    /// Hands over the record that was just read, and then reads those that are nested in it.
    fn record(
        &mut self,
        object: &Object<'a>,
        bytes: &'a [u8],
        place: Place<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<Verdict> {
        self.outcome.is_console |= object.is_printed && place.depth == 0;
        let verdict = self.hand_over(object, bytes, visitor);
        if let Value::Json([b'[', ..]) = object.children {
            let mut cursor = self.cursor_at(object.children);
            if place.depth < DEPTH_LIMIT {
                self.list(&mut cursor, List::Spans, place, visitor)?;
            } else {
                let cause = format!("spans that are nested more than {DEPTH_LIMIT} deep");
                self.faults
                    .push((cursor.position(), Suspicion::Span, cause));
            }
        }
        Ok(verdict)
    }

    #[inline]
    fn hand_over(
        &mut self,
        object: &Object<'a>,
        bytes: &'a [u8],
        visitor: &mut impl Visitor<'a>,
    ) -> Verdict {
        let span = &self.span;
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
            return Verdict::Stranger(NO_ID);
        } else {
            return Verdict::Stranger(UNKNOWN);
        }
        Verdict::Known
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
        let start = cursor.position();
        let mut object = Object::default();
        span.reset(around);
        let layout = templates.fit(cursor, around.is_otlp, |role, key, value| match role {
            Role::Member(meaning) => object.take(meaning, Attribute { key, value }, span, arena),
            Role::Entry => push_flattened(key, value, &mut span.attributes, arena),
            Role::Wrapped => span.attributes.push(Attribute {
                key,
                value: value.unwrapped(),
            }),
            Role::Scalar(scalar) => span.attributes.push(Attribute {
                key,
                value: scalar.of(value),
            }),
        });
        let Some(layout) = layout else {
            self.template_budget = self
                .template_budget
                .saturating_sub(cursor.position() - start);
            *cursor = Cursor::at(self.bytes, start);
            return None;
        };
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
            object.take(meaning, Attribute { key, value }, span, arena);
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
                *member,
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
    fn note(&mut self, verdict: Verdict, start: usize, peek: Peek) {
        match (verdict, self.list) {
            (Verdict::Known, _) => self.has_known = true,
            (Verdict::Stranger(cause), List::Spans | List::Observations) => {
                self.strangers.push((start, cause))
            }
            (Verdict::Stranger(cause), List::Plain) if peek == Peek::Object => {
                self.strangers.push((start, cause))
            }
            (Verdict::Stranger(_), _) => {}
        }
    }

    /// Among spans, each stranger is a fault. A plain list of nothing but strangers is one stranger.
    fn conclude(self, faults: &mut Vec<Unlocated>) -> Verdict {
        if !self.has_known {
            return Verdict::Stranger(self.strangers.first().map_or(UNKNOWN, |(_, cause)| cause));
        }
        for (start, cause) in self.strangers {
            let cause = if cause == UNKNOWN { NO_ID } else { cause };
            faults.push((start, Suspicion::Span, cause.into()));
        }
        Verdict::Known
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
