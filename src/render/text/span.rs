//! One span, looked at closely.

use serde_json::Value as Json;

use super::style::{ACCENT, HIGHLIGHT, WARNING, faint, plain, strong, styled};
use super::{Page, content, finding, tokens, words};
use crate::answer::content::{Content, Message, Part, Role, decoded};
use crate::answer::scores::{self, Score};
use crate::answer::{Detail, WholeTurn, transcript};
use crate::base::intern::Name;
use crate::base::text::clip;
use crate::base::units::{count, local_time, money};
use crate::conversation::{Cost, CostSource, Finding, Prices, Turn};
use crate::dialect::Kind;
use crate::ingest::format::{Attributes, Value};
use crate::ingest::source::Store;
use crate::rules::{Effect, Severity};
use crate::trace::{Bucket, NodeRef};

/// The names of facts take so many cells.
const NAME_CELLS: usize = 10;
/// A value of fewer bytes stands on the line of its key.
const SHORT_TEXT: usize = 200;
const SHORT_JSON: usize = 40;

/// What matters first comes first: a failure, errors and warnings, then what was said, then figures and notes.
pub fn summary(
    page: &mut Page,
    turn: &Turn,
    span: NodeRef<'_>,
    findings: &[Finding],
    store: &Store,
    prices: &Prices,
) {
    if span.has_failed() {
        if let Some(question) = transcript::question(turn, store) {
            let question = clip(&question, page.room().saturating_sub(NAME_CELLS));
            fact(page, "user", &question);
        }
    } else {
        errors_and_warnings(page, findings);
    }
    let content = if span.call.is_some() {
        Content::of_call(span, store)
    } else {
        Content::recent(span, store)
    };
    match content {
        Ok(content) => content::gist(page, &content),
        Err(gone) => page.wrapped([styled(gone, WARNING)]),
    }
    if span.has_failed() {
        errors_and_warnings(page, findings);
    }
    page.gap();
    for score in scores::of_span(span, store).unwrap_or_default() {
        score_line(page, &score);
    }
    facts(page, span, prices);
    notes(page, findings);
}

/// `turn` is the part of `whole` that lies in one trace.
pub fn turn(
    page: &mut Page,
    whole: &WholeTurn,
    turn: &Turn,
    findings: &[Finding],
    store: &Store,
    prices: &Prices,
) {
    let analysis = turn.analysis();
    let head = analysis.node(analysis.turns[turn.index as usize].head);
    if head.has_failed()
        && let Some(error) = Detail::of(head, store)
            .ok()
            .and_then(|detail| detail.error())
    {
        content::error(page, &error);
    }
    let said = [
        (Role::User, transcript::question(turn, store)),
        (
            Role::Assistant,
            transcript::answer(turn, store).ok().flatten(),
        ),
    ];
    for (role, text) in said {
        if let Some(text) = text {
            let parts = vec![Part::Text(text)];
            content::messages(page, &[Message { role, parts }]);
        }
    }
    page.gap();
    super::summary::totals_in_brief(page, &whole.totals());
    for score in whole.scores(store).unwrap_or_default() {
        score_line(page, &score);
    }
    errors_and_warnings(page, findings);
    page.heading(&head.class.name);
    facts(page, head, prices);
    notes(page, findings);
}

fn score_line(page: &mut Page, score: &Score) {
    let explanation = score.explanation.as_deref().unwrap_or_default();
    let line = [
        plain(format!("{} ", score.name)),
        strong(score.verdict()),
        faint(format!("  {explanation}")),
    ];
    page.hanging(faint("score   "), line);
}

fn errors_and_warnings(page: &mut Page, findings: &[Finding]) {
    for found in findings
        .iter()
        .filter(|found| found.mark.severity > Severity::Note)
    {
        page.gap();
        finding::seen(page, found);
        page.gap();
    }
}

/// A note that only explains the verdict is the same on every turn, so it gets one line.
fn notes(page: &mut Page, findings: &[Finding]) {
    for found in findings
        .iter()
        .filter(|found| found.mark.severity == Severity::Note)
    {
        if found.mark.effect == Effect::Demotes {
            let name = faint(format!("{:NAME_CELLS$}", "note"));
            page.hanging(
                name,
                [
                    plain(found.mark.rule.code),
                    styled("  v", ACCENT),
                    faint(" explains"),
                ],
            );
        } else {
            page.gap();
            finding::seen(page, found);
        }
    }
}

pub fn sibling_set(page: &mut Page, is_ordered: bool) {
    page.paragraph(if is_ordered { "These calls answer one model response. Each carries `gen_ai.tool.call.index`, which gives their order." } else { "These calls answer one model response, or overlap in time. Which started first is chance, so they are a set, sorted by name."
    });
}

fn fact(page: &mut Page, name: &str, text: &str) {
    if !text.is_empty() {
        page.hanging(faint(format!("{name:NAME_CELLS$}")), [plain(text)]);
    }
}

fn facts(page: &mut Page, span: NodeRef<'_>, prices: &Prices) {
    let class = span.class;
    if span.kind == Kind::Missing {
        fact(
            page,
            "missing",
            "The spans below name this parent, and it is not in the input. A parent is written when it ends, after its children.",
        );
    }
    let operation = class.operation.map(|name| name.to_string());
    let source = class
        .translated_from
        .map(|key| format!("translated from {key}"));
    fact(
        page,
        "operation",
        &words::joined(operation.into_iter().chain(source)),
    );
    let time = [
        local_time(span.span().start, "%F %T%.3f"),
        words::time(span.span().duration()),
    ];
    fact(page, "time", &words::joined(time));
    if let Some(bucket) = span.bucket {
        fact(page, "tokens", &usage(span, bucket));
    }
    if span.bucket == Some(Bucket::Counted) {
        fact(page, "cost", &cost(prices.explain(span)));
    }
    if let Some(id) = span
        .tool_call()
        .and_then(|call| span.analysis.call_id(call))
    {
        fact(page, "call id", id);
    }
    if let Some(emitter) = class.emitter.name {
        fact(page, "emitter", &emitter);
    }
    fact(page, "span", &span.span().id.to_string());
    if span.analysis.trace.id.is_set() {
        fact(page, "trace", &span.analysis.trace.id.to_string());
    }
}

/// With where the figure is from, and the other figure if there are two.
fn cost(cost: Option<Cost>) -> String {
    let Some(cost) = cost else {
        return "no price is known; see --prices".into();
    };
    let (source, other) = match cost.source {
        CostSource::Own => ("by your price file", cost.stated),
        CostSource::Table => ("by the list price", cost.stated),
        CostSource::Local => ("a local model", cost.stated),
        CostSource::Stated => ("as the span states it", cost.listed),
    };
    let mut parts = vec![money(cost.amount.into()), source.into()];
    if let Some(other) = other.filter(|other| other.abs_diff(cost.amount) > cost.amount / 100) {
        let whose = match cost.source {
            CostSource::Stated => "the list price is",
            _ => "the span states",
        };
        parts.push(format!("{whose} {}", money(other.into())));
    }
    words::joined(parts)
}

fn usage(span: NodeRef<'_>, bucket: Bucket) -> String {
    let mut parts = vec![words::tokens(span.usage.tokens())];
    if span.usage.cache_read > 0 {
        parts.push(format!("{} cached", count(span.usage.cache_read.into())));
    }
    parts.push(format!(
        "{}: {}",
        words::bucket(bucket),
        tokens::reason(span)
    ));
    words::joined(parts)
}

/// The keys that a finding is about come first, and stand out.
fn list_attributes(page: &mut Page, attributes: &Attributes, offending: &[Name]) {
    let is_offending = |key: &str| offending.iter().any(|known| known.as_str() == key);
    let mut attributes: Vec<_> = attributes.iter().collect();
    attributes.sort_by_key(|(key, _)| !is_offending(key));
    for (key, value) in attributes {
        let key = if is_offending(key) {
            styled(format!("✗ {key}"), HIGHLIGHT)
        } else {
            styled(key, ACCENT)
        };
        match decoded(value) {
            Json::String(text) if text.len() < SHORT_TEXT => {
                page.wrapped([key, plain("  "), plain(text)])
            }
            short if short.to_string().len() < SHORT_JSON => {
                page.wrapped([key, plain("  "), plain(short)])
            }
            long => {
                page.wrapped([key]);
                page.json("  ", &long);
            }
        }
    }
}

pub fn attributes(page: &mut Page, span: NodeRef<'_>, detail: &Detail, findings: &[Finding]) {
    let offending: Vec<_> = findings.iter().flat_map(Finding::keys).collect();
    let list = |page: &mut Page, attributes| list_attributes(page, attributes, &offending);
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
    if !span.class.emitter.origin.resource.is_empty() {
        page.heading("Resource");
        list(page, &span.class.emitter.origin.resource);
    }
}

pub fn raw(page: &mut Page, span: NodeRef<'_>, detail: &Detail, store: &Store) {
    if span.kind == Kind::Missing {
        return page.paragraph("This span is not in the input, so it has no record.");
    }
    let locator = span.span().locator;
    page.wrapped([faint(format!(
        "{}, at byte {}",
        store.label(locator.segment()),
        count(locator.offset())
    ))]);
    page.json("", &Value::Json(&detail.raw).to_json());
}
