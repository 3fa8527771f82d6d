//! One span, looked at closely.

use serde_json::Value as Json;

use super::style::{ACCENT, HIGHLIGHT, WARNING, faint, plain, styled};
use super::{Page, content, finding, tokens, words};
use crate::answer::Detail;
use crate::answer::content::{Content, Message, Part, Role, decoded};
use crate::base::text::clip;
use crate::base::units::{count, duration, local_time, money};
use crate::conversation::{Entry, Prices};
use crate::dialect::Kind;
use crate::ingest::format::Attributes;
use crate::ingest::source::Store;
use crate::rules::{Finding, Severity};
use crate::trace::{Bucket, NodeRef};

/// What matters first comes first: errors and warnings, then what was said, then notes and figures.
pub fn summary(
    page: &mut Page,
    site: NodeRef<'_>,
    findings: &[Finding],
    question: Option<&str>,
    store: &Store,
    prices: &Prices,
) {
    let explain = |page: &mut Page, is_note: bool| {
        for found in findings
            .iter()
            .filter(|found| (found.mark.severity == Severity::Note) == is_note)
        {
            page.gap();
            finding::seen(page, found);
            page.gap();
        }
    };
    if !site.is_failure() {
        explain(page, false);
    }
    if let Some(question) = question {
        page.line([
            faint("user      "),
            plain(clip(question, page.room().saturating_sub(10))),
        ]);
    }
    match Content::of(site, store) {
        Ok(content) => content::gist(page, &content),
        Err(gone) => page.wrapped([styled(gone, WARNING)]),
    }
    if site.is_failure() {
        explain(page, false);
    }
    page.gap();
    facts(page, site, prices);
    explain(page, true);
}

/// `said` is the user's question and the agent's answer.
pub fn turn(
    page: &mut Page,
    entry: &Entry,
    head: NodeRef<'_>,
    said: [Option<String>; 2],
    error: Option<String>,
    findings: &[Finding],
    prices: &Prices,
) {
    error.iter().for_each(|text| content::error(page, text));
    for (role, text) in [Role::User, Role::Assistant].into_iter().zip(said) {
        text.into_iter().for_each(|text| {
            content::messages(
                page,
                &[Message {
                    role,
                    parts: vec![Part::Text(text)],
                }],
            )
        });
    }
    page.gap();
    entry
        .turn
        .iter()
        .for_each(|turn| super::summary::totals(page, &turn.tally()));
    for found in findings {
        page.gap();
        finding::seen(page, found);
    }
    page.heading(&head.shape.name);
    facts(page, head, prices);
}

pub fn sibling_set(page: &mut Page, is_ordered: bool) {
    page.paragraph(match is_ordered {
        true => "These calls answer one model response. Each carries `gen_ai.tool.call.index`, which gives their order.",
        false => "These calls answer one model response, or overlap in time. Which started first is chance, so they are a set, sorted by name.",
    });
}

fn facts(page: &mut Page, site: NodeRef<'_>, prices: &Prices) {
    let (span, shape) = (site.span(), site.shape);
    let mut fact = |name: &str, text: String| {
        if !text.is_empty() {
            page.hanging(faint(format!("{name:10}")), [plain(text)]);
        }
    };
    if site.kind == Kind::Missing {
        fact("missing", "The spans below name this parent, and it is not in the input. A parent is written when it ends, after its children.".into());
    }
    let source = shape
        .translated_from
        .map(|key| format!("translated from {key}"))
        .unwrap_or_default();
    fact(
        "operation",
        words::joined([
            shape
                .operation
                .map(|name| name.to_string())
                .unwrap_or_default(),
            source,
        ]),
    );
    fact(
        "time",
        words::joined([
            local_time(span.start, "%F %T%.3f"),
            if span.duration() > 0 {
                duration(span.duration())
            } else {
                String::new()
            },
        ]),
    );
    if let Some(bucket) = site.bucket {
        let cached = if site.usage.cache_read > 0 {
            format!("{} cached", count(site.usage.cache_read.into()))
        } else {
            String::new()
        };
        let cost = if bucket == Bucket::Counted {
            prices
                .cost(site)
                .map_or("unpriced".into(), |cost| money(cost.into()))
        } else {
            String::new()
        };
        fact(
            "tokens",
            words::joined([
                words::tokens(site.usage.tokens()),
                cached,
                cost,
                format!("{}: {}", bucket.name(), tokens::reason(site)),
            ]),
        );
    }
    fact(
        "call id",
        site.tool_call()
            .and_then(|call| site.analysis.call_id(call))
            .unwrap_or_default()
            .into(),
    );
    fact(
        "emitter",
        shape
            .emitter
            .name
            .map(|name| name.to_string())
            .unwrap_or_default(),
    );
    fact("span", span.id.to_string());
    fact(
        "trace",
        if site.analysis.trace.id.is_set() {
            site.analysis.trace.id.to_string()
        } else {
            String::new()
        },
    );
}

/// The keys that a finding is about come first, and stand out.
pub fn attributes(page: &mut Page, site: NodeRef<'_>, detail: &Detail, findings: &[Finding]) {
    let offending: Vec<_> = findings.iter().flat_map(Finding::keys).collect();
    let is_offending = |key: &str| offending.iter().any(|known| known.as_str() == key);
    let list = |page: &mut Page, attributes: &Attributes| {
        let mut attributes: Vec<_> = attributes.iter().collect();
        attributes.sort_by_key(|(key, _)| !is_offending(key));
        for (key, value) in attributes {
            let key = if is_offending(key) {
                styled(format!("✗ {key}"), HIGHLIGHT)
            } else {
                styled(key, ACCENT)
            };
            match decoded(value) {
                Json::String(text) if text.len() < 200 => {
                    page.wrapped([key, plain("  "), plain(text)])
                }
                short if !short.is_string() && short.to_string().len() < 40 => {
                    page.wrapped([key, plain("  "), plain(short)])
                }
                long => {
                    page.wrapped([key]);
                    page.json("  ", &long);
                }
            }
        }
    };
    list(page, &detail.record.attributes);
    for event in &detail.record.events {
        page.heading(&format!(
            "Event {}  {}",
            event.name,
            local_time(event.time, "%T%.3f")
        ));
        list(page, &event.attributes);
        if !event.body.is_null() {
            page.json("", &event.body);
        }
    }
    for (trace, span) in &detail.record.links {
        page.heading("Link");
        page.wrapped([plain(format!("trace {trace}  span {span}"))]);
    }
    if !site.shape.emitter.origin.resource.is_empty() {
        page.heading("Resource");
        list(page, &site.shape.emitter.origin.resource);
    }
}

pub fn raw(page: &mut Page, site: NodeRef<'_>, detail: &Detail, store: &Store) {
    if site.kind == Kind::Missing {
        return page.paragraph("This span is not in the input, so it has no record.");
    }
    let locator = site.span().locator;
    page.wrapped([faint(format!(
        "{}, at byte {}",
        store.label(locator.segment()),
        count(locator.offset())
    ))]);
    page.json(
        "",
        &crate::ingest::format::Value::Json(&detail.raw).to_json(),
    );
}
