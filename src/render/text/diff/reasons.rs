//! Why two runs differ: the causes, the changes to the agent's setup, and the problems that came or went.

use ratatui::style::Style;
use ratatui::text::Span;

use super::{DiffFigure, change};
use crate::answer::diff::{Cause, ChangedLine, Diff, Factor, ProblemChanges, SetupChange, Sides};
use crate::base::units::{count, duration, money, plural, short_count};
use crate::render::text::style::{BAD, GOOD, faint, plain, strong, styled};
use crate::render::text::{Page, summary};

/// So many changed lines of a system prompt are shown.
const SHOWN_LINES: usize = 12;

pub fn write(page: &mut Page, diff: &Diff) {
    page.gap();
    page.wrapped([strong(headline(diff))]);
    if !diff.causes.is_empty() {
        page.heading("Why, the largest cause first");
        page.table(&[">", "", ""], diff.causes.iter().map(cause_row));
        if diff.causes.iter().any(|cause| share(cause).is_some()) {
            page.line([faint("The shares are estimates.")]);
        }
    }
    for change in &diff.setup {
        write_setup(page, change);
    }
    write_problems(page, &diff.problems);
}

/// `B's cost is 2.8 times A's: $2.02 → $5.66`.
fn headline(diff: &Diff) -> String {
    let totals = diff.totals.as_ref();
    let (verb, texts) = if diff.is_priced() {
        (
            "B's cost is",
            totals.map(|side| DiffFigure::Cost.text(side)),
        )
    } else {
        let texts = totals.map(|side| summary::tokens(side, side.tokens()));
        ("B's tokens are", texts)
    };
    let relation = match diff.ratio() {
        None => "more than".into(),
        Some(1.0) => "the same as".into(),
        Some(ratio @ 2.0..) => format!("{ratio:.1} times"),
        Some(ratio @ 1.005..) => format!("{} more than", summary::percent(ratio - 1.0)),
        Some(ratio @ ..=0.995) => format!("{} less than", summary::percent(1.0 - ratio)),
        Some(_) => "about the same as".to_owned(),
    };
    format!("{verb} {relation} A's: {}", arrow(texts))
}

fn arrow(texts: Sides<String>) -> String {
    format!("{} → {}", texts.a, texts.b)
}

fn share(cause: &Cause) -> Option<Span<'static>> {
    let amount = cause.cost_usd.or(cause.tokens)?;
    let size = match cause.cost_usd {
        Some(_) => money((amount.abs() * 1e9) as u128),
        None => short_count(amount.abs() as u64) + " tokens",
    };
    (amount != 0.0).then(|| change(amount > 0.0, size))
}

fn cause_row(cause: &Cause) -> Vec<Span<'static>> {
    let values = cause.values;
    let whole = || arrow(values.map(|value| count(value.round() as u64)));
    let decimal = || arrow(values.map(|value| format!("{value:.2}")));
    let precision = usize::from((values.b - values.a).abs() < 0.02);
    let percent = || arrow(values.map(|share| format!("{:.precision$}%", 100.0 * share)));
    let subject = |separator| cause.subject.join(separator);
    let (name, words) = match cause.factor {
        Factor::Turns => ("turns", whole()),
        Factor::Steps => ("steps", format!("{} requests in a turn", decimal())),
        Factor::PromptSize => ("prompt size", format!("{} tokens in a request", whole())),
        Factor::OutputSize => ("output size", format!("{} tokens in a request", whole())),
        Factor::CacheRate => ("cache rate", format!("{} of the input", percent())),
        Factor::Model if cause.cost_usd.is_none() => ("model", subject(" → ")),
        Factor::Model => {
            let prices = arrow(values.map(|dollars| format!("${dollars:.2}")));
            (
                "model",
                format!("{}, at {prices} for a million input tokens", subject(" → ")),
            )
        }
        Factor::Failures => (
            "failures",
            format!("{}, mostly in {}", whole(), subject("")),
        ),
        Factor::Time => {
            let times = arrow(values.map(|seconds| duration((seconds * 1e9) as u64)));
            let mostly = cause
                .subject
                .first()
                .map(|name| format!(", mostly in {name}"));
            (
                "time",
                format!("{times} in a turn{}", mostly.unwrap_or_default()),
            )
        }
        Factor::Score => ("score", format!("{} {} on average", subject(""), decimal())),
        Factor::Label => (
            "score",
            format!("{} in {} of the turns", subject(" is "), percent()),
        ),
    };
    vec![share(cause).unwrap_or_default(), strong(name), plain(words)]
}

fn write_setup(page: &mut Page, change: &SetupChange) {
    let owner = change
        .agent
        .map(|agent| format!(" of {agent}"))
        .unwrap_or_default();
    if !change.system_prompt.is_empty() {
        page.heading(&format!("The system prompt{owner} changed"));
        for line in change.system_prompt.iter().take(SHOWN_LINES) {
            write_line(page, line);
        }
        if let more @ 1.. = change.system_prompt.len().saturating_sub(SHOWN_LINES) {
            page.line([faint(format!(
                "and {}; --json has them all",
                plural(more, "more line")
            ))]);
        }
    }
    if let Some(tools) = &change.tools {
        page.heading(&format!("The tools{owner} changed"));
        page.wrapped([plain(tools.describe())]);
    }
}

fn write_line(page: &mut Page, changed: &ChangedLine) {
    let signs: Sides<(char, Style)> = [('−', BAD), ('+', GOOD)].into();
    let sides = signs.zip(changed.lines.as_ref());
    for ((sign, style), line) in [sides.a, sides.b] {
        let Some(line) = line else {
            continue;
        };
        let remark = if line.varies {
            "  (differs from request to request)"
        } else {
            ""
        };
        let text = styled(line.text.as_deref().unwrap_or_default(), style);
        page.hanging(
            styled(format!("{sign} line {}  ", line.number), style),
            [text, faint(remark)],
        );
    }
}

fn write_problems(page: &mut Page, problems: &ProblemChanges) {
    if problems.new.is_empty() && problems.gone.is_empty() && problems.remaining == 0 {
        return;
    }
    page.heading("Problems");
    for (lead, style, list) in [
        ("new   ", BAD, &problems.new),
        ("gone  ", GOOD, &problems.gone),
    ] {
        for problem in list {
            let kind = faint(format!("  {}", problem.kind));
            page.hanging(styled(lead, style), [plain(&problem.summary), kind]);
        }
    }
    if problems.remaining > 0 {
        let remaining = plural(problems.remaining, "problem");
        page.paragraph(&format!(
            "{remaining} in both: `tracetail triage` explains each."
        ));
    }
}
