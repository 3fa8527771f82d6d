//! Totals, and the list of conversations.

use std::sync::Arc;

use super::style::{self, BAD, PLAIN, WARNING, faint, plain, strong, styled};
use super::{Page, finding, words};
pub use crate::answer::by_rule;
use crate::base::units::{count, duration, local_time, plural};
use crate::conversation::{Conversation, ConversationKey, Reconciliation, Tally};
use crate::rules::{RuleId, Severity};

pub fn conversations(page: &mut Page, conversations: &[Arc<Conversation>]) {
    let row = |conversation: &Arc<Conversation>| {
        let (tally, is_other) = (
            &conversation.tally,
            conversation.key == ConversationKey::Other,
        );
        let (sign, style) = if is_other {
            (" ", PLAIN)
        } else {
            style::of_mode(conversation.mode())
        };
        let flags: String = words::flags(tally)
            .into_iter()
            .map(|span| span.content)
            .collect();
        vec![
            styled(format!("{sign} {}", conversation.key), style),
            plain(count(tally.turns.into())),
            plain(count(tally.tool_calls.into())),
            plain(count(tally.input_tokens)),
            plain(count(tally.output_tokens)),
            plain(words::cost(tally)),
            styled(
                flags.trim(),
                if tally.of_severity(Severity::Error) > 0 {
                    BAD
                } else {
                    WARNING
                },
            ),
            faint(words::verdict(conversation)),
            faint(local_time(conversation.start(), "%F %R")),
        ]
    };
    page.table(
        &[
            "  conversation",
            ">turns",
            ">calls",
            ">in",
            ">out",
            ">cost",
            "",
            "mode",
            ">started",
        ],
        conversations.iter().map(row),
    );
}

pub fn totals(page: &mut Page, tally: &Tally) {
    let when = |count: u32, text: String| if count > 0 { text } else { String::new() };
    let calls = plural(tally.tool_calls, "tool call")
        + &when(
            tally.tool_attempts.saturating_sub(tally.tool_calls),
            format!(" in {}", plural(tally.tool_attempts, "attempt")),
        );
    let recovered = tally.failures.saturating_sub(tally.unrecovered);
    let failures = plural(tally.failures, "failure")
        + &when(
            recovered,
            format!(", {} recovered", count(recovered.into())),
        );
    let work = [
        plural(tally.turns, "turn"),
        when(tally.agents, plural(tally.agents, "agent")),
        plural(tally.llm_calls, "model request"),
        calls,
        when(tally.failures, failures),
    ];
    page.hanging(faint("work    "), [plain(words::joined(work))]);
    let pair = |input, output| format!("{} in · {} out", count(input), count(output));
    let cached = if tally.cached_tokens > 0 {
        format!(" · {} of the input cached", count(tally.cached_tokens))
    } else {
        String::new()
    };
    let bound = if tally.is_lower_bound() {
        "at least "
    } else {
        ""
    };
    page.hanging(
        faint("tokens  "),
        [
            plain(bound),
            strong(pair(tally.input_tokens, tally.output_tokens)),
            plain(cached),
        ],
    );
    if tally.held_tokens() > 0 {
        page.hanging(
            faint("held    "),
            [
                styled(
                    pair(tally.held_input_tokens, tally.held_output_tokens),
                    WARNING,
                ),
                faint(" on quarantined spans, not in the total"),
            ],
        );
    }
    if let Some(ratio) = words::naive_ratio(tally) {
        page.hanging(
            faint("naive   "),
            [
                plain(pair(tally.naive_input_tokens, tally.naive_output_tokens)),
                faint(format!(" is what a sum over all spans says: {ratio}")),
            ],
        );
    }
    if tally.tokens() > 0 {
        page.hanging(
            faint("cost    "),
            [
                strong(words::cost(tally)),
                faint(when(
                    tally.unpriced,
                    format!(
                        " · no price is known for {}; see --prices",
                        plural(tally.unpriced, "request")
                    ),
                )),
            ],
        );
    }
    let spans = [
        count(tally.spans.into()),
        when(tally.orphans, plural(tally.orphans, "orphan")),
        when(
            tally.quarantined,
            format!("{} quarantined", count(tally.quarantined.into())),
        ),
    ];
    page.hanging(faint("spans   "), [plain(words::joined(spans))]);
}

pub fn findings(page: &mut Page, tally: &Tally) {
    let mut rules: Vec<_> = by_rule(tally).collect();
    rules.sort_by_key(|(_, severity, _)| std::cmp::Reverse(*severity));
    let row = |(rule, severity, times): (RuleId, Severity, u32)| {
        let (sign, style) = style::of_severity(severity);
        vec![
            styled(sign, style),
            plain(rule.code),
            plain(count(times.into())),
            faint(severity.name()),
        ]
    };
    page.table(&["", "", ">", ""], rules.into_iter().map(row));
}

pub fn reconciliation(page: &mut Page, log: &Reconciliation) {
    let row = |(name, spans, log, drifts): (_, u64, Option<u64>, bool)| {
        let verdict = match log {
            None => faint("not compared"),
            Some(_) if drifts => styled("✗ drift", BAD),
            Some(_) => styled("✓", style::GOOD),
        };
        vec![
            plain(name),
            plain(count(spans)),
            plain(log.map_or("–".into(), count)),
            verdict,
        ]
    };
    page.table(&["", ">spans", ">log", ""], log.rows().map(row));
    if log.expires.is_some() {
        page.line([faint("Turns within their grace are left out.")]);
    }
}

pub fn headline(conversation: &Conversation) -> super::Spans {
    let tally = &conversation.tally;
    let figures = [
        words::verdict(conversation),
        plural(tally.turns, "turn"),
        words::counted(tally),
        words::cost(tally),
    ];
    vec![
        strong(conversation.key),
        faint(format!("  {}", words::joined(figures))),
    ]
}

/// All about one conversation but its turns.
pub fn conversation(page: &mut Page, conversation: &Conversation) {
    let tally = &conversation.tally;
    page.wrapped([
        strong(conversation.key),
        plain("  "),
        plain(words::verdict(conversation)),
    ]);
    page.hanging(
        faint("time    "),
        [plain(words::joined([
            local_time(conversation.start(), "%F %T"),
            format!("{} in turns", duration(tally.nanos as u64)),
        ]))],
    );
    totals(page, tally);
    if let Some(log) = &conversation.reconciliation {
        page.heading("Beside the runtime's log");
        reconciliation(page, log);
    }
    if tally.reasons().next().is_some() {
        page.heading("To make it authoritative");
        finding::remedy(page, tally.reasons());
    }
}
