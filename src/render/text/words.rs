//! The short phrases that stand for a turn, a step or a figure wherever they appear.

use ratatui::style::Style;
use ratatui::text::Span;

use super::Spans;
use super::style::{
    ACCENT, AGENT, BAD, FAINT, MODEL, PLAIN, TOOL, WARNING, faint, of_severity, plain, styled,
};
use crate::answer::steps::{self, Step, StepError, StepRole};
use crate::answer::undated;
use crate::base::Nanos;
use crate::base::units::{duration, money, plural, short_count};
use crate::conversation::{Conversation, ConversationKey, Entry, Presence, Tally};
use crate::dialect::Kind;
use crate::rules::{FindingGroup, Severity};
use crate::trace::{Anchor, Bucket, Loss, NodeRef, Outcome};

/// Steps are not indented further than this.
const DEEPEST: u32 = 12;

/// `1,204→88`, or nothing.
pub fn tokens([input, output]: [u64; 2]) -> String {
    if input + output == 0 {
        String::new()
    } else {
        format!("{}→{}", short_count(input), short_count(output))
    }
}

pub fn counted(tally: &Tally) -> String {
    tokens([tally.input_tokens, tally.output_tokens])
}

/// `+640`.
pub fn added(tokens: u64) -> String {
    format!("+{}", short_count(tokens))
}

/// Nothing if it is not known.
pub fn time(nanos: Nanos) -> String {
    if nanos == 0 {
        String::new()
    } else {
        duration(nanos)
    }
}

/// `20%`, or nothing for none.
pub fn share(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole as f64 {
        _ if part == 0 || whole == 0 => String::new(),
        percent if percent < 1.0 => "<1%".into(),
        percent => format!("{percent:.0}%"),
    }
}

pub fn cache_rate(tally: &Tally) -> String {
    share(tally.cached_tokens, tally.input_tokens)
}

/// What becomes of the tokens in a bucket.
pub fn bucket(bucket: Bucket) -> &'static str {
    match bucket {
        Bucket::Counted => "counted",
        Bucket::RollUp | Bucket::Duplicate => "repeated",
        Bucket::Held => "left out",
    }
}

/// Nothing where there are no tokens; with `≥` where some have no price or are not reported.
pub fn cost(tally: &Tally) -> String {
    match tally.cost() {
        _ if tally.tokens() == 0 => String::new(),
        None => "unpriced".into(),
        Some(cost) if tally.is_cost_lower_bound() => format!("≥{}", money(cost)),
        Some(cost) => money(cost),
    }
}

/// As [`cost`], to the cent. A lower bound is rounded down, so that it stays one.
pub fn short_cost(tally: &Tally) -> String {
    const MILL: u128 = 1_000_000;
    const CENT: u128 = 10 * MILL;
    const DIME: u128 = 10 * CENT;
    let to_the_cent = |cost: u128| match cost {
        ..=DIME => format!("${:.2}", cost as f64 / 1e9),
        _ => money(cost),
    };

    match tally.cost() {
        _ if tally.tokens() == 0 => String::new(),
        None => "unpriced".into(),
        Some(..MILL) if tally.is_cost_lower_bound() => ">$0".into(),
        Some(cost @ ..CENT) if tally.is_cost_lower_bound() => format!("≥0.{}¢", cost / MILL),
        Some(cost) if tally.is_cost_lower_bound() => {
            format!("≥{}", to_the_cent(cost - cost % CENT))
        }
        Some(1..CENT) => "<1¢".into(),
        Some(cost) => to_the_cent(cost),
    }
}

/// `2.5×`.
pub fn times(ratio: f64) -> String {
    format!("{ratio:.*}×", if ratio < 1.1 { 2 } else { 1 })
}

/// `✗1 ↻2`: the failures that lasted, and those that later work made good. Each part starts with a space.
pub fn failures(tally: &Tally) -> Spans {
    let mut parts = Spans::new();
    for (sign, count, style) in [
        ("✗", tally.unrecovered, BAD),
        ("↻", tally.recovered(), WARNING),
    ] {
        if count > 0 {
            parts.push(styled(
                format!(" {sign}{}", short_count(count.into())),
                style,
            ));
        }
    }
    parts
}

/// The parts that are not empty, with dots between them.
pub fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" · ")
}

/// Counts of errors and warnings.
pub fn flags(tally: &Tally) -> Spans {
    let mut flags = Spans::new();
    for severity in [Severity::Error, Severity::Warning] {
        let (sign, style) = of_severity(severity);
        if let count @ 1.. = tally.of_severity(severity) {
            flags.push(styled(
                format!(" {sign}{}", short_count(count.into())),
                style,
            ));
        }
    }
    flags
}

/// `⚠ 3 warnings on missing parents`, for each group that has findings.
pub fn finding_groups(tally: &Tally) -> Vec<Spans> {
    const GROUPS: [(FindingGroup, &str); 5] = [
        (FindingGroup::Closure, "in span attributes"),
        (FindingGroup::Orphans, "on missing parents"),
        (FindingGroup::Retries, "on repeated calls"),
        (FindingGroup::Trust, "on turn order"),
        (FindingGroup::Tokens, "on token counts"),
    ];
    let describe = |(group, topic)| {
        let own = || tally.marks().filter(|(key, _)| key.rule.group == group);
        let worst = own().map(|(key, _)| key.severity).max()?;
        let is_mixed = own().any(|(key, _)| key.severity != worst);
        let noun = if is_mixed { "finding" } else { worst.name() };
        let (sign, style) = of_severity(worst);
        Some(vec![
            styled(format!("{sign} "), style),
            plain(plural(tally.count(|key| key.rule.group == group), noun)),
            faint(format!(" {topic}")),
        ])
    };
    GROUPS.into_iter().filter_map(describe).collect()
}

/// Whether all its turns are still running, so that it has no verdict yet.
pub fn is_undecided(conversation: &Conversation) -> bool {
    conversation.tally.running > 0 && conversation.tally.running == conversation.tally.turns
}

/// `authoritative`, or `advisory` and why.
pub fn verdict(conversation: &Conversation) -> String {
    if conversation.key == ConversationKey::Other {
        return "traces with no model, tool or agent work".into();
    }
    if is_undecided(conversation) {
        return "running".into();
    }
    let mode = conversation.mode().name();
    let reasons: Vec<_> = conversation
        .tally
        .reasons()
        .map(|rule| rule.code.replace('-', " "))
        .collect();
    if reasons.is_empty() {
        mode.into()
    } else {
        format!("{mode}: {}", reasons.join(", "))
    }
}

/// The tools that have been asked for and have not reported, each with its main argument.
pub fn in_flight(tools: &[(String, String)]) -> Spans {
    let mut line = vec![styled("● ", ACCENT)];
    for (tool, argument) in tools {
        line.extend([styled(tool, TOOL), plain(format!(" {argument}  "))]);
    }
    line.push(styled(
        if tools.is_empty() {
            "a tool is running"
        } else {
            "running"
        },
        ACCENT,
    ));
    line
}

/// What is unusual about a turn.
pub fn turn_state(entry: &Entry) -> Option<Span<'static>> {
    let (text, style) = match (entry.presence, entry.turn.as_deref()) {
        (Presence::Missing(count), _) => (format!("⚠ {} missing", plural(count, "turn")), WARNING),
        (Presence::NotTraced, _) => ("⚠ not traced".into(), WARNING),
        (_, Some(turn)) if steps::is_rewound(turn) => ("rewound".into(), FAINT),
        (_, Some(turn)) if turn.is_running => ("● running".into(), ACCENT),
        (_, Some(turn)) if !turn.is_complete => ("⚠ incomplete".into(), WARNING),
        (Presence::NotInLog, _) => ("⚠ not in the log".into(), WARNING),
        (Presence::Continued, _) => ("continued".into(), FAINT),
        _ => return None,
    };
    Some(styled(text, style))
}

pub fn style_of(kind: Kind) -> Style {
    match kind {
        Kind::Inference | Kind::Embeddings => MODEL,
        Kind::Tool | Kind::Phase => TOOL,
        Kind::Agent | Kind::Workflow => AGENT,
        _ => FAINT,
    }
}

/// A span's label; for a model, without the date that its responses add.
pub fn short_label(span: NodeRef<'_>) -> &'static str {
    let label = span.class.label();
    if span.kind.is_model() {
        undated(label)
    } else {
        label
    }
}

/// The indent of a step, with the brackets of the sets around it. Without `is_first`, that of its later lines.
pub fn margin(step: Step, is_first: bool) -> Span<'static> {
    let hidden = step.depth.saturating_sub(DEEPEST);
    let rails = (0..step.depth - hidden).map(|depth| {
        if step.rails >> depth & 1 == 1 {
            "│ "
        } else {
            "  "
        }
    });
    let own = match (step.role, step.in_set) {
        (StepRole::Set { .. }, _) => "┌ ",
        (_, Some((_, true))) if !is_first => "  ",
        (_, Some((_, true))) => "└ ",
        (_, Some(_)) if is_first => "├ ",
        (_, Some(_)) => "│ ",
        _ => "",
    };
    let mut margin: String = rails.chain([own]).collect();
    if hidden > 0 && is_first {
        margin += &format!("+{hidden} ");
    }
    faint(margin)
}

/// A step's name, and then its outcome.
pub fn step(step: Step, span: NodeRef<'_>) -> (Spans, Spans) {
    if let StepRole::Set { size, is_ordered } = step.role {
        let text = if is_ordered {
            "calls, in the order given"
        } else {
            "in parallel, no order"
        };
        return (vec![faint(format!("{size} {text}"))], Spans::new());
    }
    let mut name = Spans::new();
    if let (Some((position, _)), Some(call)) = (step.in_set, span.tool_call())
        && span.analysis.set_of(call).is_ordered
    {
        name.push(faint(format!("{position}. ")));
    }
    match step.role {
        StepRole::Attempt(number) => name.push(faint(format!("attempt {number}"))),
        _ => name.extend(span_name(span)),
    }
    (name, step_outcome(step, span))
}

fn span_name(span: NodeRef<'_>) -> Spans {
    let class = span.class;
    let label = styled(short_label(span), style_of(span.kind));
    match span.kind {
        Kind::Missing => vec![placeholder(span)],
        _ if steps::is_compaction(span) => vec![styled("compaction", AGENT)],
        Kind::Tool if span.call.is_some() => vec![label],
        Kind::Agent => vec![faint("agent "), label],
        Kind::Inference | Kind::Embeddings => match class.operation.map(|name| name.as_str()) {
            // With no model, the label is the span's name, which says the operation.
            _ if class.label() == class.name.as_str() => vec![label],
            None => vec![label],
            Some("generate_content") => vec![faint("generate "), label],
            Some(operation) => vec![faint(format!("{operation} ")), label],
        },
        _ => vec![styled(class.name, PLAIN)],
    }
}

/// Each part starts with a space.
fn step_outcome(step: Step, span: NodeRef<'_>) -> Spans {
    let last = span.analysis.node(steps::shown_node(span.analysis, step));
    let outcome = outcome(last, matches!(step.role, StepRole::Attempt(_)));
    [attempts(step, span), outcome, worst_finding(step, span)]
        .into_iter()
        .flatten()
        .collect()
}

/// The outcome of a step whose error has been read. That comes last, as it may be cut.
pub fn failure(step: Step, span: NodeRef<'_>, fault: &StepError) -> Spans {
    let error = styled(format!(" ✗ {}", fault.words), BAD);
    [attempts(step, span), worst_finding(step, span), Some(error)]
        .into_iter()
        .flatten()
        .collect()
}

fn attempts(step: Step, span: NodeRef<'_>) -> Option<Span<'static>> {
    let call = span.tool_call().filter(|_| step.role == StepRole::Call)?;
    Some(styled(
        format!(" ↻{}", span.analysis.attempts(call).len()),
        WARNING,
    ))
}

/// A call with several attempts leaves its findings to their rows.
fn worst_finding(step: Step, span: NodeRef<'_>) -> Option<Span<'static>> {
    if step.role == StepRole::Call {
        return None;
    }
    let serious = span.marks().filter(|key| key.severity > Severity::Note);
    let worst = serious.max_by_key(|key| key.severity)?;
    let (sign, style) = of_severity(worst.severity);
    Some(styled(format!(" {sign} {}", worst.rule.code), style))
}

fn placeholder(span: NodeRef<'_>) -> Span<'static> {
    match span.loss {
        _ if span.outline().is_running => faint("◌ still open"),
        Some(Loss::Agent) if span.outline().anchor == Anchor::LostAgent => {
            styled("◌ parent never arrived", WARNING)
        }
        Some(Loss::Caller) => faint("◌ caller, not in this input"),
        _ => styled("◌ lost step", WARNING),
    }
}

fn outcome(span: NodeRef<'_>, shows_success: bool) -> Option<Span<'static>> {
    match span.outcome() {
        Outcome::Succeeded => shows_success.then(|| plain(" ✓")),
        Outcome::Unfinished if span.outline().is_running => Some(styled(" ● running", ACCENT)),
        Outcome::Unfinished => Some(styled(" never ended", WARNING)),
        Outcome::Paused => Some(faint(" ‖ approval")),
        Outcome::Failed => Some(styled(
            format!(
                " ✗ {}",
                span.class
                    .error_type
                    .map_or("failed", |name| steps::short_type(name.as_str()))
            ),
            BAD,
        )),
    }
}
