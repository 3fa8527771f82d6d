//! Timing bars, to half a cell.

use std::ops::Range;

use ratatui::style::Style;

use crate::base::Nanos;
use crate::render::text::Spans;
use crate::render::text::style::{self, BAD, FAINT, PLAIN};

/// A stretch of time laid over some cells.
#[derive(Clone, Copy)]
pub struct Scale {
    pub start: Nanos,
    pub length: Nanos,
    pub cells: usize,
}

pub struct Bar {
    pub start: Nanos,
    pub end: Nanos,
    pub style: Style,
    pub has_failed: bool,
    /// Off the critical path.
    pub is_thin: bool,
}

impl Scale {
    /// So many times closer, around a moment.
    pub fn magnified(self, power: u32, around: Nanos) -> Self {
        let length = (self.length >> power).max(1);
        let latest = self
            .start
            .saturating_add(self.length.saturating_sub(length));
        Self {
            start: around.saturating_sub(length / 8).clamp(self.start, latest),
            length,
            ..self
        }
    }

    fn half_cell(self, time: Nanos) -> i128 {
        ((i128::from(time) - i128::from(self.start)) * 2 * self.cells as i128)
            .div_euclid(self.length.max(1).into())
    }

    /// The half cells that a bar covers: at least one, even at the very end of the scale.
    fn halves(self, bar: &Bar) -> Range<i128> {
        let mut first = self.half_cell(bar.start);
        if bar.start <= self.start.saturating_add(self.length) {
            first = first.min(2 * self.cells as i128 - 1);
        }
        first..self.half_cell(bar.end).max(first + 1)
    }

    /// The bars of one row, with dots for the waits between them.
    pub fn draw(self, bars: &[Bar]) -> Spans {
        let mut cells = vec![(' ', PLAIN); self.cells];
        let mut previous_end = None;
        for bar in bars.iter().filter(|bar| bar.start != 0) {
            let halves = self.halves(bar);
            let from = previous_end.unwrap_or(halves.start);
            previous_end = Some(halves.end);
            for at in (from / 2).max(0)..((halves.end + 1) / 2).min(self.cells as i128) {
                let cell = &mut cells[at as usize];
                *cell = match (halves.contains(&(2 * at)), halves.contains(&(2 * at + 1))) {
                    (false, false) if cell.0 == ' ' => ('·', FAINT),
                    (false, false) => continue,
                    _ if cell.0 == '✗' => continue,
                    _ if bar.has_failed && at == (halves.end - 1) / 2 => ('✗', BAD),
                    _ if bar.is_thin => ('─', bar.style),
                    (true, true) => ('━', bar.style),
                    (true, false) => ('╸', bar.style),
                    (false, true) => ('╺', bar.style),
                };
            }
        }
        style::runs(&cells)
    }
}
