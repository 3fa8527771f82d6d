//! One line for each step, with the id that opens it.

use std::io::Write;

use super::{Document, phrases};
use crate::answer::content::{Message, Part};
use crate::answer::transcript::{Passage, StepAnswer};
use crate::base::text::{clip, safe_line};
use crate::ingest::source::Gone;
use crate::render::text::words;

/// Of an argument, a result or a message.
const CELLS: usize = 80;
const DEEPEST: u32 = 8;

pub fn write(out: &mut impl Write, document: &Document<'_>) -> anyhow::Result<()> {
    let conversation = &document.subject.conversation;
    let headline = words::joined([
        document.conversation_id(),
        conversation.mode().name().into(),
        words::counted(&conversation.tally),
        words::cost(&conversation.tally),
    ]);
    writeln!(out, "{}", safe_line(&headline))?;
    document.write_passages(out, |passage| lines(document, passage))
}

fn lines(document: &Document<'_>, passage: &Passage) -> Result<String, Gone> {
    let mut lines = Vec::new();
    if passage.is_first {
        lines.extend([String::new(), phrases::turn_title(passage)]);
    }
    if let (Some(head), Some(title)) = (
        passage.head(document.store, document.disclosure)?,
        lines.last_mut(),
    ) {
        let scores = head.scores.iter().map(ToString::to_string);
        *title += &format!(
            " · {}",
            words::joined([phrases::turn_figures(&head)].into_iter().chain(scores))
        );
    }
    lines.extend(
        passage
            .steps(document.store, document.disclosure)?
            .iter()
            .map(line),
    );
    Ok(lines
        .iter()
        .map(|line| format!("{}\n", safe_line(line)))
        .collect())
}

fn line(step: &StepAnswer) -> String {
    let result = step
        .error
        .as_deref()
        .filter(|_| step.brief.result.is_empty())
        .unwrap_or(&step.brief.result);
    let pieces = [
        clip(&phrases::title(step), CELLS),
        clip(&step.brief.argument, CELLS),
        step.messages.last().map(gist).unwrap_or_default(),
        phrases::outcome(step),
        if result.is_empty() {
            String::new()
        } else {
            format!("→ {}", clip(result, CELLS))
        },
        phrases::figures(step),
    ];
    let pieces: Vec<_> = pieces
        .into_iter()
        .filter(|piece| !piece.is_empty())
        .collect();
    let indent = "  ".repeat(step.depth.min(DEEPEST) as usize);
    format!("{} {indent}{}", step.span_id, pieces.join("  "))
}

fn gist(message: &Message) -> String {
    let asked = message.parts.iter().filter_map(|part| match part {
        Part::Call { name, .. } => Some(format!("asks for {name}")),
        _ => None,
    });
    let text = message.text();
    let words = (!text.is_empty()).then(|| format!("“{}”", clip(text.trim(), CELLS)));
    clip(
        &words
            .into_iter()
            .chain(asked)
            .collect::<Vec<_>>()
            .join(", "),
        2 * CELLS,
    )
}
