//! JSON, indented and coloured.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::style::{AGENT, FAINT, GOOD, MODEL, plain, styled};
use super::{Page, Spans};

/// A string, with its colon if it is a key; or a number or word.
static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"?(:)?|[-+.0-9A-Za-z]+"#).ok());

fn coloured(line: &str) -> Spans {
    let (mut spans, mut position) = (Vec::new(), 0);
    for token in TOKEN.iter().flat_map(|token| token.find_iter(line)) {
        let style = match token.as_str() {
            text if text.ends_with("\":") => MODEL,
            text if text.starts_with('"') => GOOD,
            _ => AGENT,
        };
        spans.extend([
            styled(&line[position..token.start()], FAINT),
            styled(token.as_str(), style),
        ]);
        position = token.end();
    }
    spans.push(styled(&line[position..], FAINT));
    spans
}

impl Page {
    /// A string is shown as its text.
    pub fn json(&mut self, lead: &str, value: &Json) {
        let lead = styled(lead, FAINT);
        if let Json::String(text) = value {
            return self.limited(text, |page, text| page.hanging(lead, [plain(text)]));
        }
        let room = self.room().min(120).saturating_sub(lead.width());
        let mut text = String::new();
        lay_out(value, 0, room, &mut text);
        self.limited(&text, |page, text| {
            for (at, line) in text.lines().enumerate() {
                let indent =
                    " ".repeat((line.len() - line.trim_start().len()).min(room / 2) + lead.width());
                page.hanging(
                    if at == 0 { lead.clone() } else { plain(indent) },
                    coloured(line.trim_start()),
                );
            }
        });
    }
}

/// Each array or object stays on its line if it fits there. Every parser here limits the depth of its values.
fn lay_out(value: &Json, indent: usize, room: usize, text: &mut String) {
    let (before, used) = (
        text.len(),
        text.len() - text.rfind('\n').map_or(0, |at| at + 1),
    );
    if on_one_line(value, before + room.saturating_sub(used + 1), text) {
        return;
    }
    text.truncate(before);
    let Some(([open, close], entries)) = entries(value).filter(|(_, entries)| !entries.is_empty())
    else {
        return text.push_str(&value.to_string());
    };
    for (at, (key, value)) in entries.into_iter().enumerate() {
        text.extend([
            if at == 0 { open } else { "," },
            "\n",
            &" ".repeat(indent + 2),
            &key,
        ]);
        lay_out(value, indent + 2, room, text);
    }
    text.extend(["\n", &" ".repeat(indent), close]);
}

/// Gives up as soon as `text` is longer than `limit`.
fn on_one_line(value: &Json, limit: usize, text: &mut String) -> bool {
    let size = value
        .as_str()
        .map(str::len)
        .or(value.as_array().map(Vec::len))
        .or(value.as_object().map(|members| members.len()));
    if text.len() + size.unwrap_or(0) > limit {
        return false;
    }
    match entries(value) {
        None => text.push_str(&value.to_string()),
        Some(([open, close], entries)) => {
            text.push_str(open);
            for (at, (key, value)) in entries.into_iter().enumerate() {
                text.extend([if at == 0 { "" } else { ", " }, &key]);
                if !on_one_line(value, limit, text) {
                    return false;
                }
            }
            text.push_str(close);
        }
    }
    text.len() <= limit
}

/// A value with what stands before it: its key, or nothing in an array.
type Entry<'j> = (String, &'j Json);

fn entries(value: &Json) -> Option<([&'static str; 2], Vec<Entry<'_>>)> {
    match value {
        Json::Array(elements) => Some((
            ["[", "]"],
            elements
                .iter()
                .map(|element| (String::new(), element))
                .collect(),
        )),
        Json::Object(members) => Some((
            ["{", "}"],
            members
                .iter()
                .map(|(key, value)| (format!("{}: ", Json::from(key.as_str())), value))
                .collect(),
        )),
        _ => None,
    }
}
