//! JSON, indented and coloured.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::style::{AGENT, FAINT, GOOD, MODEL, faint, plain, styled};
use super::{Page, Spans};

/// No line is laid out wider, whatever the room.
const WIDEST: usize = 120;
const INDENT: usize = 2;

/// A string, with its colon if it is a key; or a number or word.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"?:?|[-+.0-9A-Za-z]+"#).expect("the pattern is valid")
});

fn coloured(line: &str) -> Spans {
    let mut spans = Spans::new();
    let mut position = 0;
    for token in TOKEN.find_iter(line) {
        let style = match token.as_str() {
            text if text.ends_with("\":") => MODEL,
            text if text.starts_with('"') => GOOD,
            _ => AGENT,
        };
        spans.push(styled(&line[position..token.start()], FAINT));
        spans.push(styled(token.as_str(), style));
        position = token.end();
    }
    spans.push(styled(&line[position..], FAINT));
    spans
}

impl Page {
    /// A string is shown as its text.
    pub fn json(&mut self, lead: &str, value: &Json) {
        self.led(faint(lead), |page| {
            if let Json::String(text) = value {
                return page.limited(text, |page, text| page.wrapped([plain(text)]));
            }
            let room = page.room().min(WIDEST);
            let mut text = String::new();
            lay_out(value, 0, room, &mut text);
            page.limited(&text, |page, text| {
                for line in text.lines() {
                    let words = line.trim_start();
                    let indent = (line.len() - words.len()).min(room / 2);
                    page.hanging(plain(" ".repeat(indent)), coloured(words));
                }
            });
        });
    }
}

/// Each array or object stays on its line if it fits there. Every parser here limits the depth of its values.
fn lay_out(value: &Json, indent: usize, room: usize, text: &mut String) {
    let start = text.len();
    let line_start = text.rfind('\n').map_or(0, |at| at + 1);
    let comma = 1;
    if on_one_line(value, (line_start + room).saturating_sub(comma), text) {
        return;
    }
    text.truncate(start);
    match Container::of(value) {
        Some(container) if !container.items.is_empty() => {
            text.push(container.open);
            for (at, (key, item)) in container.items.into_iter().enumerate() {
                text.push_str(if at == 0 { "\n" } else { ",\n" });
                text.push_str(&" ".repeat(indent + INDENT));
                text.push_str(&key);
                lay_out(item, indent + INDENT, room, text);
            }
            text.push('\n');
            text.push_str(&" ".repeat(indent));
            text.push(container.close);
        }
        _ => text.push_str(&value.to_string()),
    }
}

/// Gives up as soon as `text` is longer than `limit`.
fn on_one_line(value: &Json, limit: usize, text: &mut String) -> bool {
    let least = match value {
        Json::String(own) => own.len(),
        Json::Array(items) => items.len(),
        Json::Object(members) => members.len(),
        _ => 0,
    };
    if text.len() + least > limit {
        return false;
    }
    match Container::of(value) {
        None => text.push_str(&value.to_string()),
        Some(container) => {
            text.push(container.open);
            for (at, (key, item)) in container.items.into_iter().enumerate() {
                if at > 0 {
                    text.push_str(", ");
                }
                text.push_str(&key);
                if !on_one_line(item, limit, text) {
                    return false;
                }
            }
            text.push(container.close);
        }
    }
    text.len() <= limit
}

/// An array or an object.
struct Container<'j> {
    open: char,
    close: char,
    /// Each with what stands before it: its key, or nothing in an array.
    items: Vec<(String, &'j Json)>,
}

impl<'j> Container<'j> {
    fn of(value: &'j Json) -> Option<Self> {
        let quoted = |key: &str| format!("{}: ", Json::from(key));
        match value {
            Json::Array(items) => Some(Self {
                open: '[',
                close: ']',
                items: items.iter().map(|item| (String::new(), item)).collect(),
            }),
            Json::Object(members) => Some(Self {
                open: '{',
                close: '}',
                items: members
                    .iter()
                    .map(|(key, item)| (quoted(key), item))
                    .collect(),
            }),
            _ => None,
        }
    }
}
