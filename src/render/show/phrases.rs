//! The words that the outline, Markdown and HTML share.

use crate::answer::transcript::{Passage, StepAnswer, StepKind, TurnHead};
use crate::base::units::{duration, plural, timestamp};
use crate::render::text::words;

/// `Turn ~2 incomplete`.
pub fn turn_title(passage: &Passage) -> String {
    let state = words::turn_state(&passage.entry).map(|state| format!(" {}", state.content));
    format!("Turn {}{}", passage.entry.number, state.unwrap_or_default())
}

pub fn turn_figures(head: &TurnHead) -> String {
    let start = head
        .start
        .map(|start| timestamp(start.0).strftime("%F %T UTC").to_string());
    words::joined([
        start.unwrap_or_default(),
        duration(head.totals.nanos as u64),
        words::counted(&head.totals),
        words::cost(&head.totals),
    ])
}

/// What a step is, in a word or two.
pub fn title(step: &StepAnswer) -> String {
    let count = step.count.unwrap_or(1);
    match step.kind {
        StepKind::System => "system prompt".into(),
        StepKind::Question => "user".into(),
        StepKind::Answer => "assistant".into(),
        StepKind::Parallel => format!("{count} in parallel"),
        StepKind::Attempt => format!("attempt {count}"),
        StepKind::Agent => format!("agent {}", step.name),
        StepKind::Call if count > 1 => format!("{}, {}", step.name, plural(count, "attempt")),
        StepKind::Call | StepKind::Request | StepKind::Other => step.name.into(),
    }
}

/// `✗ exit 1`, or nothing if it went well.
pub fn outcome(step: &StepAnswer) -> String {
    let Some(run) = &step.run else {
        return String::new();
    };
    match run.exit_code {
        Some(code) if code != 0 => format!("✗ exit {code}"),
        _ if run.has_failed => {
            let class = run.error_type.and_then(|path| path.rsplit('.').next());
            format!("✗ {}", class.unwrap_or(run.outcome))
        }
        _ if run.outcome == crate::trace::Outcome::Succeeded.name() => String::new(),
        _ => run.outcome.into(),
    }
}

/// Its time and its tokens.
pub fn figures(step: &StepAnswer) -> String {
    let time = step
        .run
        .as_ref()
        .map(|run| run.duration)
        .filter(|time| *time > 0);
    let tokens = step
        .tokens
        .map(|tokens| words::tokens([tokens.input.into(), tokens.output.into()]));
    words::joined([
        time.map(duration).unwrap_or_default(),
        tokens.unwrap_or_default(),
    ])
}

/// `3 keys or tokens masked.`, or nothing.
pub fn masked(count: usize) -> Option<String> {
    match count {
        0 => None,
        1 => Some("1 key or token is masked.".into()),
        _ => Some(format!("{count} keys or tokens are masked.")),
    }
}
