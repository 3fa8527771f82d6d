//! What is wrong with the instrumentation: a count for each group of findings or, with room, for each rule.

use ratatui::buffer::Buffer;

use super::frame::{border, list, more_below, rows_above};
use crate::answer::by_rule;
use crate::base::units::short_count;
use crate::conversation::Tally;
use crate::render::text::style::{self, GOOD, faint, plain, strong, styled};
use crate::render::text::{Spans, words};
use crate::rules::RuleId;
use crate::tui::App;
use crate::tui::arrangement::Pane;

#[derive(Default)]
pub struct FindingRow {
    left: Spans,
    right: Spans,
    rule: Option<RuleId>,
}

pub fn rows(app: &App, lists_rules: bool) -> Vec<FindingRow> {
    let snapshot = app.listing.latest_part(&app.data);
    let mut rows = if lists_rules {
        rows_of_rules(&snapshot.tally)
    } else {
        rows_of_groups(&snapshot.tally)
    };
    if rows.is_empty() {
        let left = if app.listing.is_empty() {
            vec![faint("nothing to check")]
        } else {
            vec![styled("✓ ", GOOD), plain("none")]
        };
        rows.push(FindingRow {
            left,
            ..FindingRow::default()
        });
    }
    rows
}

fn rows_of_rules(tally: &Tally) -> Vec<FindingRow> {
    let mut rows = Vec::new();
    let mut group = None;
    for (rule, severity, count) in by_rule(tally) {
        if group != Some(rule.group) {
            group = Some(rule.group);
            rows.push(FindingRow {
                left: vec![faint(rule.group.heading())],
                ..FindingRow::default()
            });
        }
        let (sign, style) = style::of_severity(severity);
        rows.push(FindingRow {
            left: vec![styled(format!("{sign} "), style), plain(rule.code)],
            right: vec![plain(short_count(count.into()))],
            rule: Some(rule),
        });
    }
    rows
}

fn rows_of_groups(tally: &Tally) -> Vec<FindingRow> {
    let row = |left| FindingRow {
        left,
        ..FindingRow::default()
    };
    words::finding_groups(tally).into_iter().map(row).collect()
}

/// The rows of the pane, and the one with the cursor.
fn shown(app: &App) -> (Vec<FindingRow>, Option<usize>) {
    let rows = rows(app, app.layout.lists_rules);
    let has_cursor = app.has_keys(Pane::Findings) && app.rule.is_some();
    let selected = rows
        .iter()
        .position(|row| has_cursor && row.rule == app.rule);
    (rows, selected)
}

pub fn rule_at(app: &App, line: usize) -> Option<RuleId> {
    let (rows, selected) = shown(app);
    rows.get(rows_above(selected, app.layout.text(Pane::Findings)) + line)?
        .rule
}

pub fn draw(app: &App, buffer: &mut Buffer) {
    let area = app.layout.text(Pane::Findings);
    let (rows, selected) = shown(app);
    let title = vec![
        strong("Findings"),
        faint(" in the trace"),
        more_below(rows.len(), selected, area),
    ];
    border(
        buffer,
        app.layout.pane(Pane::Findings),
        app.has_keys(Pane::Findings),
        title,
    );
    list(
        buffer,
        area,
        rows.into_iter().map(|row| (row.left, row.right)),
        selected,
    );
}
