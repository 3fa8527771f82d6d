//! The selected conversation as foldable rows, with the cursor. Rows are made a turn at a time, as they are needed.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::inspector::AcrossTurns;
use super::scroll::{TO_END, TO_START, Window};
use crate::answer::flags::Direction;
use crate::answer::steps::{self, Label, Step, StepRole};
use crate::answer::timing::Timing;
use crate::base::digest;
use crate::conversation::{Conversation, Entry, Turn};
use crate::dialect::Kind;
use crate::ingest::format::{SpanId, TraceId};
use crate::trace::{Analysis, NodeId, NodeRef};

/// The rows of so many turns are kept.
const KEPT: usize = 256;
/// What a step shows depends on at most so many of the steps after it.
const NEIGHBOURS: usize = 32;
/// With more steps than this, a turn is long: its log has a row for each call, and none for the request before it.
pub const LONG_TURN: usize = 20;
/// A jump leaves at least so many rows in sight below the cursor.
const ROWS_BELOW: usize = 3;

/// A row of an entry of the conversation's timeline, where 0 is its heading.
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
    pub role: Option<StepRole>,
}

impl Selection {
    pub fn of_turn(turn: &Turn) -> Self {
        let (trace, span) = turn.key();
        Self {
            trace,
            span,
            role: None,
        }
    }

    pub fn of_span(span: NodeRef<'_>, role: StepRole) -> Self {
        Self {
            trace: span.analysis.trace.id,
            span: span.span().id,
            role: Some(role),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Row {
    Heading,
    Step {
        /// Into [`Rows::steps`].
        index: usize,
        /// It hides the steps below it.
        is_folded: bool,
    },
    /// The calls that the last response asked for, and that have not reported.
    InFlight,
    /// One of the entry's calls that only the runtime's log has.
    Untraced(usize),
}

/// What shows of one entry of the timeline.
#[derive(Default)]
pub struct Rows {
    pub list: Vec<Row>,
    pub analysis: Option<Arc<Analysis>>,
    /// With those that a fold hides.
    pub steps: Arc<[Step]>,
    /// One for each step.
    pub labels: Vec<Label>,
    /// The number of its last call.
    pub last_number: u32,
    pub is_open: bool,
    timing: OnceCell<Timing>,
}

impl Rows {
    pub fn timing(&self, turn: &Turn) -> &Timing {
        self.timing
            .get_or_init(|| Timing::of(&turn.analysis(), turn.index))
    }

    pub fn step(&self, row: usize) -> Option<Step> {
        match self.list.get(row)? {
            Row::Step { index, .. } => Some(self.steps[*index]),
            _ => None,
        }
    }

    /// `None` if the row is no call.
    pub fn call_number(&self, row: usize) -> Option<u32> {
        match self.list.get(row)? {
            Row::Step { index, .. } => self.labels[*index].number,
            _ => None,
        }
    }

    pub fn span(&self, row: usize) -> Option<NodeRef<'_>> {
        Some(self.analysis.as_ref()?.node(self.step(row)?.node))
    }

    /// Changes when a step may read differently: a request with the calls that answer it, and a call with the
    /// request that carries its result.
    pub fn version_of_step(&self, index: usize) -> u64 {
        let Some(analysis) = &self.analysis else {
            return 0;
        };
        let record = |span: NodeRef<'_>| {
            let logs = analysis.trace.logs(span.span().id).len();
            (span.span().id, span.span().locator.content(), logs)
        };
        let step = self.steps[index];
        let own = analysis.node(step.node);
        let mut version = digest((record(own), own.outcome() as u8, step.rails, step.in_set));
        for later in self.steps[index + 1..].iter().take(NEIGHBOURS) {
            let later = analysis.node(later.node);
            if later.is_request {
                return digest((version, !own.is_request));
            }
            version = digest((version, record(later)));
        }
        if index + 1 == self.steps.len() {
            version = digest((version, record(analysis.node(own.outline().head))));
        }
        digest((version, false))
    }

    fn row_where(&self, is_wanted: impl Fn(Step) -> bool) -> Option<usize> {
        (0..self.list.len()).find(|row| self.step(*row).is_some_and(&is_wanted))
    }
}

/// How the rows are made. They carry over from one conversation to the next.
#[derive(Clone, Copy, Default)]
pub struct TreeOptions {
    /// Every span under its own parent, plumbing included.
    pub is_raw: bool,
    is_all_folded: bool,
    medium: Medium,
}

/// What the rows are made for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Medium {
    #[default]
    Log,
    /// A log in a narrow pane. Like a long turn, it has no row for a request that only asks for a call.
    NarrowLog,
    Timeline,
    /// It has every step, whatever is folded.
    Transcript,
}

pub struct Tree {
    pub conversation: Arc<Conversation>,
    pub timeline: Arc<Vec<Entry>>,
    pub across_turns: Arc<AcrossTurns>,
    pub cursor: Position,
    pub window: Window<Position>,
    pub options: TreeOptions,
    /// The rows that are not folded as the options would have them.
    toggled: HashSet<Selection>,
    /// The span that the cursor was taken to. It has a row even in a long turn.
    visited: Option<Selection>,
    rows: RefCell<HashMap<usize, Rc<Rows>>>,
}

impl Tree {
    pub fn new(conversation: Arc<Conversation>, options: TreeOptions) -> Self {
        Self {
            timeline: Arc::new(conversation.timeline()),
            across_turns: Arc::default(),
            conversation,
            cursor: Position::default(),
            window: Window::default(),
            options,
            toggled: HashSet::default(),
            visited: None,
            rows: RefCell::default(),
        }
    }

    /// Takes a newer state of the conversation, or the one that the selected turn has moved to.
    pub fn update(&mut self, conversation: Arc<Conversation>) {
        self.rebuild(|tree| {
            tree.timeline = Arc::new(conversation.timeline());
            tree.across_turns = Arc::default();
            tree.conversation = conversation;
        });
    }

    /// Makes a change to the rows, and keeps the cursor on what it was on.
    fn rebuild(&mut self, change: impl FnOnce(&mut Self)) {
        let selection = self.selection();
        change(self);
        self.visited = selection;
        self.rows.get_mut().clear();
        let found = selection.and_then(|selection| self.find(selection));
        self.cursor = found.unwrap_or(self.heading_of(self.cursor.entry));
    }

    fn heading_of(&self, entry: usize) -> Position {
        Position {
            entry: entry.min(self.timeline.len().saturating_sub(1)),
            row: 0,
        }
    }

    pub fn rows(&self, entry: usize) -> Rc<Rows> {
        let mut kept = self.rows.borrow_mut();
        if kept.len() > KEPT {
            kept.retain(|at, _| at.abs_diff(entry) < KEPT / 4);
        }
        let make = || self.timeline.get(entry).map(|entry| self.make_rows(entry));
        kept.entry(entry)
            .or_insert_with(|| Rc::new(make().unwrap_or_default()))
            .clone()
    }

    fn make_rows(&self, entry: &Entry) -> Rows {
        let mut rows = Rows {
            list: vec![Row::Heading],
            is_open: true,
            ..Rows::default()
        };
        if let Some(turn) = &entry.turn {
            let analysis = turn.analysis();
            rows.is_open = !self.is_folded(Selection::of_turn(turn));
            if rows.is_open {
                self.add_steps(&mut rows, turn, &analysis);
            }
            rows.analysis = Some(analysis);
        }
        if rows.is_open {
            rows.list
                .extend((0..entry.untraced_calls.len()).map(Row::Untraced));
        }
        rows
    }

    fn steps_of(&self, turn: &Turn, analysis: &Analysis) -> Vec<Step> {
        if self.options.is_raw && self.options.medium != Medium::Transcript {
            steps::raw(analysis, turn.index)
        } else {
            steps::of(analysis, turn.index)
        }
    }

    fn add_steps(&self, rows: &mut Rows, turn: &Turn, analysis: &Analysis) {
        rows.steps = self.steps_of(turn, analysis).into();
        rows.labels = steps::labels(analysis, &rows.steps);
        let numbers = rows.labels.iter().filter_map(|label| label.number);
        rows.last_number = numbers.max().unwrap_or(0);
        let is_terse = match self.options.medium {
            _ if self.options.is_raw => false,
            Medium::Log => rows.steps.len() > LONG_TURN,
            Medium::NarrowLog => true,
            Medium::Timeline | Medium::Transcript => false,
        };
        let mut folded_depth = None;
        for (index, step) in rows.steps.iter().enumerate() {
            if folded_depth.is_some_and(|folded| step.depth > folded) {
                continue;
            }
            let selection = Selection::of_span(analysis.node(step.node), step.role);
            let is_folded = self.is_folded(selection);
            folded_depth = is_folded.then_some(step.depth);
            let is_implied = is_terse && steps::only_asks(analysis, &rows.steps, index);
            if !is_implied || self.visited == Some(selection) {
                rows.list.push(Row::Step { index, is_folded });
            }
        }
        if turn.is_running && analysis.awaits_tool() {
            rows.list.push(Row::InFlight);
        }
    }

    fn is_folded(&self, row: Selection) -> bool {
        let is_by_default = self.options.is_all_folded && row.role.is_none();
        self.options.medium != Medium::Transcript && self.toggled.contains(&row) != is_by_default
    }

    /// The rows beyond a position, nearest first.
    pub fn walk(&self, from: Position, direction: Direction) -> impl Iterator<Item = Position> {
        let next = move |position: &Position| match direction {
            Direction::Forward => self.after(*position),
            Direction::Backward => self.before(*position),
        };
        std::iter::successors(next(&from), next)
    }

    fn after(&self, Position { entry, row }: Position) -> Option<Position> {
        if row + 1 < self.rows(entry).list.len() {
            let row = row + 1;
            return Some(Position { entry, row });
        }
        (entry + 1 < self.timeline.len()).then(|| self.heading_of(entry + 1))
    }

    fn before(&self, Position { entry, row }: Position) -> Option<Position> {
        match row.checked_sub(1) {
            Some(row) => Some(Position { entry, row }),
            None => Some(self.end_of(entry.checked_sub(1)?)),
        }
    }

    fn end_of(&self, entry: usize) -> Position {
        let entry = self.heading_of(entry).entry;
        let row = self.rows(entry).list.len().saturating_sub(1);
        Position { entry, row }
    }

    pub fn lay_out(&mut self, height: usize, fills: bool) {
        self.window = Window::around(
            self.cursor,
            self.window.cursor_line,
            self.walk(self.cursor, Direction::Backward),
            self.walk(self.cursor, Direction::Forward),
            height,
            fills,
        );
    }

    pub fn move_by(&mut self, rows: isize) {
        self.cursor = match rows {
            TO_START => Position::default(),
            TO_END => self.end_of(usize::MAX),
            _ => {
                let passed = self.walk(self.cursor, Direction::of(rows));
                passed
                    .take(rows.unsigned_abs())
                    .last()
                    .unwrap_or(self.cursor)
            }
        };
        self.window.move_cursor(rows);
    }

    /// Onto the next tool call, if there is one.
    pub fn move_to_call(&mut self, direction: Direction) {
        // Making the rows of every turn on the way would take too long.
        let has_calls = |entry: &usize| {
            let turn = self.timeline[*entry].turn.as_ref();
            turn.is_some_and(|turn| turn.tally().tool_attempts > 0)
        };
        let entries = match direction {
            Direction::Forward => self.cursor.entry..self.timeline.len(),
            Direction::Backward => 0..self.timeline.len().min(self.cursor.entry + 1),
        };
        let found = direction
            .order(entries)
            .filter(has_calls)
            .find_map(|entry| {
                let rows = self.rows(entry);
                let mut positions = direction
                    .order(0..rows.list.len())
                    .map(|row| Position { entry, row });
                positions.find(|at| {
                    direction.is_beyond(*at, self.cursor) && rows.call_number(at.row).is_some()
                })
            });
        if let Some(position) = found {
            self.jump(position, self.window.height);
        }
    }

    pub fn go_to_entry(&mut self, entry: usize) {
        self.cursor = self.heading_of(entry);
        self.window.cursor_line = 0;
    }

    /// Onto the call with this number in an entry. Returns whether there is one.
    pub fn go_to_step(&mut self, entry: usize, number: u32) -> bool {
        let Some(turn) = self
            .timeline
            .get(entry)
            .and_then(|entry| entry.turn.clone())
        else {
            return false;
        };
        let analysis = turn.analysis();
        let steps = self.steps_of(&turn, &analysis);
        let labels = steps::labels(&analysis, &steps);
        let Some(at) = labels.iter().position(|label| label.number == Some(number)) else {
            return false;
        };
        let call = Selection::of_span(analysis.node(steps[at].node), steps[at].role);
        self.go_to(call, self.window.height);
        // That was its first attempt, if it has several.
        self.cursor = self.find(call).unwrap_or(self.cursor);
        true
    }

    /// Onto the last turn; if that is too long to show whole, onto its end.
    pub fn go_to_newest(&mut self, height: usize) {
        self.go_to_entry(usize::MAX);
        if self.rows(self.cursor.entry).list.len() > height {
            self.move_by(TO_END);
        }
    }

    /// Unfolds what hides a span, and shows the raw tree if it is plumbing.
    pub fn go_to(&mut self, wanted: Selection, height: usize) {
        let Some((entry, turn, node)) = self.locate(wanted) else {
            return;
        };
        self.visited = Some(wanted);
        let wants_set = matches!(wanted.role, Some(StepRole::Set { .. }));
        self.toggled.retain(|toggled| toggled.trace != wanted.trace);
        if self.options.is_all_folded {
            self.toggled.insert(Selection::of_turn(&turn));
        }
        self.options.is_raw &= !wants_set;
        let is_wanted = |step: Step| {
            step.node == node
                && step.role != StepRole::Call
                && matches!(step.role, StepRole::Set { .. }) == wants_set
        };
        self.rows.get_mut().clear();
        let mut row = self.rows(entry).row_where(is_wanted);
        if row.is_none()
            && self.options.medium != Medium::Transcript
            && !is_heading(turn.analysis().node(node))
        {
            self.options.is_raw = true;
            self.rows.get_mut().clear();
            row = self.rows(entry).row_where(is_wanted);
        }
        let row = row.unwrap_or(0);
        self.jump(Position { entry, row }, height);
    }

    /// What is on the screen already stays where it is. Otherwise the row goes to the middle, or lower at the end.
    fn jump(&mut self, to: Position, height: usize) {
        let line = self.window.rows.iter().position(|shown| *shown == to);
        self.window.cursor_line = match line {
            Some(line) if line + ROWS_BELOW < height => line,
            _ => {
                let below = self.walk(to, Direction::Forward).take(height / 2).count();
                height.saturating_sub(below + 1)
            }
        };
        self.cursor = to;
    }

    pub fn turn(&self) -> Option<&Arc<Turn>> {
        self.timeline.get(self.cursor.entry)?.turn.as_ref()
    }

    /// `None` on a heading.
    pub fn step(&self) -> Option<Step> {
        self.rows(self.cursor.entry).step(self.cursor.row)
    }

    /// The number of the call under the cursor.
    pub fn step_number(&self) -> Option<u32> {
        self.rows(self.cursor.entry).call_number(self.cursor.row)
    }

    pub fn selection(&self) -> Option<Selection> {
        self.selection_at(self.cursor)
    }

    /// Tells one row from another, however the rows around it change.
    pub fn identity_of(&self, position: Position) -> u64 {
        let rows = self.rows(position.entry);
        match (rows.list.get(position.row), self.selection_at(position)) {
            (Some(Row::Heading | Row::Step { .. }), Some(selection)) => digest(selection),
            (row, _) => digest((self.conversation.key, position.entry, row)),
        }
    }

    fn selection_at(&self, position: Position) -> Option<Selection> {
        let turn = self.timeline.get(position.entry)?.turn.as_ref()?;
        let rows = self.rows(position.entry);
        Some(match rows.span(position.row).zip(rows.step(position.row)) {
            Some((span, step)) => Selection::of_span(span, step.role),
            None => Selection::of_turn(turn),
        })
    }

    /// The entry, the turn and the node of a span.
    fn locate(&self, wanted: Selection) -> Option<(usize, Arc<Turn>, NodeId)> {
        let entries = self.timeline.iter().enumerate().rev();
        let mut of_trace = entries
            .filter_map(|(at, entry)| Some((at, entry.turn.as_ref()?)))
            .filter(|(_, turn)| turn.trace.id == wanted.trace)
            .peekable();
        let analysis = of_trace.peek()?.1.analysis();
        let mut spans = analysis.nodes.ids().map(|id| analysis.node(id));
        let span = spans.find(|span| span.span().id == wanted.span)?;
        let (entry, turn) = of_trace.find(|(_, turn)| turn.index == span.turn)?;
        Some((entry, turn.clone(), span.id))
    }

    /// A span that has no row is found at its turn's heading.
    pub fn find(&self, wanted: Selection) -> Option<Position> {
        let (entry, _, node) = self.locate(wanted)?;
        let Some(role) = wanted.role else {
            return Some(self.heading_of(entry));
        };
        let rows = self.rows(entry);
        let is_alike =
            |step: Step| std::mem::discriminant(&step.role) == std::mem::discriminant(&role);
        let is_own = |step: Step| matches!(step.role, StepRole::Span | StepRole::Attempt(_));
        let row = rows
            .row_where(|step| step.node == node && is_alike(step))
            .or_else(|| rows.row_where(|step| step.node == node && is_own(step)))
            .unwrap_or(0);
        Some(Position { entry, row })
    }

    /// Whether the cursor's row shows the rows below it. `None` if it has none.
    pub fn is_unfolded(&self) -> Option<bool> {
        let rows = self.rows(self.cursor.entry);
        match *rows.list.get(self.cursor.row)? {
            Row::Heading => self.turn().map(|_| rows.is_open),
            Row::Step { index, is_folded } => {
                let has_children = rows.steps.get(index + 1)?.depth > rows.steps[index].depth;
                has_children.then_some(!is_folded)
            }
            Row::InFlight | Row::Untraced(_) => None,
        }
    }

    pub fn toggle_fold(&mut self) {
        let Some(selection) = self.selection() else {
            return;
        };
        self.rebuild(|tree| {
            if !tree.toggled.remove(&selection) {
                tree.toggled.insert(selection);
            }
        });
    }

    pub fn go_to_parent(&mut self) {
        let rows = self.rows(self.cursor.entry);
        let depth = self.step().map_or(0, |step| step.depth);
        let is_above = |row: &usize| rows.step(*row).is_some_and(|step| step.depth < depth);
        let parent = (0..self.cursor.row).rfind(is_above).unwrap_or(0);
        self.move_by(parent as isize - self.cursor.row as isize);
    }

    pub fn toggle_all_folds(&mut self) {
        self.rebuild(|tree| {
            tree.options.is_all_folded = !tree.options.is_all_folded;
            tree.toggled.clear();
        });
    }

    pub fn toggle_raw(&mut self) {
        self.rebuild(|tree| tree.options.is_raw = !tree.options.is_raw);
    }

    pub fn set_medium(&mut self, medium: Medium) {
        if self.options.medium != medium {
            self.rebuild(|tree| tree.options.medium = medium);
            self.window.rows.clear();
        }
    }
}

/// Whether a turn's heading stands for this span.
fn is_heading(span: NodeRef<'_>) -> bool {
    span.outline().head == span.id || span.kind == Kind::Agent && span.nearest_work.is_none()
}
