//! `check` as text and as JSON.

use serde_json::{Value as Json, json};

use super::json;
use super::text::style::{self, BAD, GOOD, STRONG, WARNING, faint, plain, styled};
use super::text::{Page, finding, words};
use crate::answer::gate::{AdvisoryReason, AlikeFindings, Breach, Check, Verdict};
use crate::base::text::listing;
use crate::base::units::{count, plural};
use crate::rules::{Effect, Severity};

/// So many of the conversations that are against an expectation are listed.
const LISTED: usize = 10;

pub fn write(page: &mut Page, check: &Check) {
    for with_one_fix in check
        .findings
        .chunk_by(|a, b| a.key.rule == b.key.rule && a.key.fix() == b.key.fix())
    {
        for group in with_one_fix {
            findings(page, group);
        }
        advice(page, &with_one_fix[0]);
    }
    advisory(page, check);
    if !check.verdicts.is_empty() {
        page.heading("Expectations");
    }
    for each in &check.verdicts {
        verdict(page, each, LISTED);
    }
    page.gap();
    for fault in &check.faults {
        page.hanging(styled("✗ ", BAD), [plain(fault)]);
    }
    conclusion(page, check);
}

/// How often they occur, and an example.
pub(super) fn findings(page: &mut Page, group: &AlikeFindings) {
    let (sign, style) = style::of_severity(group.key.severity);
    let title = format!(
        "{sign} {}[{}]",
        group.key.severity.name(),
        group.key.rule.code
    );
    let mut extent = format!(": {}", plural(group.count, "time"));
    if let Some(emitter) = group.key.emitter() {
        extent += &format!(" from {emitter}");
    }
    let example = &group.example;
    let trace = example.trace_id.filter(|id| id.is_set());
    let place = [
        example.conversation.clone(),
        trace.map(|id| format!("trace {id}")),
        example.span_id.map(|id| format!("span {id}")),
    ];
    page.gap();
    page.wrapped([styled(title, style.patch(STRONG)), plain(extent)]);
    page.inset(|page| {
        page.prose(faint("seen "), &example.message);
        page.hanging(
            faint("at   "),
            [faint(words::joined(place.into_iter().flatten()))],
        );
    });
}

pub(super) fn advice(page: &mut Page, group: &AlikeFindings) {
    page.inset(|page| {
        page.prose(faint("why  "), group.key.rule.why);
        finding::fix_for(page, group.key);
    });
}

fn advisory(page: &mut Page, check: &Check) {
    if check.reasons.is_empty() {
        return;
    }
    page.heading(&format!(
        "Advisory: {} of {}",
        count(check.advisory.into()),
        plural(check.conversations, "conversation")
    ));
    let reasons = check.reasons.iter().map(|reason| {
        format!(
            "`{}` ({})",
            reason.rule.code,
            count(reason.conversations as u64)
        )
    });
    page.paragraph(&format!(
        "All is still counted. To make them authoritative, apply the fix above for {}, and nothing more.",
        listing(reasons)
    ));
}

/// With at most `limit` of its breaches.
pub(super) fn verdict(page: &mut Page, verdict: &Verdict, limit: usize) {
    let sign = if verdict.passed {
        styled("✓ ", GOOD)
    } else {
        styled("✗ ", BAD)
    };
    let summary = plain(format!(": {}", verdict.summary));
    page.hanging(sign, [styled(&verdict.name, STRONG), summary]);
    page.inset(|page| {
        for each in verdict.breaches.iter().take(limit) {
            page.line([plain(&each.conversation), faint(step_of(each))]);
        }
        if verdict.breaches.len() > limit {
            let more = count((verdict.breaches.len() - limit) as u64);
            page.line([faint(format!("and {more} more; --json lists them all"))]);
        }
        for warning in &verdict.warnings {
            page.prose(styled("⚠ warning: ", WARNING), warning);
        }
    });
}

fn step_of(breach: &Breach) -> String {
    let parts = [
        breach.turn.map(|number| format!("turn {number}")),
        breach.step.clone(),
        breach.span_id.map(|id| format!("span {id}")),
        breach.reason.clone(),
    ];
    let parts = parts.into_iter().flatten();
    parts.map(|part| format!(" · {part}")).collect()
}

fn conclusion(page: &mut Page, check: &Check) {
    let mut figures = vec![plural(check.spans, "span")];
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        figures.push(plural(check.count(severity), severity.name()));
    }
    if check.ignored > 0 {
        figures.push(format!("{} ignored", count(check.ignored.into())));
    }
    if !check.verdicts.is_empty() {
        let met = check.verdicts.iter().filter(|each| each.passed).count();
        let all = plural(check.verdicts.len(), "expectation");
        figures.push(format!("{met} of {all} met"));
    }
    let result = if check.passes() {
        styled("passed", GOOD.patch(STRONG))
    } else {
        styled("failed", BAD.patch(STRONG))
    };
    page.line([result, plain(format!(": {}", words::joined(figures)))]);
}

pub fn to_json(check: &Check) -> Json {
    json!({
        "schema": 1,
        "passed": check.passes(),
        "input": json::input(&check.input),
        "faults": check.faults,
        "spans": check.spans,
        "errors": check.count(Severity::Error),
        "warnings": check.count(Severity::Warning),
        "notes": check.count(Severity::Note),
        "ignored": check.ignored,
        "findings": Json::from_iter(check.findings.iter().map(findings_to_json)),
        "advisory": Json::from_iter(check.reasons.iter().map(reason_to_json)),
        "expectations": check.verdicts,
    })
}

fn findings_to_json(group: &AlikeFindings) -> Json {
    json!({
        "rule": group.key.rule.code,
        "severity": group.key.severity,
        "emitter": group.key.emitter(),
        "count": group.count,
        "fails": group.fails,
        "quarantines": group.key.effect == Effect::Quarantines,
        "demotes": group.key.effect == Effect::Demotes,
        "example": group.example,
        "fix": group.key.fix(),
    })
}

fn reason_to_json(reason: &AdvisoryReason) -> Json {
    json!({
        "rule": reason.rule.code,
        "conversations": reason.conversations,
        "fix": reason.rule.fix,
        "snippet": reason.rule.snippet,
    })
}
