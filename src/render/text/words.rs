//! The short phrases that stand for a turn, a step or a figure wherever they appear.

use ratatui::style::Style;
use ratatui::text::Span;

use super::Spans;
use super::style::{
    ACCENT, AGENT, BAD, FAINT, MODEL, PLAIN, TOOL, WARNING, faint, of_severity, plain, styled,
};
use crate::answer::steps::{Role, Step};
use crate::base::units::{money, plural, short_count};
use crate::conversation::{Conversation, ConversationKey, Entry, Presence, Tally};
use crate::dialect::Kind;
use crate::rules::Severity;
use crate::trace::{Anchor, Loss, NodeRef, Outcome};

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

/// Nothing where there are no tokens; with `≥` where some have no price or are not reported.
pub fn cost(tally: &Tally) -> String {
    match tally.cost() {
        _ if tally.tokens() == 0 => String::new(),
        None => "unpriced".into(),
        Some(cost) => format!(
            "{}{}",
            if tally.unpriced > 0 || tally.is_lower_bound() {
                "≥"
            } else {
                ""
            },
            money(cost)
        ),
    }
}

/// How many times the true count a sum over all spans gives, if it is wrong.
pub fn naive_ratio(tally: &Tally) -> Option<String> {
    let ratio = tally.naive_tokens() as f64 / tally.tokens() as f64;
    (ratio.is_finite() && ratio >= 1.005)
        .then(|| format!("{ratio:.*}×", if ratio < 1.1 { 2 } else { 1 }))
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
    let counts = [Severity::Error, Severity::Warning]
        .map(|severity| (of_severity(severity), tally.of_severity(severity)));
    counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|((sign, style), count)| {
            styled(format!(" {sign}{}", short_count(count.into())), style)
        })
        .collect()
}

/// `authoritative`, or `advisory` and why.
pub fn verdict(conversation: &Conversation) -> String {
    if conversation.key == ConversationKey::Other {
        return "traces with no model, tool or agent work".into();
    }
    let reasons: Vec<_> = conversation
        .tally
        .reasons()
        .map(|rule| rule.code.replace('-', " "))
        .collect();
    match conversation.mode().name() {
        _ if conversation.tally.running > 0
            && conversation.tally.running == conversation.tally.turns =>
        {
            "running".into()
        }
        name if reasons.is_empty() => name.into(),
        name => format!("{name}: {}", reasons.join(", ")),
    }
}

/// What is unusual about a turn.
pub fn turn_state(entry: &Entry) -> Option<Span<'static>> {
    let (text, style) = match (entry.presence, entry.turn.as_deref()) {
        (Presence::Missing(count), _) => (format!("⚠ {} missing", plural(count, "turn")), WARNING),
        (Presence::NotTraced, _) => ("⚠ not traced".into(), WARNING),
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
pub fn short_label(site: NodeRef<'_>) -> &'static str {
    let label = site.shape.label();
    let is_date = |rest: &str| {
        matches!(rest.len(), 9 | 11)
            && rest
                .bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'-')
    };
    label
        .match_indices("-20")
        .find(|(at, _)| site.kind.is_model() && is_date(&label[*at..]))
        .map_or(label, |(at, _)| &label[..at])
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
        (Role::Set { .. }, _) => "┌ ",
        (_, Some((_, true))) if !is_first => "  ",
        (_, Some((_, true))) => "└ ",
        (_, Some(_)) if is_first => "├ ",
        (_, Some(_)) => "│ ",
        _ => "",
    };
    faint(
        rails.chain([own]).collect::<String>()
            + &if hidden > 0 && is_first {
                format!("+{hidden} ")
            } else {
                String::new()
            },
    )
}

/// A step's name, and then its outcome.
pub fn step(step: Step, site: NodeRef<'_>) -> (Spans, Spans) {
    let call = site.tool_call();
    let number = step
        .in_set
        .filter(|_| call.is_some_and(|call| site.analysis.set_of(call).is_ordered))
        .map(|(at, _)| faint(format!("{at}. ")));
    let name = match (step.role, site.kind) {
        (
            Role::Set {
                size,
                is_ordered: true,
            },
            _,
        ) => {
            return (
                vec![faint(format!("{size} calls, in the order given"))],
                Vec::new(),
            );
        }
        (Role::Set { size, .. }, _) => {
            return (
                vec![faint(format!("{size} in parallel, no order"))],
                Vec::new(),
            );
        }
        (Role::Attempt(number), _) => vec![faint(format!("attempt {number}"))],
        (_, Kind::Missing) => vec![placeholder(site)],
        (_, Kind::Tool) if call.is_some() => vec![styled(site.shape.label(), TOOL)],
        (_, Kind::Inference | Kind::Embeddings | Kind::Agent) => {
            let operation = if site.kind == Kind::Agent {
                "agent"
            } else {
                site.shape.operation.map_or("", |name| name.as_str())
            };
            let operation = if operation == "generate_content" {
                "generate"
            } else {
                operation
            };
            let is_named =
                site.shape.label() != site.shape.name.as_str() || site.kind == Kind::Agent;
            vec![
                faint(if is_named {
                    format!("{operation} ")
                } else {
                    String::new()
                }),
                styled(short_label(site), style_of(site.kind)),
            ]
        }
        _ => vec![styled(site.shape.name, PLAIN)],
    };
    let mut after = Spans::new();
    match (step.role, call) {
        (Role::Call, Some(call)) => {
            after.push(styled(
                format!(" ↻{}", site.analysis.attempts(call).len()),
                WARNING,
            ));
            after.extend(outcome(
                site.analysis.site(site.analysis.last_attempt(call).node),
                false,
            ));
        }
        _ => after.extend(outcome(site, matches!(step.role, Role::Attempt(_)))),
    }
    let worst = site
        .marks()
        .filter(|mark| mark.severity > Severity::Note && step.role != Role::Call)
        .max_by_key(|mark| mark.severity);
    after.extend(worst.map(|mark| {
        styled(
            format!(" {} {}", of_severity(mark.severity).0, mark.rule.code),
            of_severity(mark.severity).1,
        )
    }));
    (number.into_iter().chain(name).collect(), after)
}

fn placeholder(site: NodeRef<'_>) -> Span<'static> {
    match site.loss {
        _ if site.outline().is_running => faint("◌ still open"),
        Some(Loss::Agent) if site.outline().anchor == Anchor::LostAgent => {
            styled("◌ parent never arrived", WARNING)
        }
        Some(Loss::Caller) => faint("◌ caller, not in this input"),
        _ => styled("◌ lost step", WARNING),
    }
}

fn outcome(site: NodeRef<'_>, shows_success: bool) -> Option<Span<'static>> {
    match site.outcome() {
        Outcome::Succeeded => shows_success.then(|| plain(" ✓")),
        Outcome::Unfinished if site.outline().is_running => Some(styled(" ● running", ACCENT)),
        Outcome::Unfinished => Some(styled(" never ended", WARNING)),
        Outcome::Paused => Some(faint(" ‖ approval")),
        Outcome::Failed => Some(styled(
            format!(
                " ✗ {}",
                site.shape.error_type.map_or("failed", |name| name.as_str())
            ),
            BAD,
        )),
    }
}
