//! Timing bars, to half a cell.

use ratatui::style::Style;

use crate::base::Nanos;
use crate::render::text::Spans;
use crate::render::text::style::{BAD, FAINT, PLAIN, styled};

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

    /// The bars of one row, with dots for the waits between them.
    pub fn draw(self, bars: &[Bar]) -> Spans {
        let mut cells = vec![(' ', PLAIN); self.cells];
        let mut waited_from = None;
        for bar in bars.iter().filter(|bar| bar.start != 0) {
            let first = self.half_cell(bar.start).min(
                if bar.start <= self.start.saturating_add(self.length) {
                    2 * self.cells as i128 - 1
                } else {
                    i128::MAX
                },
            );
            let halves = first..self.half_cell(bar.end).max(first + 1);
            let from = waited_from.replace(halves.end).unwrap_or(first);
            let visible = (from / 2).max(0)..((halves.end + 1) / 2).min(self.cells as i128);
            for at in visible {
                let sign = match (halves.contains(&(2 * at)), halves.contains(&(2 * at + 1))) {
                    (false, false) if cells[at as usize].0 == ' ' => ('·', FAINT),
                    (false, false) => continue,
                    _ if cells[at as usize].0 == '✗' => continue,
                    _ if bar.has_failed && at == (halves.end - 1) / 2 => ('✗', BAD),
                    _ if bar.is_thin => ('─', bar.style),
                    (true, true) => ('━', bar.style),
                    (true, false) => ('╸', bar.style),
                    (false, true) => ('╺', bar.style),
                };
                cells[at as usize] = sign;
            }
        }
        cells
            .chunk_by(|a, b| a.1 == b.1)
            .map(|run| {
                styled(
                    run.iter().map(|(sign, _)| sign).collect::<String>(),
                    run[0].1,
                )
            })
            .collect()
    }
}
