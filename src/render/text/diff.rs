//! Two runs side by side.

use ratatui::text::Span;

use super::style::{BAD, GOOD, PLAIN, TOOL, faint, plain, strong, styled};
use super::{Page, Spans, summary};
use crate::answer::diff::{ConversationDiff, Diff, TurnDiff};
use crate::base::units::{count, duration, money};
use crate::conversation::Tally;
use crate::rules::RuleId;

/// A name, the figure, how to write it, and its unit if a turn's line has it too.
type Figure = (
    &'static str,
    fn(&Tally) -> u128,
    fn(u128) -> String,
    Option<&'static str>,
);

const COUNT: fn(u128) -> String = |value| count(value as u64);
const FIGURES: [Figure; 9] = [
    ("turns", |tally| tally.turns.into(), COUNT, None),
    (
        "model requests",
        |tally| tally.llm_calls.into(),
        COUNT,
        None,
    ),
    ("tool calls", |tally| tally.tool_calls.into(), COUNT, None),
    (
        "tool attempts",
        |tally| tally.tool_attempts.into(),
        COUNT,
        None,
    ),
    (
        "failures",
        |tally| tally.failures.into(),
        COUNT,
        Some(" failed"),
    ),
    (
        "input tokens",
        |tally| tally.input_tokens.into(),
        COUNT,
        Some(" in"),
    ),
    (
        "output tokens",
        |tally| tally.output_tokens.into(),
        COUNT,
        Some(" out"),
    ),
    ("cost", |tally| tally.nanodollars, money, Some("")),
    (
        "time",
        |tally| tally.nanos,
        |nanos| duration(nanos as u64),
        Some(""),
    ),
];

/// Less is better.
fn change(a: u128, b: u128, show: fn(u128) -> String) -> Span<'static> {
    match b.cmp(&a) {
        std::cmp::Ordering::Equal => plain(""),
        std::cmp::Ordering::Greater => styled(format!("+{}", show(b - a)), BAD),
        std::cmp::Ordering::Less => styled(format!("−{}", show(a - b)), GOOD),
    }
}

/// The rules whose counts differ.
pub fn changed_findings([a, b]: [&Tally; 2]) -> impl Iterator<Item = (RuleId, [u32; 2])> {
    let mut rules: Vec<_> = summary::by_rule(a)
        .chain(summary::by_rule(b))
        .map(|(rule, ..)| rule)
        .collect();
    rules.sort_unstable();
    rules.dedup();
    rules
        .into_iter()
        .map(move |rule| {
            (
                rule,
                [a, b].map(|tally| tally.count(|mark| mark.rule == rule)),
            )
        })
        .filter(|(_, [a, b])| a != b)
}

pub fn of(page: &mut Page, diff: &Diff, names: [&str; 2]) {
    page.wrapped([faint("A  "), strong(names[0])]);
    page.wrapped([faint("B  "), strong(names[1])]);
    page.gap();
    let [a, b] = &diff.totals;
    let row = |name, [a, b]: [u128; 2], show: fn(u128) -> String| {
        vec![
            plain(name),
            plain(show(a)),
            plain(show(b)),
            change(a, b, show),
        ]
    };
    let is_known = |name: &str| name != "cost" || a.cost().is_some() && b.cost().is_some();
    let figures = FIGURES
        .into_iter()
        .filter(|(name, ..)| is_known(name))
        .map(|(name, figure, show, _)| row(name, [figure(a), figure(b)], show));
    let findings = changed_findings([a, b])
        .map(|(rule, counts)| row(rule.get().code, counts.map(u128::from), COUNT));
    page.table(&["", ">A", ">B", ">change"], figures.chain(findings));
    let before = page.lines.len();
    diff.conversations
        .iter()
        .for_each(|pair| conversation(page, pair));
    if page.lines.len() == before {
        page.gap();
        page.paragraph("No turn differs in its calls, tokens, time or findings.");
    }
}

fn conversation(page: &mut Page, pair: &ConversationDiff) {
    let turns: Vec<_> = pair
        .turns
        .iter()
        .map(turn)
        .filter(|(_, changes)| !changes.is_empty())
        .collect();
    if turns.is_empty() {
        return;
    }
    page.heading(&match pair
        .conversations
        .each_ref()
        .map(|side| side.as_ref().map(|conversation| conversation.key))
    {
        [Some(a), Some(b)] if a != b => format!("{a} → {b}"),
        [Some(key), None] => format!("{key}, only in A"),
        [None, Some(key)] => format!("{key}, only in B"),
        [key, _] => key.map(|key| key.to_string()).unwrap_or_default(),
    });
    let widest = turns
        .iter()
        .map(|(label, _)| label.chars().count())
        .max()
        .unwrap_or(0);
    for (label, changes) in turns {
        page.hanging(
            faint(format!("{label:widest$}  ")),
            changes.into_iter().flat_map(|change| [change, plain("  ")]),
        );
    }
}

fn turn(diff: &TurnDiff) -> (String, Spans) {
    let numbers = diff
        .turns
        .each_ref()
        .map(|side| side.as_ref().map(|(number, _)| number.to_string()));
    let (label, mut changes) = match numbers {
        [Some(a), Some(b)] => (
            if a == b {
                format!("turn {a}")
            } else {
                format!("turn {a} → {b}")
            },
            Vec::new(),
        ),
        [a, b] => (
            format!(
                "turn {}",
                a.as_ref().or(b.as_ref()).map_or("", String::as_str)
            ),
            vec![strong(if a.is_some() {
                "only in A"
            } else {
                "only in B"
            })],
        ),
    };
    for (tool, more) in &diff.calls {
        let times = if more.abs() > 1 {
            format!(" ×{}", more.abs())
        } else {
            String::new()
        };
        changes.push(styled(
            format!("{} {tool}{times}", if *more > 0 { '+' } else { '−' }),
            TOOL,
        ));
    }
    changes.extend(
        diff.other_arguments
            .iter()
            .map(|tool| styled(format!("{tool} with other arguments"), TOOL)),
    );
    changes.extend(
        diff.is_reordered
            .then(|| plain("the same calls in other rounds")),
    );
    let [a, b] = diff.turns.each_ref().map(|side| {
        side.as_ref()
            .map(|(_, turn)| turn.tally())
            .unwrap_or_default()
    });
    for (_, figure, show, unit) in FIGURES {
        let amount = Some(change(figure(&a), figure(&b), show))
            .filter(|amount| !amount.content.is_empty() && !amount.content.contains('<'));
        changes.extend(
            amount
                .zip(unit)
                .map(|(amount, unit)| styled(format!("{amount}{unit}"), amount.style)),
        );
    }
    changes.extend(changed_findings([&a, &b]).map(|(rule, [a, b])| {
        styled(
            format!("{} {}", if b > a { '+' } else { '−' }, rule.code),
            PLAIN,
        )
    }));
    (label, changes)
}
