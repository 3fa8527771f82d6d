//! The selected conversation as foldable rows, with the cursor. Rows are made a turn at a time, as they are needed.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::answer::steps::{self, Role, Step};
use crate::answer::timing::Timing;
use crate::conversation::{Conversation, Entry, Turn};
use crate::dialect::Kind;
use crate::ingest::format::{SpanId, TraceId};
use crate::trace::{Analysis, NodeId};

/// The rows of so many turns are kept.
const KEPT: usize = 256;

/// A row of a turn, where 0 is its heading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub entry: usize,
    pub row: usize,
}

/// What the cursor is on, in terms that outlast any change. With no role it is the turn that has this span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Selection {
    pub trace: TraceId,
    pub span: SpanId,
    pub role: Option<Role>,
}

/// What shows of one turn.
#[derive(Default)]
pub struct Rows {
    pub analysis: Option<Arc<Analysis>>,
    /// Each with whether it hides others.
    pub steps: Vec<(Step, bool)>,
    /// With the heading, and the calls that only the log has.
    pub length: usize,
    pub is_open: bool,
    timing: std::cell::OnceCell<Timing>,
}

impl Rows {
    pub fn timing(&self, turn: &Turn) -> &Timing {
        self.timing
            .get_or_init(|| Timing::of(&turn.analysis(), turn.index))
    }
}

pub struct Tree {
    pub conversation: Arc<Conversation>,
    pub timeline: Arc<Vec<Entry>>,
    pub cursor: Position,
    /// How far down the pane the cursor is. The rest is laid out from there, so new rows never move it.
    pub cursor_line: usize,
    pub is_raw: bool,
    is_all_folded: bool,
    /// The rows that are not as `is_all_folded` would have them.
    toggled: HashSet<Selection>,
    rows: RefCell<HashMap<usize, Rc<Rows>>>,
}

impl Tree {
    pub fn new(conversation: Arc<Conversation>, like: Option<&Self>) -> Self {
        let (is_raw, is_all_folded) =
            like.map_or((false, false), |other| (other.is_raw, other.is_all_folded));
        let timeline = Arc::new(conversation.timeline());
        Self {
            conversation,
            timeline,
            cursor: Position::default(),
            cursor_line: 0,
            is_raw,
            is_all_folded,
            toggled: HashSet::default(),
            rows: RefCell::default(),
        }
    }

    /// Takes a newer state of the conversation, or the one that the selected turn has moved to.
    pub fn update(&mut self, conversation: Arc<Conversation>) {
        self.rebuild(|tree| {
            (tree.timeline, tree.conversation) = (Arc::new(conversation.timeline()), conversation)
        });
    }

    fn rebuild(&mut self, change: impl FnOnce(&mut Self)) {
        let (selection, entry) = (self.selection(), self.cursor.entry);
        change(self);
        self.rows.get_mut().clear();
        let found = selection.and_then(|selection| self.find(selection));
        self.cursor = found.unwrap_or(Position {
            entry: entry.min(self.timeline.len().saturating_sub(1)),
            row: 0,
        });
    }

    pub fn rows(&self, entry: usize) -> Rc<Rows> {
        let mut kept = self.rows.borrow_mut();
        if kept.len() > KEPT {
            kept.retain(|at, _| at.abs_diff(entry) < KEPT / 4);
        }
        kept.entry(entry)
            .or_insert_with(|| {
                Rc::new(
                    self.timeline
                        .get(entry)
                        .map(|entry| self.make_rows(entry))
                        .unwrap_or_default(),
                )
            })
            .clone()
    }

    fn make_rows(&self, entry: &Entry) -> Rows {
        let Some(turn) = &entry.turn else {
            return Rows {
                length: 1 + entry.untraced_calls.len(),
                is_open: true,
                ..Rows::default()
            };
        };
        let (analysis, (trace, span)) = (turn.analysis(), turn.key());
        let is_open = self.toggled.contains(&Selection {
            trace,
            span,
            role: None,
        }) == self.is_all_folded;
        let all = match (is_open, self.is_raw) {
            (false, _) => Vec::new(),
            (true, true) => steps::raw(&analysis, turn.index),
            (true, false) => steps::of(&analysis, turn.index),
        };
        let (mut steps, mut folded_at) = (Vec::with_capacity(all.len()), u32::MAX);
        for step in all {
            if step.depth <= folded_at {
                let is_folded = !self.toggled.is_empty()
                    && self.toggled.contains(&selection_of(&analysis, step));
                folded_at = if is_folded { step.depth } else { u32::MAX };
                steps.push((step, is_folded));
            }
        }
        Rows {
            length: 1
                + steps.len()
                + if is_open {
                    entry.untraced_calls.len()
                } else {
                    0
                },
            analysis: Some(analysis),
            steps,
            is_open,
            ..Rows::default()
        }
    }

    /// The rows after a position, or with `backwards` before it, nearest first.
    pub fn walk(&self, from: Position, backwards: bool) -> impl Iterator<Item = Position> {
        let next = move |&Position { entry, row }: &Position| match (backwards, row) {
            (true, 0) => entry.checked_sub(1).map(|entry| Position {
                entry,
                row: self.rows(entry).length - 1,
            }),
            (true, _) => Some(Position {
                entry,
                row: row - 1,
            }),
            _ if row + 1 < self.rows(entry).length => Some(Position {
                entry,
                row: row + 1,
            }),
            _ => (entry + 1 < self.timeline.len()).then_some(Position {
                entry: entry + 1,
                row: 0,
            }),
        };
        std::iter::successors(next(&from), next)
    }

    pub fn move_by(&mut self, rows: isize) {
        let last = self.timeline.len().saturating_sub(1);
        self.cursor = match rows {
            isize::MAX => Position {
                entry: last,
                row: self.rows(last).length.saturating_sub(1),
            },
            _ if rows == -isize::MAX => Position::default(),
            _ => self
                .walk(self.cursor, rows < 0)
                .take(rows.unsigned_abs())
                .last()
                .unwrap_or(self.cursor),
        };
        self.cursor_line = self.cursor_line.saturating_add_signed(rows);
    }

    pub fn go_to_entry(&mut self, entry: usize) {
        (self.cursor, self.cursor_line) = (
            Position {
                entry: entry.min(self.timeline.len().saturating_sub(1)),
                row: 0,
            },
            0,
        );
    }

    /// Onto the last turn; if that is too long to show whole, onto its end.
    pub fn go_to_newest(&mut self, height: usize) {
        self.go_to_entry(usize::MAX);
        if self.rows(self.cursor.entry).length > height {
            self.move_by(isize::MAX);
        }
    }

    /// Unfolds what hides a span, and shows the raw tree if it is plumbing.
    pub fn go_to(&mut self, turn: &Turn, node: NodeId, wants_set: bool, height: usize) {
        let Some(entry) = self
            .timeline
            .iter()
            .position(|entry| entry.turn.as_deref() == Some(turn))
        else {
            return;
        };
        let (trace, span) = turn.key();
        self.toggled.retain(|toggled| toggled.trace != trace);
        self.toggled.extend(self.is_all_folded.then_some(Selection {
            trace,
            span,
            role: None,
        }));
        self.is_raw &= !wants_set;
        let analysis = turn.analysis();
        let site = analysis.site(node);
        let is_heading =
            site.outline().head == node || site.kind == Kind::Agent && site.host.is_none();
        let row_of = |tree: &mut Self| {
            tree.rows.get_mut().clear();
            let is_it = |(step, _): &(Step, bool)| {
                step.node == node
                    && matches!(step.role, Role::Set { .. }) == wants_set
                    && step.role != Role::Call
            };
            tree.rows(entry)
                .steps
                .iter()
                .position(is_it)
                .map(|at| at + 1)
                .or(is_heading.then_some(0))
        };
        let row = row_of(self).or_else(|| {
            self.is_raw = true;
            row_of(self)
        });
        let (from, to) = (
            self.cursor,
            Position {
                entry,
                row: row.unwrap_or(0),
            },
        );
        // What is on the screen already stays where it is.
        let distance = self
            .walk(from, to < from)
            .take(height)
            .position(|position| position == to)
            .map_or(height, |at| at + 1);
        let line = if to < from {
            self.cursor_line.checked_sub(distance)
        } else {
            self.cursor_line
                .checked_add(if to == from { 0 } else { distance })
        };
        self.cursor_line = line
            .filter(|line| *line < height.saturating_sub(3))
            .unwrap_or(to.row.min(height / 2));
        self.cursor = to;
    }

    pub fn turn(&self) -> Option<&Arc<Turn>> {
        self.timeline.get(self.cursor.entry)?.turn.as_ref()
    }

    /// `None` on a heading.
    pub fn step(&self) -> Option<Step> {
        self.rows(self.cursor.entry)
            .steps
            .get(self.cursor.row.checked_sub(1)?)
            .map(|(step, _)| *step)
    }

    pub fn selection(&self) -> Option<Selection> {
        let (trace, span) = self.turn()?.key();
        let of_step = self
            .step()
            .zip(self.rows(self.cursor.entry).analysis.clone())
            .map(|(step, analysis)| selection_of(&analysis, step));
        of_step.or(Some(Selection {
            trace,
            span,
            role: None,
        }))
    }

    pub fn find(&self, wanted: Selection) -> Option<Position> {
        let turns = self
            .timeline
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(at, entry)| Some((at, entry.turn.as_ref()?)));
        let mut of_trace = turns
            .filter(|(_, turn)| turn.trace.id == wanted.trace)
            .peekable();
        let analysis = of_trace.peek()?.1.analysis();
        let site = analysis
            .nodes
            .ids()
            .map(|id| analysis.site(id))
            .find(|site| site.span().id == wanted.span)?;
        let (entry, _) = of_trace.find(|(_, turn)| turn.index == site.turn)?;
        let rows = self.rows(entry);
        let own = || {
            rows.steps
                .iter()
                .zip(1..)
                .filter(|((step, _), _)| step.node == site.id && wanted.role.is_some())
        };
        let is_alike = |role: Role| {
            wanted
                .role
                .is_some_and(|own| std::mem::discriminant(&own) == std::mem::discriminant(&role))
        };
        let row = own()
            .find(|((step, _), _)| is_alike(step.role))
            .or_else(|| own().last());
        Some(Position {
            entry,
            row: row.map_or(0, |(_, row)| row),
        })
    }

    /// With `open` unset, whichever it is not. Returns whether the row could be changed so.
    pub fn fold(&mut self, open: Option<bool>) -> bool {
        let (rows, row) = (self.rows(self.cursor.entry), self.cursor.row);
        let is_open = match row
            .checked_sub(1)
            .map(|at| (rows.steps.get(at), rows.steps.get(at + 1)))
        {
            None => rows.is_open,
            Some((Some((_, true)), _)) => false,
            Some((Some((step, _)), Some((next, _)))) if next.depth > step.depth => true,
            Some(_) => return false,
        };
        let Some(selection) = self.selection().filter(|_| open != Some(is_open)) else {
            return false;
        };
        self.rebuild(|tree| _ = tree.toggled.remove(&selection) || tree.toggled.insert(selection));
        true
    }

    pub fn go_to_parent(&mut self) {
        let (rows, depth) = (
            self.rows(self.cursor.entry),
            self.step().map_or(0, |step| step.depth),
        );
        let above = rows.steps[..self.cursor.row.min(rows.steps.len())]
            .iter()
            .rposition(|(step, _)| step.depth < depth);
        self.move_by(above.map_or(0, |at| at + 1) as isize - self.cursor.row as isize);
    }

    pub fn fold_all(&mut self) {
        self.rebuild(|tree| {
            (tree.is_all_folded, tree.toggled) = (!tree.is_all_folded, HashSet::default())
        });
    }

    pub fn toggle_raw(&mut self) {
        self.rebuild(|tree| tree.is_raw ^= true);
    }
}

fn selection_of(analysis: &Analysis, step: Step) -> Selection {
    Selection {
        trace: analysis.trace.id,
        span: analysis.site(step.node).span().id,
        role: Some(step.role),
    }
}
