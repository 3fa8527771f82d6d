//! The top of the screen: the state of the input, and its totals.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::frame::{put, width};
use crate::base::now;
use crate::base::text::clip;
use crate::base::units::{age, bytes, count, plural, short_count};
use crate::engine::Phase;
use crate::render::text::style::{
    ACCENT, BAD, FAINT, GOOD, STRONG, WARNING, faint, plain, strong, styled,
};
use crate::render::text::{Spans, words};
use crate::tui::App;

impl App {
    /// What is on the screen and can change with no message: the age of the newest span, and the source's trouble.
    pub(in crate::tui) fn outside_state(&self) -> (Option<String>, Option<String>) {
        let latest = self.snapshot.latest;
        let trouble = match self.snapshot.phase {
            Phase::OutOfMemory(limit) => Some(format!(
                "Reading stopped at {} of memory. Raise --max-memory, or use --since.",
                bytes(limit)
            )),
            _ => self
                .source
                .trouble
                .as_ref()
                .and_then(|trouble| trouble())
                .or_else(|| self.snapshot.input.errors.first().cloned()),
        };
        (
            (latest != 0).then(|| age(now().saturating_sub(latest))),
            trouble,
        )
    }
}

fn state(app: &App) -> Span<'static> {
    let (read, found) = app.snapshot.store.progress();
    match app.snapshot.phase {
        Phase::Loading if found == 0 => styled("◌ loading", ACCENT),
        Phase::Loading => styled(
            format!("◌ loading {}%", (100 * read / found).min(99)),
            ACCENT,
        ),
        Phase::OutOfMemory(_) => styled("✗ stopped", BAD),
        Phase::Ended => faint("○ ended"),
        Phase::Following if app.is_following => styled("● following", GOOD),
        Phase::Following => styled("‖ paused", WARNING),
    }
}

fn dotted(parts: impl IntoIterator<Item = Option<Span<'static>>>) -> Spans {
    parts
        .into_iter()
        .flatten()
        .filter(|part| !part.content.is_empty())
        .flat_map(|part| [faint(" · "), part])
        .skip(1)
        .collect()
}

pub fn draw(app: &App, buffer: &mut Buffer) {
    let (snapshot, tally) = (&app.snapshot, &app.snapshot.tally);
    let area = app.layout.status.inner(ratatui::layout::Margin::new(1, 0));
    let source = vec![
        strong(clip(&app.source.title, usize::from(area.width / 4).min(32))),
        plain("  "),
        state(app),
    ];
    let counted = |number: u64, noun: &str, style| {
        (number > 0).then(|| styled(format!("{} {noun}", count(number)), style))
    };
    let bound = if tally.is_lower_bound() { "≥" } else { "" };
    let totals = |naive: &str| {
        dotted([
            Some(styled(
                format!("{bound}{} in", short_count(tally.input_tokens)),
                STRONG,
            )),
            Some(styled(
                format!("{} out", short_count(tally.output_tokens)),
                STRONG,
            )),
            (tally.held_tokens() > 0)
                .then(|| faint(format!("{} held", short_count(tally.held_tokens()))))
                .filter(|_| area.width >= 100),
            Some(strong(words::cost(tally))),
            words::naive_ratio(tally).map(|ratio| styled(format!("{naive} {ratio}"), FAINT)),
        ])
    };
    let activity = dotted([
        Some(plain(plural(
            snapshot.authoritative + snapshot.advisory,
            "conversation",
        ))),
        counted(tally.running.into(), "running", ACCENT),
        app.outside_state()
            .0
            .map(|age| faint(format!("last span {age}"))),
    ]);
    let awaited = snapshot
        .input
        .awaited
        .first()
        .filter(|_| tally.spans > 0)
        .map(|path| styled(format!("no {} yet", clip(path, 24)), WARNING));
    let mut alarms = dotted([
        awaited,
        counted(snapshot.input.skipped, "skipped", WARNING),
        counted(tally.unrecovered.into(), "failed", BAD),
    ]);
    alarms.extend([plain(" ")].into_iter().chain(words::flags(tally)));
    let totals = match totals("a naive sum says") {
        _ if tally.spans == 0 => Vec::new(),
        long if width(&source) + width(&long) + 2 <= area.width.into() && area.height > 1 => long,
        _ => totals("naive"),
    };
    if area.height > 1 {
        put(buffer, area, source, totals);
        put(
            buffer,
            Rect {
                y: area.y + 1,
                ..area
            },
            activity,
            alarms,
        );
    } else {
        put(
            buffer,
            area,
            [
                source,
                vec![plain("   ")],
                totals,
                vec![plain("   ")],
                activity,
            ]
            .concat(),
            alarms,
        );
    }
}
