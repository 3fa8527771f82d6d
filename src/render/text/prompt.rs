//! A request's prompt: how it differs from the one before, and what fills it.

use std::ops::RangeInclusive;

use ratatui::style::Style;
use similar::ChangeTag;

use super::style::{
    self, AGENT, BAD, FAINT, GOOD, MODEL, PLAIN, TOOL, WARNING, faint, plain, strong, styled,
};
use super::{Page, content, edit, words};
use crate::answer::overview::{Band, PromptSize, Prompts, TOOL_BANDS};
use crate::answer::prompt::{Changes, ContextPart, Difference};
use crate::base::units::{count, plural, short_count};

use crate::trace::NodeRef;

const CHART_ROWS: RangeInclusive<usize> = 6..=18;
/// The lines around the chart, besides one for each band.
const LINES_OF_TEXT: usize = 3;
const AXIS_CELLS: usize = 7;
const WIDEST_COLUMN: usize = 7;
const WIDEST_CHART: usize = 160;

/// Each has a texture of its own as well as a colour.
type Paint = (char, Style);
const RESULT_PAINTS: [Paint; TOOL_BANDS] = [('█', WARNING), ('▚', TOOL), ('▞', BAD)];
const OTHER_RESULTS: Paint = ('▖', TOOL);

pub fn changes(page: &mut Page, request: NodeRef<'_>, changes: Option<&Changes>) {
    let Some(changes) = changes else {
        return page.paragraph(if request.is_request {
            "This is the agent's first request here, so there is nothing to compare it with, and nothing cached to reuse."
        } else {
            "Select a request to a model, to see how its prompt differs from the one before."
        });
    };
    let style = if changes.miss.is_some() {
        WARNING
    } else {
        PLAIN
    };
    page.wrapped([styled(&changes.summary, style)]);
    match &changes.difference {
        Some(Difference::System(line) | Difference::History { line, .. }) => {
            edit::line(page, ChangeTag::Delete, &line.before);
            edit::line(page, ChangeTag::Insert, &line.after);
        }
        Some(Difference::Tools(tools)) => page.hanging(faint("tools  "), [plain(tools.describe())]),
        None => {}
    }
    if !changes.added.is_empty() {
        page.heading("New in this request");
        content::messages(page, &changes.added);
    }
}

/// Why a request asks for the same output again.
pub fn rejection(page: &mut Page, complaint: &str) {
    let lead = styled(
        "Asked again, as the last output failed validation: ",
        WARNING,
    );
    page.hanging(styled("↻ ", WARNING), [lead, plain(complaint)]);
}

/// The name and the paint of each band.
fn legend(bands: &[Band]) -> Vec<(String, Paint)> {
    let mut result_paints = RESULT_PAINTS.into_iter();
    let describe = |band: &Band| match band {
        Band::Of(ContextPart::Unknown) => ("not captured".into(), ('░', FAINT)),
        Band::Of(ContextPart::Unlogged) => {
            ("system prompt and tools (not logged)".into(), ('░', MODEL))
        }
        Band::Of(ContextPart::System) => ("system prompt".into(), ('▓', AGENT)),
        Band::Of(ContextPart::Tools) => ("tool definitions".into(), ('░', MODEL)),
        Band::Of(ContextPart::History) => ("messages".into(), ('▒', GOOD)),
        Band::Of(ContextPart::Results(tool)) => {
            let paint = result_paints.next().unwrap_or(OTHER_RESULTS);
            (format!("results of {tool}"), paint)
        }
        Band::OtherResults => ("results of other tools".into(), OTHER_RESULTS),
    };
    bands.iter().map(describe).collect()
}

/// A chart of the requests, and the parts of the selected one, in about so many lines.
pub fn context(page: &mut Page, prompts: &Prompts, lines: usize) {
    let Some(own) = prompts.sizes.get(prompts.selected) else {
        return page.paragraph("No request of this conversation reports its input tokens.");
    };
    let (names, paints): (Vec<_>, Vec<_>) = legend(&prompts.bands).into_iter().unzip();
    page.heading(&format!(
        "The prompt, over {}",
        plural(prompts.sizes.len(), "request")
    ));
    let spare = lines.saturating_sub(LINES_OF_TEXT + names.len());
    let height = spare.clamp(*CHART_ROWS.start(), *CHART_ROWS.end());
    chart(page, prompts, &paints, height as u64);
    page.wrapped([
        strong(format!(
            "Request {}, in turn {}: {} tokens",
            prompts.selected + 1,
            own.turn,
            count(own.tokens)
        )),
        faint("  the parts are estimates"),
    ]);
    let rows = (0..names.len()).rev().map(|band| {
        let (sign, style) = paints[band];
        vec![
            styled(sign.to_string().repeat(2), style),
            plain(&names[band]),
            plain(count(own.parts[band])),
            faint(words::share(own.parts[band], own.tokens)),
        ]
    });
    page.table(&["", "", ">", ">"], rows);
}

/// Where there are more requests than cells, a column shows the largest of several.
fn chart(page: &mut Page, prompts: &Prompts, paints: &[Paint], height: u64) {
    let cells = page.room().min(WIDEST_CHART) - AXIS_CELLS;
    let per_column = prompts.sizes.len().div_ceil(cells);
    let columns: Vec<_> = prompts
        .sizes
        .chunks(per_column)
        .filter_map(|chunk| chunk.iter().max_by_key(|size| size.tokens))
        .collect();
    let pitch = (cells / columns.len()).min(WIDEST_COLUMN);
    let thickness = if pitch > 1 { pitch - 1 } else { 1 };
    let peak = columns
        .iter()
        .map(|column| column.tokens)
        .max()
        .unwrap_or(0);
    for row in (0..height).rev() {
        // The bottom row is never empty, however small the prompt.
        let level = if row == 0 {
            0
        } else {
            peak * (2 * row + 1) / (2 * height)
        };
        let mut signs = Vec::new();
        for column in &columns {
            signs.extend(std::iter::repeat_n(
                paint_at(level, column, paints),
                thickness,
            ));
            signs.extend(std::iter::repeat_n((' ', PLAIN), pitch - thickness));
        }
        let label = match row {
            _ if row + 1 == height => short_count(peak),
            0 => "0".into(),
            _ => String::new(),
        };
        let axis = faint(format!("{label:>cells$} │", cells = AXIS_CELLS - 2));
        page.line([vec![axis], style::runs(&signs)].concat());
    }
    let pointer = AXIS_CELLS + prompts.selected / per_column * pitch + (thickness - 1) / 2;
    page.line([plain(" ".repeat(pointer)), strong("▲")]);
}

/// Of the band that holds the token at this height.
fn paint_at(level: u64, size: &PromptSize, paints: &[Paint]) -> Paint {
    let mut top = 0;
    for (tokens, paint) in size.parts.iter().zip(paints) {
        top += tokens;
        if level < top {
            return *paint;
        }
    }
    (' ', PLAIN)
}
