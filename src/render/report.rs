//! `report` for people.

use ratatui::text::Span;

use crate::answer::groups::{Group, Groups};
use crate::answer::report::{ConversationList, Report};
use crate::answer::{Totals, id_of};
use crate::base::Nanos;
use crate::base::units::{count, duration, local_time, plural};
use crate::conversation::{Conversation, ConversationKey, Tally};
use crate::render::text::style::{self, BAD, PLAIN, WARNING, faint, plain, styled};
use crate::render::text::{Page, Spans, summary, words};
use crate::rules::Severity;

/// The totals come last, where they stay on the screen.
pub fn write(page: &mut Page, report: &Report, most_rows: usize) {
    if let Some(groups) = &report.groups {
        write_groups(page, groups, most_rows);
    } else if let Some(list) = &report.list {
        write_list(page, list, most_rows);
    }
    let totals = &report.totals;
    page.heading(&plural(totals.conversations(), "conversation"));
    page.line([
        faint("modes   "),
        plain(format!(
            "{} authoritative · {} advisory",
            count(totals.authoritative.into()),
            count(totals.advisory.into())
        )),
    ]);
    summary::totals(page, totals);
    if totals.marks().next().is_some() {
        page.heading("Findings");
        summary::findings(page, totals);
    }
    write_next_steps(page, totals);
}

fn write_next_steps(page: &mut Page, totals: &Totals) {
    let mut steps = Vec::new();
    if totals.failures > 0 {
        steps.push("`tracetail triage` tells what fails and why.");
    }
    if totals.marks().next().is_some() {
        steps.push("`tracetail check` gives an example of each finding, with its fix.");
    }
    if !steps.is_empty() {
        page.gap();
    }
    for step in steps {
        page.paragraph(step);
    }
}

fn say_left_out(page: &mut Page, left_out: usize, noun: &str) {
    if left_out > 0 {
        let rows = plural(left_out, noun);
        page.paragraph(&format!(
            "{rows} left out: narrow the list with `--where`, or pipe it to see all."
        ));
    }
}

fn write_list(page: &mut Page, list: &ConversationList, most_rows: usize) {
    const HEADINGS: [&str; 10] = [
        "  conversation",
        ">turns",
        ">calls",
        ">failed",
        ">in",
        ">out",
        ">cost",
        "findings",
        "mode",
        ">started",
    ];
    let listed = list.foremost(most_rows);
    say_left_out(
        page,
        list.conversations.len() - listed.len(),
        "conversation",
    );
    if !listed.is_empty() {
        page.table(&HEADINGS, listed.iter().map(|each| conversation_row(each)));
    }
    for conversation in listed {
        if let Some(compared) = &conversation.reconciliation {
            page.heading(&format!(
                "{}, beside the runtime's log",
                name_of(conversation.key)
            ));
            summary::reconciliation(page, compared);
        }
    }
}

fn name_of(key: ConversationKey) -> String {
    id_of(key).unwrap_or_else(|| key.to_string())
}

fn conversation_row(conversation: &Conversation) -> Spans {
    let tally = &conversation.tally;
    let (sign, style) = match conversation.key {
        ConversationKey::Other => (" ", PLAIN),
        _ => style::of_mode(conversation.mode()),
    };
    vec![
        styled(format!("{sign} {}", name_of(conversation.key)), style),
        plain(count(tally.turns.into())),
        plain(count(tally.tool_calls.into())),
        failures(tally),
        plain(summary::tokens(tally, tally.input_tokens)),
        plain(summary::tokens(tally, tally.output_tokens)),
        plain(words::cost(tally)),
        findings(tally),
        faint(words::verdict(conversation)),
        faint(local_time(conversation.start(), "%F %R")),
    ]
}

/// Calm where all were made good.
fn failures(tally: &Tally) -> Span<'static> {
    let failures = count(tally.failures.into());
    match (tally.failures, tally.unrecovered) {
        (0, _) => plain(""),
        (_, 0) => faint(format!("↻ {failures}")),
        _ => styled(format!("✗ {failures}"), BAD),
    }
}

/// The errors or, with none, the warnings.
fn findings(tally: &Tally) -> Span<'static> {
    for (severity, style) in [(Severity::Error, BAD), (Severity::Warning, WARNING)] {
        if let found @ 1.. = tally.of_severity(severity) {
            return styled(plural(found, severity.name()), style);
        }
    }
    plain("")
}

pub fn write_groups(page: &mut Page, groups: &Groups, most_rows: usize) {
    const FIGURES: [&str; 10] = [
        ">cost",
        ">requests",
        ">calls",
        ">failed",
        ">in",
        ">cached",
        ">out",
        ">p50",
        ">p95",
        ">conversations",
    ];
    say_left_out(page, groups.groups.len().saturating_sub(most_rows), "group");
    let keys: Vec<_> = groups.keys.iter().map(ToString::to_string).collect();
    let headings: Vec<_> = keys.iter().map(String::as_str).chain(FIGURES).collect();
    let listed = groups.groups.iter().take(most_rows);
    page.table(&headings, listed.map(|group| group_row(groups, group)));
}

fn group_row(groups: &Groups, group: &Group) -> Spans {
    let totals = &group.totals;
    let latency = groups.latency_of(group);
    let time = |nanos: Option<Nanos>| plain(nanos.map(duration).unwrap_or_default());
    let unless_zero =
        |figure: u64, text: String| plain(if figure == 0 { String::new() } else { text });
    let counted = |figure: u32| unless_zero(figure.into(), count(figure.into()));
    let tokens = |figure: u64| unless_zero(figure, summary::tokens(totals, figure));
    let values = group.key.iter().map(|value| match value {
        Some(value) => plain(value),
        None => faint("(none)"),
    });
    let figures = [
        plain(words::cost(totals)),
        counted(totals.llm_calls),
        counted(totals.tool_calls),
        failures(totals),
        tokens(totals.input_tokens),
        plain(group.cache_rate.map(summary::percent).unwrap_or_default()),
        tokens(totals.output_tokens),
        time(latency.p50),
        time(latency.p95),
        counted(totals.conversations()),
    ];
    values.chain(figures).collect()
}
