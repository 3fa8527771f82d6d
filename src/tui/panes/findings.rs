//! The findings of the whole input, counted by rule under their headings.

use ratatui::buffer::Buffer;

use super::Target;
use super::frame::{border, cursor, put};
use crate::base::units::short_count;
use crate::render::text::style::{self, GOOD, faint, plain, strong, styled};
use crate::render::text::summary::by_rule;
use crate::rules::{Group, RuleId, Severity};
use crate::tui::app::{App, Pane};

enum Row {
    Heading(Group),
    Rule(RuleId, Severity, u32),
}

fn rows(app: &App) -> Vec<Row> {
    let (mut rows, mut group) = (Vec::new(), None);
    for (rule, severity, count) in by_rule(&app.snapshot.tally) {
        rows.extend(
            (group.replace(rule.group) != Some(rule.group)).then_some(Row::Heading(rule.group)),
        );
        rows.push(Row::Rule(rule, severity, count));
    }
    rows
}

pub fn height(app: &App) -> u16 {
    rows(app).len().max(1) as u16
}

pub fn draw(app: &mut App, buffer: &mut Buffer) {
    let (area, rows, has_focus) = (
        app.layout.text(Pane::Findings),
        rows(app),
        app.focus == Pane::Findings,
    );
    let selected = rows
        .iter()
        .position(|row| has_focus && matches!(row, Row::Rule(rule, ..) if Some(*rule) == app.rule));
    let skipped = selected.map_or(0, |at| (at + 1).saturating_sub(area.height.into()));
    let below = rows
        .iter()
        .skip(skipped + usize::from(area.height))
        .filter(|row| matches!(row, Row::Rule(..)))
        .count();
    let more = faint(if below > 0 {
        format!(" ↓ {below} more")
    } else {
        String::new()
    });
    border(
        buffer,
        app.layout.pane(Pane::Findings),
        has_focus,
        vec![strong("Findings"), more],
    );
    if rows.is_empty() {
        put(
            buffer,
            area,
            vec![styled("✓ ", GOOD), plain("none")],
            Vec::new(),
        );
    }
    for (line, (at, row)) in area.rows().zip(rows.into_iter().enumerate().skip(skipped)) {
        match row {
            Row::Heading(group) => put(buffer, line, vec![faint(group.heading())], Vec::new()),
            Row::Rule(rule, severity, count) => {
                let (sign, style) = style::of_severity(severity);
                put(
                    buffer,
                    line,
                    vec![styled(format!("{sign} "), style), plain(rule.code)],
                    vec![plain(short_count(count.into()))],
                );
                app.layout.targets.push((line, Target::Rule(rule)));
            }
        }
        if selected == Some(at) {
            cursor(buffer, line, true);
        }
    }
}
