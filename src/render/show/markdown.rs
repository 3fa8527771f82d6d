//! The transcript as Markdown. Whatever came from a trace is quoted as code, and so stays text.

use std::io::Write;

use serde_json::Value as Json;

use super::{Document, phrases};
use crate::answer::content::{Message, Part};
use crate::answer::transcript::{Passage, StepAnswer, StepKind};
use crate::base::secrets::Masker;
use crate::base::text::{safe_block, safe_line};
use crate::conversation::Finding;
use crate::ingest::source::Gone;
use crate::render::text::{Page, summary, words};

const DEEPEST: u32 = 8;

pub fn write(out: &mut impl Write, document: &Document<'_>) -> anyhow::Result<()> {
    let (conversation, writer) = (
        &document.subject.conversation,
        MarkdownWriter(document.masker),
    );
    let mut totals = Page::new(120);
    summary::totals(&mut totals, &conversation.tally);
    write!(
        out,
        "# {}\n\n{}\n\n{}",
        writer.code(&document.conversation_id()),
        words::verdict(conversation),
        fenced("text", &totals.to_text())
    )?;
    let between = conversation.findings_between(|_| true);
    document.write_passages(out, |passage| writer.passage(document, passage, &between))?;
    if let Some(note) = phrases::masked(document.masker.count()) {
        writeln!(out, "\n*{note}*")?;
    }
    Ok(())
}

struct MarkdownWriter<'m>(&'m Masker);

impl MarkdownWriter<'_> {
    fn passage(
        &self,
        document: &Document<'_>,
        passage: &Passage,
        between: &[Finding],
    ) -> Result<String, Gone> {
        let mut text = String::new();
        if passage.is_first {
            text += &format!(
                "\n## {}\n",
                phrases::turn_title(passage).replace('~', "\\~")
            );
        }
        if let Some(head) = passage.head(document.store, document.disclosure)? {
            text += &format!("\n{}\n", phrases::turn_figures(&head));
            for score in &head.scores {
                let why = score
                    .explanation
                    .as_deref()
                    .map(|why| format!(": {}", self.code(why)));
                text += &format!(
                    "\nScore {}{}\n",
                    self.code(&score.to_string()),
                    why.unwrap_or_default()
                );
            }
        }
        for step in document.steps(passage)? {
            let quote = "> ".repeat(step.depth.min(DEEPEST) as usize);
            text.push('\n');
            for line in self.step(&step).lines() {
                text += format!("{quote}{line}").trim_end();
                text.push('\n');
            }
        }
        if passage.is_last
            && let Some(turn) = &passage.entry.turn
        {
            for finding in Finding::all_of(turn, between) {
                let (code, severity) = (finding.mark.rule.code, finding.mark.severity.name());
                text += &format!(
                    "\n- **{code}** ({severity}): {}\n",
                    self.code(&finding.message().replace('`', "'"))
                );
            }
        }
        Ok(text)
    }

    fn step(&self, step: &StepAnswer) -> String {
        let mut pieces = Vec::new();
        if !matches!(
            step.kind,
            StepKind::System | StepKind::Question | StepKind::Answer
        ) {
            let title = format!("{} {}", phrases::title(step), phrases::outcome(step));
            pieces.push(format!(
                "{} {}\n",
                self.code(title.trim_end()),
                phrases::figures(step)
            ));
        }
        pieces.extend(step.messages.iter().map(|message| self.message(message)));
        pieces.push(self.data("Arguments", &step.arguments));
        pieces.push(self.data("Result", &step.result));
        pieces.push(self.data("Error", &step.error.as_deref().into()));
        pieces.retain(|piece| !piece.is_empty());
        pieces.join("\n")
    }

    fn message(&self, message: &Message) -> String {
        let role = message.role.name();
        let is_a_word = role.bytes().all(|byte| byte.is_ascii_lowercase());
        let mut pieces = vec![format!(
            "**{}**\n",
            if is_a_word {
                role.into()
            } else {
                self.code(role)
            }
        )];
        for part in &message.parts {
            pieces.push(match part {
                Part::Text(text) => fenced("text", &self.0.text(text)),
                Part::Reasoning(text) => self.data("Reasoning", &text.as_str().into()),
                Part::Call {
                    name, arguments, ..
                } => self.data(&format!("Asks for {}", self.code(name)), arguments),
                Part::Result { value, .. } => self.data("Result", value),
                Part::Media(media) => format!("{}\n", self.code(media)),
                Part::Data(value) => self.data("Data", value),
            });
        }
        pieces.join("\n")
    }

    fn data(&self, label: &str, value: &Json) -> String {
        match self.0.json(value) {
            Json::Null => String::new(),
            Json::String(text) => format!("{label}:\n\n{}", fenced("text", &text)),
            masked => format!("{label}:\n\n{}", fenced("json", &format!("{masked:#}"))),
        }
    }

    fn code(&self, text: &str) -> String {
        let text = self.0.text(text);
        let padding = if text.contains('`') || text.is_empty() {
            " "
        } else {
            ""
        };
        format!(
            "{0}{padding}{1}{padding}{0}",
            ticks(&text, 1),
            safe_line(&text)
        )
    }
}

/// More backticks than the text has in a row, so that it cannot end its own quotation.
fn ticks(text: &str, at_least: usize) -> String {
    let runs = text.split(|character| character != '`');
    "`".repeat(runs.map(|run| run.len() + 1).fold(at_least, usize::max))
}

fn fenced(language: &str, text: &str) -> String {
    let text = safe_block(text);
    format!(
        "{0}{language}\n{1}\n{0}\n",
        ticks(&text, 3),
        text.trim_end()
    )
}
