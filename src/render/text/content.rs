//! Messages, arguments and results: made for reading, or word for word.

use ratatui::style::{Modifier, Style};
use serde_json::Value as Json;

use super::style::{AGENT, BAD, FAINT, GOOD, MODEL, PLAIN, TOOL, faint, plain, styled};
use super::{Page, value};
use crate::answer::brief;
use crate::answer::content::{Content, Message, Part, Role, decoded};
use crate::base::units::plural;
use crate::dialect::exit_code;

pub const NO_CONTENT: &str = "No message content was captured. Instrumentations leave it out by default: start the program with \
    `tracetail run --content`, or set `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT`. Some put messages in log records, \
    so export those too and name both files. A coding agent has its messages in its own logs: `tracetail --agents`.";

/// So much more of a message than of a result stays in sight on a page that folds.
const MESSAGE_WEIGHT: usize = 5;

pub fn style_of(role: Role) -> Style {
    let colour = match role {
        Role::System => AGENT,
        Role::User => GOOD,
        Role::Assistant => MODEL,
        _ => TOOL,
    };
    colour.add_modifier(Modifier::BOLD)
}

pub fn parts(page: &mut Page, parts: &[Part]) {
    for part in parts {
        match part {
            Part::Text(text) => match decoded(&text.as_str().into()) {
                Json::String(_) => page.folded(MESSAGE_WEIGHT, |page| page.markdown(text, PLAIN)),
                data => value::write(page, "", &data),
            },
            Part::Reasoning(text) => {
                page.line([faint("reasoning")]);
                let style = FAINT.add_modifier(Modifier::ITALIC);
                page.indented([faint("▏ ")], |page| {
                    page.folded(1, |page| page.markdown(text, style))
                });
            }
            Part::Call {
                id,
                name,
                arguments,
            } => {
                call_heading(page, name, id);
                if !arguments.is_null() {
                    value::write(page, "  ", arguments);
                }
            }
            Part::Result { id, value } => {
                result_heading(page, id);
                value::write(page, "→ ", value);
            }
            Part::Media(media) => page.wrapped([faint("["), plain(media), faint("]")]),
            Part::Data(data) => value::write(page, "", data),
        }
    }
}

fn call_heading(page: &mut Page, tool: &str, id: &str) {
    page.wrapped([
        faint("asks for "),
        styled(tool, TOOL),
        faint(format!("  {id}")),
    ]);
}

fn result_heading(page: &mut Page, id: &str) {
    if !id.is_empty() {
        page.wrapped([faint(format!("result of {id}"))]);
    }
}

fn role_heading(page: &mut Page, role: Role) {
    page.line([styled(role.name(), style_of(role))]);
}

pub fn messages<'m>(page: &mut Page, messages: impl IntoIterator<Item = &'m Message>) {
    for message in messages {
        role_heading(page, message.role);
        page.inset(|page| parts(page, &message.parts));
    }
}

pub fn error(page: &mut Page, text: &str) {
    page.folded(1, |page| {
        page.limited(text, |page, text| {
            page.hanging(
                styled("✗ ", BAD),
                [styled(value::without_colours(text), BAD)],
            )
        })
    });
}

/// A command's complaint, if it failed by its exit code. That is often at the end of a result that is folded.
pub fn bad_exit(page: &mut Page, result: &Json) {
    if exit_code::of_result(result).is_none_or(|code| code == 0) {
        return;
    }
    let content = Content {
        result: result.clone(),
        ..Content::default()
    };
    if let (Some(code), Some(complaint)) = brief::verdict(&content, false) {
        error(page, &format!("exit {code}  {complaint}"));
    }
}

/// What is new in a span: its error, arguments and result, or its latest input and its answer.
pub fn gist(page: &mut Page, content: &Content) {
    match &content.error {
        Some(text) => error(page, text),
        None => bad_exit(page, &content.result),
    }
    for (label, value) in [
        ("arguments ", &content.arguments),
        ("result    ", &content.result),
    ] {
        if !value.is_null() {
            value::write(page, label, value);
        }
    }
    let new = content.new_input().iter();
    messages(page, new.filter(|message| message.role != Role::System));
    messages(page, &content.output);
}

/// All that the model saw, and what it answered, word for word.
pub fn whole(page: &mut Page, content: &Content) {
    if content.is_empty() {
        return page.paragraph(NO_CONTENT);
    }
    if content.input.is_empty() && content.output.is_empty() {
        page.json("arguments ", &content.arguments);
        return page.json("result    ", &content.result);
    }
    if content.is_only_new {
        page.prose(faint("· "), "This log has only what is new in each request. `o` offers the request with its history.");
    }
    let is_system = |message: &&Message| message.role == Role::System;
    let (system, history) = content
        .input
        .split_at(content.input.iter().take_while(is_system).count());
    verbatim(page, system);
    let tools = match &content.definitions {
        Json::Null => &[],
        Json::Array(tools) => tools.as_slice(),
        one => std::slice::from_ref(one),
    };
    if !tools.is_empty() {
        page.heading(&plural(tools.len(), "tool definition"));
        for tool in tools {
            page.json("  ", tool);
        }
    }
    if !history.is_empty() {
        page.heading(&format!("History, {}", plural(history.len(), "message")));
        verbatim(page, history);
    }
    if !content.output.is_empty() {
        page.heading("Response");
        verbatim(page, &content.output);
    }
}

/// Markdown is not rendered, and a control character is shown as its sign.
fn verbatim(page: &mut Page, messages: &[Message]) {
    for message in messages {
        role_heading(page, message.role);
        page.inset(|page| {
            for part in &message.parts {
                verbatim_part(page, part);
            }
        });
    }
}

fn verbatim_part(page: &mut Page, part: &Part) {
    match part {
        Part::Text(text) => page.limited(text, |page, text| page.wrapped([plain(text)])),
        Part::Reasoning(text) => page.limited(text, |page, text| {
            page.hanging(faint("reasoning "), [faint(text)])
        }),
        Part::Call {
            id,
            name,
            arguments,
        } => {
            call_heading(page, name, id);
            page.json("  ", arguments);
        }
        Part::Result { id, value } => {
            result_heading(page, id);
            page.json("→ ", value);
        }
        Part::Data(data) => page.json("", data),
        Part::Media(_) => parts(page, std::slice::from_ref(part)),
    }
}
