//! Totals in words.

use super::style::{self, BAD, WARNING, faint, plain, strong, styled};
use super::{Page, Spans, words};
use crate::answer::by_rule;
use crate::base::text::listing;
use crate::base::units::{count, plural};
use crate::conversation::{Conversation, Reconciliation, Shortfall, Tally};
use crate::rules::{RuleId, Severity};

/// One of a tally's counts of tokens, marked if it is a lower bound.
pub fn tokens(tally: &Tally, figure: u64) -> String {
    let sign = if tally.is_lower_bound() { "≥" } else { "" };
    format!("{sign}{}", count(figure))
}

/// `0.204` as `20%`.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// Why a total is a lower bound: `because a request reports no usage`.
pub fn because(shortfalls: impl Iterator<Item = (Shortfall, u32)>) -> String {
    let reasons = shortfalls.map(|(shortfall, _)| shortfall.reason());
    format!("because {}", listing(reasons))
}

pub fn totals(page: &mut Page, tally: &Tally) {
    page.hanging(faint("work    "), [plain(work(tally))]);
    write_tokens(page, tally);
    write_naive_sum(page, tally);
    write_cost_and_spans(page, tally);
}

/// For the inspector, which leaves the naive sum to the view that explains it.
pub fn totals_in_brief(page: &mut Page, tally: &Tally) {
    page.hanging(faint("work    "), [plain(work(tally))]);
    write_tokens(page, tally);
    write_cost_and_spans(page, tally);
}

fn write_cost_and_spans(page: &mut Page, tally: &Tally) {
    if tally.tokens() > 0 {
        let mut remarks = vec![String::new()];
        if tally.coding_agent_turns > 0 {
            remarks.push("what the API would charge".into());
        }
        if tally.unpriced > 0 {
            let requests = plural(tally.unpriced, "request");
            remarks.push(format!("no price is known for {requests}; see --prices"));
        }
        let remarks = faint(remarks.join(" · "));
        page.hanging(faint("cost    "), [strong(words::cost(tally)), remarks]);
    }
    let mut spans = vec![count(tally.spans.into())];
    if tally.orphans > 0 {
        spans.push(plural(tally.orphans, "orphan"));
    }
    if tally.quarantined > 0 {
        spans.push(format!("{} quarantined", count(tally.quarantined.into())));
    }
    page.hanging(faint("spans   "), [plain(words::joined(spans))]);
}

fn work(tally: &Tally) -> String {
    let mut parts = vec![plural(tally.turns, "turn")];
    if tally.agents > 0 {
        parts.push(plural(tally.agents, "agent"));
    }
    parts.push(plural(tally.llm_calls, "model request"));
    let mut calls = plural(tally.tool_calls, "tool call");
    if tally.tool_attempts > tally.tool_calls {
        calls += &format!(" in {}", plural(tally.tool_attempts, "attempt"));
    }
    parts.push(calls);
    if tally.failures > 0 {
        let mut failures = plural(tally.failures, "failure");
        if let recovered @ 1.. = tally.recovered() {
            failures += &format!(", {} recovered", count(recovered.into()));
        }
        parts.push(failures);
    }
    words::joined(parts)
}

fn pair(input: u64, output: u64) -> String {
    format!("{} in · {} out", count(input), count(output))
}

fn write_tokens(page: &mut Page, tally: &Tally) {
    let input = tokens(tally, tally.input_tokens);
    let output = tokens(tally, tally.output_tokens);
    let mut line = vec![strong(format!("{input} in · {output} out"))];
    if tally.cached_tokens > 0 {
        let cached = count(tally.cached_tokens);
        let rate = tally.cache_rate().map(percent).unwrap_or_default();
        line.push(plain(format!(" · {cached} of the input cached ({rate})")));
    }
    page.hanging(faint("tokens  "), line);
    if tally.is_lower_bound() {
        let reasons = because(tally.token_shortfalls());
        page.hanging(
            faint("        "),
            [styled("at least", WARNING), plain(format!(", {reasons}"))],
        );
    }
    if tally.held_tokens() > 0 {
        let held = styled(
            pair(tally.held_input_tokens, tally.held_output_tokens),
            WARNING,
        );
        page.hanging(
            faint("held    "),
            [
                held,
                faint(" left out of the total, as their spans break a rule"),
            ],
        );
    }
}

fn write_naive_sum(page: &mut Page, tally: &Tally) {
    if let Some(ratio) = tally.naive_ratio().map(words::times) {
        let naive = plain(pair(tally.naive_input_tokens, tally.naive_output_tokens));
        let remark = faint(format!(" is what a sum over all spans says: {ratio}"));
        page.hanging(faint("naive   "), [naive, remark]);
    }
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

/// `2 turns · 1,204→88 · $0.01`.
pub fn figures(tally: &Tally) -> String {
    words::joined([
        plural(tally.turns, "turn"),
        words::counted(tally),
        words::cost(tally),
    ])
}

pub fn headline(conversation: &Conversation) -> Spans {
    let remarks = words::joined([words::verdict(conversation), figures(&conversation.tally)]);
    vec![strong(conversation.key), faint(format!("  {remarks}"))]
}
