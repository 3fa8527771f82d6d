//! The transcript on the screen. Each row of the tree has a *passage*, and only the passages in sight are written.
//!
//! The tree's cursor is the reader's too, so the two views always agree on the place.

use std::sync::Arc;

use foldhash::HashSet;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::app::Data;
use super::captions::version_of_turn;
use super::listing::Listing;
use super::memo::{Memo, RowLookup};
use super::scroll::{TO_END, TO_START, first_match, screen_page, top_for_match};
use super::task::Waker;
use super::tree::{Position, Row, Tree};
use crate::answer::Filter;
use crate::answer::flags::Direction;
use crate::base::digest;
use crate::render::text::style::faint;
use crate::render::text::transcript;

/// A longer value is folded to so many lines.
const FOLDED_LINES: usize = 6;
/// Passages are written this many screens ahead, so that scrolling need not wait.
const SCREENS_AHEAD: isize = 2;

type PassageLines = Arc<[Line<'static>]>;

/// A passage, and the line of the pane at which it starts.
struct Placed {
    position: Position,
    top: isize,
    lines: PassageLines,
}

impl Placed {
    fn bottom(&self) -> isize {
        self.top + self.lines.len() as isize
    }
}

/// Where the cursor's passage stands in the pane.
#[derive(Clone, Copy)]
enum Pin {
    /// The cursor has just come here, by a jump or from another view.
    Fresh,
    /// Its first line is so far below the top, or above it.
    At(isize),
    /// Its last line is at the bottom.
    End,
}

pub struct TranscriptView {
    passages: Memo<PassageLines>,
    pin: Pin,
    /// What the pin is of.
    pinned: u64,
    is_all_unfolded: bool,
    /// The passages that are not folded as the others are.
    toggled: HashSet<u64>,
    /// In order, and reaching beyond the pane at both ends.
    placed: Vec<Placed>,
    height: isize,
}

impl TranscriptView {
    pub fn new(waker: &Waker) -> Self {
        Self {
            passages: Memo::new(waker),
            pin: Pin::Fresh,
            pinned: 0,
            is_all_unfolded: false,
            toggled: HashSet::default(),
            placed: Vec::new(),
            height: 0,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.passages.is_busy()
    }

    pub fn close(&mut self) {
        self.passages.poll();
        self.passages.ask(Vec::new());
        self.pin = Pin::Fresh;
    }

    pub fn go_to_end(&mut self, tree: &mut Tree) {
        tree.move_by(TO_END);
        self.pin_at(tree, Pin::End);
    }

    fn pin_at(&mut self, tree: &Tree, pin: Pin) {
        self.pin = pin;
        self.pinned = tree.identity_of(tree.cursor);
    }

    pub fn prepare(&mut self, tree: &Tree, data: &Data, listing: &Listing, area: Rect) {
        self.passages.poll();
        self.height = area.height as isize;
        if self.pinned != tree.identity_of(tree.cursor) {
            self.pin_at(tree, Pin::Fresh);
        }
        let top = self.top_of_cursor(tree, &listing.filter);
        self.place(tree, top);
        let first_top = self.placed.first().map_or(0, |first| first.top);
        if first_top > 0 {
            self.place(tree, top - first_top);
        }
        let mut nearest_first: Vec<_> = self.placed.iter().collect();
        nearest_first.sort_by_key(|placed| placed.top.abs_diff(top));
        let lookups = nearest_first.into_iter().filter_map(|placed| {
            let is_folded = self.is_folded(tree, placed.position);
            lookup(tree, placed.position, data, listing, area.width, is_folded)
        });
        self.passages.ask(lookups.collect());
    }

    fn top_of_cursor(&mut self, tree: &Tree, search: &Filter) -> isize {
        let own = self.passage(tree, tree.cursor);
        match self.pin {
            Pin::At(top) => top.max(1 - own.len() as isize).min(self.height - 1),
            Pin::End => self.height - own.len() as isize,
            // A step is read with a little of what led to it.
            Pin::Fresh => {
                let lead = if tree.cursor.row == 0 {
                    0
                } else {
                    self.height / 4
                };
                match top_for_match(&own, search, (self.height - lead) as usize) {
                    0 => lead,
                    skipped => -(skipped as isize),
                }
            }
        }
    }

    fn passage(&self, tree: &Tree, position: Position) -> PassageLines {
        match self.passages.get(tree.identity_of(position)) {
            Some(passage) => passage.clone(),
            None => Arc::new([faint("…").into()]),
        }
    }

    /// Lays passages out in both directions from the cursor's.
    fn place(&mut self, tree: &Tree, cursor_top: isize) {
        let reach = SCREENS_AHEAD * self.height;
        let mut placed = Vec::new();
        let mut top = cursor_top;
        for position in tree
            .walk(tree.cursor, Direction::Backward)
            .take(reach as usize)
        {
            if top <= self.height - reach {
                break;
            }
            let lines = self.passage(tree, position);
            top -= lines.len() as isize;
            placed.push(Placed {
                position,
                top,
                lines,
            });
        }
        placed.reverse();
        top = cursor_top;
        let after = tree
            .walk(tree.cursor, Direction::Forward)
            .take(reach as usize);
        for position in std::iter::once(tree.cursor).chain(after) {
            let lines = self.passage(tree, position);
            let next_top = top + lines.len() as isize;
            placed.push(Placed {
                position,
                top,
                lines,
            });
            top = next_top;
            if top >= reach {
                break;
            }
        }
        self.placed = placed;
    }

    /// The lines of the pane, each with the row that it belongs to.
    pub fn lines(&self) -> impl Iterator<Item = (&Line<'static>, Position)> {
        self.placed
            .iter()
            .flat_map(|placed| {
                let hidden = (-placed.top).max(0) as usize;
                let lines = placed.lines.iter().skip(hidden);
                lines.map(|line| (line, placed.position))
            })
            .take(self.height as usize)
    }

    /// Scrolls, and takes the cursor along when it would leave the pane. At either end, only the cursor moves.
    pub fn scroll(&mut self, tree: &mut Tree, rows: isize) {
        match rows {
            TO_START => return tree.go_to_entry(0),
            TO_END => return self.go_to_end(tree),
            _ => {}
        }
        let (Some(first), Some(last)) = (self.placed.first(), self.placed.last()) else {
            return;
        };
        let shift = rows.clamp(first.top.min(0), (last.bottom() - self.height).max(0));
        if shift == 0 {
            tree.move_by(rows);
        }
        for placed in &mut self.placed {
            placed.top -= shift;
        }
        let is_visible = |placed: &&Placed| {
            placed.bottom() > 0 && placed.top < self.height && !placed.lines.is_empty()
        };
        let mut visible = self.placed.iter().filter(is_visible);
        if let Some(first) = visible.next() {
            let last = visible.next_back().unwrap_or(first);
            tree.cursor = tree.cursor.clamp(first.position, last.position);
        }
        self.keep_still(tree);
    }

    /// The cursor has moved to a passage in sight, and the text is to stay where it is.
    pub fn keep_still(&mut self, tree: &Tree) {
        let own = self
            .placed
            .iter()
            .find(|placed| placed.position == tree.cursor);
        if let Some(top) = own.map(|own| own.top) {
            self.pin_at(tree, Pin::At(top));
        }
    }

    fn is_folded(&self, tree: &Tree, position: Position) -> bool {
        self.toggled.contains(&tree.identity_of(position)) == self.is_all_unfolded
    }

    pub fn toggle_fold(&mut self, tree: &Tree) {
        let subject = tree.identity_of(tree.cursor);
        if !self.toggled.remove(&subject) {
            self.toggled.insert(subject);
        }
        self.keep_still(tree);
        if let Pin::At(top) = &mut self.pin {
            *top = (*top).max(0);
        }
    }

    pub fn toggle_all_folds(&mut self) {
        self.is_all_unfolded = !self.is_all_unfolded;
        self.toggled.clear();
    }
}

fn lookup(
    tree: &Tree,
    position: Position,
    data: &Data,
    listing: &Listing,
    width: u16,
    is_folded: bool,
) -> Option<RowLookup<PassageLines>> {
    let rows = tree.rows(position.entry);
    let row = *rows.list.get(position.row)?;
    let turn = tree.timeline[position.entry].turn.as_ref();
    let content_version = match row {
        Row::Step { index, .. } => digest((rows.version_of_step(index), rows.labels[index].number)),
        _ => digest((
            turn.map(|turn| version_of_turn(turn)),
            position.entry == 0,
            position.entry + 1 == tree.timeline.len(),
            tree.timeline[position.entry].number.value(),
        )),
    };
    let timeline = tree.timeline.clone();
    let steps = rows.steps.clone();
    let store = data.snapshot.store.clone();
    let number = rows.call_number(position.row);
    let write = move |folded_lines| {
        let mut page = screen_page(width);
        page.folded_lines = folded_lines;
        let entry = &timeline[position.entry];
        match (row, &entry.turn) {
            (Row::Heading, _) => transcript::opening(&mut page, &timeline, position.entry, &store),
            (Row::Step { index, .. }, Some(turn)) => {
                transcript::step(&mut page, turn, &steps, index, number, &store)
            }
            (Row::InFlight, Some(turn)) => transcript::in_flight(&mut page, turn, &store),
            (Row::Untraced(at), _) => transcript::untraced(&mut page, &entry.untraced_calls[at]),
            (_, None) => {}
        }
        page.lines
    };
    let search = listing.filter.clone();
    let version = digest((content_version, width, is_folded, &listing.query));
    Some(RowLookup::new(
        tree.identity_of(position),
        version,
        move || {
            // A fold must not hide a match.
            let has_match = || !search.is_empty() && first_match(&write(None), &search).is_some();
            write((is_folded && !has_match()).then_some(FOLDED_LINES)).into()
        },
    ))
}
