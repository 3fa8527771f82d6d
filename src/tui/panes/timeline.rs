//! The time axis of a turn: the bars of its steps, and the legend above them.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::bars::{Bar, Scale};
use super::frame::put;
use crate::answer::steps::{Step, StepRole};
use crate::answer::timing::{Activity, Timing};
use crate::base::units::duration;
use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::render::text::style::{BAD, MODEL, PLAIN, TOOL, WARNING, faint, plain, styled};
use crate::render::text::{Spans, words};
use crate::trace::NodeRef;

/// At most so many attempts of a call are drawn on its row.
const ATTEMPTS: usize = 256;

const ACTIVITIES: [(Activity, &str, Style); 4] = [
    (Activity::Model, "model", MODEL),
    (Activity::Tool, "tools", TOOL),
    (Activity::BackOff, "back-off", WARNING),
    (Activity::Waiting, "waiting", PLAIN),
];

/// On the first two lines of `area`. The bars start `indent` cells into it.
pub fn legend(
    buffer: &mut Buffer,
    area: Rect,
    indent: usize,
    turn: &Turn,
    timing: &Timing,
    scale: Scale,
) {
    let mut spent = Spans::new();
    for (activity, name, style) in ACTIVITIES {
        spent.push(styled(format!("{name} "), style));
        spent.push(plain(format!("{}   ", duration(timing.spent_on(activity)))));
    }
    put(buffer, area, spent, vec![faint("━ critical path")]);
    let axis =
        Rect::new(area.x + indent as u16, area.y + 1, scale.cells as u16, 1).intersection(area);
    let from = scale.start - turn.start;
    let to = from.saturating_add(scale.length);
    put(
        buffer,
        axis,
        vec![faint("─".repeat(scale.cells))],
        Vec::new(),
    );
    put(
        buffer,
        axis,
        vec![faint(format!("├ {} ", duration(from)))],
        vec![faint(format!(" {} ┤", duration(to)))],
    );
}

/// With `timing`, bars off the critical path are thin.
pub fn bars(step: Step, span: NodeRef<'_>, timing: Option<&Timing>) -> Vec<Bar> {
    let bar = |span: NodeRef<'_>| Bar {
        start: span.start,
        end: if span.span().is_unfinished() {
            span.outline().end
        } else {
            span.end
        },
        style: if span.has_failed() {
            BAD
        } else {
            words::style_of(span.kind)
        },
        has_failed: span.has_failed(),
        is_thin: span.kind == Kind::Missing
            || timing.is_some_and(|timing| !timing.critical.contains(&span.id)),
    };
    match (step.role, span.tool_call()) {
        (StepRole::Set { .. }, _) => Vec::new(),
        (StepRole::Call, Some(call)) => {
            let attempts = span.analysis.attempts(call).iter().take(ATTEMPTS);
            attempts
                .map(|attempt| bar(span.analysis.node(attempt.node)))
                .collect()
        }
        _ => vec![bar(span)],
    }
}
