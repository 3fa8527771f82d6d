//! The words on a step's row, and how they share its room: a name, an argument and a result.

use ratatui::style::Style;
use ratatui::text::Span;

use super::frame::{fitted, padded, width};
use crate::base::text::{self, clip};
use crate::render::text::Spans;
use crate::render::text::style::{faint, styled};

/// A name is not cut shorter than this for the sake of what follows it.
const SHORTEST_NAME: usize = 12;
/// A longer name does not move the arguments of the other rows.
const WIDEST_NAME_COLUMN: usize = 24;
/// Less than this says nothing of an argument or a result.
const SHORTEST_PART: usize = 6;

#[derive(Default)]
pub struct StepText<'a> {
    pub name: Spans,
    /// What a call was asked, or what a model said.
    pub argument: &'a str,
    pub argument_style: Style,
    /// Each part starts with a space.
    pub result: Spans,
    /// The result has the first claim to room.
    pub is_alarm: bool,
    /// Follows the result, if there is room for all of it.
    pub remark: Option<&'a str>,
}

/// The cells at which the arguments and the results of some rows start.
#[derive(Clone, Copy)]
pub struct Alignment {
    argument: usize,
    result: usize,
}

impl Alignment {
    /// As far left as the rows allow, so that what is left goes to the results.
    pub fn of(rows: &[&StepText<'_>], room: usize) -> Self {
        let with_argument = || rows.iter().filter(|row| !row.argument.is_empty());
        let names = with_argument().map(|row| width(&row.name) + 2);
        let argument = names
            .filter(|cells| *cells <= WIDEST_NAME_COLUMN)
            .max()
            .unwrap_or(0);
        let mut longest = 0;
        let mut claimed = 0;
        for row in with_argument().filter(|row| !row.result.is_empty()) {
            let start = argument.max(width(&row.name) + 1);
            longest = longest.max(start + text::width(row.argument) + 1);
            claimed = claimed.max(row.claim(room.saturating_sub(argument)));
        }
        Self {
            argument,
            result: longest.min(room - claimed),
        }
    }
}

impl StepText<'_> {
    /// How much its result takes of the cells that it shares with the argument.
    fn claim(&self, shared: usize) -> usize {
        let most = if self.is_alarm {
            shared * 2 / 3
        } else {
            shared / 2
        };
        width(&self.result).min(most)
    }

    /// With no alignment, or a name that is too long for it, the result stands at the right edge.
    pub fn within(&self, room: usize, alignment: Option<Alignment>) -> Spans {
        let kept_for_result = if self.is_alarm {
            width(&self.result).min(room / 2)
        } else {
            0
        };
        let name_room = (room - kept_for_result).max(SHORTEST_NAME);
        let mut line = fitted(self.name.clone(), name_room);
        if self.argument.is_empty() {
            return self.with_result(line, room);
        }
        let start = (width(&line) + 1).max(alignment.map_or(0, |columns| columns.argument));
        let shared = room.saturating_sub(start);
        line = padded(line, start);
        let claimed = self.claim(shared);
        if self.result.is_empty() || !self.is_alarm && shared < 2 * SHORTEST_PART {
            line.push(self.argument_within(shared));
            return fitted(line, room);
        }
        let least = text::width(self.argument).min(SHORTEST_PART);
        let cells = match alignment {
            Some(columns) if columns.result >= start + least => columns.result - start,
            _ => shared - claimed,
        };
        line.extend(padded([self.argument_within(cells)], cells));
        self.with_result(line, room)
    }

    fn with_result(&self, mut line: Spans, room: usize) -> Spans {
        line.extend(self.result.clone());
        if let Some(remark) = self.remark.map(|remark| faint(format!("  {remark}")))
            && width(&line) + remark.width() <= room
        {
            line.push(remark);
        }
        fitted(line, room)
    }

    /// A path loses its first folders, and not the name of its file.
    fn argument_within(&self, cells: usize) -> Span<'static> {
        let argument = self.argument;
        let is_path = !argument.contains(' ') && !argument.contains("://");
        if is_path && text::width(argument) > cells {
            let mut ends = argument
                .match_indices(['/', '\\'])
                .map(|(at, _)| &argument[at..]);
            if let Some(end) = ends.find(|end| text::width(end) < cells) {
                return styled(format!("…{end}"), self.argument_style);
            }
        }
        styled(clip(argument, cells), self.argument_style)
    }
}
