//! Takes a JSON value of any size apart into runs of list elements, each with the resource and scope around it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use jiter::Peek;

use super::Chunk;
use super::framer::{CHUNK, Window};
use super::json::{Cursor, Fault, Parsed};
use super::layouts::{Around, Field, KEYS, List};
use super::reader::LIST_DEPTH;

type Member = (Around, Arc<[u8]>);

/// What surrounds a run of elements, outermost first.
pub struct Piece {
    pub members: Vec<Member>,
    pub lists: Vec<List>,
}

pub enum Step {
    Piece(Chunk),
    /// The next element does not end within the window.
    Hungry,
    Done,
    /// The window starts at the fault.
    Broken(String),
}

enum Level {
    List {
        list: List,
        is_fresh: bool,
    },
    Object {
        members: Vec<Member>,
        /// A list of this object that came before the member which it needs.
        unserved: Option<List>,
        /// The pieces held from here on are this object's.
        first_held: usize,
        is_fresh: bool,
    },
}

/// A piece whose bytes wait on disk.
struct Held {
    chunk: Chunk,
    position: u64,
    length: usize,
}

#[derive(Default)]
pub struct Document {
    levels: Vec<Level>,
    has_begun: bool,
    /// How much of the window has been stepped over.
    position: usize,
    held: VecDeque<Held>,
    shelf: Option<File>,
    failure: Option<String>,
}

impl Document {
    /// Stops reading; what is held is still handed over.
    pub fn abandon(&mut self, cause: String) {
        self.levels.clear();
        (self.has_begun, self.failure) = (true, Some(cause));
    }

    pub fn step(&mut self, window: &mut Window, has_ended: bool) -> Step {
        loop {
            if !self.is_waiting()
                && let Some(held) = self.held.pop_front()
            {
                match self.unshelve(held) {
                    Ok(chunk) => return Step::Piece(chunk),
                    Err(error) => {
                        self.abandon(format!("cannot read back a temporary file: {error}"))
                    }
                }
            }
            if self.has_begun && self.levels.is_empty() {
                window.take(std::mem::take(&mut self.position));
                return self.failure.take().map_or(Step::Done, Step::Broken);
            }
            match self.advance(&window.bytes) {
                Ok(None) => {}
                Ok(Some(start)) => {
                    window.take(start);
                    let chunk = self.piece(window.take(self.position - start));
                    self.position = 0;
                    if !self.is_waiting() {
                        return Step::Piece(chunk);
                    } else if let Err(error) = self.shelve(chunk) {
                        self.abandon(format!("cannot write a temporary file: {error}"));
                    }
                }
                Err(fault) if fault.is_cut_short && !has_ended => {
                    window.take(std::mem::take(&mut self.position));
                    return Step::Hungry;
                }
                Err(fault) => {
                    self.position = fault.at;
                    self.abandon(if fault.is_cut_short {
                        "the record is cut short".into()
                    } else {
                        format!("not valid JSON: {}", fault.cause)
                    });
                }
            }
        }
    }

    /// Steps over one member or a run of elements, and returns where that run starts. A fault changes nothing.
    fn advance(&mut self, bytes: &[u8]) -> Parsed<Option<usize>> {
        let mut cursor = Cursor::at(bytes, self.position);
        let depth = self.levels.len();
        match self.levels.last_mut() {
            None => return self.element(bytes, cursor),
            Some(Level::List { is_fresh, .. }) => {
                let next = if *is_fresh {
                    cursor.peek().and_then(|_| cursor.first_element())
                } else {
                    cursor.next_element()
                }?;
                match next {
                    Some(_) => return self.element(bytes, cursor),
                    None => drop(self.levels.pop()),
                }
            }
            Some(Level::Object {
                members,
                unserved,
                first_held,
                is_fresh,
            }) => {
                let Some(key) = (if *is_fresh {
                    cursor.first_key()
                } else {
                    cursor.next_key()
                })?
                else {
                    self.levels.pop();
                    self.position = cursor.position();
                    return Ok(None);
                };
                let (peek, start) = (cursor.peek()?, cursor.position());
                let inner = match KEYS.get(key).field {
                    Field::List(list) if peek == Peek::Array && depth < 2 * LIST_DEPTH => {
                        if !list.stands_alone()
                            && !members.iter().any(|(member, _)| list.is_served_by(*member))
                        {
                            *unserved = Some(list);
                        }
                        Some(Level::List {
                            list,
                            is_fresh: true,
                        })
                    }
                    field => {
                        whole_value(&mut cursor, bytes)?;
                        if let Field::Around(member) = field {
                            members.push((member, cursor.since(start).into()));
                            unserved.take_if(|list| list.is_served_by(member));
                            let pieces = self
                                .held
                                .iter_mut()
                                .skip(*first_held)
                                .filter_map(|held| held.chunk.piece.as_mut());
                            pieces.for_each(|piece| piece.members.extend(members.last().cloned()));
                        }
                        None
                    }
                };
                *is_fresh = false;
                self.levels.extend(inner);
            }
        }
        self.position = cursor.position();
        Ok(None)
    }

    /// Takes as many whole elements as make a chunk, or else steps into the one that is too large.
    fn element<'a>(&mut self, bytes: &'a [u8], mut cursor: Cursor<'a>) -> Parsed<Option<usize>> {
        let (peek, start) = (cursor.peek()?, cursor.position());
        // Looking no further than this keeps an outer list from being parsed once for each level.
        let mut near = Cursor::at(&bytes[..bytes.len().min(start + 2 * CHUNK)], start);
        let inner = match whole_value(&mut near, bytes) {
            Ok(()) => None,
            Err(fault) if fault.is_cut_short && bytes.len() - start < CHUNK => return Err(fault),
            Err(_) if self.levels.len() >= 2 * LIST_DEPTH => None,
            Err(_) if peek == Peek::Array => Some(Level::List {
                list: List::Plain,
                is_fresh: true,
            }),
            Err(_) if peek == Peek::Object && has_list(Cursor::at(bytes, start))? => {
                Some(Level::Object {
                    members: Vec::new(),
                    unserved: None,
                    first_held: self.held.len(),
                    is_fresh: true,
                })
            }
            Err(_) => None,
        };
        let mut end = start;
        if inner.is_none() {
            whole_value(&mut cursor, bytes)?;
            end = cursor.position();
            while self.has_begun
                && end - start < CHUNK
                && cursor.next_element().is_ok_and(|next| next.is_some())
            {
                near = Cursor::at(
                    &bytes[..bytes.len().min(start + 2 * CHUNK).max(cursor.position())],
                    cursor.position(),
                );
                if whole_value(&mut near, bytes).is_err() {
                    break;
                }
                end = near.position();
                cursor = Cursor::at(bytes, end);
            }
        }
        if let Some(Level::List { is_fresh, .. }) = self.levels.last_mut() {
            *is_fresh = false;
        }
        (self.has_begun, self.position) = (true, end);
        let run = inner.is_none().then_some(start);
        self.levels.extend(inner);
        Ok(run)
    }

    fn is_waiting(&self) -> bool {
        self.levels.iter().any(|level| {
            matches!(
                level,
                Level::Object {
                    unserved: Some(_),
                    ..
                }
            )
        })
    }

    fn piece(&self, chunk: Chunk) -> Chunk {
        let mut piece = Piece {
            members: Vec::new(),
            lists: Vec::new(),
        };
        for level in &self.levels {
            match level {
                Level::List { list, .. } => piece.lists.push(*list),
                Level::Object { members, .. } => piece.members.extend(members.iter().cloned()),
            }
        }
        Chunk {
            piece: Some(piece),
            ..chunk
        }
    }

    fn shelve(&mut self, mut chunk: Chunk) -> io::Result<()> {
        let mut shelf = self.shelf.take().map_or_else(tempfile::tempfile, Ok)?;
        let bytes = std::mem::take(&mut chunk.bytes);
        let position = if self.held.is_empty() {
            shelf.seek(SeekFrom::Start(0))
        } else {
            shelf.stream_position()
        }?;
        let written = shelf.write_all(&bytes);
        self.shelf = Some(shelf);
        written.map(|()| {
            self.held.push_back(Held {
                chunk,
                position,
                length: bytes.len(),
            })
        })
    }

    fn unshelve(
        &mut self,
        Held {
            mut chunk,
            position,
            length,
        }: Held,
    ) -> io::Result<Chunk> {
        let shelf = self.shelf.as_mut().ok_or(io::ErrorKind::NotFound)?;
        shelf.seek(SeekFrom::Start(position))?;
        shelf.read_exact(chunk.bytes.room(length))?;
        chunk.bytes.advance(length);
        Ok(chunk)
    }
}

/// Skips a value. A number at the end of the window may have more digits to come.
fn whole_value(cursor: &mut Cursor<'_>, bytes: &[u8]) -> Parsed<()> {
    cursor.value()?;
    let at = cursor.position();
    if bytes[at - 1].is_ascii_digit()
        && bytes
            .get(at)
            .is_none_or(|next| next.is_ascii_digit() || b".eE".contains(next))
    {
        return Err(Box::new(Fault {
            at,
            is_cut_short: true,
            cause: String::new(),
        }));
    }
    Ok(())
}

/// Whether the object here leads to spans, as opposed to being one.
fn has_list(mut cursor: Cursor<'_>) -> Parsed<bool> {
    let mut next = cursor.first_key()?;
    while let Some(key) = next {
        match KEYS.get(key).field {
            Field::List(_) if cursor.peek()? == Peek::Array => return Ok(true),
            Field::SpanId | Field::Ids => break,
            _ => cursor.value()?,
        };
        next = cursor.next_key()?;
    }
    Ok(false)
}
