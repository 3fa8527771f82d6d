use super::{Effect, Rule, Severity};
use crate::base::units::count;

pub const RULE: Rule = Rule {
    code: "runtime-drift",
    severity: Severity::Error,
    effect: Effect::Demotes,
    what: "The turns or calls in the spans differ from the runtime's own record, or the tokens differ by more \
        than 0.3%.",
    why: "A trace can look healthy and still lack steps. Once it disagrees with the runtime, the log gives the \
        structure and the spans only annotate it.",
    fix: "Look at what is marked as not traced or not in the log. The usual causes are sampling, a full export \
        queue, an exit without a flush, and a tool or client that is not instrumented.",
    example: "\
spans   2 turns, 1 tool call
log     2 turns, 2 tool calls",

    ..Rule::NOTE
};

/// From each figure that drifts: its name, and its values by the spans and by the log.
pub(crate) fn describe(figures: impl Iterator<Item = (&'static str, u64, u64)>) -> String {
    let parts: Vec<_> = figures
        .map(|(name, spans, log)| format!("{name} {} against {}", count(spans), count(log)))
        .collect();
    format!(
        "The spans differ from the runtime's log: {}.",
        parts.join(", ")
    )
}
