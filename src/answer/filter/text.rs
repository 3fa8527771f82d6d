//! Finds text in a span, in any letter case. Its raw bytes are tried first, so that few records are decoded.

use std::cell::RefCell;
use std::fmt::Write;
use std::ops::Range;

use regex::{Regex, RegexBuilder, bytes};
use serde_json::Value as Json;

use crate::answer::content::decoded;
use crate::ingest::format::Record;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

#[derive(Clone, Debug)]
pub struct Needle {
    pub text: String,
    plain: Regex,
    /// Matches the text under any number of layers of JSON escapes.
    escaped: bytes::Regex,
}

impl Needle {
    pub fn new(text: &str) -> Result<Self, String> {
        let mut pattern = String::new();
        for character in text.chars() {
            let literal = regex::escape(character.encode_utf8(&mut [0; 4]));
            if character.is_ascii_alphanumeric() || matches!(character, ' ' | '_' | '-' | '.') {
                pattern.push_str(&literal);
                continue;
            }
            // Go escapes `<`, `>` and `&`, PHP escapes `/`, and Python escapes all that is not ASCII.
            write!(
                pattern,
                "(?:{}{literal}",
                if matches!(character, '"' | '\\' | '/') {
                    r"\\*"
                } else {
                    ""
                }
            )
            .ok();
            for variant in character
                .to_lowercase()
                .chain(character.to_uppercase())
                .chain([character])
            {
                pattern.push('|');
                variant
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .for_each(|unit| _ = write!(pattern, r"\\+u{unit:04x}"));
            }
            pattern.push(')');
        }
        let plain = RegexBuilder::new(&regex::escape(text))
            .case_insensitive(true)
            .build();
        let escaped = bytes::RegexBuilder::new(&pattern)
            .case_insensitive(true)
            .build();
        plain
            .and_then(|plain| {
                Ok(Self {
                    text: text.into(),
                    plain,
                    escaped: escaped?,
                })
            })
            .map_err(|_| "the text is too long".into())
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.plain.is_match(text)
    }

    pub fn find_all<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Range<usize>> {
        self.plain.find_iter(text).map(|found| found.range())
    }

    /// Whether it is in the span's name, or is the start of one of its ids.
    pub fn names(&self, site: NodeRef<'_>) -> bool {
        let may_be_id =
            self.text.len() >= 6 && self.text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let starts = |id: String| id.starts_with(&self.text.to_lowercase());
        self.is_in(&site.shape.name)
            || may_be_id
                && (starts(site.analysis.trace.id.to_string())
                    || starts(site.span().id.to_string()))
    }

    pub fn may_be_in(&self, site: NodeRef<'_>, store: &Store) -> Result<bool, Gone> {
        thread_local!(static BYTES: RefCell<Vec<u8>> = RefCell::default());
        let logs = site
            .analysis
            .trace
            .logs(site.span().id)
            .iter()
            .map(|log| log.locator);
        BYTES.with_borrow_mut(|bytes| {
            for locator in [site.span().locator].into_iter().chain(logs) {
                store.read(locator, bytes)?;
                if self.escaped.is_match(bytes) {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    pub fn is_in_record(&self, record: &Record) -> bool {
        let of_events = record
            .events
            .iter()
            .flat_map(|event| event.attributes.values().chain([&event.body]));
        self.is_in(&record.status_message)
            || record
                .attributes
                .values()
                .chain(of_events)
                .any(|value| self.is_in_value(value))
    }

    /// Looks at values only: the keys of messages are the same everywhere.
    pub fn is_in_value(&self, value: &Json) -> bool {
        let mut pending = vec![value.clone()];
        while let Some(value) = pending.pop() {
            match value {
                Json::Array(elements) => pending.extend(elements),
                Json::Object(members) => {
                    pending.extend(members.into_iter().map(|(_, value)| value))
                }
                Json::String(ref text) if !self.escaped.is_match(text.as_bytes()) => {}
                Json::String(_) => match decoded(&value) {
                    Json::String(_) => return true,
                    inner => pending.push(inner),
                },
                Json::Null => {}
                _ if self.is_in(&value.to_string()) => return true,
                _ => {}
            }
        }
        false
    }
}
