//! The top of the screen: the state of the input, and the totals of what is listed.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Offset};
use ratatui::text::Span;

use super::frame::{put, width};
use crate::answer::Totals;
use crate::base::now;
use crate::base::text::clip;
use crate::base::units::{age, count, plural, short_count};
use crate::engine::Phase;
use crate::render::text::style::{self, ACCENT, BAD, GOOD, WARNING, faint, plain, strong, styled};
use crate::render::text::{Spans, words};
use crate::rules::Severity;
use crate::tui::app::{App, Tracking};
use crate::tui::arrangement::Pane;

pub fn draw(app: &App, buffer: &mut Buffer) {
    let area = app.layout.status.inner(Margin::new(1, 0));
    let cells = usize::from(area.width);
    let totals = Totals::of_snapshot(&app.listing.latest_part(&app.data));
    let source = source(app, (cells / 4).min(32));
    let alarms = alarms(app, &totals);
    let activity = activity(app, &totals);
    if area.height > 1 {
        let figures = figures(&totals, cells.saturating_sub(width(&source) + 2));
        put(buffer, area, source, figures);
        let activity = dotted(activity, cells.saturating_sub(width(&alarms) + 1));
        put(buffer, area.offset(Offset::new(0, 1)), activity, alarms);
        return;
    }
    let gap = plain("   ");
    let mut line = source;
    let room = |line: &Spans| cells.saturating_sub(width(line) + width(&alarms) + 3);
    line.push(gap.clone());
    line.extend(figures(&totals, room(&line)));
    line.push(gap);
    line.extend(dotted(activity, room(&line)));
    put(buffer, area, line, alarms);
}

/// With dots between them. Where room is short the last ones go, but never the first.
fn dotted(parts: Spans, room: usize) -> Spans {
    let mut line = Spans::new();
    for part in parts.into_iter().filter(|part| !part.content.is_empty()) {
        if !line.is_empty() {
            let dot = faint(" · ");
            if width(&line) + dot.width() + part.width() > room {
                break;
            }
            line.push(dot);
        }
        line.push(part);
    }
    line
}

fn source(app: &App, title_cells: usize) -> Spans {
    let mut line = vec![strong(clip(&app.source.title, title_cells)), plain("  ")];
    line.push(match app.exit_status() {
        Some(0) => faint("○ exited"),
        Some(status) => styled(format!("✗ exit {status}"), BAD),
        None => reading_state(app),
    });
    line
}

fn reading_state(app: &App) -> Span<'static> {
    let (read, found) = app.data.snapshot.store.progress();
    match app.data.snapshot.phase {
        Phase::Loading if found == 0 => styled("◌ loading", ACCENT),
        Phase::Loading => styled(
            format!("◌ loading {}%", (100 * read / found).min(99)),
            ACCENT,
        ),
        Phase::OutOfMemory(_) => styled("✗ stopped", BAD),
        Phase::Ended => faint("○ ended"),
        Phase::Following if app.tracking == Tracking::Newest => styled("● following", GOOD),
        Phase::Following => styled("‖ paused", WARNING),
    }
}

fn figures(totals: &Totals, room: usize) -> Spans {
    if totals.spans == 0 {
        return Spans::new();
    }
    let bound = if totals.is_lower_bound() { "≥" } else { "" };
    let mut input = format!("{bound}{} in", short_count(totals.input_tokens));
    if totals.cached_tokens > 0 {
        input += &format!(" ({} cached)", words::cache_rate(totals));
    }
    let output = format!("{} out", short_count(totals.output_tokens));
    dotted(
        vec![strong(input), strong(output), strong(words::cost(totals))],
        room,
    )
}

fn activity(app: &App, totals: &Totals) -> Spans {
    let snapshot = &app.data.snapshot;
    let all = plural(
        Totals::of_snapshot(snapshot).conversations(),
        "conversation",
    );
    let mut parts = vec![plain(if app.listing.is_narrowed() {
        format!("{} of {all}", count(totals.conversations().into()))
    } else {
        all
    })];
    if totals.running > 0 {
        parts.push(styled(
            format!("{} running", count(totals.running.into())),
            ACCENT,
        ));
    }
    if snapshot.evicted.conversations > 0 {
        let evicted = count(snapshot.evicted.conversations.into());
        parts.push(styled(format!("{evicted} oldest let go"), WARNING));
    }
    // What a coding agent's log repeats is on nobody's dashboard.
    if let Some(ratio) = totals.naive_ratio()
        && totals.coding_agent_turns == 0
    {
        parts.push(faint(format!(
            "a dashboard may show {} tokens",
            words::times(ratio)
        )));
    }
    if snapshot.latest != 0 {
        parts.push(faint(format!(
            "last span {}",
            age(now().saturating_sub(snapshot.latest))
        )));
    }
    parts
}

/// Where the findings pane is hidden, its errors and warnings stand here.
fn alarms(app: &App, totals: &Totals) -> Spans {
    let input = &app.data.snapshot.input;
    let mut parts = Spans::new();
    if let (Some(path), 1..) = (input.awaited.first(), totals.spans) {
        parts.push(styled(format!("no {} yet", clip(path, 24)), WARNING));
    }
    if input.skipped > 0 {
        parts.push(styled(format!("{} skipped", count(input.skipped)), WARNING));
    }
    if !input.unreadable.is_empty() {
        parts.push(styled(
            format!("{} unreadable", plural(input.unreadable.len(), "file")),
            WARNING,
        ));
    }
    if totals.unrecovered > 0 {
        parts.push(styled(
            format!("✗ {} failed", count(totals.unrecovered.into())),
            BAD,
        ));
    }
    if let recovered @ 1.. = totals.recovered() {
        parts.push(styled(
            format!("↻ {} recovered", count(recovered.into())),
            WARNING,
        ));
    }
    if app.layout.pane(Pane::Findings).is_empty() {
        parts.extend(worst_findings(totals));
    }
    dotted(parts, usize::from(app.layout.status.width) * 3 / 4)
}

fn worst_findings(totals: &Totals) -> Option<Span<'static>> {
    let mut serious = [Severity::Error, Severity::Warning].into_iter();
    let worst = serious.find(|severity| totals.of_severity(*severity) > 0)?;
    let (sign, style) = style::of_severity(worst);
    let noun = format!("trace {}", worst.name());
    Some(styled(
        format!("{sign} {}", plural(totals.of_severity(worst), &noun)),
        style,
    ))
}
