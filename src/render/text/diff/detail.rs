//! What differs in the turns of one pair.

use ratatui::text::Span;

use super::DiffFigure;
use crate::answer::Totals;
use crate::answer::diff::{ConversationPair, Diff, TurnDiff};
use crate::base::text::{clip, width};
use crate::render::text::style::{TOOL, faint, plain, strong, styled};
use crate::render::text::{Page, Spans, summary};

const QUESTION_CELLS: usize = 100;
/// Those in a turn's line, each with its unit.
const FIGURES: [(DiffFigure, &str); 5] = [
    (DiffFigure::Failures, " failed"),
    (DiffFigure::Input, " in"),
    (DiffFigure::Output, " out"),
    (DiffFigure::Cost, ""),
    (DiffFigure::Time, ""),
];

/// Returns whether there was a difference to write.
pub fn write_pair(page: &mut Page, diff: &Diff, pair: &ConversationPair) -> bool {
    if pair.by.is_none() {
        write_heading(page, diff, pair);
        for conversation in pair.conversations.a.iter().chain(&pair.conversations.b) {
            page.wrapped([plain(summary::figures(&conversation.tally))]);
        }
        return true;
    }
    let turns = diff.turns_of(pair);
    let mut lines: Vec<_> = turns
        .iter()
        .map(|turn| (label(turn), changes(turn)))
        .collect();
    lines.retain(|(_, changes)| !changes.is_empty());
    let Some(widest) = lines.iter().map(|(label, _)| width(label)).max() else {
        return false;
    };
    write_heading(page, diff, pair);
    for (label, changes) in lines {
        let spaced = changes.into_iter().flat_map(|change| [change, plain("  ")]);
        page.hanging(faint(format!("{label:widest$}  ")), spaced);
    }
    true
}

fn write_heading(page: &mut Page, diff: &Diff, pair: &ConversationPair) {
    let ids = diff.ids_of(pair);
    page.heading(&match (ids.a, ids.b) {
        (Some(a), Some(b)) if a == b => a,
        (Some(a), Some(b)) => format!("{a} → {b}"),
        (Some(a), None) => format!("{a}, only in A"),
        (None, b) => format!("{}, only in B", b.unwrap_or_default()),
    });
    if let Some(question) = diff.question_of(pair) {
        let first_line = question.trim().lines().next().unwrap_or_default();
        page.line([faint(clip(first_line, page.room().min(QUESTION_CELLS)))]);
    }
}

fn label(diff: &TurnDiff) -> String {
    let sides = [&diff.turns.a, &diff.turns.b].into_iter().flatten();
    let mut numbers: Vec<_> = sides.map(|side| side.number.to_string()).collect();
    numbers.dedup();
    format!("turn {}", numbers.join(" → "))
}

fn changes(diff: &TurnDiff) -> Spans {
    let mut changes = Spans::new();
    match (&diff.turns.a, &diff.turns.b) {
        (Some(_), Some(_)) => {}
        (Some(_), None) => changes.push(strong("only in A")),
        (None, _) => changes.push(strong("only in B")),
    }
    changes.extend(calls('−', &diff.removed));
    changes.extend(calls('+', &diff.added));
    for tool in &diff.other_arguments {
        changes.push(styled(format!("{tool} with other arguments"), TOOL));
    }
    if diff.is_reordered {
        changes.push(plain("the same calls in other rounds"));
    }
    let nothing = Totals::default();
    let totals = diff
        .turns
        .as_ref()
        .map(|side| side.as_ref().map_or(&nothing, |side| &side.totals));
    for (figure, unit) in FIGURES {
        if let Some(change) = figure.change(totals) {
            changes.push(styled(format!("{change}{unit}"), change.style));
        }
    }
    for finding in &diff.findings {
        let sign = if finding.counts.b > finding.counts.a {
            '+'
        } else {
            '−'
        };
        changes.push(plain(format!("{sign} {}", finding.rule.code)));
    }
    changes
}

/// `+ search ×2`.
fn calls(sign: char, tools: &[&str]) -> impl Iterator<Item = Span<'static>> {
    tools.chunk_by(PartialEq::eq).map(move |same| match same {
        [tool] => styled(format!("{sign} {tool}"), TOOL),
        _ => styled(format!("{sign} {} ×{}", same[0], same.len()), TOOL),
    })
}
