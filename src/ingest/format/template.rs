//! Spares the parser the keys and punctuation that it has seen before, which are most of a span.
//!
//! A template is a span that was read, with its values cut out. Bytes that equal it around any values parse to the
//! same keys, so only the values need reading. Templates are learnt from the input, in whatever order and spacing it
//! has. A span that fits none is parsed whole.

use std::ops::Range;

use jiter::Peek;
use wide::u8x16;

use super::attributes::PairMember;
use super::container::{self, List};
use super::json::{Cursor, Parsed, take_value};
use super::layouts::{Field, Layout, Meaning, Nature, OTLP};
use super::value::Scalar;
use super::{Attribute, Value};

/// So many bytes of spans are learnt from, which bounds the time and memory lost on input that never repeats.
const STUDY: usize = 2 << 20;
/// A larger span is nearly all values.
const LARGEST: usize = 64 << 10;
/// At most so many alternatives are tried in one place.
const CHOICES: usize = 48;
/// Few stretches of compact JSON are longer.
const HEAD: usize = 80;
/// `HEAD` bytes of ones and then as many of zeros, so that it has the mask for every length in it.
const MASKS: [u8; 2 * HEAD] = {
    let mut masks = [0; 2 * HEAD];
    masks.split_at_mut(HEAD).0.copy_from_slice(&[u8::MAX; HEAD]);
    masks
};

/// What a value means under its key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filling {
    Member(Meaning),
    /// In a map of attributes.
    Entry,
    /// In a list of attributes, with whatever wraps it.
    Wrapped,
    /// In a list of attributes, inside its wrapper.
    Scalar(Scalar),
}

/// The bytes from one value to the next, or to an end of the span.
struct Stretch {
    literal: Literal,
    /// Of the value before. Its key may come after it, so only this stretch can tell.
    meaning: Option<(Filling, Box<[u8]>)>,
    then: Then,
}

/// Bytes that are looked for at the start of others. Their first few are compared all at once under a mask, since a
/// loop or a call would branch on their length, which the processor cannot foresee.
struct Literal {
    bytes: Box<[u8]>,
    head: [u8; HEAD],
}

impl Literal {
    fn new(bytes: &[u8]) -> Self {
        let length = bytes.len().min(HEAD);
        let mut head = [0; HEAD];
        head[..length].copy_from_slice(&bytes[..length]);
        Self {
            bytes: bytes.into(),
            head,
        }
    }

    #[inline(always)]
    fn starts(&self, input: &[u8]) -> bool {
        let Some(head) = input.first_chunk::<HEAD>() else {
            return input.starts_with(&self.bytes);
        };
        let mask = &MASKS[HEAD.saturating_sub(self.bytes.len())..][..HEAD];
        let mut differing_bits = u8x16::ZERO;
        for ((given, own), mask) in vectors(head).zip(vectors(&self.head)).zip(vectors(mask)) {
            differing_bits |= (given ^ own) & mask;
        }
        differing_bits == u8x16::ZERO
            && (self.bytes.len() <= HEAD || input.starts_with(&self.bytes))
    }
}

#[inline(always)]
fn vectors(bytes: &[u8]) -> impl Iterator<Item = u8x16> {
    bytes.as_chunks().0.iter().copied().map(u8x16::from_array)
}

enum Then {
    /// A value, and then one of the stretches at this index.
    Value(usize),
    End(&'static Layout),
}

/// The templates that are known, sharing their beginnings. The first choice is for records within OTLP's lists,
/// and the second for all others.
pub struct Templates {
    choices: Vec<Vec<Stretch>>,
    studied: usize,
}

impl Default for Templates {
    fn default() -> Self {
        Self {
            choices: vec![Vec::new(), Vec::new()],
            studied: 0,
        }
    }
}

impl Templates {
    /// Gives `fill` each value of the object that starts `rest`, leaves in `rest` what follows, and returns the
    /// object's layout. `None` if no template fits, and then all the values are void.
    #[inline(always)]
    pub(super) fn fit<'a>(
        &'a self,
        rest: &mut &'a [u8],
        is_otlp: bool,
        mut fill: impl FnMut(Filling, &'a [u8], Value<'a>),
    ) -> Option<&'static Layout> {
        let mut place = first_choice(is_otlp);
        let mut value = Value::Null;
        loop {
            let stretch = self.choices[place]
                .iter()
                .find(|stretch| stretch.literal.starts(rest))?;
            *rest = &rest[stretch.literal.bytes.len()..];
            if let Some((filling, key)) = &stretch.meaning {
                fill(*filling, key, value);
            }
            match stretch.then {
                Then::Value(next) => {
                    place = next;
                    value = take_value(rest)?;
                }
                Then::End(layout) => return Some(layout),
            }
        }
    }

    /// Learns from a span that was read whole. It does not say where it stood, so it is learnt for each place that
    /// it could have.
    pub fn learn(&mut self, span: &[u8]) {
        let fits = |is_otlp| self.fit(&mut &*span, is_otlp, |_, _, _| ()).is_some();
        if self.studied > STUDY || span.len() > LARGEST || fits(true) || fits(false) {
            return;
        }
        self.studied += span.len();
        let Some(members) = members(span, 0) else {
            return;
        };
        let keys: Vec<_> = members
            .iter()
            .map(|(key, _)| Attribute {
                key,
                value: Value::Null,
            })
            .collect();
        let has_key = |is_it: fn(&[u8]) -> bool| keys.iter().any(|member| is_it(member.key));
        let may_be_container =
            has_key(|key| List::under(key).is_some() || container::is_wrapper(key));
        if has_key(container::is_other_signal)
            || may_be_container && !has_key(container::is_span_id)
        {
            return;
        }
        if has_key(|key| OTLP.meaning(key).field == Field::StartNanos) {
            self.add(span, &members, &OTLP, true);
        }
        let layout = Layout::of(&keys);
        if !matches!(layout.nature, Nature::Lookalike(_)) {
            self.add(span, &members, layout, false);
        }
    }

    fn add(
        &mut self,
        span: &[u8],
        members: &[Located<'_>],
        layout: &'static Layout,
        is_otlp: bool,
    ) {
        let Some(holes) = holes_of(span, members, layout) else {
            return;
        };
        let mut place = first_choice(is_otlp);
        let mut before: Option<&Hole<'_>> = None;
        for hole in holes.iter().map(Some).chain([None]) {
            let from = before.map_or(0, |before| before.range.end);
            let bytes = &span[from..hole.map_or(span.len(), |hole| hole.range.start)];
            let meaning = before.map(|before| (before.filling, before.key.into()));
            let known = self.choices[place]
                .iter()
                .find(|known| *known.literal.bytes == *bytes);
            place = match known {
                // Another layout may begin with the same bytes and mean something else by them.
                Some(Stretch {
                    then: Then::Value(next),
                    meaning: own,
                    ..
                }) if *own == meaning => *next,
                None if self.choices[place].len() < CHOICES => {
                    let next = self.choices.len();
                    let then = match hole {
                        Some(_) => {
                            self.choices.push(Vec::new());
                            Then::Value(next)
                        }
                        None => Then::End(layout),
                    };
                    self.choices[place].push(Stretch {
                        literal: Literal::new(bytes),
                        meaning,
                        then,
                    });
                    next
                }
                _ => return,
            };
            before = hole;
        }
    }
}

#[inline(always)]
fn first_choice(is_otlp: bool) -> usize {
    usize::from(!is_otlp)
}

/// A key, and where its value lies.
type Located<'a> = (&'a [u8], Range<usize>);

/// Where a value was cut out.
struct Hole<'a> {
    filling: Filling,
    key: &'a [u8],
    range: Range<usize>,
}

/// `None` if a list of attributes has something else in it.
fn holes_of<'a>(span: &'a [u8], own: &[Located<'a>], layout: &Layout) -> Option<Vec<Hole<'a>>> {
    let mut holes = Vec::new();
    for (key, range) in own.iter().cloned() {
        let meaning = layout.meaning(key);
        match (meaning.field, span[range.start]) {
            (Field::Attributes, b'{') => {
                for (key, range) in members(span, range.start)? {
                    holes.push(Hole {
                        filling: Filling::Entry,
                        key,
                        range,
                    });
                }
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
            _ => holes.push(Hole {
                filling: Filling::Member(meaning),
                key,
                range,
            }),
        }
    }
    Some(holes)
}

fn attribute_hole(span: &[u8], start: usize) -> Option<Hole<'_>> {
    let members = self::members(span, start)?;
    let last = |part| {
        members
            .iter()
            .rfind(|(key, _)| PairMember::of(key) == Some(part))
            .map(|(_, range)| range.clone())
    };
    let Ok(Value::String(key)) = Cursor::at(span, last(PairMember::Key)?.start).value() else {
        return None;
    };
    let range = last(PairMember::Value)?;
    Some(match self::members(span, range.start).as_deref() {
        Some([(wrapper, inner)]) if let Some(scalar) = Scalar::under(wrapper) => Hole {
            filling: Filling::Scalar(scalar),
            key,
            range: inner.clone(),
        },
        _ => Hole {
            filling: Filling::Wrapped,
            key,
            range,
        },
    })
}

/// The keys of the object at `start`, and where their values lie.
fn members(bytes: &[u8], start: usize) -> Option<Vec<Located<'_>>> {
    let mut cursor = Cursor::at(bytes, start);
    let mut members = Vec::new();
    if cursor.peek().ok()? != Peek::Object {
        return None;
    }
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
