//! Finds the next span in damaged text, where brackets and quotes can no longer be trusted.
//!
//! A **candidate** is an object whose keys show it to be a record or a container of records. A link, an event or a
//! message is none, so the inside of a broken span is never mistaken for its neighbour.

use std::ops::Range;

use jiter::Peek;
use memchr::memchr_iter;

use super::container::{self, List};
use super::json::{Cursor, Parsed};
use super::layouts::{FLAT, Field};

/// So many bytes may be parsed in vain. Without a limit, each of many nested faults would cost a pass over the rest.
const BUDGET: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Candidate {
    Record,
    /// With its first list.
    Container(List),
}

pub enum ResyncPoint {
    Candidate(usize, Candidate),
    /// The bytes end within the object that starts here, before it has shown what it is.
    Unfinished(usize),
    Nothing,
}

#[derive(Default)]
pub struct Resync {
    wasted: usize,
}

impl Resync {
    /// Where to search on, after a value that began at `start` failed at `fault`. A torn record swallows the start of
    /// the next, so that is just inside it for as long as the budget lasts.
    pub fn after_fault(&mut self, start: usize, fault: usize) -> usize {
        self.wasted += fault.saturating_sub(start);
        if self.is_spent() {
            fault.max(start + 1)
        } else {
            start + 1
        }
    }

    pub fn is_spent(&self) -> bool {
        self.wasted > BUDGET
    }

    /// The first candidate that starts `within` a part of the bytes. It may itself be broken further on.
    pub fn find(&mut self, bytes: &[u8], within: Range<usize>, has_ended: bool) -> ResyncPoint {
        let mut next = within.start;
        for start in memchr_iter(b'{', &bytes[within.clone()]).map(|at| within.start + at) {
            if start < next {
                continue;
            }
            let mut cursor = Cursor::at(bytes, start);
            next = match judge(&mut cursor) {
                Ok(Some(candidate)) => return ResyncPoint::Candidate(start, candidate),
                Ok(None) => cursor.position(),
                Err(fault) if fault.is_cut_short && !has_ended => {
                    return ResyncPoint::Unfinished(start);
                }
                Err(fault) => self.after_fault(start, fault.at),
            };
        }
        ResyncPoint::Nothing
    }
}

pub fn is_candidate(object: &[u8]) -> bool {
    matches!(judge(&mut Cursor::new(object)), Ok(Some(_)))
}

/// Reads the object here only as far as it takes to tell, which for no candidate is its end.
fn judge(cursor: &mut Cursor<'_>) -> Parsed<Option<Candidate>> {
    let mut has_span_id = false;
    let mut has_plain_id = false;
    let mut has_trace_id = false;
    let mut has_substance = false;
    let mut next = cursor.first_key()?;
    while let Some(key) = next {
        match FLAT.meaning(key).field {
            Field::PlainId => has_plain_id = true,
            Field::TraceId => has_trace_id = true,
            Field::Name | Field::Parent | Field::Start | Field::StartNanos => has_substance = true,
            // Go's links have a `SpanContext` too, but no name.
            _ => has_substance |= key.starts_with(b"gen_ai.") || key == b"SpanName",
        }
        if has_span_id && has_substance || has_plain_id && has_trace_id {
            return Ok(Some(Candidate::Record));
        }
        let list = match cursor.peek()? {
            Peek::Array => List::under(key).filter(|list| *list != List::Plain),
            Peek::Object if container::is_wrapper(key) => {
                container::first_list(&mut cursor.fork())?
            }
            _ => None,
        };
        if let Some(list) = list {
            return Ok(Some(Candidate::Container(list)));
        }
        has_span_id |= container::gives_span_id(key, cursor.value()?);
        next = cursor.next_key()?;
    }
    Ok((has_span_id && has_substance).then_some(Candidate::Record))
}

/// Whether a line starts here with a value that cannot be part of the one before.
pub fn is_boundary(bytes: &[u8], at: usize) -> bool {
    matches!(bytes.get(at), Some(b'{' | b'['))
        && bytes[..at].ends_with(b"\n")
        && !matches!(
            bytes[..at].trim_ascii_end().last(),
            Some(b',' | b'[' | b':')
        )
}
