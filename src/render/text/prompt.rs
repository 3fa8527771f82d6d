//! A request's prompt: how it differs from the one before, and what fills it.

use foldhash::HashMap;
use ratatui::style::Style;
use similar::ChangeTag;

use super::style::{
    self, AGENT, BAD, FAINT, GOOD, MODEL, PLAIN, TOOL, WARNING, faint, plain, strong, styled,
};
use super::{Page, content, edit, words};
use crate::answer::prompt::{Changes, Difference, Filling, Source};
use crate::base::units::{count, plural, short_count};
use crate::conversation::Number;
use crate::trace::NodeRef;

const CHART_ROWS: u64 = 10;
const AXIS_CELLS: usize = 7;
const WIDEST_COLUMN: usize = 5;

/// Each has a texture of its own as well as a colour.
type Paint = (char, Style);
const RESULT_PAINTS: [Paint; 3] = [('█', WARNING), ('▚', TOOL), ('▞', BAD)];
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

/// A column of the chart.
pub struct Request {
    pub turn: Number,
    pub filling: Filling,
}

/// A band of the chart: one source, or the results of all the smaller tools.
struct Band {
    name: String,
    paint: Paint,
    sources: Vec<Source>,
}

impl Band {
    fn tokens_in(&self, filling: &Filling) -> u64 {
        let own = filling
            .parts
            .iter()
            .filter(|(source, _)| self.sources.contains(source));
        own.map(|(_, tokens)| tokens).sum()
    }
}

/// From the bottom up. The tools with the largest results have a band each.
fn bands(requests: &[Request]) -> Vec<Band> {
    let mut peaks: HashMap<&Source, u64> = HashMap::default();
    for (source, tokens) in requests.iter().flat_map(|request| &request.filling.parts) {
        let peak = peaks.entry(source).or_default();
        *peak = (*peak).max(*tokens);
    }
    let mut peaks: Vec<_> = peaks.into_iter().collect();
    peaks.sort_by_key(|&(source, peak)| match source {
        Source::Unknown => (0, 0, source),
        Source::Results(_) => (2, u64::MAX - peak, source),
        _ => (1, 0, source),
    });
    let mut result_paints = RESULT_PAINTS.into_iter();
    let mut bands: Vec<Band> = Vec::new();
    for (source, _) in peaks {
        let (name, paint) = match source {
            Source::Unknown => ("not captured".into(), ('░', FAINT)),
            Source::System => ("system prompt".into(), ('▓', AGENT)),
            Source::Tools => ("tool definitions".into(), ('░', MODEL)),
            Source::History => ("messages".into(), ('▒', GOOD)),
            Source::Results(tool) => match result_paints.next() {
                Some(paint) => (format!("results of {tool}"), paint),
                None => ("results of other tools".into(), OTHER_RESULTS),
            },
        };
        match bands.last_mut() {
            Some(band) if band.name == name => band.sources.push(source.clone()),
            _ => bands.push(Band {
                name,
                paint,
                sources: vec![source.clone()],
            }),
        }
    }
    bands
}

/// A chart of the requests, and the parts of the selected one.
pub fn context(page: &mut Page, requests: &[Request], selected: usize) {
    let Some(own) = requests.get(selected) else {
        return page.paragraph("No request of this conversation reports its input tokens.");
    };
    let bands = bands(requests);
    page.heading(&format!(
        "The prompt, over {}",
        plural(requests.len(), "request")
    ));
    chart(page, requests, &bands, selected);
    page.gap();
    page.wrapped([
        strong(format!(
            "▲ Request {}, in turn {}: {} tokens",
            selected + 1,
            own.turn,
            count(own.filling.tokens)
        )),
        faint("  the parts are estimates"),
    ]);
    let rows = bands.iter().rev().map(|band| {
        let tokens = band.tokens_in(&own.filling);
        vec![
            styled(band.paint.0.to_string().repeat(2), band.paint.1),
            plain(&band.name),
            plain(count(tokens)),
            faint(words::share(tokens, own.filling.tokens)),
        ]
    });
    page.table(&["", "", ">", ">"], rows);
}

/// Where there are more requests than cells, a column shows the largest of several.
fn chart(page: &mut Page, requests: &[Request], bands: &[Band], selected: usize) {
    let cells = page.room().min(160) - AXIS_CELLS;
    let per_column = requests.len().div_ceil(cells);
    let columns: Vec<_> = requests
        .chunks(per_column)
        .filter_map(|chunk| chunk.iter().max_by_key(|request| request.filling.tokens))
        .collect();
    let pitch = (cells / columns.len()).min(WIDEST_COLUMN);
    let thickness = if pitch > 1 { pitch - 1 } else { 1 };
    let peak = columns
        .iter()
        .map(|column| column.filling.tokens)
        .max()
        .unwrap_or(0);
    for row in (0..CHART_ROWS).rev() {
        // The bottom row is never empty, however small the prompt.
        let level = if row == 0 {
            0
        } else {
            peak * (2 * row + 1) / (2 * CHART_ROWS)
        };
        let mut signs = Vec::new();
        for column in &columns {
            signs.extend(std::iter::repeat_n(
                paint_at(level, &column.filling, bands),
                thickness,
            ));
            signs.extend(std::iter::repeat_n((' ', PLAIN), pitch - thickness));
        }
        let label = match row + 1 {
            CHART_ROWS => short_count(peak),
            1 => "0".into(),
            _ => String::new(),
        };
        let axis = faint(format!("{label:>cells$} │", cells = AXIS_CELLS - 2));
        page.line([vec![axis], style::runs(&signs)].concat());
    }
    let pointer = AXIS_CELLS + selected / per_column * pitch + (thickness - 1) / 2;
    page.line([plain(" ".repeat(pointer)), strong("▲")]);
}

/// Of the band that holds the token at this height.
fn paint_at(level: u64, filling: &Filling, bands: &[Band]) -> Paint {
    let mut top = 0;
    for band in bands {
        top += band.tokens_in(filling);
        if level < top {
            return band.paint;
        }
    }
    (' ', PLAIN)
}
