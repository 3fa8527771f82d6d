//! Turns saved for somebody else: as Markdown to read, or as OTLP to open again.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::output::in_order;
use super::{otlp, redact};
use crate::answer::content::{Message, Part};
use crate::answer::transcript::{Block, Said, Transcript};
use crate::answer::{steps, with_raw};
use crate::base::text::{safe_block, safe_line};
use crate::base::units::duration;
use crate::conversation::Finding;
use crate::conversation::{Conversation, Entry, Turn};
use crate::ingest::format::{Edit, Origin, OtlpWriter, Value};
use crate::ingest::source::{Gone, Store};
use crate::render::text::{Page, summary, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    Markdown,
    Otlp,
}

impl Form {
    pub fn of(path: &Path) -> Self {
        let is_markdown = path.extension().is_some_and(|extension| {
            ["md", "markdown"]
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known))
        });
        if is_markdown {
            Self::Markdown
        } else {
            Self::Otlp
        }
    }
}

pub struct Evidence<'e> {
    pub conversation: &'e Conversation,
    /// All of its timeline, or a part.
    pub entries: &'e [Entry],
    pub has_content: bool,
    pub store: &'e Store,
}

impl Evidence<'_> {
    pub fn write(&self, out: &mut impl Write, form: Form) -> anyhow::Result<()> {
        let size = |entry: &Entry| entry.turn.as_ref().map_or(1, |turn| turn.size());
        if form == Form::Otlp {
            return in_order(
                self.entries,
                size,
                |entries| self.otlp(entries),
                |bytes| Ok(out.write_all(&bytes?)?),
            );
        }
        let mut page = Page::new(120);
        summary::totals(&mut page, &self.conversation.tally);
        write!(
            out,
            "# {}\n\n{}\n\n{}",
            code(&self.conversation.key.to_string()),
            words::verdict(self.conversation),
            fenced("text", &page.to_text())
        )?;
        let findings = self.conversation.findings_between(|_| true);
        in_order(
            self.entries,
            size,
            |entries| {
                entries
                    .iter()
                    .map(|entry| self.markdown(entry, &findings))
                    .collect::<String>()
            },
            |text| Ok(out.write_all(text.as_bytes())?),
        )
    }

    fn otlp(&self, entries: &[Entry]) -> anyhow::Result<Vec<u8>> {
        let turns: Vec<&Arc<Turn>> = entries
            .iter()
            .filter_map(|entry| entry.turn.as_ref())
            .collect();
        let (mut spans, mut logs, mut is_whole) =
            (OtlpWriter::default(), OtlpWriter::default(), Ok(()));
        let mut bare_origins: HashMap<_, Box<Origin>> = HashMap::default();
        otlp::for_each_record(&turns, self.store, |site, span, arena| {
            let emitter = site.shape.emitter;
            if !self.has_content {
                let origin = bare_origins.entry(emitter).or_insert_with(|| {
                    Box::new(emitter.origin.with_only(redact::keeps_resource_key))
                });
                let name: Value<'_> = otlp::text("", redact::span_name(site), arena).value;
                return spans.write(
                    span,
                    origin,
                    &Edit {
                        name,
                        attributes: &redact::attributes(site, span, arena),
                        filter: Some(redact::keeps_event_attribute),
                    },
                    arena,
                );
            }
            spans.write(
                span,
                &emitter.origin,
                &Edit::keeping(span, &span.attributes),
                arena,
            );
            for log in site.analysis.trace.logs(site.span().id) {
                let origin = &log.emitter.origin;
                is_whole = is_whole.and(with_raw(
                    self.store,
                    log.locator,
                    None,
                    |record, _, arena| {
                        logs.write(
                            record,
                            origin,
                            &Edit::keeping(record, &record.attributes),
                            arena,
                        )
                    },
                ));
            }
        })?;
        is_whole?;
        Ok([spans.finish(), logs.finish()].concat())
    }

    fn markdown(&self, entry: &Entry, between: &[Finding]) -> String {
        let mut text = format!(
            "\n## Turn {} {}",
            entry.number,
            words::turn_state(entry).unwrap_or_default()
        )
        .trim_end()
        .replace('~', "\\~")
            + "\n";
        let Some(turn) = &entry.turn else { return text };
        let (analysis, tally) = (turn.analysis(), turn.tally());
        text += &format!(
            "\n{}\n",
            words::joined([
                super::json::time(turn.start).unwrap_or_default(),
                duration(turn.duration()),
                words::counted(&tally),
                words::cost(&tally)
            ])
        );
        let outline = || {
            steps::of(&analysis, turn.index)
                .into_iter()
                .map(|step| Block {
                    step,
                    said: Said::Heading,
                })
                .collect()
        };
        let blocks: Vec<Block> = if self.has_content {
            Transcript::of(turn, None, self.store).blocks
        } else {
            outline()
        };
        for Block { step, said } in blocks {
            let site = analysis.site(step.node);
            let (name, outcome) = words::step(step, site);
            let name: String = name
                .into_iter()
                .chain(outcome)
                .map(|span| span.content)
                .collect();
            let hides = |text: String, secret: Option<&str>, shown: &str| {
                secret
                    .filter(|_| !self.has_content)
                    .map_or(text.clone(), |secret| text.replace(secret, shown))
            };
            let name = hides(
                name,
                Some(site.shape.name.as_str()).filter(|name| !name.is_empty()),
                redact::span_name(site),
            );
            let name = hides(
                name,
                site.shape.error_type.map(|name| name.as_str()),
                redact::error_type(site).unwrap_or_default(),
            );
            let heading = format!(
                "{} {}\n",
                code(&name),
                if matches!(step.role, steps::Role::Set { .. } | steps::Role::Call) {
                    String::new()
                } else {
                    duration(site.span().duration())
                }
            );
            let body = match said {
                Said::Message(message) => message_text(&message),
                Said::Heading => heading,
                Said::Run {
                    arguments,
                    result,
                    error,
                } => {
                    heading
                        + &data("Arguments", &arguments)
                        + &data("Result", &result)
                        + &data("Error", &error.into())
                }
                Said::Error(error) => data("Error", &error.into()),
                Said::Gone => format!("{heading}\n*{Gone}*\n"),
            };
            let quote = "> ".repeat(step.depth.min(8) as usize);
            text.push('\n');
            body.lines()
                .for_each(|line| text += &(format!("{quote}{line}").trim_end().to_owned() + "\n"));
        }
        for (at, finding) in Finding::all_of(turn, between).into_iter().enumerate() {
            // A finding's message quotes span names, and those may be content.
            let said = if self.has_content {
                code(&finding.message().replace('`', "'"))
            } else {
                finding.mark.rule.what.into()
            };
            text += &format!(
                "{}- **{}** ({}): {said}\n",
                if at == 0 { "\n" } else { "" },
                finding.mark.rule.code,
                finding.mark.severity.name()
            );
        }
        text
    }
}

fn message_text(message: &Message) -> String {
    let part = |part: &Part| match part {
        Part::Text(text) => format!("\n{}", fenced("text", text)),
        Part::Reasoning(text) => data("Reasoning", &text.as_str().into()),
        Part::Call {
            name, arguments, ..
        } => data(&format!("Asks for {}", code(name)), arguments),
        Part::Result { value, .. } => data("Result", value),
        Part::Media(media) => format!("\n{}\n", code(media)),
        Part::Data(value) => data("Data", value),
    };
    format!(
        "**{}**\n{}",
        message.role.name(),
        message.parts.iter().map(part).collect::<String>()
    )
}

fn data(label: &str, value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => format!("\n{label}:\n\n{}", fenced("text", text)),
        _ => format!("\n{label}:\n\n{}", fenced("json", &format!("{value:#}"))),
    }
}

/// More backticks than the text has in a row, so that it cannot end its own quotation.
fn ticks(text: &str, at_least: usize) -> String {
    "`".repeat(
        text.split(|character| character != '`')
            .map(|run| run.len() + 1)
            .max()
            .unwrap_or(0)
            .max(at_least),
    )
}

fn code(text: &str) -> String {
    let padding = if text.contains('`') || text.is_empty() {
        " "
    } else {
        ""
    };
    format!(
        "{0}{padding}{1}{padding}{0}",
        ticks(text, 1),
        safe_line(text)
    )
}

fn fenced(language: &str, text: &str) -> String {
    let text = safe_block(text);
    format!(
        "{0}{language}\n{1}\n{0}\n",
        ticks(&text, 3),
        text.trim_end()
    )
}
