//! Walks JSON of any layout, down through its lists, and hands over each span and log record.

use std::ops::Range;

use bumpalo::Bump;
use jiter::Peek;

use super::json::{Cursor, Parsed, offset_in};
use super::layouts::{Field, KEYS, Keys, List};
use super::object::Object;
use super::records::{self, Problem, Records, Suspicion};
use super::span::{Surroundings, push_flattened, read_attributes};
use super::template::{Role, Templates};
use super::{Attribute, Chunk, Origin, RawSpan, Value};
use crate::base::digest;

/// No format nests its lists deeper than this.
pub(super) const LIST_DEPTH: usize = 8;
/// So many spans of a chunk are offered for templates.
const NOVELTIES: usize = 32;
const NO_ID: &str = "a span with no id";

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

pub struct Reader<'a> {
    arena: &'a Bump,
    keys: &'static Keys,
    span: RawSpan<'a>,
    bytes: &'a [u8],
    batch: u16,
    visits: usize,
    /// Inside a broken document, where links and references can be mistaken for spans.
    is_salvaging: bool,
    /// Objects in a list of spans that were none, by offset.
    rejected: Vec<usize>,
    is_console: bool,
    templates: Option<&'a Templates>,
    /// How many more bytes may be tried against the templates in vain.
    patience: usize,
    novelties: Vec<Range<usize>>,
}

impl<'a> Reader<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        let (span, rejected) = (RawSpan::default(), Vec::new());
        Self {
            arena,
            keys: &KEYS,
            span,
            bytes: &[],
            batch: 0,
            visits: 0,
            is_salvaging: false,
            rejected,
            is_console: false,
            templates: None,
            patience: 0,
            novelties: Vec::new(),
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
        (self.bytes, self.patience) = (&chunk.bytes, chunk.bytes.len() / 8);
        let mut outcome = Outcome::default();
        let mut faults = Vec::new();
        if let Some(piece) = &chunk.piece {
            let mut around = Surroundings::default();
            piece.members.iter().for_each(|(member, bytes)| {
                around.set(*member, Cursor::new(bytes).value().unwrap_or_default())
            });
            piece.lists.iter().for_each(|list| around.enter(*list));
            let mut cursor = Cursor::new(self.bytes);
            // The framer has parsed these bytes already.
            let mut next = cursor.peek().ok();
            while let Some(peek) = next {
                let list = piece.lists.last().copied().unwrap_or(List::Plain);
                next = self
                    .element(&mut cursor, peek, list, around, 1, visitor)
                    .and_then(|_| cursor.next_element())
                    .ok()
                    .flatten();
            }
        } else {
            let mut records = Records::new(self.bytes);
            while let Some(start) = records.next(&mut faults) {
                let mut cursor = Cursor::at(self.bytes, start);
                // An array is a document, whose order says nothing about the order of export.
                self.batch = digest(chunk.offset + start as u64) as u16;
                (self.visits, self.is_salvaging) = (0, records.is_salvaging());
                let rejected = self.rejected.len();
                match cursor.peek().and_then(|peek| {
                    self.value(&mut cursor, peek, Surroundings::default(), 0, visitor)
                }) {
                    Ok(is_known) => {
                        outcome.records += u64::from(is_known && !self.is_salvaging);
                        if !is_known && !self.is_salvaging {
                            let lacks_id = self.span.trace.is_set() && self.bytes[start] == b'{';
                            let cause = if lacks_id {
                                NO_ID
                            } else {
                                "JSON that is no span in any known format"
                            };
                            faults.push((start, Suspicion::Stray, cause.into()));
                        }
                        records.accept(cursor.position());
                    }
                    Err(fault) => {
                        if records.reject(start, &fault, &mut faults) {
                            visitor.retract(self.visits);
                            self.rejected.truncate(rejected);
                        }
                    }
                }
            }
        }
        faults.extend(
            self.rejected
                .drain(..)
                .map(|at| (at, Suspicion::Span, NO_ID.into())),
        );
        outcome.problems = records::locate(faults, chunk);
        outcome.is_console = self.is_console;
        outcome.novelties = std::mem::take(&mut self.novelties);
        outcome
    }

    /// Reads the one span that `bytes` holds, as it was read before under `origin`.
    pub fn reread(&mut self, bytes: &'a [u8], origin: Option<&'a Origin>) -> Option<&RawSpan<'a>> {
        let around = origin.map_or_else(
            || Surroundings {
                is_log: true,
                is_otlp: true,
                ..Surroundings::default()
            },
            Origin::surroundings,
        );
        (self.bytes, self.patience) = (bytes, bytes.len());
        let (mut cursor, mut object) = (Cursor::new(bytes), Object::default());
        if !self.fit(&mut cursor, around, &mut object) {
            self.fields(&mut cursor, around, LIST_DEPTH, &mut object, &mut Nobody)
                .ok()?;
        }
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
            reader.fields(
                cursor,
                Surroundings::default(),
                LIST_DEPTH,
                &mut Object::default(),
                &mut Nobody,
            )?;
            if !reader.span.name.is_set() {
                // A Zipkin annotation.
                reader.span.name = reader.span.take_attribute("value");
            }
            each(&reader.span);
            Ok(())
        });
        debug_assert!(read.is_ok(), "the list was parsed once already");
    }

    /// Returns whether the value was of a known format.
    fn value(
        &mut self,
        cursor: &mut Cursor<'a>,
        peek: Peek,
        around: Surroundings<'a>,
        depth: usize,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<bool> {
        match peek {
            Peek::Array if depth < LIST_DEPTH => {
                self.list(cursor, List::Plain, around, depth, visitor)
            }
            Peek::Object => self.object(cursor, around, depth, visitor),
            _ => cursor.value().map(|_| false),
        }
    }

    fn list(
        &mut self,
        cursor: &mut Cursor<'a>,
        list: List,
        mut around: Surroundings<'a>,
        depth: usize,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<bool> {
        around.enter(list);
        let mut is_known = list != List::Plain;
        let mut strangers = Vec::new();
        cursor.elements(|cursor, peek| {
            let start = cursor.position();
            if self.element(cursor, peek, list, around, depth + 1, visitor)? {
                is_known = true;
            } else if list == List::Plain && peek == Peek::Object {
                strangers.push(start);
            }
            Ok(())
        })?;
        if is_known {
            self.rejected.append(&mut strangers);
        }
        Ok(is_known)
    }

    #[inline]
    fn element(
        &mut self,
        cursor: &mut Cursor<'a>,
        peek: Peek,
        list: List,
        around: Surroundings<'a>,
        depth: usize,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<bool> {
        let start = cursor.position();
        let is_known = self.value(cursor, peek, around, depth, visitor)?;
        if !is_known && matches!(list, List::Spans | List::Observations) {
            self.rejected.push(start);
        }
        Ok(is_known)
    }

    fn object(
        &mut self,
        cursor: &mut Cursor<'a>,
        around: Surroundings<'a>,
        depth: usize,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<bool> {
        let start = cursor.position();
        let mut object = Object::default();
        let has_fitted = self.fit(cursor, around, &mut object);
        let read = if has_fitted {
            Ok(())
        } else {
            self.fields(cursor, around, depth, &mut object, visitor)
        };
        self.is_console |= object.is_printed && depth == 0;
        read?;
        if !object.has_own_id {
            let around = self.span.around;
            for (list, bytes) in object.postponed {
                object.is_wrapper |= self.list(
                    &mut Cursor::at(self.bytes, offset_in(self.bytes, bytes)),
                    list,
                    around,
                    depth,
                    visitor,
                )?;
            }
            // Tempo wraps its answer in `trace`, and some Langfuse downloads list observations only there.
            if let (Value::Json(inner @ [b'{', ..]), false, 0) =
                (around.session, object.is_wrapper, depth)
            {
                let mut cursor = Cursor::at(self.bytes, offset_in(self.bytes, inner));
                return self.object(&mut cursor, Surroundings::default(), 1, visitor);
            }
        }
        if object.is_wrapper {
            return Ok(true);
        }
        let span = &self.span;
        let is_span = span.id.is_set()
            && (object.has_own_id || span.trace.is_set() || is_gen_ai(&span.attributes));
        if is_span && !(self.is_salvaging && span.start == 0) {
            visitor.visit(span, cursor.since(start), self.batch);
            self.visits += 1;
            if !has_fitted && self.novelties.len() < NOVELTIES {
                self.novelties.push(start..cursor.position());
            }
        } else if span.around.is_log {
            self.visits += usize::from(visitor.visit_unattached(span, cursor.since(start)));
        }
        Ok(is_span || span.around.is_log)
    }

    /// Reads the object here into `self.span` if a template fits it, and otherwise leaves the cursor where it is.
    #[inline]
    fn fit(
        &mut self,
        cursor: &mut Cursor<'a>,
        around: Surroundings<'a>,
        object: &mut Object<'a>,
    ) -> bool {
        let Some(templates) = self.templates.filter(|_| self.patience > 0) else {
            return false;
        };
        let (start, span, arena) = (cursor.position(), &mut self.span, self.arena);
        span.reset(around);
        let fitted = templates.fit(cursor, |role, key, value| match role {
            Role::Member(field) => object.take(field, key, value, span),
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
        match fitted {
            Some(finish) => {
                object.finish = finish;
                object.complete(span, arena);
            }
            None => {
                self.patience = self.patience.saturating_sub(cursor.position() - start);
                (*cursor, *object) = (Cursor::at(self.bytes, start), Object::default());
            }
        }
        fitted.is_some()
    }

    /// Reads an object's members into `self.span`, and the lists among them as they come.
    fn fields(
        &mut self,
        cursor: &mut Cursor<'a>,
        around: Surroundings<'a>,
        depth: usize,
        object: &mut Object<'a>,
        visitor: &mut impl Visitor<'a>,
    ) -> Parsed<()> {
        self.span.reset(around);
        let mut met = None;
        cursor.members(|cursor, key| {
            let known = self.keys.get(key);
            object.finish = object.finish.or(known.finish);
            match known.field {
                Field::Attributes => {
                    return read_attributes(cursor, &mut self.span.attributes, self.arena);
                }
                Field::List(list)
                    if depth < LIST_DEPTH
                        && !object.has_own_id
                        && cursor.peek()? == Peek::Array =>
                {
                    if list == List::Resources || met.is_some_and(|met| list.is_served_by(met)) {
                        let around = self.span.around;
                        object.is_wrapper = self.list(cursor, list, around, depth, visitor)?;
                        self.span.reset(around);
                    } else {
                        object.postponed.push((list, cursor.value()?.bytes()));
                    }
                    return Ok(());
                }
                Field::Around(member) => met = Some(member),
                _ => {}
            }
            cursor
                .value()
                .map(|value| object.take(known.field, key, value, &mut self.span))
        })?;
        object.complete(&mut self.span, self.arena);
        Ok(())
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
