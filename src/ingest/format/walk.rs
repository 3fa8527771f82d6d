//! Steps through a container that is too large or too damaged to be parsed as one value.
//!
//! It yields **runs**: whole elements of one list, with the commas between them. A broken element costs only itself.

use std::ops::Range;
use std::sync::Arc;

use jiter::Peek;
use memchr::memchr_iter;

use super::container::{self, Around, DEPTH_LIMIT, List};
use super::framer::CHUNK;
use super::json::{Cursor, Fault, Parsed};
use super::resync::{Candidate, Resync, ResyncPoint, is_boundary};

/// A member that stands around a list, as JSON.
pub type Member = (Around, Arc<[u8]>);

/// What surrounds a run, outermost first.
#[derive(Default)]
pub struct RunContext {
    pub members: Vec<Member>,
    pub lists: Vec<List>,
}

pub enum Stride {
    Run(Range<usize>),
    /// It applies to the runs from the one with this number on, which came before it.
    LateMember(Member, usize),
    /// Something was skipped.
    Fault(Box<Fault>),
    /// The next step does not end within the bytes.
    Hungry,
    Done,
}

struct Level {
    kind: LevelKind,
    /// Its opening bracket is yet to be passed.
    is_fresh: bool,
}

enum LevelKind {
    List(List),
    Object {
        members: Vec<Member>,
        /// A list of this object that came before the member which it needs.
        unserved: Option<List>,
        /// The number of its first run.
        first_run: usize,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    /// At the first byte of a value, with no comma to pass.
    #[default]
    AtElement,
    Within,
    /// After a fault, in search of a candidate.
    Lost,
}

#[derive(Default)]
pub struct Walk {
    /// How much of the bytes has been stepped over.
    pub position: usize,
    pub resync: Resync,
    levels: Vec<Level>,
    state: State,
    runs: usize,
}

impl Walk {
    /// For the value at `position`.
    pub fn at(position: usize, resync: Resync) -> Self {
        Self {
            position,
            resync,
            ..Self::default()
        }
    }

    pub fn step(&mut self, bytes: &[u8], has_ended: bool) -> Stride {
        loop {
            let advanced = match (self.state, self.levels.last().map(|level| &level.kind)) {
                (State::Lost, _) => Ok(self.search(bytes, has_ended)),
                (State::AtElement, _) => self.element(bytes, has_ended),
                (State::Within, None) => return Stride::Done,
                (State::Within, Some(LevelKind::List(_))) => self.next_element(bytes),
                (State::Within, Some(LevelKind::Object { .. })) => self.next_member(bytes),
            };
            match advanced {
                Ok(None) => {}
                Ok(Some(step)) => return step,
                Err(fault) if fault.is_cut_short && !has_ended => return Stride::Hungry,
                Err(fault) => {
                    if self.state == State::AtElement {
                        self.position = self
                            .resync
                            .after_fault(self.position, fault.at)
                            .min(bytes.len());
                    }
                    self.state = State::Lost;
                    return Stride::Fault(fault);
                }
            }
        }
    }

    /// For when bytes have been dropped unread.
    pub fn lose_track(&mut self) {
        self.position = 0;
        self.state = State::Lost;
    }

    /// Of the latest run.
    pub fn context(&self) -> RunContext {
        let mut context = RunContext::default();
        for level in &self.levels {
            match &level.kind {
                LevelKind::List(list) => context.lists.push(*list),
                LevelKind::Object { members, .. } => {
                    context.members.extend(members.iter().cloned())
                }
            }
        }
        context
    }

    /// Whether the runs so far may yet get a member that they need.
    pub fn is_waiting(&self) -> bool {
        let is_unserved = |level: &Level| {
            matches!(
                level.kind,
                LevelKind::Object {
                    unserved: Some(_),
                    ..
                }
            )
        };
        self.levels.iter().any(is_unserved)
    }

    fn enter(&mut self, kind: LevelKind) {
        self.levels.push(Level {
            kind,
            is_fresh: true,
        });
        self.state = State::Within;
    }

    fn enter_object(&mut self) {
        self.enter(LevelKind::Object {
            members: Vec::new(),
            unserved: None,
            first_run: self.runs,
        });
    }

    fn is_fresh(&self) -> bool {
        self.levels.last().is_some_and(|level| level.is_fresh)
    }

    fn move_on(&mut self, cursor: &Cursor<'_>) {
        self.position = cursor.position();
        if let Some(level) = self.levels.last_mut() {
            level.is_fresh = false;
        }
    }

    fn next_element(&mut self, bytes: &[u8]) -> Parsed<Option<Stride>> {
        let mut cursor = Cursor::at(bytes, self.position);
        let next = if self.is_fresh() {
            cursor.peek()?;
            cursor.first_element()?
        } else {
            cursor.next_element()?
        };
        self.move_on(&cursor);
        match next {
            Some(_) => self.state = State::AtElement,
            None => drop(self.levels.pop()),
        }
        Ok(None)
    }

    fn next_member(&mut self, bytes: &[u8]) -> Parsed<Option<Stride>> {
        let mut cursor = Cursor::at(bytes, self.position);
        let key = if self.is_fresh() {
            cursor.first_key()?
        } else {
            cursor.next_key()?
        };
        let Some(key) = key else {
            self.position = cursor.position();
            return Ok(self.leave_object());
        };
        let peek = cursor.peek()?;
        let may_enter = self.levels.len() < DEPTH_LIMIT;
        match List::under(key) {
            Some(list) if may_enter && peek == Peek::Array => {
                self.move_on(&cursor);
                self.enter_list(list);
            }
            _ if may_enter && peek == Peek::Object && container::is_wrapper(key) => {
                self.move_on(&cursor);
                self.enter_object();
            }
            _ => {
                let start = cursor.position();
                whole_value(&mut cursor, bytes)?;
                self.move_on(&cursor);
                let around = Around::under(key);
                return Ok(
                    around.and_then(|around| self.add_member((around, cursor.since(start).into())))
                );
            }
        }
        Ok(None)
    }

    fn enter_list(&mut self, list: List) {
        if let Some(Level {
            kind: LevelKind::Object {
                members, unserved, ..
            },
            ..
        }) = self.levels.last_mut()
        {
            let is_served = members.iter().any(|(around, _)| list.is_served_by(*around));
            if !list.stands_alone() && !is_served {
                *unserved = Some(list);
            }
        }
        self.enter(LevelKind::List(list));
    }

    fn add_member(&mut self, member: Member) -> Option<Stride> {
        let LevelKind::Object {
            members,
            unserved,
            first_run,
        } = &mut self.levels.last_mut()?.kind
        else {
            return None;
        };
        unserved.take_if(|list| list.is_served_by(member.0));
        members.push(member.clone());
        (*first_run < self.runs).then_some(Stride::LateMember(member, *first_run))
    }

    /// Langfuse has the session in the wrapper `trace`, and the observations beside that.
    fn leave_object(&mut self) -> Option<Stride> {
        let LevelKind::Object { members, .. } = self.levels.pop()?.kind else {
            return None;
        };
        let session = members
            .into_iter()
            .find(|(around, _)| *around == Around::Session)?;
        self.add_member(session)
    }

    /// Takes as many whole elements as make a chunk, or else steps into the container that is too large or broken.
    fn element(&mut self, bytes: &[u8], has_ended: bool) -> Parsed<Option<Stride>> {
        let start = self.position;
        // Looking no further than this keeps an outer list from being parsed to its end once for each level.
        let near = &bytes[..bytes.len().min(start + 2 * CHUNK)];
        let mut cursor = Cursor::at(near, start);
        if let Err(fault) = whole_value(&mut cursor, bytes) {
            if fault.is_cut_short && !has_ended && bytes.len() - start < CHUNK {
                return Err(fault);
            }
            let may_enter = self.levels.len() < DEPTH_LIMIT;
            if may_enter && bytes[start] == b'[' {
                self.enter(LevelKind::List(List::Plain));
                return Ok(None);
            }
            if may_enter
                && bytes[start] == b'{'
                && container::first_list(&mut Cursor::at(bytes, start))?.is_some()
            {
                self.enter_object();
                return Ok(None);
            }
            if near.len() == bytes.len() || !fault.is_cut_short {
                return Err(fault);
            }
            cursor = Cursor::at(bytes, start);
            whole_value(&mut cursor, bytes)?;
        }
        let mut end = cursor.position();
        while !self.levels.is_empty()
            && end - start < CHUNK
            && cursor.next_element().is_ok_and(|next| next.is_some())
            && whole_value(&mut cursor, bytes).is_ok()
        {
            end = cursor.position();
        }
        self.position = end;
        self.state = State::Within;
        self.runs += 1;
        Ok(Some(Stride::Run(start..end)))
    }

    /// Goes on at the next candidate, or ends where another value starts.
    fn search(&mut self, bytes: &[u8], has_ended: bool) -> Option<Stride> {
        let from = self.position;
        let found = self.resync.find(bytes, from..bytes.len(), has_ended);
        let reach = match found {
            ResyncPoint::Candidate(at, _) | ResyncPoint::Unfinished(at) => at,
            ResyncPoint::Nothing => bytes.len(),
        };
        let mut line_starts = memchr_iter(b'\n', &bytes[from..reach]).map(|at| from + at + 1);
        let boundary = line_starts.find(|at| is_boundary(bytes, *at));
        match (boundary, found) {
            (None, ResyncPoint::Candidate(at, candidate)) => {
                self.position = at;
                self.climb_to(candidate);
            }
            (None, _) if !has_ended => {
                // What precedes a line break tells whether it is a boundary.
                self.position = bytes[..reach]
                    .trim_ascii_end()
                    .len()
                    .saturating_sub(1)
                    .max(from);
                return Some(Stride::Hungry);
            }
            _ => {
                self.position = boundary.unwrap_or(reach);
                self.levels.clear();
                self.state = State::Within;
            }
        }
        None
    }

    /// Leaves the levels whose ends were lost, up to the list that the candidate is an element of.
    fn climb_to(&mut self, candidate: Candidate) {
        if let Candidate::Container(own) = candidate {
            let is_alike =
                |level: &Level| matches!(level.kind, LevelKind::List(list) if list == own);
            if let Some(alike) = self.levels.iter().rposition(is_alike) {
                self.levels.truncate(alike);
            }
        }
        while self
            .levels
            .pop_if(|level| matches!(level.kind, LevelKind::Object { .. }))
            .is_some()
        {}
        match self.levels.last_mut() {
            Some(list) => {
                list.is_fresh = false;
                self.state = State::AtElement;
            }
            None => self.state = State::Within,
        }
    }
}

/// Skips a value. A number at the end of the bytes may have more digits to come.
fn whole_value(cursor: &mut Cursor<'_>, bytes: &[u8]) -> Parsed<()> {
    cursor.value()?;
    let at = cursor.position();
    let may_go_on = bytes
        .get(at)
        .is_none_or(|next| next.is_ascii_digit() || b".eE".contains(next));
    if bytes[at - 1].is_ascii_digit() && may_go_on {
        return Err(Box::new(Fault {
            at,
            is_cut_short: true,
            cause: String::new(),
        }));
    }
    Ok(())
}
