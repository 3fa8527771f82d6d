//! Finds text in names, values and records, in any letter case.

use std::ops::Range;

use regex::{Regex, RegexBuilder, bytes};
use serde_json::Value as Json;

use crate::answer::content::decoded;
use crate::ingest::format::Record;
use crate::trace::NodeRef;

/// So many digits of a trace or span id find it.
const SHORTEST_ID: usize = 6;

/// Text that is looked for: as a part of a value, or as the whole of it.
#[derive(Clone, Debug)]
pub struct Needle {
    text: String,
    is_whole: bool,
    plain: Regex,
    /// Finds the text under any number of layers of JSON escapes.
    escaped: bytes::Regex,
}

impl Needle {
    pub fn part(text: &str) -> Result<Self, String> {
        let too_long = |_| "the text is too long".to_owned();
        let escaped: String = text.chars().map(spellings).collect();
        let plain = RegexBuilder::new(&regex::escape(text))
            .case_insensitive(true)
            .build();
        let escaped = bytes::RegexBuilder::new(&escaped)
            .case_insensitive(true)
            .build();
        Ok(Self {
            text: text.into(),
            is_whole: false,
            plain: plain.map_err(too_long)?,
            escaped: escaped.map_err(too_long)?,
        })
    }

    pub fn whole(text: &str) -> Result<Self, String> {
        Ok(Self {
            is_whole: true,
            ..Self::part(text)?
        })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub fn matches(&self, text: &str) -> bool {
        let found = self.plain.find(text);
        found.is_some_and(|found| !self.is_whole || found.len() == text.len())
    }

    pub fn find_all<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Range<usize>> {
        self.plain.find_iter(text).map(|found| found.range())
    }

    /// Whether it is in the span's name, or is the start of one of its ids.
    pub fn names(&self, node: NodeRef<'_>) -> bool {
        if self.matches(&node.class.name) {
            return true;
        }
        let may_be_id = self.text.len() >= SHORTEST_ID
            && self.text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let starts = |id: String| id.starts_with(&self.text.to_lowercase());
        may_be_id
            && (starts(node.analysis.trace.id.to_string()) || starts(node.span().id.to_string()))
    }

    /// False only if decoding these bytes would be in vain.
    pub fn may_be_in(&self, bytes: &[u8]) -> bool {
        self.escaped.is_match(bytes)
    }

    pub fn is_in_record(&self, record: &Record) -> bool {
        let events = record.events.iter();
        let of_events = events.flat_map(|event| event.attributes.values().chain([&event.body]));
        let mut values = record.attributes.values().chain(of_events);
        self.matches(&record.status_message) || values.any(|value| self.matches_value(value))
    }

    /// A list or an object matches if a value in it does. Keys are passed over: they are the same everywhere.
    pub fn matches_value(&self, value: &Json) -> bool {
        let mut pending = vec![value.clone()];
        while let Some(value) = pending.pop() {
            let is_match = match value {
                Json::Null => false,
                Json::Bool(_) => self.matches(&value.to_string()),
                Json::Number(ref number) => {
                    let is_equal = number.is_f64() && number.as_f64() == self.text.parse().ok();
                    is_equal || self.matches(&value.to_string())
                }
                Json::String(ref text) if !self.may_be_in(text.as_bytes()) => false,
                Json::String(ref text) if self.is_whole && self.matches(text) => true,
                Json::String(_) => match decoded(&value) {
                    Json::String(_) => !self.is_whole,
                    inner => {
                        pending.push(inner);
                        false
                    }
                },
                Json::Array(elements) => {
                    pending.extend(elements);
                    false
                }
                Json::Object(members) => {
                    pending.extend(members.into_values());
                    false
                }
            };
            if is_match {
                return true;
            }
        }
        false
    }
}

/// A pattern for a character as itself, and as JSON may escape it.
fn spellings(character: char) -> String {
    let literal = regex::escape(&character.to_string());
    if character.is_ascii_alphanumeric() || matches!(character, ' ' | '_' | '-' | '.') {
        return literal;
    }
    // Go escapes `<`, `>` and `&`, PHP escapes `/`, and Python escapes all that is not ASCII.
    let mut spellings = match character {
        '"' | '\\' | '/' => vec![format!(r"\\*{literal}")],
        _ => vec![literal],
    };
    let cases = character.to_lowercase().chain(character.to_uppercase());
    for case in cases.chain([character]) {
        let mut units = [0; 2];
        let units = case.encode_utf16(&mut units).iter();
        spellings.push(units.map(|unit| format!(r"\\+u{unit:04x}")).collect());
    }
    format!("(?:{})", spellings.join("|"))
}
