//! Takes a container of any size off a stream as chunks, each with the resource and scope around it.
//!
//! A list may come before the member that its records need. Its chunks then wait on the **shelf**, a temporary file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::container::List;
use super::framer::Unframed;
use super::json::Cursor;
use super::layouts::{Layout, Nature};
use super::resync;
use super::walk::{Stride, Walk};
use super::{Attribute, Chunk};

pub enum DocumentStep {
    Chunk(Chunk),
    /// Something at the start of the window was skipped, for this cause.
    Skipped(String),
    /// The next element does not end within the window.
    Hungry,
    Done,
}

/// A chunk whose bytes are on the shelf.
struct Shelved {
    chunk: Chunk,
    /// Its number among the runs of the walk.
    run: usize,
    position: u64,
    length: usize,
}

#[derive(Default)]
pub struct DocumentFramer {
    walk: Walk,
    runs: usize,
    /// Any large JSON is taken apart, but only one with spans counts as a record.
    pub has_spans: bool,
    shelved: VecDeque<Shelved>,
    shelf: Option<File>,
}

impl DocumentFramer {
    /// Gives up the element at the start of the window, all of which is one value.
    pub fn skip_window(&mut self, window: &mut Unframed) {
        window.take(window.bytes.len());
        self.walk.lose_track();
    }

    pub fn advance(&mut self, window: &mut Unframed, has_ended: bool) -> DocumentStep {
        loop {
            if !self.walk.is_waiting()
                && let Some(shelved) = self.shelved.pop_front()
            {
                return match self.unshelve(shelved) {
                    Ok(chunk) => DocumentStep::Chunk(chunk),
                    Err(error) => {
                        DocumentStep::Skipped(format!("cannot read back a temporary file: {error}"))
                    }
                };
            }
            match self.walk.step(&window.bytes, has_ended) {
                Stride::Run(run) => {
                    window.take(run.start);
                    let mut chunk = window.take(run.len());
                    chunk.context = Some(self.walk.context());
                    self.walk.position = 0;
                    self.runs += 1;
                    self.has_spans = self.has_spans || has_spans(&chunk);
                    if !self.walk.is_waiting() {
                        return DocumentStep::Chunk(chunk);
                    }
                    if let Err(error) = self.shelve(chunk) {
                        return DocumentStep::Skipped(format!(
                            "cannot write a temporary file: {error}"
                        ));
                    }
                }
                Stride::LateMember(member, first_run) => {
                    for shelved in self
                        .shelved
                        .iter_mut()
                        .filter(|shelved| shelved.run >= first_run)
                    {
                        shelved
                            .chunk
                            .context
                            .get_or_insert_default()
                            .members
                            .push(member.clone());
                    }
                }
                Stride::Fault(fault) => {
                    let place = format!("byte {}", window.offset + fault.at as u64 + 1);
                    self.drop_stepped(window);
                    return DocumentStep::Skipped(fault.describe(&place));
                }
                Stride::Hungry => {
                    self.drop_stepped(window);
                    return DocumentStep::Hungry;
                }
                Stride::Done if self.shelved.is_empty() => {
                    self.drop_stepped(window);
                    return DocumentStep::Done;
                }
                Stride::Done => {}
            }
        }
    }

    fn drop_stepped(&mut self, window: &mut Unframed) {
        window.take(std::mem::take(&mut self.walk.position));
    }

    fn shelve(&mut self, mut chunk: Chunk) -> io::Result<()> {
        let shelf = match &mut self.shelf {
            Some(shelf) => shelf,
            None => self.shelf.insert(tempfile::tempfile()?),
        };
        let position = self
            .shelved
            .back()
            .map_or(0, |last| last.position + last.length as u64);
        let bytes = std::mem::take(&mut chunk.bytes);
        shelf.seek(SeekFrom::Start(position))?;
        shelf.write_all(&bytes)?;
        self.shelved.push_back(Shelved {
            chunk,
            run: self.runs - 1,
            position,
            length: bytes.len(),
        });
        Ok(())
    }

    fn unshelve(&mut self, shelved: Shelved) -> io::Result<Chunk> {
        let mut chunk = shelved.chunk;
        let shelf = self.shelf.as_mut().ok_or(io::ErrorKind::NotFound)?;
        shelf.seek(SeekFrom::Start(shelved.position))?;
        shelf.read_exact(chunk.bytes.room(shelved.length))?;
        chunk.bytes.advance(shelved.length);
        Ok(chunk)
    }
}

/// By the lists around a run, or else by its first element. A large report only mentions spans.
fn has_spans(run: &Chunk) -> bool {
    let mut lists = run.context.iter().flat_map(|context| &context.lists);
    if lists.any(|list| *list != List::Plain) {
        return true;
    }
    let first = Cursor::new(&run.bytes).value().unwrap_or_default();
    let members = first.members().into_iter();
    let members: Vec<_> = members
        .map(|(key, value)| Attribute { key, value })
        .collect();
    resync::is_candidate(first.bytes())
        && !matches!(Layout::of(&members).nature, Nature::Lookalike(_))
}
