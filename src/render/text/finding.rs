//! Findings in words: the same in the explorer, `check`, `explain` and the manual.

use super::Page;
use super::style::{ACCENT, faint, of_severity, plain, strong, styled};
use crate::conversation::Finding;
use crate::rules::{Effect, FindingKey, Rule, RuleId, Severity};

/// Its severity, and what it does to the span or the conversation.
fn grade(severity: Severity, effect: Effect) -> String {
    let consequence = match effect {
        Effect::None => "",
        Effect::Quarantines => ", quarantines the span",
        Effect::Demotes => ", makes the conversation advisory",
    };
    format!("{}{consequence}", severity.name())
}

pub fn title(rule: &Rule, severity: Severity, effect: Effect) -> super::Spans {
    let (sign, style) = of_severity(severity);
    vec![
        styled(format!("{sign} "), style),
        strong(rule.code),
        faint(format!("  {}", grade(severity, effect))),
    ]
}

/// Under the words of a fix.
fn code(page: &mut Page, text: &str) {
    for line in text.lines() {
        page.hanging(plain("     "), [styled(line, ACCENT)]);
    }
}

pub fn fix(page: &mut Page, rule: &Rule) {
    page.prose(faint("fix  "), rule.fix);
    code(page, rule.snippet);
}

/// In the terms of the emitter at fault.
pub fn fix_for(page: &mut Page, key: FindingKey) {
    page.prose(faint("fix  "), key.fix());
    code(page, key.snippet());
}

/// What was seen, why it matters, and the fix.
pub fn seen(page: &mut Page, finding: &Finding) {
    let key = finding.mark;
    page.wrapped(title(&key.rule, key.severity, key.effect));
    page.paragraph(&finding.message());
    page.prose(faint("why  "), key.rule.why);
    fix_for(page, key);
}

pub fn explain(page: &mut Page, rule: &Rule) {
    page.wrapped(title(rule, rule.severity, rule.effect));
    page.paragraph(rule.what);
    page.gap();
    code(page, rule.example);
    page.gap();
    page.prose(faint("why  "), rule.why);
    fix(page, rule);
}

/// The manual's page on findings.
pub fn manual() -> String {
    let mut text = String::from(
        "# Findings\n\n`tracetail explain --markdown` writes this page. The codes are stable, so scripts may rely on them.\n",
    );
    let mut group = None;
    for rule in RuleId::all() {
        if group.replace(rule.group) != Some(rule.group) {
            text += &format!("\n## {}\n", rule.group.heading());
        }
        let strict = rule
            .strict
            .map(|(severity, effect)| format!(" Strict profile: {}.", grade(severity, effect)))
            .unwrap_or_default();
        text += &format!(
            "\n### {}\n\n*{}.{strict}* {}\n\n```text\n{}\n```\n",
            rule.code,
            grade(rule.severity, rule.effect),
            rule.what,
            rule.example
        );
        text += &format!(
            "\n**Why it matters.** {}\n\n**Fix.** {}\n",
            rule.why, rule.fix
        );
        if !rule.snippet.is_empty() {
            text += &format!("\n```python\n{}\n```\n", rule.snippet);
        }
    }
    text
}
