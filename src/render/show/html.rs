//! The transcript as one page with no script, which loads nothing. Whatever came from a trace
//! passes through [`HtmlWriter::text`], and so is never markup, a link or a picture.

use std::io::Write;

use serde_json::Value as Json;

use super::{Document, phrases};
use crate::answer::brief::without_colours;
use crate::answer::content::{Message, Part};
use crate::answer::transcript::{Passage, StepAnswer, StepKind};
use crate::answer::triage::Problem;
use crate::base::secrets::Masker;
use crate::base::text::{clip, safe_block};
use crate::base::units::{count, duration, plural};
use crate::ingest::source::Gone;
use crate::render::text::words;

const STYLE: &str = include_str!("../../../assets/page.css");
const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"#;
/// A longer message is folded.
const LONG: usize = 2000;
const DEEPEST: u32 = 8;

pub fn write(out: &mut impl Write, document: &Document<'_>) -> anyhow::Result<()> {
    let (conversation, writer) = (&document.subject.conversation, HtmlWriter(document.masker));
    let (id, tally) = (
        writer.text(&document.conversation_id()),
        &conversation.tally,
    );
    write!(
        out,
        "{HEAD}<title>{id}</title>\n<style>\n{STYLE}</style>\n<h1>{id}</h1>\n<dl class=figures>"
    )?;
    let figures = [
        ("Cost", words::cost(tally)),
        ("Tokens", words::counted(tally)),
        ("Cached", words::cache_rate(tally)),
        ("Turns", count(tally.turns.into())),
        ("Requests", count(tally.llm_calls.into())),
        ("Tool calls", count(tally.tool_calls.into())),
        ("Time", duration(tally.nanos as u64)),
        ("Structure", conversation.mode().name().into()),
    ];
    for (name, figure) in figures.iter().filter(|(_, figure)| !figure.is_empty()) {
        write!(out, "<div><dt>{name}<dd>{}</div>", writer.text(figure))?;
    }
    writeln!(out, "</dl>")?;
    let problems: String = document
        .problems
        .iter()
        .filter_map(|problem| writer.problem(document, problem))
        .collect();
    if !problems.is_empty() {
        writeln!(
            out,
            "<h2>Problems <small>counted over the whole recording</small></h2>\n{problems}"
        )?;
    }
    document.write_passages(out, |passage| writer.passage(document, passage))?;
    let note = phrases::masked(document.masker.count()).unwrap_or_default();
    Ok(writeln!(
        out,
        "<footer>Written by tracetail. Costs are estimates. {note}</footer>\n</html>"
    )?)
}

struct HtmlWriter<'m>(&'m Masker);

impl HtmlWriter<'_> {
    fn text(&self, text: &str) -> String {
        html_escape::encode_safe(&safe_block(&self.0.text(&without_colours(text))))
            .replace("&#x2F;", "/")
    }

    /// Its evidence may quote other conversations, so only its summary and advice are given.
    fn problem(&self, document: &Document<'_>, problem: &Problem) -> Option<String> {
        let here = problem
            .occurrences
            .iter()
            .filter(|place| place.conversation == document.subject.conversation.key);
        let mut shown: Vec<_> = here
            .filter(|place| document.subject.turns().any(|turn| *turn == place.turn))
            .collect();
        shown.sort_by_key(|place| (&place.turn, place.node));
        Some(format!(
            "<div class=problem><b>{}</b> <a href=\"#s{}\">{} here</a><br>{}</div>\n",
            self.text(&problem.summary),
            shown.first()?.span_id(),
            plural(shown.len(), "time"),
            self.text(&problem.advice)
        ))
    }

    fn passage(&self, document: &Document<'_>, passage: &Passage) -> Result<String, Gone> {
        let mut html = String::new();
        let head = passage.head(document.store, document.disclosure)?;
        if passage.is_first {
            let figures = head.as_ref().map(phrases::turn_figures).unwrap_or_default();
            html += &format!(
                "<h2>{} <small>{}</small></h2>\n",
                self.text(&phrases::turn_title(passage)),
                self.text(&figures)
            );
        }
        for score in head.iter().flat_map(|head| &head.scores) {
            let why = self.text(score.explanation.as_deref().unwrap_or_default());
            html += &format!(
                "<p class=score><b>{}</b> {why}</p>\n",
                self.text(&score.to_string())
            );
        }
        for step in document.steps(passage)? {
            let depth = step.depth.min(DEEPEST);
            let id = if step.run.is_some() {
                format!(" id=s{}", step.span_id)
            } else {
                String::new()
            };
            html += &format!(
                "<div class=step{id} style=\"--depth:{depth}\">{}</div>\n",
                self.step(&step)
            );
        }
        Ok(html)
    }

    fn step(&self, step: &StepAnswer) -> String {
        let messages = || {
            step.messages
                .iter()
                .map(|message| self.message(message))
                .collect::<String>()
        };
        let error = self.data("error", &step.error.as_deref().into());
        match step.kind {
            StepKind::System => {
                let texts: Vec<_> = step.messages.iter().map(Message::text).collect();
                self.folded(
                    "<b>system prompt</b>",
                    &format!("<pre>{}</pre>", self.text(&texts.join("\n"))),
                )
            }
            StepKind::Question | StepKind::Answer => messages() + &error,
            StepKind::Request => format!(
                "<div class=\"row request\">{}</div>{}{error}",
                self.row(step),
                messages()
            ),
            _ => {
                let body = self.data("arguments", &step.arguments)
                    + &self.data("result", &step.result)
                    + &error;
                self.folded(&self.row(step), &body)
            }
        }
    }

    fn row(&self, step: &StepAnswer) -> String {
        // These repeat what the folded part has, where it is counted.
        let uncounted = if self.0.is_on() {
            Masker::default()
        } else {
            Masker::off()
        };
        let brief = |text: &str| HtmlWriter(&uncounted).text(text);
        let has_failed = step.run.as_ref().is_some_and(|run| run.has_failed);
        format!(
            "<b>{}</b><code>{}</code><span class={}>{} {}</span><small>{}</small>",
            self.text(&phrases::title(step)),
            brief(&step.brief.argument),
            if has_failed { "bad" } else { "said" },
            self.text(&phrases::outcome(step)),
            brief(&step.brief.result),
            self.text(&phrases::figures(step))
        )
    }

    fn folded(&self, row: &str, body: &str) -> String {
        match body {
            "" => format!("<div class=row>{row}</div>"),
            _ => format!("<details><summary class=row>{row}</summary>{body}</details>"),
        }
    }

    fn message(&self, message: &Message) -> String {
        let mut html = String::new();
        for part in &message.parts {
            html += &match part {
                Part::Text(text) if text.len() > LONG => {
                    let title = format!(
                        "<span class=said>{}</span>",
                        plural(text.lines().count(), "line")
                    );
                    self.folded(&title, &format!("<p>{}</p>", self.text(text)))
                }
                Part::Text(text) => format!("<p>{}</p>", self.text(text)),
                Part::Media(media) => format!("<p>[{}]</p>", self.text(&clip(media, 200))),
                Part::Reasoning(text) => self.folded(
                    "<span class=said>reasoning</span>",
                    &format!("<p>{}</p>", self.text(text)),
                ),
                Part::Call {
                    name, arguments, ..
                } => self.data(&format!("asks for {}", self.text(name)), arguments),
                Part::Result { value, .. } => {
                    self.folded("<span class=said>result</span>", &self.data("", value))
                }
                Part::Data(value) => self.data("", value),
            };
        }
        let class = if message.role == crate::answer::content::Role::User {
            "user"
        } else {
            "other"
        };
        format!(
            "<div class=\"message {class}\"><h3>{}</h3>{html}</div>",
            self.text(message.role.name())
        )
    }

    /// An object's members each stand alone, so that text in them keeps its line breaks.
    fn data(&self, label: &str, value: &Json) -> String {
        let block = |value: &Json| match value {
            Json::String(text) => self.text(text),
            other => self.text(&format!("{other:#}")),
        };
        let body = match self.0.json(value) {
            Json::Null => return String::new(),
            Json::Object(members) if !members.is_empty() => {
                let rows = members.iter().map(|(key, value)| {
                    format!("<dt>{}<dd><pre>{}</pre>", self.text(key), block(value))
                });
                format!("<dl class=members>{}</dl>", rows.collect::<String>())
            }
            other => format!("<pre>{}</pre>", block(&other)),
        };
        format!("<div class=data><h4>{label}</h4>{body}</div>")
    }
}
