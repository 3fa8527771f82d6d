//! Messages, arguments and results.

use ratatui::style::{Modifier, Style};

use super::Page;
use super::style::{AGENT, BAD, FAINT, GOOD, MODEL, PLAIN, TOOL, faint, plain, styled};
use crate::answer::content::{Content, Message, Part, Role, decoded};
use crate::base::units::plural;

pub const NO_CONTENT: &str = "No message content was captured. Instrumentations leave it out by default: start the program with \
    `tracetail run --content`, or set `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT`. Some put messages in log records, \
    so export those too and name both files.";

pub fn style_of(role: Role) -> Style {
    match role {
        Role::System => AGENT,
        Role::User => GOOD,
        Role::Assistant => MODEL,
        Role::Tool => TOOL,
    }
    .add_modifier(Modifier::BOLD)
}

pub fn parts(page: &mut Page, parts: &[Part]) {
    for part in parts {
        match part {
            Part::Text(text) => match decoded(&text.as_str().into()) {
                serde_json::Value::String(_) => page.markdown(text, PLAIN),
                data => page.json("", &data),
            },
            Part::Reasoning(text) => {
                page.line([faint("reasoning")]);
                page.indented([faint("▏ ")], |page| {
                    page.markdown(text, FAINT.add_modifier(Modifier::ITALIC))
                });
            }
            Part::Call {
                id,
                name,
                arguments,
            } => {
                page.wrapped([
                    faint("asks for "),
                    styled(name, TOOL),
                    faint(format!("  {id}")),
                ]);
                if !arguments.is_null() {
                    page.json("  ", arguments);
                }
            }
            Part::Result { id, value } => {
                if !id.is_empty() {
                    page.wrapped([faint(format!("result of {id}"))]);
                }
                page.json("→ ", value);
            }
            Part::Media(media) => page.wrapped([faint("["), plain(media), faint("]")]),
            Part::Data(data) => page.json("", data),
        }
    }
}

pub fn messages(page: &mut Page, messages: &[Message]) {
    for message in messages {
        page.line([styled(message.role.name(), style_of(message.role))]);
        page.inset(|page| parts(page, &message.parts));
    }
}

pub fn error(page: &mut Page, text: &str) {
    page.limited(text, |page, text| {
        page.hanging(styled("✗ ", BAD), [styled(text, BAD)])
    });
}

/// What is new in a span: its error, arguments and result, or its latest input and its answer.
pub fn gist(page: &mut Page, content: &Content) {
    content.error.iter().for_each(|text| error(page, text));
    for (label, value) in [
        ("arguments ", &content.arguments),
        ("result    ", &content.result),
    ] {
        if !value.is_null() {
            page.json(label, value);
        }
    }
    let new: Vec<_> = content
        .new_input()
        .iter()
        .filter(|message| message.role != Role::System)
        .cloned()
        .collect();
    messages(page, &new);
    messages(page, &content.output);
}

/// All that the model saw, and what it answered.
pub fn whole(page: &mut Page, content: &Content) {
    if content.input.is_empty() && content.output.is_empty() {
        return if content.is_empty() {
            page.paragraph(NO_CONTENT)
        } else {
            gist(page, content)
        };
    }
    let (system, history) = content.input.split_at(
        content
            .input
            .iter()
            .take_while(|message| message.role == Role::System)
            .count(),
    );
    messages(page, system);
    if !content.definitions.is_null() {
        let tools = content
            .definitions
            .as_array()
            .map_or(std::slice::from_ref(&content.definitions), Vec::as_slice);
        page.heading(&plural(tools.len(), "tool definition"));
        tools.iter().for_each(|tool| page.json("  ", tool));
    }
    for (title, list) in [
        (
            format!("History, {}", plural(history.len(), "message")),
            history,
        ),
        ("Response".into(), &content.output),
    ] {
        if !list.is_empty() {
            page.heading(&title);
            messages(page, list);
        }
    }
}
