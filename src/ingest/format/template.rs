//! Spares the parser the keys and punctuation that it has seen before, which are most of a span.
//!
//! A template is a span that was read, with its values cut out. Bytes that equal it around any values parse to the
//! same keys, so only the values need reading. Templates are learnt from the input, in whatever order and spacing it
//! has. A span that fits none is parsed whole.

use std::ops::Range;

use jiter::Peek;

use super::Value;
use super::json::{Cursor, Parsed};
use super::layouts::{Field, Finish, KEYS};
use super::span::Part;
use super::value::Scalar;

/// So many bytes of spans are learnt from, which bounds the time and memory lost on input that never repeats.
const STUDY: usize = 2 << 20;
/// A larger span is nearly all values.
const LARGEST: usize = 64 << 10;
/// At most so many alternatives are tried in one place.
const CHOICES: usize = 48;

/// What a value means under its key.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Member(Field),
    /// In a map of attributes.
    Entry,
    /// In a list of attributes, with whatever wraps it.
    Wrapped,
    /// In a list of attributes, inside its wrapper.
    Scalar(Scalar),
}

/// The bytes from one value to the next, or to an end of the span.
struct Stretch {
    bytes: Box<[u8]>,
    /// Of the value before. Its key may come after it, so only this stretch can tell.
    meaning: Option<(Role, Box<[u8]>)>,
    then: Then,
}

enum Then {
    /// A value, and then one of the stretches at this index.
    Value(usize),
    End(Option<Finish>),
}

/// The templates that are known, sharing their beginnings.
pub struct Templates {
    choices: Vec<Vec<Stretch>>,
    studied: usize,
}

impl Default for Templates {
    fn default() -> Self {
        Self {
            choices: vec![Vec::new()],
            studied: 0,
        }
    }
}

impl Templates {
    /// Gives `fill` each value of the object here. `None` if no template fits, and then all of them are void.
    #[inline(always)]
    pub(super) fn fit<'a>(
        &'a self,
        cursor: &mut Cursor<'a>,
        mut fill: impl FnMut(Role, &'a [u8], Value<'a>),
    ) -> Option<Option<Finish>> {
        let (mut place, mut value) = (0, Value::Null);
        loop {
            let stretch = self.choices[place]
                .iter()
                .find(|stretch| cursor.skip_over(&stretch.bytes))?;
            if let Some((role, key)) = &stretch.meaning {
                fill(*role, key, value);
            }
            match stretch.then {
                Then::Value(next) => (place, value) = (next, cursor.value().ok()?),
                Then::End(finish) => return Some(finish),
            }
        }
    }

    /// Learns from a span that was read whole.
    pub fn learn(&mut self, span: &[u8]) {
        if self.studied > STUDY
            || span.len() > LARGEST
            || self.fit(&mut Cursor::new(span), |_, _, _| ()).is_some()
        {
            return;
        }
        self.studied += span.len();
        let Some((holes, finish)) = holes_of(span) else {
            return;
        };
        let (mut place, mut from, mut meaning) = (0, 0, None);
        for hole in holes.iter().map(Some).chain([None]) {
            let bytes = &span[from..hole.map_or(span.len(), |hole| hole.range.start)];
            place = match self.choices[place]
                .iter()
                .find(|known| *known.bytes == *bytes)
            {
                Some(Stretch {
                    then: Then::Value(next),
                    ..
                }) => *next,
                None if self.choices[place].len() < CHOICES => {
                    let next = self.choices.len();
                    self.choices.extend(hole.map(|_| Vec::new()));
                    let then = hole.map_or(Then::End(finish), |_| Then::Value(next));
                    self.choices[place].push(Stretch {
                        bytes: bytes.into(),
                        meaning,
                        then,
                    });
                    next
                }
                _ => return,
            };
            (from, meaning) = hole.map_or((0, None), |hole| {
                (hole.range.end, Some((hole.role, hole.key.into())))
            });
        }
    }
}

struct Hole<'a> {
    role: Role,
    key: &'a [u8],
    range: Range<usize>,
}

/// `None` if the meaning of a value depends on more than its key.
fn holes_of(span: &[u8]) -> Option<(Vec<Hole<'_>>, Option<Finish>)> {
    let (mut holes, mut finish) = (Vec::new(), None);
    for (key, range) in members(span, 0)? {
        let known = KEYS.get(key);
        finish = finish.or(known.finish);
        match (known.field, span[range.start]) {
            (Field::Attributes, b'{') => {
                let entries = members(span, range.start)?.into_iter();
                holes.extend(entries.map(|(key, range)| Hole {
                    role: Role::Entry,
                    key,
                    range,
                }));
            }
            (Field::Attributes, b'[') => {
                let mut starts = Vec::new();
                Cursor::at(span, range.start)
                    .elements(|cursor, _| extent(cursor).map(|range| starts.push(range.start)))
                    .ok()?;
                for start in starts {
                    holes.push(attribute_hole(span, start)?);
                }
            }
            (Field::Attributes | Field::List(_), _) => return None,
            (field, _) => holes.push(Hole {
                role: Role::Member(field),
                key,
                range,
            }),
        }
    }
    Some((holes, finish))
}

fn attribute_hole(span: &[u8], start: usize) -> Option<Hole<'_>> {
    let members = self::members(span, start)?;
    let last = |part| {
        members
            .iter()
            .rfind(|(key, _)| Part::of(key) == Some(part))
            .map(|(_, range)| range.clone())
    };
    let (Ok(Value::String(key)), range) = (
        Cursor::at(span, last(Part::Key)?.start).value(),
        last(Part::Value)?,
    ) else {
        return None;
    };
    Some(match self::members(span, range.start).as_deref() {
        Some([(wrapper, inner)]) if let Some(scalar) = Scalar::under(wrapper) => Hole {
            role: Role::Scalar(scalar),
            key,
            range: inner.clone(),
        },
        _ => Hole {
            role: Role::Wrapped,
            key,
            range,
        },
    })
}

/// The keys of the object at `start`, and where their values lie.
fn members(bytes: &[u8], start: usize) -> Option<Vec<(&[u8], Range<usize>)>> {
    let (mut cursor, mut members) = (Cursor::at(bytes, start), Vec::new());
    cursor.peek().ok().filter(|peek| *peek == Peek::Object)?;
    cursor
        .members(|cursor, key| extent(cursor).map(|range| members.push((key, range))))
        .ok()?;
    Some(members)
}

fn extent(cursor: &mut Cursor<'_>) -> Parsed<Range<usize>> {
    cursor.peek()?;
    let start = cursor.position();
    cursor.value().map(|_| start..cursor.position())
}
