//! Arguments and results, made for reading: text with its line breaks, edits as diffs, documents with their scores.

use std::borrow::Cow;

use ratatui::text::Span;
use serde_json::{Map, Value as Json};

use super::Page;
use super::edit::{self, Edit};
use super::style::{ACCENT, MODEL, faint, plain, strong, styled};
use crate::answer::content::decoded;
use crate::base::text::{clip, unquoted};

/// Deeper than this, a value is shown as JSON.
const DEEPEST: usize = 4;
const DOCUMENT_TEXTS: [&str; 6] = [
    "content",
    "text",
    "page_content",
    "snippet",
    "chunk",
    "document",
];
const DOCUMENT_SCORES: [&str; 5] = [
    "score",
    "relevance_score",
    "similarity",
    "relevance",
    "distance",
];
const DOCUMENT_NAMES: [&str; 5] = ["id", "title", "source", "url", "name"];

/// After `lead`, and folded if the page folds.
pub fn write(page: &mut Page, lead: &str, value: &Json) {
    let decoded = decoded(value);
    // A diff is what the reader came for, so more of it stays in sight.
    let weight = if edit::line_counts(&decoded).is_some() {
        4
    } else {
        1
    };
    page.led(faint(lead), |page| {
        page.folded(weight, |page| nested(page, &decoded, 0))
    });
}

/// What a program printed. A carriage return starts its line again, as in a progress bar.
pub fn terminal_output(page: &mut Page, text: &str) {
    for line in text.lines() {
        let last = line
            .rsplit('\r')
            .find(|part| !part.is_empty())
            .unwrap_or_default();
        page.wrapped([plain(without_colours(last))]);
    }
}

pub fn without_colours(text: &str) -> Cow<'_, str> {
    if text.contains("\x1b[") {
        // The stripper would drop tabs too.
        strip_ansi_escapes::strip_str(text.replace('\t', "  ")).into()
    } else {
        text.into()
    }
}

fn nested(page: &mut Page, value: &Json, depth: usize) {
    match value {
        Json::String(own) => text(page, own),
        _ if !has_text(value, depth) => page.json("", value),
        Json::Object(members) => match RetrievedText::of(members) {
            Some(document) => document.write(page),
            None => object(page, members, depth),
        },
        Json::Array(items) => {
            for item in items {
                page.led(faint("• "), |page| nested(page, item, depth + 1));
            }
        }
        _ => page.json("", value),
    }
}

/// Whether something in a value would be hard to read as JSON.
fn has_text(value: &Json, depth: usize) -> bool {
    let any = |inner: &Json| has_text(inner, depth + 1);
    match value {
        _ if depth > DEEPEST => false,
        Json::String(text) => text.contains(['\n', '\x1b']),
        Json::Array(items) => items.iter().any(any),
        Json::Object(members) => {
            Edit::of(members).is_some()
                || RetrievedText::of(members).is_some()
                || members.values().any(any)
        }
        _ => false,
    }
}

fn text(page: &mut Page, text: &str) {
    page.limited(text.trim_end(), |page, text| {
        let text = without_colours(text);
        if edit::is_patch(&text) {
            edit::patch(page, &text);
        } else {
            page.wrapped([plain(text)]);
        }
    });
}

/// The short members come first, so that a fold does not hide them.
fn object(page: &mut Page, members: &Map<String, Json>, depth: usize) {
    let edit = Edit::of(members);
    let is_of_edit = |key: &str| edit.as_ref().is_some_and(|edit| edit.keys.contains(&key));
    let (long, short): (Vec<_>, Vec<_>) = members
        .iter()
        .filter(|(key, _)| !is_of_edit(key))
        .partition(|(_, value)| has_text(value, depth + 1));
    let name = |key: &str| styled(format!("{}: ", clip(key, 40)), MODEL);
    for (key, value) in short {
        page.led(name(key), |page| nested(page, value, depth + 1));
    }
    for (key, value) in long {
        page.line([name(key)]);
        page.inset(|page| nested(page, value, depth + 1));
    }
    if let Some(edit) = edit {
        edit.write(page);
    }
}

/// A retrieved text with its score.
struct RetrievedText<'j> {
    score: f64,
    name: Option<&'j Json>,
    text: &'j str,
}

impl<'j> RetrievedText<'j> {
    /// OpenInference puts `document.` before each key.
    fn of(members: &'j Map<String, Json>) -> Option<Self> {
        let first = |names: &[&str]| {
            names.iter().find_map(|name| {
                members
                    .get(*name)
                    .or_else(|| members.get(&format!("document.{name}")))
            })
        };
        Some(Self {
            score: first(&DOCUMENT_SCORES)?.as_f64()?,
            name: first(&DOCUMENT_NAMES),
            text: first(&DOCUMENT_TEXTS)?.as_str()?,
        })
    }

    /// On a page that folds, each takes one line, so that all the scores can be compared.
    fn write(&self, page: &mut Page) {
        let mut head = vec![styled(format!("{:.2} ", self.score), ACCENT)];
        if let Some(name) = self.name {
            head.push(strong(format!("{} ", clip(&unquoted(name), 60))));
        }
        if page.folded_lines.is_some() {
            let room = page
                .room()
                .saturating_sub(head.iter().map(Span::width).sum());
            head.push(plain(clip(self.text, room)));
            page.line(head);
        } else {
            page.wrapped(head);
            text(page, self.text);
        }
    }
}
